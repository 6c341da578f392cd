//! Brings spout partitions and time to where a checkpoint has left them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::keeper::Keeper;
use super::run::Run;
use super::threads::{Line, Reader};
use crate::checkpoint::ledger::{Ledger, or_forget};
use crate::checkpoint::manifest::{Role, Signature};
use crate::fault::{Fault, Flow, contain, within};
use crate::time::Nanos;

/// A spout partition, and the stage that it feeds.
type Staged<'a> = (usize, Box<dyn Reader<'a> + 'a>);

/// The last things that can refuse the start, and then the first write to the store.
#[cfg_attr(not(feature = "cluster"), expect(unused_variables))]
pub(super) fn begin(readers: &mut [Staged<'_>], run: &Run, now: Nanos) -> Flow {
    run.ledger.iter().try_for_each(|ledger| resume_spouts(readers, ledger, run))?;
    let begin = || run.ledger.iter().try_for_each(|ledger| ledger.contain(|| ledger.begin(run)));
    #[cfg(feature = "cluster")]
    if let Some(membership) = &run.cluster {
        let partitions = readers.iter().map(|(_, reader)| reader.name()).collect();
        return contain(|| membership.agree(run, now, partitions, begin));
    }
    begin()
}

fn resume_spouts(readers: &mut [Staged<'_>], ledger: &Ledger, run: &Run) -> Flow {
    let line = Line::new(run);
    readers.chunk_by_mut(|a, b| a.0 == b.0).try_for_each(|partitions| {
        let (op, spout) = (partitions[0].1.op(), &ledger.spout_name(partitions[0].1.op()));
        let mut resume = || {
            let mut positions = ledger.claim(spout, Role::Spout, &Signature::default())?.positions;
            let mut names = BTreeSet::new();
            for (_, reader) in &mut *partitions {
                let name = reader.name();
                if !names.insert(name.clone()) {
                    return Err(Fault::new(format!("it reads the partition {name:?} twice")));
                }
                let position = positions.remove(&name);
                reader.resume(spout, position.as_deref(), &line).map_err(|fault| match position {
                    Some(_) => Fault::new(format!("{}\nput that right, {}", fault.into_parts().1, or_forget(spout))),
                    None => fault,
                })?;
            }
            positions.keys().next().map_or(Ok(()), |name| {
                let way_out = or_forget(spout);
                Err(Fault::new(format!(
                    "the checkpoint has a position for its partition {name:?}, which is gone; put it back, {way_out}"
                )))
            })
        };
        contain(|| within(op, &mut resume))
    })
}

pub(super) fn resume_keepers(keepers: &[Arc<dyn Keeper>], readers: &[Staged<'_>], ledger: &Ledger) {
    // One spout may feed several `event_time`s.
    let mut uses = BTreeMap::new();
    let mut names = |index: usize| {
        let (reader, count) =
            (&*readers[index].1, *uses.entry(index).and_modify(|count| *count += 1).or_insert(1));
        (
            ledger.spout_name(reader.op()),
            if count == 1 { reader.name() } else { format!("{} #{count}", reader.name()) },
        )
    };
    keepers.iter().for_each(|keeper| keeper.resume(ledger, &mut names));
}
