//! What goes by the clock: `ttl`, and windows that a timer fires. Time also passes while nothing runs.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use fastrand::Rng;
use trident::prelude::*;

use super::key;
use crate::support::{Memory, Output, deadline, millis, sorted};

const TTL: i64 = 25;
const WINDOW: i64 = 40;

#[derive(Default)]
struct Model {
    now: i64,
    /// Each key's rows since it last expired, and the time of the last.
    counts: BTreeMap<String, (u64, i64)>,
    /// The rows of each window's end and key.
    windows: BTreeMap<(i64, String), u64>,
}

impl Model {
    fn add(&mut self, key: &str) {
        let (count, written) = self.counts.entry(key.to_owned()).or_default();
        (*count, *written) = (*count + 1, self.now);
        *self.windows.entry((self.now / WINDOW * WINDOW + WINDOW, key.to_owned())).or_default() += 1;
    }

    fn advance(&mut self, by: i64, clock: &ManualClock) {
        self.now += by;
        self.counts.retain(|_, (_, written)| *written + TTL > self.now);
        clock.advance(millis(by));
    }

    fn live(&self) -> Vec<(String, u64)> {
        self.counts.iter().map(|(key, &(count, _))| (key.clone(), count)).collect()
    }

    fn fired(&self) -> Vec<(i64, String, u64)> {
        let due = self.windows.iter().filter(|((end, _), _)| *end <= self.now);
        due.map(|((end, key), &count)| (*end, key.clone(), count)).collect()
    }
}

#[test]
fn keys_expire_and_windows_fire_on_time_across_restarts() {
    let _deadline = deadline();
    for seed in 0..4 {
        let (mut random, mut model, clock) =
            (Rng::with_seed(seed), Model::default(), ManualClock::new(UNIX_EPOCH));
        let (store, fired) = (Memory::default(), Output::default());
        for run in 0..40 {
            let (counts, slots) =
                (State::new("counts").ttl(millis(TTL)), State::new("slots").ttl(millis(TTL)));
            let feeder = Feeder::new();
            let running = trident!(move {
                checkpoint store.clone();
                spout rows(key: String) = &feeder;
                rows.group_by(key).persistent_aggregate(&counts, n = Count());
                rows.group_by(key).scan(&slots, n = |slot| Some(*slot.insert(slot.unwrap_or(0u64) + 1)));
                rows.clock_time().group_by(key).tumbling_window(millis(WINDOW)).name("windows").aggregate(n = Count())
                    .with(end = |window_end| u64::try_from(window_end.duration_since(UNIX_EPOCH).unwrap().as_millis()).unwrap() as i64)
                    .project(end, key, n).sink(fired.clone());
            });
            let running = running.parallelism(random.usize(1..=4)).clock(&clock).spawn().unwrap();
            for _ in 0..random.usize(1..10) {
                model.advance(random.i64(0..8), &clock);
                let seen = (sorted(counts.snapshot()), sorted(slots.snapshot()), sorted(fired.rows()));
                assert!(seen == (model.live(), model.live(), model.fired()), "seed {seed}, run {run}");
                let keys = Vec::from_iter((0..random.usize(..4)).map(|_| key(&mut random, run * 4)));
                keys.iter().for_each(|key| model.add(key));
                feeder.feed(keys).unwrap();
            }
            running.stop();
            running.wait().unwrap();
            model.advance([0, 5, 20, 90][random.usize(..4)], &clock);
        }
        assert!((1..=3).all(|log| store.disk().clears.contains_key(&log)), "a log has had no snapshot");
    }
}
