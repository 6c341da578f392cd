//! The job under test, its input, and what its tables must hold in the end.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use trident::prelude::*;

pub const SILENCE: Duration = Duration::from_secs(3);
const WINDOW: u64 = 500;

/// Only `totals` has a key, so that a row that is written twice shows.
pub const TABLES: &str = "
    CREATE TABLE copies (id bigint);
    CREATE TABLE ranks (customer bigint, rank bigint);
    CREATE TABLE totals (customer bigint PRIMARY KEY, total bigint);
    CREATE TABLE windows (customer bigint, start bigint, total bigint);";

#[test]
#[ignore = "the other tests run it, in each host"]
fn node() {
    let [name, broker] = ["JOB", "BROKER"].map(|name| env::var(name).unwrap());
    let db = Postgres::new(format!("dbname={name}")).unwrap();
    let (totals, counters) = (State::new("totals"), State::new("counters"));
    let never_idle = Lateness::new(Duration::ZERO).idle_after(Duration::from_secs(3600));
    let outcome = trident! {
        cluster Cluster::from_env().unwrap().silence_timeout(SILENCE);
        checkpoint db.checkpoint("job");
        spout orders(id: u64, customer: u64, cents: u64) = Kafka::json(&broker, &name);

        orders.project(id).sink(db.insert("copies"));
        orders.project(value = id).sink(Kafka::json(&broker, format!("{name}.ids")).set("allow.auto.create.topics", "true"));
        orders
            .group_by(customer)
            .scan(&counters, rank = |slot| [*slot.insert(slot.unwrap_or(0u64) + 1)])
            .project(customer, rank)
            .sink(db.insert("ranks"));
        orders
            .group_by(customer)
            .persistent_aggregate(&totals, total = Sum(cents))
            .sink(db.upsert("totals", ["customer"]));

        let (timely, _) = orders.with(at = |id| Millis(id as i64)).event_time(at, never_idle);
        timely
            .tumbling_window(Duration::from_millis(WINDOW))
            .name("windows")
            .group_by(customer)
            .aggregate(total = Sum(cents))
            .project(customer, start = window_start, total)
            .sink(db.insert("windows"));
    }
    .run();
    println!("ended: {}", outcome.expect_err("nothing stops it"));
}

/// The customer and the cents of an order.
fn order(id: u64) -> (u64, u64) {
    (id * id % 211, id * 7919 % 1000)
}

/// A Kafka key, a tab and the value.
pub fn record(id: u64) -> String {
    let (customer, cents) = order(id);
    format!("{id}\t{{\"id\":{id},\"customer\":{customer},\"cents\":{cents}}}\n")
}

/// Queries, each with the rows that it must give once the first `orders` orders have been processed.
pub fn expected(orders: u64) -> [(String, Vec<Vec<u64>>); 4] {
    let (mut customers, mut windows) = (BTreeMap::<_, (u64, u64)>::new(), BTreeMap::<_, u64>::new());
    let mut ranks = Vec::new();
    // Every partition has passed this; later windows may be open.
    let closed = (orders / WINDOW - 1) * WINDOW;
    for id in 0..orders {
        let (customer, cents) = order(id);
        let (count, total) = customers.entry(customer).or_default();
        (*count, *total) = (*count + 1, *total + cents);
        ranks.push(vec![customer, *count]);
        if id < closed {
            *windows.entry((customer, id / WINDOW * WINDOW)).or_default() += cents;
        }
    }
    [
        ("TABLE copies".into(), (0..orders).map(|id| vec![id]).collect()),
        ("TABLE ranks".into(), ranks),
        ("TABLE totals".into(), customers.into_iter().map(|(key, (_, total))| vec![key, total]).collect()),
        (
            format!("SELECT * FROM windows WHERE start < {closed}"),
            windows.into_iter().map(|((key, start), total)| vec![key, start, total]).collect(),
        ),
    ]
}
