//! The values that operations are given at run time, such as a window's size. One executable can be started with
//! different ones, and each process would then treat its share of the keys in its own way.

use std::fmt::Debug;
use std::time::Duration;

use super::Membership;
use crate::driver::graph::Graph;
use crate::fault::{Fault, Flow, OpId};
use crate::sync::lock;

/// An operation, and one of its values as text.
pub(super) type Setting = (OpId, String);

impl Graph<'_> {
    /// Refuses the start unless every process has the same `value` here.
    pub fn agree_on(&self, op: OpId, value: &dyn Debug) {
        if let Some(membership) = &self.peering.membership {
            lock(&membership.settings).push((op, format!("{value:?}")));
        }
    }

    pub(super) fn agree_on_ttl(&self, op: OpId, ttl: Option<Duration>) {
        match ttl {
            Some(ttl) => self.agree_on(op, &format_args!("a `ttl` of {ttl:?}")),
            None => self.agree_on(op, &format_args!("no `ttl`")),
        }
    }
}

impl Membership {
    /// Both lists come from one build, so they name the same operations in the same order.
    pub(super) fn compare_settings(&self, from: usize, theirs: &[Setting]) -> Flow {
        let settings = lock(&self.settings);
        let Some(((op, own), (_, theirs))) = settings.iter().zip(theirs).find(|(own, theirs)| own != theirs)
        else {
            return Ok(());
        };
        let reason = format!(
            "process 0 has {own} here, but process {from} has {theirs}; start every process with the same settings"
        );
        Err(Fault::new(reason).within(*op))
    }
}
