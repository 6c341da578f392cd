//! No process keeps anything of a batch that is over.

use std::alloc::System;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::support::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const BATCHES: u64 = 300;

#[test]
fn live_allocations_do_not_grow_with_the_batches() {
    // Alone, this process runs the other tests at the same time. `trident-dsl` has the test for that case.
    if processes() == 1 {
        return;
    }
    let (folder, _guard) = folder("memory");
    // The fewest in each quarter of the run.
    let fewest = [const { AtomicUsize::new(usize::MAX) }; 4];
    let note = |batch: u64| {
        let stats = ALLOCATOR.stats();
        let live = stats.allocations.saturating_sub(stats.deallocations);
        fewest[((batch - 1) * 4 / BATCHES) as usize].fetch_min(live, Ordering::Relaxed);
    };
    let counts = State::new("counts");
    trident! {
        cluster cluster();
        checkpoint Sqlite::open(folder.join("state.db")).unwrap();
        spout numbers(n: u64) = FixedBatch::new(6, 0..6 * BATCHES).resumable();
        let (rows, _) = numbers.with((key, at) = |n| (n % 7, Millis(n as i64))).event_time(at, Duration::ZERO);
        let spread = rows.shuffle().peek(|#[context] ctx| note(ctx.batch())).local_or_shuffle();
        spread.group_by(key).persistent_aggregate(&counts, count = Count());
        spread.broadcast().state_query(&counts, count = Get(key)).for_each(|count| _ = count);
        spread.tumbling_window(Duration::from_millis(20)).name("windows").group_by(key).aggregate(sum = Sum(n)).for_each(|sum| _ = sum);
    }
    .run()
    .unwrap();
    let [_, early, _, late] = fewest.map(AtomicUsize::into_inner);
    // One allocation for each batch would make twice this.
    assert!(late < early + BATCHES as usize / 4, "from {early} to {late}");
}
