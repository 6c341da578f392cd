//! Failures that a run survives: `Transient` and `split_errors`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use trident::prelude::*;

use crate::support::Finish;

fn quickly(times: u32) -> Retry {
    Retry::times(times).backoff(Duration::ZERO, Duration::ZERO)
}

/// Every other call fails, starting with the first.
/// As a spout it gives 1, 2 and 3; as a bolt, ten times its input.
#[derive(Default)]
struct Flaky {
    calls: AtomicU32,
    given: u32,
}

impl Flaky {
    fn call<T>(&self, value: T) -> Result<T, Transient<&'static str>> {
        if self.calls.fetch_add(1, Ordering::SeqCst).is_multiple_of(2) {
            Err(Transient("busy"))
        } else {
            Ok(value)
        }
    }
}

impl Spout for Flaky {
    type Row = u32;
    type Emits = Batches;

    fn next(&mut self, out: &mut Emitter<u32>) -> Result<Next, BoxError> {
        out.emit(self.given + 1);
        self.given += self.call(1)?;
        Ok(if self.given < 3 { Next::More } else { Next::End })
    }
}

impl Bolt<u32> for Flaky {
    type Output = u32;

    fn execute(&mut self, n: u32, out: &mut Emitter<u32>) -> Result<(), BoxError> {
        out.emit(n * 10);
        Ok(self.call(())?)
    }
}

struct FlakySink<'a>(Flaky, &'a mut Vec<u32>);

impl Sink<u32> for FlakySink<'_> {
    fn write(&mut self, rows: &mut Vec<u32>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        self.1.append(self.0.call(rows)?);
        Ok(())
    }
}

#[test]
fn only_the_failed_call_is_repeated_and_what_it_emitted_is_dropped() {
    let (closure, effect) = (Flaky::default(), Flaky::default());
    let (mut sunk, mut visited) = (Vec::new(), Vec::new());
    let report = trident! {
        spout numbers(n: u32) = Flaky::default();
        let results = numbers
            .bolt(ten = per_task(|_| Flaky::default())(n))
            .map(m = |ten| closure.call(ten + 1))?;
        results.sink(FlakySink(Flaky::default(), &mut sunk));
        results.for_each(|m| effect.call(m).map(|m| visited.push(m)))?;
    }
    .retry(quickly(1))
    .succeeds();
    assert_eq!((sunk, visited), (vec![11, 21, 31], vec![11, 21, 31]));
    assert_eq!((report.rows, report.retries), (3, 5 * 3));
}

#[test]
fn retries_run_out_and_the_cause_is_reported() {
    for times in [0, 3] {
        let calls = AtomicU32::new(0);
        let error = trident! {
            spout numbers(n: u32) = iter([1]);
            numbers.peek(|n| {
                calls.fetch_add(n, Ordering::SeqCst);
                Err::<(), _>(Transient(std::fmt::Error))
            })?;
        }
        .retry(quickly(times))
        .fails();
        assert_eq!(calls.into_inner(), times + 1);
        assert!(error.reason().is::<std::fmt::Error>() && !error.is_panic(), "{error}");
    }
}

#[test]
fn a_scan_is_not_retried_since_it_may_have_changed_its_slot() {
    let (flaky, last) = (Flaky::default(), State::new("last"));
    let error = trident! {
        spout numbers(n: u32) = iter([1]);
        numbers.scan(&last, before = |slot, n| flaky.call(slot.replace(n)))?;
    }
    .fails();
    assert_eq!((error.reason().to_string(), flaky.calls.into_inner()), ("busy".to_owned(), 1));
    assert!(last.is_empty());
}

#[test]
fn split_errors_gives_the_failed_rows_with_their_fields_and_the_error() {
    let (mut good, mut bad) = (Vec::new(), Vec::new());
    trident! {
        spout lines(id: u32, line: String) = iter([(1, "7"), (2, "seven"), (3, ""), (4, "8")]);
        let (parsed, failed) = lines.with(n = |line| line.parse::<u32>()).split_errors();
        parsed.project(id, n).sink(&mut good);
        failed
            .shuffle()
            .map((id, line, why) = |id, line, error| (id, line, error.to_string()))
            .sink(&mut bad);
    }
    .parallelism(2)
    .succeeds();
    assert_eq!(good, [(1, 7), (4, 8)]);
    let failure = |id, line: &str| (id, line.to_owned(), line.parse::<u32>().unwrap_err().to_string());
    assert_eq!(bad, [failure(2, "seven"), failure(3, "")]);
}

#[test]
fn split_errors_after_a_bolt_gets_what_retries_did_not_cure() {
    for (retries, expected) in [(0, (vec![20], vec![1, 3])), (1, (vec![10, 20, 30], vec![]))] {
        let (mut good, mut bad) = (Vec::new(), Vec::new());
        trident! {
            spout numbers(n: u32) = iter(1..=3);
            let (done, failed) = numbers.bolt(ten = per_task(|_| Flaky::default())(n)).split_errors();
            done.project(ten).sink(&mut good);
            failed.project(n).sink(&mut bad);
        }
        .retry(quickly(retries))
        .succeeds();
        assert_eq!((good, bad), expected);
    }
}

#[test]
fn a_state_goes_on_from_its_last_commit_after_a_failed_run() {
    let counts = State::new("counts");
    let count = |keys: [&'static str; 4]| {
        trident! {
            spout keys(key: String) = FixedBatch::new(2, keys);
            keys.group_by(key)
                .persistent_aggregate(&counts, count = Count())
                .global()
                .peek(|key| assert_ne!(key, "bad"));
        }
    };
    assert_eq!(count(["a", "b", "a", "bad"]).parallelism(2).fails().batch(), Some(2));
    count(["a", "c", "c", "c"]).parallelism(2).succeeds();
    assert_eq!(["a", "b", "c", "bad"].map(|key| counts.get(key)), [Some(2), Some(1), Some(3), None]);
}
