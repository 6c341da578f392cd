use super::{Event, WindowSum, sum_per_key, windows};
use crate::toolkit::threads::on_each_worker;

/// Workers take whole windows in turn, so nothing needs merging.
pub fn tuned(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let sums = on_each_worker(workers, |share| {
        let mut closed = Vec::new();
        for (_, (start, window)) in share.deal(windows(events)) {
            closed.extend(sum_per_key(window).into_iter().map(|(key, sum)| (start, key, sum)));
        }
        closed
    });
    sums.into_iter().flatten()
}
