//! The SQL sinks and tables, beside the bare clients.
//!
//! All contenders commit, or ask, once for each batch of the same size. A writer's time includes making its table
//! anew; its answer is read back afterwards.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
mod trident;

use std::rc::Rc;

use ::trident::prelude::*;
use anyhow::Result;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::random;

pub const WORKLOADS: &[(&str, crate::Workload)] = &[
    ("sqlite_insert", insert::<sqlite::File>),
    ("sqlite_upsert", upsert::<sqlite::File>),
    ("sqlite_lookup", lookup::<sqlite::File>),
    #[cfg(feature = "postgres")]
    ("postgres_insert", insert::<postgres::Server>),
    #[cfg(feature = "postgres")]
    ("postgres_upsert", upsert::<postgres::Server>),
    #[cfg(feature = "postgres")]
    ("postgres_lookup", lookup::<postgres::Server>),
];

const ROWS: usize = 1_000_000;
const BATCH: usize = 10_000;
const KEYS: u64 = 200_000;

/// An id, a name and an amount.
type Row = (i64, String, i64);

/// A database with the table `orders`: what Trident makes of it, and the same work through its client library.
trait Database: Sized + 'static {
    fn start() -> Result<Self>;
    fn execute(&self, sql: &str) -> Result<()>;
    fn read_all(&self) -> Result<Vec<Row>>;

    fn sink(&self, is_upsert: bool) -> SqlSink;
    fn table(&self) -> SqlTable<String>;
    /// An empty one.
    fn store(&self) -> Result<Box<dyn Store>>;

    fn bare_write(&self, rows: &[Row], is_upsert: bool) -> Result<()>;
    /// The name of each id.
    fn bare_lookup(&self, ids: &[i64]) -> Result<Vec<Option<String>>>;
}

fn generate(rows: usize) -> Vec<Row> {
    let rng = &mut random::generator();
    let ids: Vec<_> = (0..KEYS as i64).collect();
    let row = |amount| {
        let id = *random::pick(rng, &ids);
        (id, format!("customer {id}"), amount)
    };
    (0..rows as i64).map(row).collect()
}

fn make_table(db: &impl Database, has_key: bool) -> Result<()> {
    let key = if has_key { "PRIMARY KEY" } else { "" };
    db.execute(&format!(
        "DROP TABLE IF EXISTS orders; CREATE TABLE orders (id INTEGER {key}, name TEXT, amount BIGINT)"
    ))
}

fn insert<D: Database>(options: &Options) -> Result<Vec<Measurement>> {
    write::<D>(options, false)
}

fn upsert<D: Database>(options: &Options) -> Result<Vec<Measurement>> {
    write::<D>(options, true)
}

fn write<D: Database>(options: &Options, is_upsert: bool) -> Result<Vec<Measurement>> {
    let (db, rows): (_, &[Row]) = (Rc::new(D::start()?), generate(options.scaled(ROWS)).leak());
    let contender = |engine, program: fn(&D, &[Row], bool) -> Result<()>| {
        let db = db.clone();
        Contender::plain(engine, move |rows, _| {
            make_table(&*db, is_upsert)
                .and_then(|()| program(&db, rows, is_upsert))
                .expect("the rows are written");
            std::iter::once(db.clone()).flat_map(|db| db.read_all().expect("the table can be read"))
        })
    };
    let contenders = vec![
        contender(Engine::Hand, D::bare_write).note("bare client"),
        contender(Engine::Trident, |db, rows, is_upsert| trident::write(rows, db.sink(is_upsert), None)),
        contender(Engine::Trident, |db, rows, is_upsert| {
            trident::write(rows, db.sink(is_upsert), Some(db.store()?))
        })
        .note("exactly once"),
    ];
    race(options, rows, rows.len(), contenders)
}

fn lookup<D: Database>(options: &Options) -> Result<Vec<Measurement>> {
    let (db, rows) = (Rc::new(D::start()?), generate(options.scaled(ROWS)));
    make_table(&*db, true)?;
    // Some ids stay unknown.
    db.bare_write(&rows[..rows.len() / 2], true)?;
    db.execute("ANALYZE")?;
    let ids: &[i64] = rows.iter().map(|row| row.0).collect::<Vec<_>>().leak();
    type Names = Vec<Option<String>>;
    let contender = |engine, program: fn(&D, &[i64]) -> Result<Names>| {
        let db = db.clone();
        Contender::plain(engine, move |ids: &[i64], _| {
            ids.iter().zip(program(&db, ids).expect("the ids are looked up"))
        })
    };
    let contenders = vec![
        contender(Engine::Hand, D::bare_lookup).note("bare client"),
        contender(Engine::Trident, |db, ids| trident::look_up(ids, db.table())),
    ];
    race(options, ids, ids.len(), contenders)
}
