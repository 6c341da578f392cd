//! Pairs the rows of one scope, whichever that is: a batch, a window or the whole input.

use super::side::Side;
use super::{Outer, Pair};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::hash::Mixer;

/// A right row, and the link of the next one in its bucket.
#[derive(Clone, Copy)]
struct Link {
    /// The bits of its key's hash that did not choose the bucket.
    tag: u32,
    side: u32,
    row: u32,
    next: u32,
}

/// Out of bounds for the links.
const END: u32 = u32::MAX;

/// With this many, few chains have two keys, and so the processor can tell where they end.
const BUCKETS_PER_ROW: usize = 4;
/// How many left rows' buckets are fetched from memory together.
const BLOCK: usize = 128;

/// An index over the right rows, which stay where they are, keys and all. Its buffers serve one scope after another.
#[derive(Default)]
pub(super) struct HashJoin {
    /// The first link of each bucket.
    buckets: Vec<u32>,
    links: Vec<Link>,
    /// For each link. Empty unless right rows without a partner are wanted.
    is_paired: Vec<bool>,
}

impl HashJoin {
    /// Emits each left row in order, with its partners in order; then the right rows that have none.
    #[inline(always)]
    pub fn join<K: KeyKind, M: Kind, L: Kind, R: Kind>(
        &mut self,
        lefts: &[Side<K, M, L>],
        rights: &[Side<K, M, R>],
        [left_outer, right_outer]: Outer,
        mut emit: impl FnMut(Pair<'_, L, R>) -> Flow,
    ) -> Flow {
        self.index(rights);
        self.is_paired.clear();
        self.is_paired.resize(if right_outer { self.links.len() } else { 0 }, false);
        let (links, mut found) = (&self.links[..], [(0, END); BLOCK]);
        for side in lefts {
            for first in (0..side.keyed.len()).step_by(BLOCK) {
                for (row, &(tag, mut next)) in (first..).zip(find(&self.buckets, side, first, &mut found)) {
                    let (key, left) = (side.keyed.key(row).probe(), Some(side.keyed.rest.get(row).1));
                    let mut is_alone = left_outer;
                    while let Some(link) = links.get(next as usize) {
                        let (right, row) = (&rights[link.side as usize].keyed, link.row as usize);
                        if link.tag == tag && right.key(row).is(key) {
                            is_alone = false;
                            self.is_paired.get_mut(next as usize).into_iter().for_each(|is| *is = true);
                            emit((left, Some(right.rest.get(row).1)))?;
                        }
                        next = link.next;
                    }
                    if is_alone {
                        emit((left, None))?;
                    }
                }
            }
            side.keyless.rows().filter(|_| left_outer).try_for_each(|(_, row)| emit((Some(row), None)))?;
        }
        if right_outer {
            let unpaired = links.iter().zip(&self.is_paired).rev().filter(|(_, is_paired)| !**is_paired);
            let unpaired =
                unpaired.map(|(link, _)| rights[link.side as usize].keyed.rest.get(link.row as usize));
            let keyless = rights.iter().flat_map(|side| side.keyless.rows());
            unpaired.chain(keyless).try_for_each(|(_, row)| emit((None, Some(row))))?;
        }
        Ok(())
    }

    /// Goes backwards, so that each chain goes forwards.
    #[inline(never)]
    fn index<K: KeyKind, M: Kind, R: Kind>(&mut self, rights: &[Side<K, M, R>]) {
        let rows: usize = rights.iter().map(|side| side.keyed.len()).sum();
        assert!(rows < END as usize, "one task cannot join so many rows; raise `parallelism_hint`");
        self.buckets.clear();
        self.buckets.resize((rows * BUCKETS_PER_ROW).next_power_of_two(), END);
        self.links.clear();
        let (buckets, mixer) = (&mut self.buckets[..], Mixer::secret());
        for (side, rows) in rights.iter().enumerate().rev() {
            let first = self.links.len() as u32;
            self.links.extend(rows.keyed.keys().enumerate().rev().zip(first..END).map(
                |((row, key), link)| {
                    let (tag, bucket) = split(mixer.hash::<K>(key.probe()), buckets.len());
                    Link {
                        tag,
                        side: side as u32,
                        row: row as u32,
                        next: std::mem::replace(&mut buckets[bucket], link),
                    }
                },
            ));
        }
    }
}

/// The tag and the first link for each row from `first` on.
#[inline(never)]
fn find<'f, K: KeyKind, M: Kind, L: Kind>(
    buckets: &[u32],
    side: &Side<K, M, L>,
    first: usize,
    found: &'f mut [(u32, u32); BLOCK],
) -> &'f [(u32, u32)] {
    let (found, mixer) = (&mut found[..BLOCK.min(side.keyed.len() - first)], Mixer::secret());
    for (found, key) in found.iter_mut().zip(side.keyed.keys().skip(first)) {
        let (tag, bucket) = split(mixer.hash::<K>(key.probe()), buckets.len());
        *found = (tag, buckets[bucket]);
    }
    found
}

#[inline(always)]
fn split(hash: u64, buckets: usize) -> (u32, usize) {
    ((hash >> 32) as u32, hash as usize & (buckets - 1))
}
