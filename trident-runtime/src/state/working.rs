//! One task's private copy of its share of a state.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::committed::Changes;
use crate::driver::part::Step;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::sync::lock;
use crate::table::{Bucket, Table, Watched};

/// Changes on their way from one task to the commit.
pub(super) struct Handover<K: KeyKind, Acc> {
    /// With their batches, oldest first.
    pub pending: VecDeque<(u64, Changes<K, Acc>)>,
    pub spare: Vec<Changes<K, Acc>>,
    /// Turns false for good when the last handle is dropped: nobody could see the changes.
    pub wanted: bool,
}

pub(crate) struct Working<K: KeyKind, Acc> {
    pub entries: Watched<K, Acc>,
    /// Room for the list of touched buckets.
    buckets: Vec<u32>,
    /// The number of entries before this batch.
    settled: usize,
    handover: Arc<Mutex<Handover<K, Acc>>>,
}

impl<K: KeyKind, Acc: Clone> Working<K, Acc> {
    pub(super) fn new(table: Table<K, Acc>, handover: Arc<Mutex<Handover<K, Acc>>>) -> Self {
        Self { settled: table.len(), entries: Watched::new(table), buckets: Vec::new(), handover }
    }

    /// Visits the entries that this batch has touched, oldest key first.
    #[inline(always)]
    pub fn each_touched(&mut self, mut visit: impl FnMut(K::View<'_>, &Acc) -> Flow) -> Flow {
        self.entries.marks.list(&mut self.buckets);
        self.entries.table.sort(&mut self.buckets);
        let mut buckets = self.buckets.iter().map(|&bucket| bucket as Bucket);
        buckets.try_for_each(|bucket| {
            visit(self.entries.table.key(bucket).view(), self.entries.table.value(bucket))
        })
    }

    /// Removes the touched entries that `keep` refuses, and hands the batch's changes to the commit.
    pub fn finish_batch(&mut self, step: &Step<'_>, keep: impl Fn(&Acc) -> Flow<bool>) -> Flow {
        if self.entries.marks.is_empty() {
            return Ok(());
        }
        let (mut changes, wanted) = {
            let mut handover = lock(&self.handover);
            (handover.spare.pop().unwrap_or_default(), handover.wanted)
        };
        let mut keep = |bucket: Bucket, acc| {
            keep(acc).map(|keep| changes.removed.extend((!keep).then_some(bucket as u32)))
        };
        for bucket in self.entries.table.newest(self.entries.table.len() - self.settled) {
            self.entries.marks.unmark(bucket);
            keep(bucket, self.entries.table.value(bucket))?;
            if wanted {
                changes
                    .added
                    .push(self.entries.table.key(bucket).probe(), self.entries.table.value(bucket).clone());
            }
        }
        self.entries.marks.list(&mut self.buckets);
        self.entries.marks.clear();
        for &bucket in &self.buckets {
            let acc = self.entries.table.value(bucket as Bucket);
            keep(bucket as Bucket, acc)?;
            if wanted {
                changes.updated.push((bucket, acc.clone()));
            }
        }
        // The order of removals decides the order of the keys that stay.
        self.entries.table.sort(&mut changes.removed);
        for &bucket in &changes.removed {
            self.entries.table.remove(bucket as Bucket);
        }
        self.settled = self.entries.table.len();
        if wanted {
            lock(&self.handover).pending.push_back((step.context.batch, changes));
        }
        Ok(())
    }
}
