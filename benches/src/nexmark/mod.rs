//! Nexmark's queries 0 to 8, which the `nexmark` example defines. Speed counts the rows of the streams that
//! a query reads.
//!
//! DFIR has no event time, so it does not take part.

#[path = "../../../examples/nexmark/events.rs"]
mod events;
#[path = "../../../examples/nexmark/plain.rs"]
mod plain;
#[path = "../../../examples/nexmark/queries.rs"]
mod queries;
mod renoir;
mod rules;
mod timely;

use std::hash::Hash;
use std::sync::OnceLock;

use anyhow::Result;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use events::Events;

const EVENTS: usize = 8_000_000;

/// The generator's default.
const EVENTS_PER_SECOND: usize = 10_000;

/// One query's programs.
struct Query<Row> {
    rows_read: fn(&Events) -> usize,
    trident: fn(&Events, usize) -> trident::Result<Vec<Row>>,
    /// Answers with each worker's rows.
    timely: fn(&'static Events, usize) -> Vec<Vec<Row>>,
    renoir: Contender<Events, Row>,
    plain: fn(&Events) -> Vec<Row>,
}

impl<Row: Hash + 'static> Query<Row> {
    fn measure(self, options: &Options) -> Result<Vec<Measurement>> {
        static INPUT: OnceLock<Events> = OnceLock::new();
        let events = INPUT.get_or_init(|| Events::generate(options.scaled(EVENTS), EVENTS_PER_SECOND));
        let Self { rows_read, trident, timely, renoir, plain } = self;
        let contenders = vec![
            Contender::plain(Engine::Trident, move |events, workers| {
                trident(events, workers).expect("the topology runs")
            }),
            Contender::plain(Engine::Timely, move |events, workers| {
                timely(events, workers).into_iter().flatten()
            }),
            renoir,
            Contender::plain(Engine::Hand, move |events, _| plain(events)).note("one thread"),
        ];
        race(options, events, rows_read(events), contenders)
    }
}

macro_rules! workloads {
    ($($measure:ident: $query:ident reads [$($stream:ident),+] $(, Renoir $note:literal)?;)*) => {$(
        pub fn $measure(options: &Options) -> Result<Vec<Measurement>> {
            Query {
                rows_read: |events| [$(events.$stream.len()),+].iter().sum(),
                trident: queries::$query,
                timely: timely::$query,
                renoir: Contender::plain(Engine::Renoir, renoir::$query)$(.note($note))?,
                plain: plain::$query,
            }
            .measure(options)
        }
    )*};
}

workloads! {
    measure_q0: q0 reads [bids];
    measure_q1: q1 reads [bids];
    measure_q2: q2 reads [bids];
    measure_q3: q3 reads [people, auctions];
    measure_q4: q4 reads [auctions, bids], Renoir "answers at the end";
    measure_q5: q5 reads [bids], Renoir "answers at the end";
    measure_q6: q6 reads [auctions, bids], Renoir "answers at the end";
    measure_q7: q7 reads [bids], Renoir "answers at the end";
    measure_q8: q8 reads [people, auctions], Renoir "window in the key";
}
