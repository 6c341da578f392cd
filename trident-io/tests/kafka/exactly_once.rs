//! Kafka → state → Kafka and PostgreSQL, through kills of the process and restarts of both servers.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::producer::{BaseProducer, Producer};
use trident::prelude::*;

use crate::support::*;

const KILLS: usize = 30;
const PARTITIONS: i32 = 3;
const TEST: &str = "exactly_once::every_row_arrives_once_through_kills_and_restarts";
/// Makes this test the child: brokers, database and number of tasks, with spaces between.
const CHILD: &str = "TRIDENT_KAFKA_CHILD";
const RECOVERED: &str = "recovered";

/// Gives each order its user's total so far, so a row that is lost or counted twice changes all after it.
fn run_pipeline(brokers: &str, database: &str, tasks: usize) -> trident::Result<Report> {
    let (database, totals) = (Postgres::new(database)?, State::new("totals"));
    let run = trident!(move {
        checkpoint database.checkpoint("orders");
        spout orders(id: i64, user: String, cents: i64) = Kafka::json(brokers, "orders").group("billing").timeout(PATIENCE);
        let sums = orders
            .group_by(user)
            .scan(&totals, total = |sum, cents| {
                *sum = Some(sum.unwrap_or(0_i64) + cents);
                *sum
            })
            .project(id, user, total);
        sums.sink(Kafka::json(brokers, "sums").key("user").timeout(PATIENCE));
        sums.sink(database.insert("sums"));
    })
    .parallelism(tasks)
    .retry(Retry::times(600).backoff(Duration::from_millis(10), Duration::from_millis(200)))
    .spawn()?;
    println!("\n{RECOVERED}");
    // Its input ends when the parent has seen enough, or has died.
    let stopper = run.stopper();
    std::thread::spawn(move || {
        std::io::stdin().lines().for_each(drop);
        stopper.stop();
    });
    run.wait()
}

fn start_child(broker: &Server, database: &Server, tasks: usize) -> Child {
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", TEST, "--nocapture"])
        .env(CHILD, format!("{} {} {tasks}", broker.address, database.address))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn await_recovery(child: &mut Child) {
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == RECOVERED), "the child has not started");
}

/// Writes orders until `is_over`, and returns the id, user and total that each is to give.
fn place_orders(topic: &Topic<'_>, is_over: &AtomicBool) -> Vec<(usize, String, u64)> {
    let producer: BaseProducer =
        topic.client(&[("enable.idempotence", "true"), ("reconnect.backoff.max.ms", "500")]);
    let (mut rng, mut totals, mut expected) = (fastrand::Rng::with_seed(7), HashMap::new(), Vec::new());
    while !is_over.load(Ordering::Relaxed) {
        let (id, user, cents) = (expected.len(), rng.i32(0..50), rng.u64(1..1_000));
        let order = format!(r#"{{"id": {id}, "user": "u{user}", "cents": {cents}}}"#);
        producer
            .send(topic.record(user % PARTITIONS).payload(order.as_bytes()))
            .map_err(|(error, _)| error)
            .unwrap();
        let total = totals.entry(user).or_insert(0);
        *total += cents;
        expected.push((id, format!("u{user}"), *total));
        producer.poll(Duration::from_millis(u64::from(id % 10 == 0) * 10));
    }
    producer.flush(PATIENCE).unwrap();
    expected
}

fn kill_and_restart(broker: &Server, database: &Server) {
    let mut rng = fastrand::Rng::with_seed(30);
    let stored = || Postgres::new(&database.address).unwrap().checkpoint("orders").inspect().unwrap();
    let mut kills_in_a_write = 0;
    for round in 1..=KILLS {
        let mut child = start_child(broker, database, rng.usize(1..4));
        // The others are killed while they recover.
        if round % 4 != 3 {
            await_recovery(&mut child);
        }
        let restarts: &[_] = match round {
            5 => &[(database, "crash")],
            10 => &[(broker, "restart")],
            14 => &[(database, "stop"), (database, "start")],
            20 => &[(broker, "stop"), (broker, "start")],
            25 => &[(broker, "kill"), (database, "crash"), (broker, "start")],
            _ => &[],
        };
        if !restarts.is_empty() {
            std::thread::sleep(Duration::from_millis(rng.u64(100..400)));
            restarts.iter().for_each(|(server, command)| server.control(command));
            let before = stored().last_batch;
            eventually("the same process goes on", || {
                assert_eq!(child.try_wait().unwrap(), None, "the child has ended in round {round}");
                stored().sinks.values().all(|sink| sink.delivered > before)
            });
        }
        std::thread::sleep(Duration::from_millis(rng.u64(0..600)));
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9), "the child has ended in round {round}");
        kills_in_a_write += usize::from(stored().sinks.values().any(|sink| sink.undelivered_bytes > 0));
    }
    assert!(kills_in_a_write >= KILLS / 3, "only {kills_in_a_write} kills have left rows in an outbox");
}

/// Ends the orders also if the test fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[track_caller]
fn assert_same(found: Vec<String>, expected: Vec<String>) {
    let (found, expected) = (sorted(found), sorted(expected));
    assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None);
    assert_eq!(found.len(), expected.len());
}

#[test]
fn every_row_arrives_once_through_kills_and_restarts() {
    if let Ok(arguments) = std::env::var(CHILD) {
        let [brokers, database, tasks] = arguments.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{arguments}")
        };
        run_pipeline(brokers, database, tasks.parse().unwrap()).unwrap_or_else(|error| panic!("{error}"));
        return;
    }
    let (broker, database) = (Server::kafka(), Server::postgres());
    let [orders, sums] = ["orders", "sums"].map(|name| Topic::on(&broker, name, PARTITIONS, &[]));
    // It has no key that would hide or refuse a repeat.
    database.psql(r#"CREATE TABLE sums (id bigint, "user" text, total bigint)"#);

    let is_over = AtomicBool::new(false);
    let expected = std::thread::scope(|scope| {
        let (placing, ending) = (scope.spawn(|| place_orders(&orders, &is_over)), Ending(&is_over));
        kill_and_restart(&broker, &database);
        drop(ending);
        placing.join().unwrap()
    });
    let mut child = start_child(&broker, &database, 2);
    await_recovery(&mut child);
    eventually("the group has no lag", || {
        (0..PARTITIONS).all(|it| orders.group_offset("billing", it) == Some(orders.end(it)))
    });
    assert!(child.wait().unwrap().success());

    let table = database.psql("SELECT * FROM sums");
    let rows = expected.iter().map(|(id, user, total)| format!("{id}|{user}|{total}"));
    assert_same(table.lines().map(str::to_owned).collect(), rows.collect());

    // The consumer stops after a number of records. If it has read each partition's last, it has read all.
    (0..PARTITIONS).for_each(|partition| sums.append(partition, &["last"]));
    let records = expected
        .iter()
        .map(|(id, user, total)| format!("{user}\t{{\"id\":{id},\"user\":\"{user}\",\"total\":{total}}}"));
    let records: Vec<_> = records.chain((0..PARTITIONS).map(|_| "null\tlast".to_owned())).collect();
    assert_same(sums.read_with_java(records.len(), &["key"]), records);
    println!("{} rows", expected.len());
}
