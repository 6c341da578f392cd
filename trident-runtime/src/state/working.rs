//! One task's private copy of its share of a state.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::committed::Changes;
use crate::driver::part::Step;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::operator::gather::Accumulators;
use crate::sync::lock;
use crate::table::Table;

/// Changes on their way from one task to the commit.
pub(super) struct Handover<K: KeyKind, Acc> {
    /// With their batches, oldest first.
    pub pending: VecDeque<(u64, Changes<K, Acc>)>,
    pub spare: Vec<Changes<K, Acc>>,
    /// Turns false for good when the last handle is dropped: nobody could see the changes.
    pub wanted: bool,
}

/// The indexes that a batch has touched. Marking one is nearly free of branches, and listing them costs what
/// was touched, not what is stored, and goes through memory in order.
#[derive(Default)]
struct Touched {
    bits: Vec<u64>,
    /// The indexes of the words of `bits` that are not zero.
    words: Vec<usize>,
}

impl Touched {
    #[inline(always)]
    fn mark(&mut self, index: usize) {
        match self.bits.get_mut(index / 64) {
            Some(word) if *word != 0 => *word |= 1 << (index % 64),
            _ => self.mark_first_in_word(index),
        }
    }

    #[cold]
    fn mark_first_in_word(&mut self, index: usize) {
        self.bits.resize(self.bits.len().max(index / 64 + 1), 0);
        self.bits[index / 64] = 1 << (index % 64);
        self.words.push(index / 64);
    }

    #[inline(always)]
    fn drain(&mut self, mut visit: impl FnMut(usize) -> Flow) -> Flow {
        self.words.sort_unstable();
        for word in self.words.drain(..) {
            let mut bits = std::mem::take(&mut self.bits[word]);
            while bits != 0 {
                visit(word * 64 + bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
            }
        }
        Ok(())
    }
}

pub(crate) struct Working<K: KeyKind, Acc> {
    table: Table<K, Acc>,
    touched: Touched,
    /// The number of entries before this batch.
    settled: usize,
    handover: Arc<Mutex<Handover<K, Acc>>>,
}

impl<K: KeyKind, Acc: Clone> Working<K, Acc> {
    pub(super) fn new(table: Table<K, Acc>, handover: Arc<Mutex<Handover<K, Acc>>>) -> Self {
        Self { settled: table.len(), table, touched: Touched::default(), handover }
    }

    /// Visits each touched entry, oldest key first, removes those that `keep` refuses, and hands the changes
    /// to the commit.
    #[inline(always)]
    pub fn finish_batch(
        &mut self,
        step: &Step<'_>,
        mut keep: impl FnMut(&Table<K, Acc>, usize) -> Flow<bool>,
    ) -> Flow {
        if self.touched.words.is_empty() {
            return Ok(());
        }
        let (mut changes, wanted) = {
            let mut handover = lock(&self.handover);
            (handover.spare.pop().unwrap_or_default(), handover.wanted)
        };
        let (table, settled) = (&self.table, self.settled);
        self.touched.drain(|index| {
            if !keep(table, index)? {
                changes.removed.push(index as u32);
            }
            if wanted && index < settled {
                changes.updated.push((index as u32, table.value(index).clone()));
            } else if wanted {
                changes.added.push(table.probe(index), table.value(index).clone());
            }
            Ok(())
        })?;
        changes.removed.reverse();
        for &index in &changes.removed {
            self.table.swap_remove(index as usize);
        }
        self.settled = self.table.len();
        if wanted {
            lock(&self.handover).pending.push_back((step.context.batch, changes));
        }
        Ok(())
    }
}

impl<K: KeyKind, Acc> Accumulators<K, Acc> for Working<K, Acc> {
    #[inline(always)]
    fn table(&self) -> &Table<K, Acc> {
        &self.table
    }

    #[inline(always)]
    fn entry(&mut self, key: K::Probe<'_>, start: impl FnOnce() -> Acc) -> &mut Acc {
        let index = self.table.index(key, start);
        self.touched.mark(index);
        self.table.value_mut(index)
    }
}
