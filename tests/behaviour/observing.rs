//! Metrics, logs, hooks and pictures.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use trident::prelude::*;

use crate::support::{Finish, deadline};

/// Of 7 lines, 1 is no number, 1 is filtered out and 1 is late. The other 4 have 2 keys.
fn sample<'a>(name: &str, counts: &State<i64, u64>) -> Topology<'a> {
    trident! {
        spout sample(line: String) = FixedBatch::new(3, ["1", "2", "x", "-1", "4", "3", "5"]);
        let (numbers, _) = sample.with(n = |line| line.parse::<i64>()).name(name).split_errors();
        let (timely, _) = numbers.filter(|n| n > 0).with(at = |n| Millis(n)).event_time(at, Duration::ZERO);
        timely
            .each(parity = |n| [n % 2; 2])
            .group_by(parity)
            .persistent_aggregate(counts, count = Count())
            .parallelism_hint(3)
            .for_each(|count| assert!(count > 0));
    }
}

#[test]
fn each_operation_counts_its_rows() {
    let metrics = sample("parse", &State::new("counts")).parallelism(2).succeeds().metrics;
    let counted =
        metrics.operations.iter().map(|it| (it.operation.kind, it.rows_in, it.rows_out, it.errors, it.late));
    let expected = [
        ("spout", 7, 7, 0, 0),
        ("with", 7, 6, 1, 0),
        ("filter", 6, 5, 0, 0),
        ("with", 5, 5, 0, 0),
        ("event_time", 5, 4, 0, 1),
        ("each", 4, 8, 0, 0),
        ("persistent_aggregate", 8, 4, 0, 0),
        ("for_each", 4, 0, 0, 0),
    ];
    assert_eq!(counted.collect::<Vec<_>>(), expected);
    assert_eq!(metrics.operation("counts").unwrap().entries, Some(2));
    assert_eq!(metrics.operations[4].event_time, Some(UNIX_EPOCH + Duration::from_millis(5)));
    assert_eq!(Vec::from_iter(metrics.stages.iter().map(|stage| stage.tasks.len())), [2, 2, 3, 1]);
    assert_eq!((metrics.committed_batches, metrics.pending_batches, metrics.is_running), (3, 0, false));
    let [error] = &metrics.recent_errors[..] else { panic!("{:?}", metrics.recent_errors) };
    assert_eq!(error.message, "x".parse::<i64>().unwrap_err().to_string());
}

#[test]
fn the_pictures_show_stages_routing_and_fields_and_keep_names_text() {
    let topology = sample("<b>\"a\\", &State::new("counts"));
    let line = topology.monitor().outline().nodes[4].operation.line;
    let expected = format!(
        r#"stage sample (1 task)
  0: spout sample
  1: with <b>\"a\\ <- 0 [line]
  2: filter <- 1 [n]
  3: with <- 2 [n]
stage event_time:{line} (1 task)
  4: event_time <- 3 forward [n]
  5: each <- 4 [n]
stage counts (3 tasks)
  6: persistent_aggregate counts <- 5 by parity [parity]
stage commit (1 task)
  7: for_each <- 6 global [count]
"#
    );
    assert_eq!(topology.explain(), expected);
    let (mermaid, dot) = (topology.to_mermaid(), topology.to_dot());
    for part in [
        r#"n1["with #60;b#62;#34;a#92;"]"#,
        r#"n5 ==>|"by parity [parity]"| n6"#,
        r#"subgraph s2 ["counts (3 tasks)"]"#,
    ] {
        assert!(mermaid.contains(part), "{mermaid}");
    }
    for part in [r#"n1 [label="with <b>\"a\\"];"#, r#"n5 -> n6 [label="by parity [parity]", style=bold];"#] {
        assert!(dot.contains(part), "{dot}");
    }
}

/// Sends the message of each warning.
struct Warnings(Sender<String>);

impl tracing::Subscriber for Warnings {
    fn enabled(&self, metadata: &tracing::Metadata<'_>) -> bool {
        *metadata.level() == tracing::Level::WARN
    }
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            _ = self.0.send(format!("{value:?}"))
        });
    }
    fn new_span(&self, _: &tracing::span::Attributes<'_>) -> tracing::Id {
        tracing::Id::from_u64(1)
    }
    fn record(&self, _: &tracing::Id, _: &tracing::span::Record<'_>) {}
    fn record_follows_from(&self, _: &tracing::Id, _: &tracing::Id) {}
    fn enter(&self, _: &tracing::Id) {}
    fn exit(&self, _: &tracing::Id) {}
}

fn warnings() -> Receiver<String> {
    let (sender, warnings) = unbounded();
    tracing::subscriber::set_global_default(Warnings(sender)).unwrap();
    warnings
}

#[test]
fn a_stuck_stage_is_logged_by_name_and_shows_as_busy() {
    let _deadline = deadline();
    let (warnings, (release, released), (name, thread_name)) = (warnings(), bounded::<()>(0), bounded(1));
    let handle = trident!(move {
        spout numbers(n: u32) = FixedBatch::new(1, [1]);
        numbers
            .shuffle()
            .peek(|| _ = name.send(std::fs::read_to_string("/proc/thread-self/comm")))
            .peek(|| _ = released.recv())
            .name("glue");
    })
    .stall_warning(Duration::from_millis(50))
    .spawn()
    .unwrap();
    warnings.iter().find(|message| message.starts_with("the stage \"glue\" is stuck: task 0")).unwrap();
    let metrics = handle.metrics();
    let task = metrics.stages[1].tasks[0];
    assert!(task.current >= Some(Duration::from_millis(50)) && task.busy_share() > 0.0, "{task:?}");
    assert_eq!(
        (metrics.is_running, metrics.pending_batches, metrics.stages[2].tasks[0].current),
        (true, 1, None)
    );
    if cfg!(target_os = "linux") {
        assert_eq!(thread_name.recv().unwrap().unwrap(), "tri:glue\n");
    }
    drop(release);
    assert!(handle.wait().unwrap().metrics.commit_latency >= Duration::from_millis(50));
}

#[test]
fn hooks_hear_of_each_commit_and_of_the_failure() {
    let (total, mut seen, mut failed) = (State::new("total"), Vec::new(), None);
    let topology = trident! {
        spout numbers(n: u64) = FixedBatch::new(1, [1, 2, u64::MAX]);
        numbers.persistent_aggregate(&total, total = Sum(n));
    };
    let monitor = topology.monitor();
    topology
        .on_commit(|commit| seen.push((commit.batch, total.get(()))))
        .on_failure(|error| failed = error.batch())
        .fails();
    assert_eq!((seen, failed), (vec![(1, Some(1)), (2, Some(3))], Some(3)));
    let metrics = monitor.metrics();
    assert_eq!((metrics.operations[1].errors, metrics.is_running), (1, false));
    assert!(metrics.recent_errors[0].message.contains("does not fit"));
}

#[derive(Default)]
struct Registry(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl Registry {
    fn cell(&self, key: &metrics::Key) -> Arc<AtomicU64> {
        let labels = key.labels().filter(|label| label.key() == "operation").map(|label| label.value());
        self.0
            .lock()
            .unwrap()
            .entry(format!("{} {}", key.name(), labels.collect::<String>()))
            .or_default()
            .clone()
    }
}

impl metrics::Recorder for &'static Registry {
    fn describe_counter(&self, _: metrics::KeyName, _: Option<metrics::Unit>, _: metrics::SharedString) {}
    fn describe_gauge(&self, _: metrics::KeyName, _: Option<metrics::Unit>, _: metrics::SharedString) {}
    fn describe_histogram(&self, _: metrics::KeyName, _: Option<metrics::Unit>, _: metrics::SharedString) {}
    fn register_counter(&self, key: &metrics::Key, _: &metrics::Metadata<'_>) -> metrics::Counter {
        metrics::Counter::from_arc(self.cell(key))
    }
    fn register_gauge(&self, key: &metrics::Key, _: &metrics::Metadata<'_>) -> metrics::Gauge {
        metrics::Gauge::from_arc(self.cell(key))
    }
    fn register_histogram(&self, _: &metrics::Key, _: &metrics::Metadata<'_>) -> metrics::Histogram {
        metrics::Histogram::noop()
    }
}

#[test]
fn the_metrics_facade_gets_the_totals_of_all_runs() {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);
    metrics::set_global_recorder(&*REGISTRY).unwrap();
    (0..2).for_each(|_| drop(sample("exported", &State::new("exported state")).succeeds()));
    let value = |name: &str| REGISTRY.0.lock().unwrap()[name].load(SeqCst);
    assert_eq!([value("trident_rows_in_total exported"), value("trident_errors_total exported")], [14, 2]);
    assert_eq!(f64::from_bits(value("trident_state_entries exported state")), 2.0);
}
