use foldhash::HashMap;

use super::{Row, advance};
use crate::toolkit::packed::Packed;
use crate::toolkit::threads::PartitionedFold;
use crate::toolkit::{part_of, routing_hash};

const PARTS_PER_WORKER: usize = 8;

#[derive(Clone, Copy)]
enum Key<'a> {
    Short(Packed),
    /// A thin reference, unlike `&str`, keeps the enum at 16 bytes.
    Long(&'a String),
}

#[derive(Default)]
struct States<'a> {
    short: HashMap<Packed, u64>,
    long: HashMap<&'a str, u64>,
}

pub fn tuned(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let parts = workers * PARTS_PER_WORKER;
    let route = |(key, value): &'static Row| {
        let (hash, key) = match Packed::new(key.as_bytes()) {
            Some(packed) => (routing_hash(packed), Key::Short(packed)),
            None => (routing_hash(key), Key::Long(key)),
        };
        (part_of(hash, parts), (key, *value))
    };
    let fold = PartitionedFold { workers, parts, rows_per_round: 256 * 1024 };
    fold.run(rows, route, States::apply).into_iter().flat_map(States::into_rows)
}

impl<'a> States<'a> {
    fn apply(&mut self, rows: &[(Key<'a>, u64)]) {
        for &(key, value) in rows {
            let state = match key {
                Key::Short(key) => self.short.entry(key).or_default(),
                Key::Long(key) => self.long.entry(key).or_default(),
            };
            advance(state, value);
        }
    }

    fn into_rows(self) -> impl Iterator<Item = Row> {
        let short = self.short.into_iter().map(|(key, state)| (key.unpack(), state));
        let long = self.long.into_iter().map(|(key, state)| (key.to_owned(), state));
        short.chain(long)
    }
}
