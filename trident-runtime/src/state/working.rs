//! One task's private copy of its share of a state.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::committed::Changes;
use super::ttl::Ttl;
use crate::driver::part::Step;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::sync::lock;
use crate::table::{Bucket, StoredKey, Table, Watched};
use crate::time::Nanos;

/// Growing a table of this many keys takes about a millisecond.
const LARGE: usize = 1 << 15;

/// Changes on their way from one task to the commit.
pub(super) struct Handover<K: KeyKind, Acc> {
    /// With their batches, oldest first.
    pub pending: VecDeque<(u64, Changes<K, Acc>)>,
    pub spare: Vec<Changes<K, Acc>>,
    /// Turns false for good when the last handle is dropped, unless a checkpoint reads the changes.
    pub wanted: bool,
}

pub(crate) struct Working<K: KeyKind, Acc> {
    pub entries: Watched<K, Acc>,
    /// Room for the list of touched buckets.
    buckets: Vec<u32>,
    /// The number of entries before this batch.
    pub(super) settled: usize,
    /// [`Table::moves`] before this batch.
    pub(super) moves: usize,
    pub(super) ttl: Option<Ttl<K>>,
    /// The buckets of the keys that expired at the start of this batch.
    expired: Vec<u32>,
    /// Under a checkpoint, the keys that this batch has let go.
    pub(super) gone: Option<Vec<K::Owned>>,
    pub(super) handover: Arc<Mutex<Handover<K, Acc>>>,
}

impl<K: KeyKind, Acc: Clone> Working<K, Acc> {
    pub(super) fn new(
        table: Table<K, Acc>,
        handover: Arc<Mutex<Handover<K, Acc>>>,
        ttl: Option<Ttl<K>>,
    ) -> Self {
        Self {
            settled: table.len(),
            moves: table.moves(),
            entries: Watched::new(table),
            buckets: Vec::new(),
            ttl,
            expired: Vec::new(),
            gone: None,
            handover,
        }
    }

    pub(super) fn count_all_as_written(&mut self, now: Nanos) {
        if let (Some(ttl), table) = (&mut self.ttl, &self.entries.table) {
            table.in_order().for_each(|bucket| ttl.write_stored(&table.key(bucket), now));
        }
    }

    /// In a batch's first round, lets expired keys go, so that a row for one starts afresh.
    pub fn begin_round(&mut self, step: &Step<'_>) {
        let (Some(ttl), table) = (self.ttl.as_mut().filter(|_| step.round.opens()), &mut self.entries.table)
        else {
            return;
        };
        ttl.expire(step.now, |key| {
            if let Some(bucket) = table.find(key) {
                remove(table, bucket, &mut self.gone);
                self.expired.push(bucket as u32);
            }
        });
        self.settled = table.len();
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

    /// Removes the touched entries that `keep` refuses, and hands the batch's changes to the commit. `change`
    /// gives that of a key which was there before.
    pub fn finish_batch(
        &mut self,
        step: &Step<'_>,
        keep: impl Fn(&Acc) -> Flow<bool>,
        mut change: impl FnMut(StoredKey<'_, K>, &Acc) -> Acc,
    ) -> Flow {
        let Watched { table, marks } = &mut self.entries;
        if marks.is_empty() && self.expired.is_empty() {
            return Ok(());
        }
        step.note_keys(table.len());
        if let Some(ttl) = &mut self.ttl {
            marks.list(&mut self.buckets);
            table.sort(&mut self.buckets);
            for bucket in self.buckets.iter().map(|&bucket| bucket as Bucket) {
                if keep(table.value(bucket))? {
                    ttl.write_stored(&table.key(bucket), step.now);
                }
            }
        }
        let (mut changes, wanted) = {
            let mut handover = lock(&self.handover);
            (handover.spare.pop().unwrap_or_default(), handover.wanted)
        };
        let has_grown = std::mem::replace(&mut self.moves, table.moves()) != table.moves();
        let is_whole = wanted && has_grown && table.len() >= LARGE;
        // A checkpoint logs the changes in any case.
        let is_listed = wanted && (!is_whole || self.gone.is_some());
        changes.expired.append(&mut self.expired);
        let mut keep = |bucket: Bucket, acc| {
            keep(acc).map(|keep| changes.removed.extend((!keep).then_some(bucket as u32)))
        };
        for bucket in table.newest(table.len() - self.settled) {
            marks.unmark(bucket);
            keep(bucket, table.value(bucket))?;
            if is_listed {
                changes.added.push(table.key(bucket).probe(), table.value(bucket).clone());
            }
        }
        marks.list(&mut self.buckets);
        marks.clear();
        for &bucket in &self.buckets {
            let acc = table.value(bucket as Bucket);
            keep(bucket as Bucket, acc)?;
            if is_listed {
                changes.updated.push((bucket, change(table.key(bucket as Bucket), acc)));
            }
        }
        // The order of removals decides the order of the keys that stay.
        table.sort(&mut changes.removed);
        changes.removed.iter().for_each(|&bucket| remove(table, bucket as Bucket, &mut self.gone));
        self.settled = table.len();
        step.note_entries(table.len());
        changes.whole = is_whole.then(|| table.clone());
        if wanted {
            lock(&self.handover).pending.push_back((step.context.batch, changes));
        }
        Ok(())
    }
}

fn remove<K: KeyKind, Acc>(table: &mut Table<K, Acc>, bucket: Bucket, gone: &mut Option<Vec<K::Owned>>) {
    gone.iter_mut().for_each(|gone| gone.push(K::own(table.key(bucket).view())));
    table.remove(bucket);
}
