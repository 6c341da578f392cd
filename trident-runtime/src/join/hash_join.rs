//! Pairs the rows of one scope, whichever that is: a batch, a window or the whole input.

use super::side::Side;
use super::{Outer, Pair};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::table::Table;

/// A right row, and the link of the next one with its key.
#[derive(Clone, Copy)]
struct Link {
    side: u32,
    row: u32,
    next: u32,
    is_paired: bool,
}

/// Out of bounds for the links.
const END: u32 = u32::MAX;

/// An index over the right rows, which stay where they are. Its buffers serve one scope after another.
pub(super) struct HashJoin<K: KeyKind> {
    first_links: Table<K, u32>,
    links: Vec<Link>,
}

impl<K: KeyKind> Default for HashJoin<K> {
    fn default() -> Self {
        Self { first_links: Table::default(), links: Vec::new() }
    }
}

impl<K: KeyKind> HashJoin<K> {
    /// Emits each left row in order, with its partners in order; then the right rows that have none.
    #[inline(always)]
    pub fn join<M: Kind, L: Kind, R: Kind>(
        &mut self,
        lefts: &[Side<K, M, L>],
        rights: &[Side<K, M, R>],
        [left_outer, right_outer]: Outer,
        mut emit: impl FnMut(Pair<'_, L, R>) -> Flow,
    ) -> Flow {
        self.index(rights);
        let right_row = |link: &Link| rights[link.side as usize].keyed.rest.get(link.row as usize).1;
        for side in lefts {
            for (row, bucket) in self.first_links.find_all(&side.keyed).enumerate() {
                let left = Some(side.keyed.rest.get(row).1);
                let mut next = bucket.map_or(END, |bucket| *self.first_links.value(bucket));
                if next == END && left_outer {
                    emit((left, None))?;
                }
                while let Some(link) = self.links.get_mut(next as usize) {
                    (next, link.is_paired) = (link.next, true);
                    emit((left, Some(right_row(link))))?;
                }
            }
            side.keyless.rows().filter(|_| left_outer).try_for_each(|(_, row)| emit((Some(row), None)))?;
        }
        if right_outer {
            let unpaired = self.links.iter().rev().filter(|link| !link.is_paired).map(right_row);
            let keyless = rights.iter().flat_map(|side| side.keyless.rows()).map(|(_, row)| row);
            unpaired.chain(keyless).try_for_each(|row| emit((None, Some(row))))?;
        }
        Ok(())
    }

    /// Goes backwards, so that each key's chain goes forwards.
    fn index<M: Kind, R: Kind>(&mut self, rights: &[Side<K, M, R>]) {
        let rows: usize = rights.iter().map(|side| side.keyed.len()).sum();
        assert!(rows < END as usize, "one task cannot join so many rows; raise `parallelism_hint`");
        self.first_links.clear();
        self.links.clear();
        for (side, rows) in rights.iter().enumerate().rev() {
            for row in (0..rows.keyed.len()).rev() {
                let first = self.first_links.entry(rows.keyed.key(row).probe(), || END);
                let next = std::mem::replace(first, self.links.len() as u32);
                self.links.push(Link { side: side as u32, row: row as u32, next, is_paired: false });
            }
        }
    }
}
