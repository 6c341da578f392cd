//! One test's topic and database, and the hosts that `.ci/cluster` has made. Kafka's Java tools and `psql` write the
//! input and read the output, so neither depends on the code under test.

use std::collections::BTreeSet;
use std::env;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::job;
use crate::process::{Process, wait_until};

pub struct Rig {
    name: &'static str,
    /// It writes orders until the sender is dropped, and returns their number.
    producer: Option<(Sender<()>, JoinHandle<u64>)>,
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run these tests with .ci/cluster"))
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn psql(database: &str, sql: &str) -> String {
    output(Command::new("psql").args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database, "-c", sql]))
}

fn kafka_tool(class: &str, topic: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../servers/kafka"));
    command.args(["tool", class, "--bootstrap-server", &setting("BROKER"), "--topic", topic]);
    command
}

pub fn address(host: usize) -> String {
    format!("{}.{}:7100", setting("NET"), host + 1)
}

/// Hosts that are isolated cannot reach each other, but still reach the servers and all other hosts.
pub fn isolate(host: usize, is_isolated: bool) {
    let (port, state) = (format!("port{host}"), if is_isolated { "on" } else { "off" });
    output(Command::new("bridge").args(["link", "set", "dev", &port, "isolated", state]));
}

pub fn plug(host: usize, is_plugged: bool) {
    output(Command::new("ip").args([
        "link",
        "set",
        &format!("port{host}"),
        if is_plugged { "up" } else { "down" },
    ]));
}

impl Rig {
    pub fn new(name: &'static str) -> Self {
        output(kafka_tool("TopicCommand", name).args(["--create", "--partitions", "5"]));
        psql("postgres", &format!("CREATE DATABASE {name}"));
        psql(name, job::TABLES);
        let mut command = kafka_tool("ConsoleProducer", name);
        command.args(["--reader-property", "parse.key=true", "--command-property", "linger.ms=5"]);
        let mut producer = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let (mut input, mut orders) = (producer.stdin.take().unwrap(), 0);
            while stopped.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
                input
                    .write_all(String::from_iter((orders..orders + 40).map(job::record)).as_bytes())
                    .unwrap();
                orders += 40;
            }
            drop(input);
            assert!(producer.wait().unwrap().success());
            orders
        });
        Self { name, producer: Some((stop, thread)) }
    }

    pub fn sql(&self, sql: &str) -> String {
        psql(self.name, sql)
    }

    /// Starts one process on each of `hosts`.
    pub fn start(&self, hosts: &[usize]) -> Vec<Process> {
        let addresses = Vec::from_iter(hosts.iter().map(|&host| address(host))).join(",");
        let start = |(process, host): (usize, &usize)| {
            let mut command = Command::new("ip");
            command.args(["netns", "exec", &format!("{}-{host}", setting("NAMESPACES"))]);
            command.arg(env::current_exe().unwrap()).args([
                "--exact",
                "job::node",
                "--ignored",
                "--nocapture",
            ]);
            command.env("TRIDENT_HOSTS", &addresses).env("TRIDENT_PROCESS", process.to_string());
            Process::start(command.env("TRIDENT_SECRET", "test").env("JOB", self.name))
        };
        hosts.iter().enumerate().map(start).collect()
    }

    /// As `start`, and returns once the cluster is in the middle of its work.
    pub fn run(&self, hosts: &[usize]) -> Vec<Process> {
        let mut cluster = self.start(hosts);
        let mut counts = vec![self.copies()];
        wait_for(&mut cluster, "the cluster to write", || {
            counts.push(self.copies());
            counts.dedup();
            counts.len() > 4
        });
        cluster
    }

    fn copies(&self) -> u64 {
        self.sql("SELECT count(*) FROM copies").trim().parse().unwrap()
    }

    /// Ends the input, lets `cluster` finish it, and compares every output with the model.
    pub fn assert_exact(&mut self, cluster: &mut [Process]) {
        let (stop, producer) = self.producer.take().unwrap();
        drop(stop);
        let orders = producer.join().unwrap();
        assert!(orders > 2_000, "only {orders} orders");
        for (query, mut expected) in job::expected(orders) {
            expected.sort();
            // Sinks write one after the other, so a table may be behind for a moment. Only a wrong one stays unequal.
            wait_for(cluster, &format!("`{query}` to be exact"), || {
                let row =
                    |line: &str| Vec::from_iter(line.split('|').map(|cell| cell.parse::<u64>().unwrap()));
                let mut rows = Vec::from_iter(self.sql(&query).lines().map(row));
                rows.sort();
                assert!(rows.is_sorted_by(|a, b| a < b), "`{query}` has a row twice");
                rows == expected
            });
        }
        let mut consumer = kafka_tool("consumer.ConsoleConsumer", &format!("{}.ids", self.name));
        consumer.args(["--from-beginning", "--isolation-level", "read_committed", "--timeout-ms", "60000"]);
        let ids = output(consumer.args(["--max-messages", &orders.to_string()]));
        let ids = BTreeSet::from_iter(ids.lines().filter_map(|line| line.parse::<u64>().ok()));
        assert!(ids.into_iter().eq(0..orders), "the output topic lacks an id, or has one twice");
    }

    /// Changes with any write to any table, the checkpoint's too, even one that stores the same values.
    pub fn fingerprint(&self) -> String {
        let tables = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1");
        let versions = |table| self.sql(&format!("SELECT count(*), sum(xmin::text::bigint) FROM {table}"));
        tables.lines().map(|table| format!("{table}: {}", versions(table))).collect()
    }
}

#[track_caller]
fn wait_for(cluster: &mut [Process], what: &str, mut is_done: impl FnMut() -> bool) {
    wait_until(what, || {
        assert!(cluster.iter_mut().all(|process| process.outcome().is_none()), "a process has ended");
        is_done().then_some(())
    });
}

/// Waits for the process, and returns the error that its run has returned.
pub fn error_of(mut process: Process) -> String {
    let has_ended_in_order = process.wait();
    let output = process.output();
    assert!(has_ended_in_order && !output.contains("panicked"), "{output}");
    output.split_once("ended: ").unwrap().1.lines().next().unwrap().to_owned()
}
