//! Looking up the keys of many rows, at the speed that the table's size allows.

use super::{Bucket, KeyedRows, StoredKey, Table};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::memory::prefetch;

/// How many rows are looked up before the first of them is used.
const BLOCK: usize = 256;
const MISSING: u32 = u32::MAX;

/// A table of more bytes than this is in no cache that is quick enough to wait for.
const CACHED_BYTES: usize = 256 << 10;

/// A table, or something that keeps watch over one.
pub(crate) trait Accumulators<K: KeyKind, Acc> {
    fn table(&self) -> &Table<K, Acc>;
    fn insert(&mut self, key: K::Probe<'_>, acc: Acc) -> Bucket;
    fn touch(&mut self, bucket: Bucket) -> &mut Acc;

    #[inline(always)]
    fn entry(&mut self, key: K::Probe<'_>, start: impl FnOnce() -> Acc) -> &mut Acc {
        let bucket = self.table().find(key).unwrap_or_else(|| self.insert(key, start()));
        self.touch(bucket)
    }

    /// Calls `visit` with each row, in order, and its key's accumulator.
    #[inline(always)]
    fn each_row<'r, R: Kind>(
        &mut self,
        rows: &'r KeyedRows<K, R>,
        start: impl Fn() -> Acc,
        mut visit: impl FnMut(StoredKey<'r, K>, R::View<'r>, &mut Acc) -> Flow,
    ) -> Flow {
        let mut found = [MISSING; BLOCK];
        for first in (0..rows.len()).step_by(BLOCK) {
            let moves = self.table().moves;
            for (row, &bucket) in (first..).zip(self.table().find_block(rows, first, &mut found)) {
                let acc = if bucket != MISSING && self.table().moves == moves {
                    self.touch(bucket as Bucket)
                } else {
                    std::hint::cold_path();
                    self.entry(rows.key(row).probe(), &start)
                };
                visit(rows.key(row), rows.rest(row), acc)?;
            }
        }
        Ok(())
    }
}

impl<K: KeyKind, Acc> Table<K, Acc> {
    /// The buckets of the rows from `first` on.
    #[inline(never)]
    fn find_block<'f, R: Kind>(
        &self,
        rows: &KeyedRows<K, R>,
        first: usize,
        found: &'f mut [u32; BLOCK],
    ) -> &'f [u32] {
        let found = &mut found[..BLOCK.min(rows.len() - first)];
        let keys = rows.rows[first..][..found.len()].iter().map(|(key, _)| key);
        let short = |key| K::reload_short(key).filter(|_| K::UNIT.is_none());
        if self.buckets.num_buckets() * size_of::<(K::Stored, Acc)>() <= CACHED_BYTES {
            for ((found, key), row) in found.iter_mut().zip(keys).zip(first..) {
                let bucket =
                    short(key).map_or_else(|| self.find_row(rows, row), |key| self.find_as::<true>(key));
                *found = bucket.map_or(MISSING, |bucket| bucket as u32);
            }
            return found;
        }
        // The hash alone nearly always tells the bucket. Fetching it is started here and not waited for, so the
        // whole block is on its way from memory at once.
        for (found, key) in found.iter_mut().zip(keys.clone()) {
            let likely = short(key)
                .and_then(|key| self.buckets.find_bucket_index(self.mixer.hash::<K>(key), |_| true));
            *found =
                likely.inspect(|&bucket| prefetch(self.at(bucket))).map_or(MISSING, |bucket| bucket as u32);
        }
        for ((found, key), row) in found.iter_mut().zip(keys).zip(first..) {
            let likely = self.buckets.get_bucket(*found as Bucket).zip(short(key));
            if !likely.is_some_and(|((stored, _), key)| K::matches::<true>(key, stored, "")) {
                *found = self.find_row(rows, row).map_or(MISSING, |bucket| bucket as u32);
            }
        }
        found
    }

    /// The bucket of each row's key.
    #[inline(always)]
    pub(crate) fn find_all<R: Kind>(&self, rows: &KeyedRows<K, R>) -> impl Iterator<Item = Option<Bucket>> {
        let mut found = [MISSING; BLOCK];
        (0..rows.len()).map(move |row| {
            if row % BLOCK == 0 {
                self.find_block(rows, row, &mut found);
            }
            Some(found[row % BLOCK]).filter(|&bucket| bucket != MISSING).map(|bucket| bucket as Bucket)
        })
    }

    #[inline(never)]
    fn find_row<R: Kind>(&self, rows: &KeyedRows<K, R>, row: usize) -> Option<Bucket> {
        self.find(rows.key(row).probe())
    }
}

impl<K: KeyKind, Acc> Accumulators<K, Acc> for Table<K, Acc> {
    #[inline(always)]
    fn table(&self) -> &Self {
        self
    }
    #[inline(always)]
    fn insert(&mut self, key: K::Probe<'_>, acc: Acc) -> Bucket {
        self.insert(key, acc)
    }
    #[inline(always)]
    fn touch(&mut self, bucket: Bucket) -> &mut Acc {
        self.value_mut(bucket)
    }
}
