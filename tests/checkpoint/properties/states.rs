//! States: plain, growing and ungrouped ones, and a `scan` that lets keys go.

use std::collections::BTreeSet;

use fastrand::Rng;
use trident::prelude::*;

use super::{assert_same, by_key, input, restart_at_random};
use crate::support::{Output, sorted};

/// Gives the value before this one. One value in three empties the slot.
fn step(slot: &mut Option<u32>, v: u32) -> Option<u32> {
    std::mem::replace(slot, Some(v).filter(|v| v % 3 != 0))
}

#[test]
fn states_and_scans() {
    for seed in 0..6 {
        let (mut random, steps, mut last) = (Rng::with_seed(seed), Output::default(), None);
        let input = input(&mut random, 0);
        restart_at_random(&mut random, &input, 3, |store, spout| {
            let (means, kinds) = (State::new("means"), State::new("kinds"));
            let (slots, total) = (State::new("slots"), State::new("total"));
            let topology = trident!(move {
                checkpoint store;
                spout rows(key: String, ms: i64, v: u32) = spout;
                rows.group_by(key).persistent_aggregate(&means, mean = Mean(v));
                rows.with(kind = |v| v % 50).group_by(key).persistent_aggregate(&kinds, n = CountDistinct(kind));
                rows.group_by(key).scan(&slots, before = |slot, v| step(slot, v)).project(v, before).sink(steps.clone());
                rows.persistent_aggregate(&total, sum = Sum(v));
            });
            last = Some((means, kinds, slots, total));
            topology
        });

        let (means, kinds, slots, total) = last.unwrap();
        let keys = by_key(input.iter().flatten().map(|(key, _, v)| (key.as_str(), *v)));
        let (mut expected_steps, mut filled) = (Vec::new(), 0);
        for (key, all) in &keys {
            let mut slot = None;
            expected_steps.extend(all.iter().filter_map(|&v| Some((v, step(&mut slot, v)?))));
            filled += usize::from(slot.is_some());
            let mean = f64::from(all.iter().sum::<u32>()) / all.len() as f64;
            let distinct = BTreeSet::from_iter(all.iter().map(|v| v % 50)).len() as u64;
            let key = key.as_str();
            assert_eq!(
                (means.get(key), kinds.get(key), slots.get(key)),
                (Some(mean), Some(distinct), slot),
                "seed {seed}"
            );
        }
        assert_eq!([means.len(), kinds.len(), slots.len()], [keys.len(), keys.len(), filled]);
        assert_eq!(total.get(()), Some(keys.values().flatten().map(|&v| u64::from(v)).sum()));
        assert_same(&sorted(steps.rows()), &sorted(expected_steps), &format!("scan, seed {seed}"));
    }
}

/// Apart from the others, since an aggregator whose order counts keeps batches from coming in rounds.
#[test]
fn lists() {
    for seed in 0..3 {
        let (mut random, mut last) = (Rng::with_seed(seed), None);
        let input = input(&mut random, 0);
        restart_at_random(&mut random, &input, 1, |store, spout| {
            let lists = last.insert(State::new("lists")).clone();
            trident!(move {
                checkpoint store;
                spout rows(key: String, ms: i64, v: u32) = spout;
                rows.group_by(key).persistent_aggregate(&lists, all = Collect(v));
            })
        });
        let expected = by_key(input.iter().flatten().map(|(key, _, v)| (key.as_str(), *v)));
        assert_same(&sorted(last.unwrap().snapshot()), &Vec::from_iter(expected), &format!("seed {seed}"));
    }
}
