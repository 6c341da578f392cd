//! Pairs the rows of one scope, whichever that is: a batch, a window or the whole input.
//!
//! The processor cannot guess how many partners a row has, and a wrong guess costs more than a lookup. So likely pairs
//! are first listed, nearly without branches, and then checked and emitted in one straight loop.

use super::side::Side;
use super::{Outer, Pair};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::hash::Mixer;

/// A right row, and the link of the next one in its bucket.
#[derive(Clone, Copy, Default)]
struct Link {
    /// Bits of its key's hash that did not choose the bucket. Only [`END`] has 0.
    tag: u32,
    next: u32,
    side: u32,
    row: u32,
}

/// The link that ends every chain. It leads to itself.
const END: u32 = 0;
const BUCKETS_PER_ROW: usize = 2;
/// This many links are followed for each left row, whether its chain has so many or not.
const BLIND_STEPS: usize = 3;
/// How many candidates are listed at a time, unless one row has more.
const CANDIDATES: usize = 512;

/// An index over the right rows, which stay where they are, keys and all. Its buffers serve one scope after another.
#[derive(Default)]
pub(super) struct HashJoin {
    /// The first link of each bucket.
    buckets: Vec<u32>,
    links: Vec<Link>,
    /// For each link. Empty unless right rows without a partner are wanted.
    is_paired: Vec<bool>,
    /// Left rows with links of the same tag. If those without a partner are wanted, each row's last is [`END`].
    candidates: Vec<(u32, u32)>,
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
        for side in lefts {
            let (mut first, mut has_partner) = (0, false);
            while first < side.keyed.len() {
                let count = self.list_candidates(side, &mut first, left_outer);
                for &(row, link) in &self.candidates[..count] {
                    let partner = if link != END {
                        let Link { side: of, row: at, .. } = self.links[link as usize];
                        let right = &rights[of as usize].keyed;
                        if !right.key(at as usize).is(side.keyed.key(row as usize).probe()) {
                            continue;
                        }
                        has_partner = true;
                        self.is_paired.get_mut(link as usize).into_iter().for_each(|is| *is = true);
                        Some(right.rest(at as usize).1)
                    } else if std::mem::take(&mut has_partner) {
                        continue;
                    } else {
                        None
                    };
                    emit((Some(side.keyed.rest(row as usize).1), partner))?;
                }
            }
            let mut keyless = side.keyless.rows().filter(|_| left_outer).map(|(_, row)| (Some(row), None));
            emit_all::<L, R>(&mut keyless, &mut emit)?;
        }
        if right_outer {
            let unpaired = self.links.iter().zip(&self.is_paired).skip(1).rev().filter(|(_, is)| !**is);
            let unpaired = unpaired.map(|(link, _)| rights[link.side as usize].keyed.rest(link.row as usize));
            let keyless = rights.iter().flat_map(|side| side.keyless.rows());
            emit_all::<L, R>(&mut unpaired.chain(keyless).map(|(_, row)| (None, Some(row))), &mut emit)?;
        }
        Ok(())
    }

    /// Goes backwards, so that each chain goes forwards.
    #[inline(never)]
    fn index<K: KeyKind, M: Kind, R: Kind>(&mut self, rights: &[Side<K, M, R>]) {
        let rows = count(rights.iter().map(|side| side.keyed.len()).sum());
        self.buckets.clear();
        self.buckets.resize((rows as usize * BUCKETS_PER_ROW).next_power_of_two(), END);
        self.links.clear();
        self.links.push(Link::default());
        let (buckets, mixer) = (&mut self.buckets[..], Mixer::secret());
        for (side, rows) in rights.iter().enumerate().rev() {
            let numbered = rows.keyed.keys().enumerate().rev().zip(self.links.len() as u32..u32::MAX);
            self.links.extend(numbered.map(|((row, key), link)| {
                let (tag, bucket) = split(mixer.hash::<K>(key.probe()), buckets.len());
                let next = std::mem::replace(&mut buckets[bucket], link);
                Link { tag, next, side: side as u32, row: row as u32 }
            }));
        }
    }

    /// Lists those of some rows from `first` on, moves `first` past them, and returns how many there are.
    #[inline(never)]
    fn list_candidates<K: KeyKind, M: Kind, L: Kind>(
        &mut self,
        side: &Side<K, M, L>,
        first: &mut usize,
        is_outer: bool,
    ) -> usize {
        let (buckets, links, mixer) = (&self.buckets[..], &self.links[..], Mixer::secret());
        let (mut listed, mut row) = (0, *first as u32);
        // A row lists each link at most once, and writes one slot past what it lists. Pages are used when touched.
        if self.candidates.len() <= CANDIDATES + links.len() {
            self.candidates = vec![(0, END); (CANDIDATES + links.len()) * 2];
        }
        let (candidates, rows) = (&mut self.candidates[..], count(side.keyed.len()));
        while row < rows && listed < CANDIDATES {
            let (tag, bucket) = split(mixer.hash::<K>(side.keyed.key(row as usize).probe()), buckets.len());
            let mut next = buckets[bucket];
            loop {
                for _ in 0..BLIND_STEPS {
                    let link = links[next as usize];
                    candidates[listed] = (row, next);
                    listed += usize::from(link.tag == tag);
                    next = link.next;
                }
                if next == END {
                    break;
                }
            }
            if is_outer {
                candidates[listed] = (row, END);
                listed += 1;
            }
            row += 1;
        }
        *first = row as usize;
        listed
    }
}

/// For rows without a partner, whose loops are not worth a copy of the stage each.
#[inline(never)]
fn emit_all<'a, L: Kind, R: Kind>(
    pairs: &mut dyn Iterator<Item = Pair<'a, L, R>>,
    emit: &mut dyn FnMut(Pair<'_, L, R>) -> Flow,
) -> Flow {
    for pair in pairs {
        emit(pair)?;
    }
    Ok(())
}

fn count(rows: usize) -> u32 {
    assert!(rows < u32::MAX as usize - 1, "one task cannot join so many rows; raise `parallelism_hint`");
    rows as u32
}

#[inline(always)]
fn split(hash: u64, buckets: usize) -> (u32, usize) {
    ((hash >> 32) as u32 | 1, hash as usize & (buckets - 1))
}
