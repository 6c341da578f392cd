//! An ordinary hash join, for timely, which has none, and for the tuned peers.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Row, Totals, add_pair};

/// Keeps its table's memory from batch to batch.
#[derive(Clone, Default)]
pub struct HashJoin {
    left_values: HashMap<u64, SmallVec<[u64; 1]>>,
}

impl HashJoin {
    pub fn join<'a>(
        &mut self,
        left: impl IntoIterator<Item = &'a Row>,
        right: impl IntoIterator<Item = &'a Row>,
    ) -> Totals {
        self.left_values.clear();
        for &(key, value) in left {
            self.left_values.entry(key).or_default().push(value);
        }
        let mut totals = (0, 0);
        for (key, right) in right {
            if let Some(matches) = self.left_values.get(key) {
                matches.iter().for_each(|&left| add_pair(&mut totals, left, *right));
            }
        }
        totals
    }
}
