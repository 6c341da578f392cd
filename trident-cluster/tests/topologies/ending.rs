//! Whatever ends the run in one process ends it in all.

use std::sync::mpsc::channel;

use serde::{Deserialize, Serialize, Serializer};

use crate::support::*;

#[test]
fn an_error_or_a_panic_in_any_process_fails_all_after_the_batches_before_it() {
    for (culprit, panics) in (0..processes()).flat_map(|process| [(process, false), (process, true)]) {
        let check = |batch| match batch == 4 && process() == culprit {
            true if panics => panic!("out of luck"),
            true => Err("out of luck"),
            false => Ok(true),
        };
        let mut rows = Vec::new();
        let error = trident! {
            cluster cluster();
            spout numbers(n: u32) = FixedBatch::new(12, 0..1200);
            numbers.shuffle().filter(|#[context] ctx| check(ctx.batch()))?.global().sink(&mut rows);
        }
        .run()
        .unwrap_err();
        assert_sunk(rows, 0..36);
        assert_eq!((error.operation().unwrap().kind, error.batch()), ("filter", Some(4)), "{error}");
        assert_eq!(error.is_panic(), panics);
        let place = if process() == culprit { String::new() } else { format!(" (in process {culprit})") };
        assert!(error.to_string().contains(&format!("out of luck{place}")), "{error}");
    }
}

#[test]
fn an_error_in_a_sink_fails_all() {
    let error = trident! {
        cluster cluster();
        spout numbers(n: u32) = FixedBatch::new(12, 0..1200);
        numbers.shuffle().for_each(|n| if n == 50 { Err("full") } else { Ok(()) })?;
    }
    .run()
    .unwrap_err();
    assert_eq!((error.operation().unwrap().kind, error.batch()), ("for_each", Some(5)), "{error}");
}

#[derive(Clone)]
struct Fragile(Option<&'static str>);

impl Bolt<u32> for Fragile {
    type Output = ();

    fn prepare(&mut self, _: &Context) -> Result<(), BoxError> {
        if self.0 == Some("prepare") { Err("cannot prepare".into()) } else { Ok(()) }
    }

    fn execute(&mut self, _: u32, _: &mut Emitter<()>) -> Result<(), BoxError> {
        Ok(())
    }

    fn cleanup(&mut self) -> Result<(), BoxError> {
        if self.0 == Some("cleanup") { Err("cannot cleanup".into()) } else { Ok(()) }
    }
}

#[test]
fn a_failure_to_start_or_to_clean_up_in_any_process_fails_all() {
    for (culprit, step) in (0..processes()).flat_map(|process| [(process, "prepare"), (process, "cleanup")]) {
        let fragile = Fragile((process() == culprit).then_some(step));
        let outcome = trident! {
            cluster cluster();
            spout numbers(n: u32) = FixedBatch::new(12, 0..24);
            numbers.shuffle().bolt(fragile(n));
        }
        .run();
        let error = outcome.err().unwrap_or_else(|| panic!("{step} failed in process {culprit} unnoticed"));
        assert!(error.to_string().contains(&format!("cannot {step}")), "{error}");
    }
}

#[derive(Clone, Deserialize)]
struct Homebody;

impl Serialize for Homebody {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("it will not travel"))
    }
}

#[test]
fn a_value_that_refuses_to_be_sent_is_an_error() {
    let outcome = trident! {
        cluster cluster();
        spout numbers(n: u32) = FixedBatch::new(12, 0..24);
        numbers.map(it = || Homebody).broadcast().peek(|it| _ = it);
    }
    .run();
    let error = outcome.err().map(|error| error.to_string());
    assert_eq!(error.map(|it| it.contains("it will not travel")), (processes() > 1).then_some(true));
}

#[test]
fn stop_or_drain_in_any_process_ends_all_and_fires_what_is_open() {
    for (asker, drains) in (0..processes()).flat_map(|process| [(process, false), (process, true)]) {
        let ((saw, has_seen), (sender, totals)) = (channel(), channel());
        let running = trident!(move {
            cluster cluster();
            spout numbers(n: u64) = FixedBatch::new(6, 0..6).cycle();
            let all = numbers.shuffle().peek(|| _ = saw.send(()));
            all.tumbling_window(Rows(1 << 40)).aggregate(count = Count()).project(count).sink(sender);
        })
        .spawn()
        .unwrap();
        if process() == asker {
            has_seen.recv().unwrap();
            if drains { running.drain() } else { running.stop() }
        }
        let report = running.wait().unwrap();
        assert!(report.batches > 0);
        assert_sunk(totals.try_iter().collect(), [report.rows]);
    }
}

#[test]
fn an_idle_cluster_ends_when_any_process_drops_its_handle() {
    for asker in 0..processes() {
        let inbox = Inbox::<u32>::new();
        let running = trident! {
            cluster cluster();
            spout numbers(n: u32) = &inbox;
            numbers.shuffle().debug();
        }
        .spawn()
        .unwrap();
        if process() != asker {
            assert_eq!(running.wait().unwrap().rows, 0);
        }
    }
}
