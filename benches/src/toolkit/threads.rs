//! Parallelism for the hand-tuned programs.

use std::sync::{Barrier, RwLock};
use std::thread;

use super::share::Share;

/// Runs `work` on `workers` threads, and returns the results in worker order.
pub fn on_each_worker<T: Send>(workers: usize, work: impl Fn(Share) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> =
            (0..workers).map(|index| scope.spawn(move || work(Share { index, workers }))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a worker panicked")).collect()
    })
}

/// A table too big for the cache, built as parts that each fit.
///
/// The workers alternate between sorting a round of rows into parts and folding whole parts, so
/// that each part is fetched once a round. A part gets its rows in input order.
pub struct PartitionedFold {
    pub workers: usize,
    pub parts: usize,
    pub rows_per_round: usize,
}

impl PartitionedFold {
    /// `route` gives a row's part and the item to put there. Returns one table for each part.
    pub fn run<'a, Row: Sync, Item: Send + Sync, Table: Default + Send>(
        &self,
        rows: &'a [Row],
        route: impl Fn(&'a Row) -> (usize, Item) + Sync,
        fold: impl Fn(&mut Table, &[Item]) + Sync,
    ) -> Vec<Table> {
        // One outbox for each worker. The barrier keeps the locks from ever being contended.
        let outboxes: Vec<RwLock<Vec<Vec<Item>>>> =
            (0..self.workers).map(|_| RwLock::new((0..self.parts).map(|_| Vec::new()).collect())).collect();
        let barrier = Barrier::new(self.workers);

        let tables = on_each_worker(self.workers, |share| {
            let own_parts = share.range(self.parts);
            let mut tables: Vec<Table> = own_parts.clone().map(|_| Table::default()).collect();
            for round in rows.chunks(self.rows_per_round) {
                scatter(share.slice(round), &mut outboxes[share.index].write().unwrap(), &route);
                barrier.wait();
                for (part, table) in own_parts.clone().zip(&mut tables) {
                    for outbox in &outboxes {
                        fold(table, &outbox.read().unwrap()[part]);
                    }
                }
                barrier.wait();
            }
            tables
        });
        tables.into_iter().flatten().collect()
    }
}

fn scatter<'a, Row, Item>(
    rows: &'a [Row],
    parts: &mut [Vec<Item>],
    route: impl Fn(&'a Row) -> (usize, Item),
) {
    parts.iter_mut().for_each(Vec::clear);
    for row in rows {
        let (part, item) = route(row);
        parts[part].push(item);
    }
}
