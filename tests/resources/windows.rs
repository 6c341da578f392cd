//! Memory follows what is open, however long the stream is and however many keys it has had.

use std::sync::atomic::{AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use stats_alloc::Region;
use trident::prelude::*;

use super::{ALLOCATOR, Finish, alone, deadline, live_bytes};

const ROWS: u64 = 150_000;
const BATCH: u64 = 250;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The most memory in use during each third of a stream.
struct Peaks {
    before: isize,
    thirds: [AtomicIsize; 3],
}

impl Peaks {
    fn new() -> Self {
        Self { before: live_bytes(), thirds: Default::default() }
    }

    fn sample(&self, row: u64) {
        self.thirds[(3 * row / ROWS) as usize].fetch_max(live_bytes() - self.before, Relaxed);
    }

    /// One row a millisecond, each with a new key.
    fn stream(&self) -> impl Iterator<Item = (String, Millis)> {
        (0..ROWS)
            .inspect(|&row| self.sample(row))
            .map(|row| (format!("visitor number {row:09}"), Millis(row as i64)))
    }

    /// The allowance is less than two bytes for each row between the first third and the last.
    #[track_caller]
    fn assert_flat(self) {
        let [early, _, late] = self.thirds.map(AtomicIsize::into_inner);
        assert!(early > 0 && late < early + ROWS as isize, "{early} bytes at first, and then {late}");
    }
}

/// A test that the operations, which follow `event_time`, give so many rows in flat memory.
macro_rules! stays_flat {
    ($name:ident, $rows:expr, $($operations:tt)*) => {
        #[test]
        fn $name() {
            let _alone = alone();
            let (peaks, mut rows) = (Peaks::new(), 0);
            trident! {
                spout visits(key: String, at: Millis) = FixedBatch::new(BATCH as usize, peaks.stream());
                let (timely, _) = visits.event_time(at, ms(20));
                $($operations)*.for_each(|| rows += 1);
            }
            .parallelism(2)
            .max_pending(1)
            .succeeds();
            assert_eq!(rows, $rows);
            peaks.assert_flat();
        }
    };
}

stays_flat!(
    tumbling_windows_stay_flat,
    ROWS,
    timely.group_by(key).tumbling_window(ms(100)).aggregate(n = Count())
);
stays_flat!(
    sliding_windows_stay_flat,
    2 * ROWS,
    timely.group_by(key).sliding_window(ms(100), ms(50)).aggregate(n = Count())
);
stays_flat!(
    sliding_windows_of_a_fold_stay_flat,
    2 * ROWS,
    timely.group_by(key).sliding_window(ms(100), ms(50)).aggregate(n = fold(0, |n| n + 1))
);
stays_flat!(sessions_stay_flat, ROWS, timely.group_by(key).session_window(ms(100)).aggregate(n = Count()));
stays_flat!(
    a_join_per_window_stays_flat,
    ROWS,
    let keys = timely.project(key).tumbling_window(ms(100));
    timely.tumbling_window(ms(100)).join(keys, key)
);
stays_flat!(
    within_stays_flat,
    ROWS,
    let evens = timely.filter(|at| at.0 % 2 == 0).project(key);
    timely.left_join(evens, key).within(ms(100))
);

#[test]
fn a_state_with_a_ttl_stays_flat() {
    let (_alone, _deadline) = (alone(), deadline());
    let (peaks, clock, feeder) = (Peaks::new(), ManualClock::new(UNIX_EPOCH), Feeder::new());
    let counts = State::new("counts").ttl(ms(3 * BATCH));
    let running = trident! {
        spout visits(key: String, at: Millis) = &feeder;
        visits.group_by(key).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(2)
    .clock(&clock)
    .spawn()
    .unwrap();
    let mut stream = peaks.stream();
    for _ in 0..ROWS / BATCH {
        clock.advance(ms(BATCH));
        feeder.feed(stream.by_ref().take(BATCH as usize)).unwrap();
    }
    drop((running, stream));
    assert_eq!(counts.len() as u64, 3 * BATCH);
    peaks.assert_flat();
}

#[test]
fn a_sparse_source_is_not_read_ahead_of_a_dense_one() {
    const DENSE_ROWS: i64 = 900_000;
    let _alone = alone();
    let (read, read_by_the_end, mut pairs) = (AtomicU64::new(0), AtomicU64::new(0), 0);
    let dense = (0..DENSE_ROWS).map(|row| {
        read_by_the_end.store(read.load(Relaxed), Relaxed);
        (row, Millis(row))
    });
    let sparse = (0..20_000).map(|row| {
        read.fetch_add(1, Relaxed);
        (row * 10_000, Millis(row * 10_000), "x".repeat(1000))
    });
    trident! {
        spout dense(k: i64, at: Millis) = iter(dense);
        spout sparse(k: i64, sent: Millis, text: String) = iter(sparse);
        let (dense, _) = dense.event_time(at, Duration::ZERO);
        let (sparse, _) = sparse.event_time(sent, Duration::ZERO);
        let sparse = sparse.tumbling_window(ms(1000));
        dense.tumbling_window(ms(1000)).join(sparse, k).for_each(|| pairs += 1);
    }
    .succeeds();
    assert_eq!(pairs, 90);
    // The dense source needs 90 sparse rows in all. The rest is what two blocks and a full queue bring with
    // them, about 3,000 each at most; when the second block is read depends on how small the first was.
    let read = read_by_the_end.into_inner();
    assert!(read < 10_000, "{read} of 20,000 sparse rows were read");
}

#[test]
fn the_rows_of_a_dense_source_do_not_wait_for_those_of_a_sparse_one() {
    let _alone = alone();
    let dense = Vec::from_iter((0..1_000_000).map(|row| (row / 25, Millis(row))));
    let sparse = Vec::from_iter((0..1_000_000 / 25).map(|row| (row, Millis(row * 25))));
    let (pairs, region) = (State::new("pairs"), Region::new(ALLOCATOR));
    trident! {
        spout dense(k: i64, at: Millis) = &dense;
        spout sparse(k: i64, sent: Millis) = &sparse;
        let (dense, _) = dense.event_time(at, Duration::ZERO);
        let (sparse, _) = sparse.event_time(sent, Duration::ZERO);
        sparse.join(dense, k).within(ms(25)).persistent_aggregate(&pairs, pairs = Count());
    }
    .parallelism(1)
    .succeeds();
    assert_eq!(pairs.get(()), Some(1_000_000));
    // The dense rows of a key take an allocation if they wait. Read in plain turns, about a third of the 40,000 would.
    let allocations = region.change().allocations;
    assert!(allocations < 8_000, "{allocations} allocations");
}
