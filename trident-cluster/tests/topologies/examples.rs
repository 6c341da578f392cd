//! The example programs that read a state, hear from their bolts or expect one task, and so need a change for a
//! cluster. The expected values are those of their own tests.

use std::collections::BTreeSet;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use crate::support::*;

#[test]
fn word_count() {
    const TEXTS: [&str; 2] = ["to be\nor not", "to\tbe,  to\n"];
    let (folder, _guard) = folder("word_count");
    let paths = ["a", "b"].map(|name| folder.join(name));
    if leads() {
        paths.iter().zip(TEXTS).for_each(|(path, text)| std::fs::write(path, text).unwrap());
    }
    meet();
    let counts = State::new("counts");
    trident! {
        cluster cluster();
        spout lines(line: String) = partitions(paths.map(|path| Lines::open(path).unwrap()));
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(4)
    .run()
    .unwrap();
    let expected = [("to", 3), ("be", 1), ("be,", 1), ("not", 1), ("or", 1)];
    assert_shares(&counts, &expected.map(|(word, count)| (word.to_owned(), count)).into());
}

#[derive(Clone)]
struct Logger {
    task: usize,
    log: Sender<String>,
}

impl Bolt<u32> for Logger {
    type Output = ();

    fn prepare(&mut self, context: &Context) -> Result<(), BoxError> {
        self.task = context.partition();
        Ok(self.log.send(format!("prepared {}", self.task))?)
    }

    fn execute(&mut self, id: u32, _: &mut Emitter<()>) -> Result<(), BoxError> {
        Ok(self.log.send(format!("executed {id} in {}", self.task))?)
    }

    fn cleanup(&mut self) -> Result<(), BoxError> {
        Ok(self.log.send(format!("cleaned {}", self.task))?)
    }
}

/// The numbers that follow `word` in all processes' logs.
fn numbers_after(word: &str, log: &[String]) -> Vec<u32> {
    sorted(log.iter().filter_map(|line| line.split_once(word)?.1.split_whitespace().next()?.parse().ok()))
}

#[test]
fn bolts() {
    let (log, lines) = channel();
    let logger = Logger { task: 0, log };
    trident! {
        cluster cluster();
        spout scores(id: u32) = FixedBatch::new(3, 0..7).replicated();
        scores.parallelism_hint(2).shuffle().bolt(logger(id)).parallelism_hint(5);
    }
    .max_pending(200)
    .run()
    .unwrap();
    let log = gather(lines.try_iter().collect());
    assert_sunk(numbers_after("executed", &log), (0..7).flat_map(|id| [id; 2]));
    assert_sunk(sorted(BTreeSet::from_iter(numbers_after(" in", &log))), 0..5);
}

struct Ids(std::ops::Range<u32>, Sender<String>);

impl Spout for Ids {
    type Row = u32;
    type Emits = Records;

    fn next(&mut self, out: &mut Emitter<u32>) -> Result<Next, BoxError> {
        let Some(id) = self.0.next() else { return Ok(Next::End) };
        out.emit(id);
        Ok(Next::More)
    }

    fn ack(&mut self, ids: &[u32]) -> Result<(), BoxError> {
        Ok(ids.iter().try_for_each(|id| self.1.send(format!("acked {id}")))?)
    }
}

#[test]
fn core_storm() {
    let (log, lines) = channel();
    let spouts = [0..4, 4..8, 8..12].map(|ids| Ids(ids, log.clone()));
    let logger = Logger { task: 0, log };
    trident! {
        cluster cluster();
        spout numbers(id: u32) = partitions(spouts);
        numbers.parallelism_hint(3).shuffle().bolt(logger(id)).parallelism_hint(3);
    }
    .run()
    .unwrap();
    let log = gather(lines.try_iter().collect());
    for (word, count) in [("prepared", 3), ("executed", 12), ("acked", 12), ("cleaned", 3)] {
        assert_sunk(numbers_after(word, &log), 0..count);
    }
}

#[test]
fn windows() {
    let timed = |users: &'static str, seconds: &'static [i64]| {
        iter(users.split(' ').zip(seconds.iter().map(|second| Millis(second * 1000))))
    };
    let (delay, minute) = (Duration::from_secs(10), Duration::from_secs(60));
    let (mut visits, mut orders_with_clicks) = (Vec::new(), Vec::new());
    trident! {
        cluster cluster();
        spout clicks(user: String, at: Millis) = timed("ann bo ann ann bo cy cy ann", &[5, 20, 32, 25, 50, 28, 65, 100]);
        spout orders(user: String, at: Millis) = timed("ann di cy", &[40, 55, 110]);
        let (clicks, _) = clicks.event_time(at, delay);
        let (orders, _) = orders.event_time(at, delay);

        let sessions = clicks.group_by(user).session_window(minute).aggregate(count = Count());
        sessions.with(start = |window_start| window_start.0 / 1000).project(user, start, count).sink(&mut visits);
        let counts = clicks.tumbling_window(minute).group_by(user).aggregate(count = Count());
        orders.tumbling_window(minute).left_join(counts, user).project(user, count).sink(&mut orders_with_clicks);
    }
    .run()
    .map(|report| assert_eq!(report.late, 1))
    .unwrap();
    let expected = [("ann", 5, 3), ("ann", 100, 1), ("bo", 20, 2), ("cy", 65, 1)];
    assert_sunk(sorted(visits), expected.map(|(user, start, count)| (user.to_owned(), start, count)));
    let expected = [("ann", Some(3)), ("cy", Some(1)), ("di", None)];
    assert_sunk(sorted(orders_with_clicks), expected.map(|(user, count)| (user.to_owned(), count)));
}
