//! Looking up the keys of many rows, at the speed that the table's size allows.

use super::{Bucket, KeyedRows, StoredKey, Table};
use crate::fault::Flow;
use crate::field::{Copied, KeyKind, Kind};

/// How many rows are looked up before the first of them is used.
pub(crate) const BLOCK: usize = 256;
const MISSING: u32 = u32::MAX;

/// A table of more bytes than this is in no cache, and is worth going through region by region.
const UNCACHED_BYTES: usize = 8 << 20;
const REGIONS: usize = 64;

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
                visit(rows.key(row), rows.rest.get(row), acc)?;
            }
        }
        Ok(())
    }
}

impl<K: KeyKind, Acc> Table<K, Acc> {
    /// The buckets of the rows from `first` on. The lookups have this loop to themselves: it is short, so the
    /// processor has many of them waiting for memory at once.
    #[inline(never)]
    fn find_block<'f, R: Kind>(
        &self,
        rows: &KeyedRows<K, R>,
        first: usize,
        found: &'f mut [u32; BLOCK],
    ) -> &'f [u32] {
        for ((found, key), row) in found.iter_mut().zip(&rows.keys[first..]).zip(first..) {
            let bucket = match K::reload_short(key).filter(|_| K::UNIT.is_none()) {
                Some(key) => self.find_as::<true>(key),
                None => self.find_row(rows, row),
            };
            *found = bucket.map_or(MISSING, |bucket| bucket as u32);
        }
        &found[..BLOCK.min(rows.len() - first)]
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

/// Room for sorting rows, with their numbers, by the region of a table that their keys lie in.
pub(crate) struct Regions<K: KeyKind, R: Kind>(Vec<KeyedRows<K, (R, Copied<u32>)>>);

impl<K: KeyKind, R: Kind> Default for Regions<K, R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: KeyKind, R: Kind> Regions<K, R> {
    /// Adds all rows to their accumulators: those of one key in order, and new keys in the order in which they
    /// come. Rows of different keys may change places, so that a large table is fetched only once.
    pub fn add_all<Acc>(
        &mut self,
        into: &mut impl Accumulators<K, Acc>,
        parts: &[&KeyedRows<K, R>],
        start: impl Fn() -> Acc,
        add: impl Fn(&mut Acc, R::View<'_>) -> Flow,
    ) -> Flow {
        let (rows, buckets) =
            (parts.iter().map(|part| part.len()).sum::<usize>(), into.table().buckets.num_buckets());
        if buckets * size_of::<(K::Stored, Acc)>() < UNCACHED_BYTES
            || rows < buckets / 16
            || rows > MISSING as usize
        {
            return parts
                .iter()
                .try_for_each(|part| into.each_row(part, &start, |_, row, acc| add(acc, row)));
        }
        self.0.resize_with(REGIONS, KeyedRows::default);
        let (mixer, shift) = (into.table().mixer, buckets.ilog2().saturating_sub(REGIONS.ilog2()));
        let mut number = 0;
        for part in parts {
            for (key, row) in part.probes().zip(part.rest.rows()) {
                self.0[(mixer.hash::<K>(key) >> shift) as usize % REGIONS].push(key, (row, number));
                number += 1;
            }
        }

        let (mut found, mut has_new_key) = ([MISSING; BLOCK], vec![false; rows]);
        for rows in &mut self.0 {
            for first in (0..rows.len()).step_by(BLOCK) {
                for (row, &bucket) in (first..).zip(into.table().find_block(rows, first, &mut found)) {
                    let (row, number) = rows.rest.get(row);
                    if bucket == MISSING {
                        has_new_key[number as usize] = true
                    } else {
                        add(into.touch(bucket as Bucket), row)?
                    }
                }
            }
            rows.clear();
        }

        let mut flags = &has_new_key[..];
        for part in parts {
            for row in (0..part.len()).filter(|&row| flags[row]) {
                add(into.entry(part.key(row).probe(), &start), part.rest.get(row))?;
            }
            flags = &flags[part.len()..];
        }
        Ok(())
    }
}
