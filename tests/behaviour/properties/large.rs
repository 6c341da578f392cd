//! So many keys that combining before the exchange is given up, and later taken up again.

use std::collections::HashMap;

use trident::prelude::*;

use crate::support::Finish;

const KEYS: u32 = 210_000;

/// One batch in which hardly a key repeats, and then many small ones that revisit the keys.
fn batches() -> Vec<Vec<(u32, u32)>> {
    let mut random = fastrand::Rng::with_seed(7);
    let keys = (0..KEYS).flat_map(|key| std::iter::repeat_n(key, 1 + usize::from(key % 50 == 0)));
    let keys = keys.chain((0..30_000).map(|_| random.u32(..KEYS) / 50 * 50));
    let rows: Vec<_> = keys.zip(0..).collect();
    let (first, rest) = rows.split_at(rows.len() - 28_000);
    [first].into_iter().chain(rest.chunks(700)).map(<[_]>::to_vec).collect()
}

fn ids_by_key() -> HashMap<u32, Vec<u32>> {
    let mut ids = HashMap::<_, Vec<_>>::new();
    batches().concat().into_iter().for_each(|(key, id)| ids.entry(key).or_default().push(id));
    ids
}

fn text(key: u32) -> String {
    if key.is_multiple_of(3) { format!("ein länglicher Schlüssel {key}") } else { key.to_string() }
}

#[test]
fn a_state_collects_each_key_in_order() {
    let lists = State::new("lists");
    trident! {
        spout rows(key: u32, id: u32) = FixedBatch::of(batches());
        rows.parallelism_hint(2)
            .group_by(key)
            .persistent_aggregate(&lists, ids = Collect(id))
            .parallelism_hint(3);
    }
    .succeeds();
    assert!(lists.snapshot() == ids_by_key());
}

#[test]
fn the_whole_input_counts_each_text_key() {
    let mut counts = Vec::new();
    trident! {
        spout rows(key: u32, id: u32) = FixedBatch::of(batches());
        rows.whole_input()
            .map(name = |key| text(key))
            .parallelism_hint(3)
            .group_by(name)
            .aggregate(count = Count())
            .parallelism_hint(2)
            .sink(&mut counts);
    }
    .succeeds();
    assert_eq!(counts.len(), KEYS as usize);
    let expected = ids_by_key().into_iter().map(|(key, ids)| (text(key), ids.len() as u64));
    assert!(HashMap::<_, _>::from_iter(counts) == expected.collect());
}

#[test]
fn a_scan_that_empties_most_slots_keeps_the_others() {
    let open = State::new("open");
    trident! {
        spout rows(key: u32, id: u32) = FixedBatch::of(batches());
        rows.group_by(key)
            .scan(&open, pair = |slot, id| {
                let before: Option<u32> = slot.take();
                *slot = (before.is_none() && id % 8 == 0).then_some(id);
                before
            })
            .parallelism_hint(2);
    }
    .succeeds();
    let slot = |ids: Vec<u32>| {
        ids.into_iter().fold(None, |slot: Option<u32>, id| (slot.is_none() && id % 8 == 0).then_some(id))
    };
    assert!(
        open.snapshot()
            == ids_by_key().into_iter().filter_map(|(key, ids)| Some((key, slot(ids)?))).collect()
    );
}
