//! Keeps both sides' rows for each open window of time.

use std::collections::BTreeMap;

use super::side::Side;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::time::{Moment, Nanos, Span};
use crate::window::Grid;

type Sides<K, M, L, R> = (Side<K, M, L>, Side<K, M, R>);

pub(super) struct WindowedJoin<K: KeyKind, M: Kind, L: Kind, R: Kind> {
    grid: Grid,
    /// For each side, whether a row is the result of one window, and has that one's last instant for its time.
    are_results: [bool; 2],
    pub(super) open: BTreeMap<Span, Sides<K, M, L, R>>,
}

impl<K: KeyKind, M: Kind<Owned: Moment>, L: Kind, R: Kind> WindowedJoin<K, M, L, R> {
    pub fn new(grid: Grid, are_results: [bool; 2]) -> Self {
        Self { grid, are_results, open: BTreeMap::new() }
    }

    pub fn add(&mut self, lefts: &[Side<K, M, L>], rights: &[Side<K, M, R>]) -> Flow {
        self.add_side(lefts, self.are_results[0], |sides| &mut sides.0)?;
        self.add_side(rights, self.are_results[1], |sides| &mut sides.1)
    }

    fn add_side<X: Kind>(
        &mut self,
        sides: &[Side<K, M, X>],
        are_results: bool,
        own: impl Fn(&mut Sides<K, M, L, R>) -> &mut Side<K, M, X>,
    ) -> Flow {
        let time = |moment| M::own(moment).span().start;
        let mut rows =
            sides.iter().flat_map(Side::rows).map(|(key, row)| (key.map(|key| key.probe()), row)).peekable();
        let mut run = Vec::new();
        while let Some(first) = rows.peek().map(|(_, row)| time(row.0)) {
            // The rows that follow each other in one pane share the search for their windows.
            let pane =
                if are_results { Span { start: first, end: first + 1 } } else { self.grid.pane(first)? };
            run.clear();
            run.extend(
                std::iter::from_fn(|| rows.next_if(|(_, row)| (pane.start..pane.end).contains(&time(row.0))))
                    .take(1024),
            );
            for window in self.grid.windows(first).take(if are_results { 1 } else { usize::MAX }) {
                let side = own(self.open.entry(window).or_default());
                run.iter().for_each(|&(key, row)| side.push(key, row));
            }
        }
        Ok(())
    }

    /// Hands over the windows that end by `watermark`. Returns the end of the next.
    pub fn fire(
        &mut self,
        watermark: Nanos,
        mut close: impl FnMut(Span, Side<K, M, L>, Side<K, M, R>),
    ) -> Option<Nanos> {
        while let Some(first) = self.open.first_entry().filter(|first| first.key().end <= watermark) {
            let (window, (left, right)) = first.remove_entry();
            close(window, left, right);
        }
        self.open.first_key_value().map(|(window, _)| window.end)
    }
}
