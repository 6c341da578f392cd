//! A table that knows which of its entries have been touched.

use super::{Accumulators, Bucket, Table};
use crate::field::KeyKind;

pub(crate) struct Watched<K: KeyKind, Acc> {
    /// Entries may be added or removed directly only while none is marked.
    pub table: Table<K, Acc>,
    pub marks: Marks,
}

impl<K: KeyKind, Acc> Watched<K, Acc> {
    pub fn new(table: Table<K, Acc>) -> Self {
        Self { table, marks: Marks::default() }
    }
}

impl<K: KeyKind, Acc> Accumulators<K, Acc> for Watched<K, Acc> {
    #[inline(always)]
    fn table(&self) -> &Table<K, Acc> {
        &self.table
    }

    #[inline(never)]
    fn insert(&mut self, key: K::Probe<'_>, acc: Acc) -> Bucket {
        if !self.table.is_full() {
            return self.table.insert(key, acc);
        }
        // Every entry is about to move, and its mark has to move with it.
        let marks: Vec<bool> = self.table.in_order().map(|bucket| self.marks.unmark(bucket)).collect();
        self.marks.clear();
        let new = self.table.insert(key, acc);
        self.table
            .in_order()
            .zip(marks)
            .filter(|&(_, marked)| marked)
            .for_each(|(bucket, _)| self.marks.mark(bucket));
        new
    }

    #[inline(always)]
    fn touch(&mut self, bucket: Bucket) -> &mut Acc {
        self.marks.mark(bucket);
        self.table.value_mut(bucket)
    }
}

/// A set of buckets. Marking one is nearly free of branches, and listing them costs what
/// was marked, not what is stored, and goes through memory in order.
#[derive(Default)]
pub(crate) struct Marks {
    bits: Vec<u64>,
    /// The indexes of the words of `bits` that have been marked.
    words: Vec<usize>,
}

impl Marks {
    #[inline(always)]
    pub fn mark(&mut self, bucket: Bucket) {
        match self.bits.get_mut(bucket / 64) {
            Some(word) if *word != 0 => *word |= 1 << (bucket % 64),
            _ => self.mark_first_in_word(bucket),
        }
    }

    #[cold]
    fn mark_first_in_word(&mut self, bucket: Bucket) {
        self.bits.resize(self.bits.len().max(bucket / 64 + 1), 0);
        self.bits[bucket / 64] = 1 << (bucket % 64);
        self.words.push(bucket / 64);
    }

    #[inline]
    pub fn unmark(&mut self, bucket: Bucket) -> bool {
        let Some(word) = self.bits.get_mut(bucket / 64) else { return false };
        std::mem::replace(word, *word & !(1 << (bucket % 64))) != *word
    }

    pub fn list(&mut self, buckets: &mut Vec<u32>) {
        if self.words.len() * 8 > self.bits.len() {
            self.words.clear();
            self.words.extend((0..self.bits.len()).filter(|&word| self.bits[word] != 0));
        }
        buckets.clear();
        for &word in &self.words {
            let mut bits = self.bits[word];
            buckets.extend((0..bits.count_ones()).map(|_| {
                let bit = bits.trailing_zeros();
                bits &= bits - 1;
                word as u32 * 64 + bit
            }));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn clear(&mut self) {
        self.words.drain(..).for_each(|word| self.bits[word] = 0);
    }
}
