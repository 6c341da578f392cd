//! A failure at each step of the commit order, and the order itself, seen from a store, a sink and a spout.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use fastrand::Rng;
use tempfile::TempDir;
use trident::Packed;
use trident::checkpoint::Transaction;
use trident::prelude::*;

use super::shop::{Input, States};
use crate::support::{Memory, Script, assert_says, deadline};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Replay,
    OpenSink,
    Read,
    Task,
    BeforeStore,
    /// The commit has gone through, and the store says that it has not.
    AfterStore,
    BeforeWrite,
    AfterWrite,
    Ack,
}
use Step::*;

/// Gets the step, and its batch if it has one.
type Hook = Arc<dyn Fn(Step, u64) -> Result<(), BoxError> + Send + Sync>;

struct Watched<T>(T, Hook);

impl Store for Watched<Memory> {
    fn lock(&mut self) -> Result<(), BoxError> {
        self.0.lock()
    }
    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        self.0.manifest()
    }
    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        self.1(Replay, 0).and_then(|()| self.0.segment(log, index))
    }
    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        self.1(BeforeStore, 0)?;
        self.0.commit(change)?;
        self.1(AfterStore, 0)
    }
}

impl Sink<String> for Watched<Box<dyn Sink<String>>> {
    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<String>, BoxError> {
        self.0.resume(context)
    }
    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.1(OpenSink, 0).and_then(|()| self.0.open(context))
    }
    fn write(&mut self, _: &mut Vec<String>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        unreachable!("a file takes its rows packed")
    }
    fn write_packed(&mut self, batches: &[Packed<'_>], context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.1(BeforeWrite, context.batch())?;
        self.0.write_packed(batches, context)?;
        self.1(AfterWrite, context.batch())
    }
    fn position(&self) -> Option<String> {
        self.0.position()
    }
    fn close(&mut self) -> Result<(), BoxError> {
        self.0.close()
    }
}

struct Rig {
    input: Input,
    store: Memory,
    output: PathBuf,
    random: Rng,
    _folder: TempDir,
}

impl Rig {
    fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (output, random) = (folder.path().join("out.txt"), Rng::with_seed(seed));
        Self { input: Input::new(60), store: Memory::default(), output, random, _folder: folder }
    }

    /// With one batch under way, at most 8 wait for the store, so that every step is taken several times.
    fn run(&mut self, states: &States, hook: Hook) -> trident::Result<Report> {
        let _deadline = deadline();
        let [on_read, on_ack, in_task] = [(); 3].map(|()| hook.clone());
        let orders = Script::new(self.input.orders.clone())
            .on_read(move |batch| on_read(Read, batch as u64))
            .on_ack(move |batch| on_ack(Ack, batch as u64));
        let store = Box::new(Watched(self.store.clone(), hook.clone()));
        let sink = Watched::<Box<dyn Sink<String>>>(Box::new(Lines::create(&self.output)), hook);
        let peek = Box::new(move || in_task(Task, 0));
        let topology = self.input.pipeline(Some(store), orders, peek, sink, states, &mut self.random);
        topology.max_pending(1).retry(Retry::times(9).backoff(Duration::ZERO, Duration::ZERO)).run()
    }

    fn finishes_right(&mut self, hook: Hook) -> Result<(), String> {
        let states = States::new();
        self.run(&states, hook).map_err(|error| error.to_string())?;
        states.outcome(&self.output).compare(&self.input.model())
    }

    /// Fails `step` after it has succeeded `times` times.
    fn fails_at(&mut self, step: Step, times: usize) {
        let (count, states) = (AtomicUsize::new(0), States::new());
        let hook = move |now, _| match now == step && count.fetch_add(1, SeqCst) == times {
            true => Err("an injected failure".into()),
            false => Ok(()),
        };
        assert_says(&self.run(&states, Arc::new(hook)).unwrap_err(), &["an injected failure"]);
    }
}

#[test]
fn a_failure_at_any_step_loses_and_repeats_nothing() {
    for step in [Replay, OpenSink, Read, Task, BeforeStore, AfterStore, BeforeWrite, AfterWrite, Ack] {
        for times in 0..if step == OpenSink { 1 } else { 4 } {
            let mut rig = Rig::new(times as u64);
            if let Replay | OpenSink = step {
                rig.fails_at(AfterWrite, 1);
            }
            // The second failure meets what the first has left behind.
            for times in [times, 0] {
                rig.fails_at(step, if step == Task { times * 150 } else { times });
            }
            assert_eq!(rig.finishes_right(Arc::new(|_, _| Ok(()))), Ok(()), "{step:?} after {times} times");
        }
    }
}

#[test]
fn a_store_that_is_full_after_any_commit_loses_nothing() {
    let (mut rig, mut failures) = (Rig::new(1), 0);
    loop {
        let (_deadline, states) = (deadline(), States::new());
        let store = Box::new(rig.store.full_after(failures % 4));
        match rig
            .input
            .plain_pipeline(Some(store), &rig.output, &states, &mut rig.random)
            .max_pending(1)
            .run()
        {
            Ok(_) => break assert_eq!(states.outcome(&rig.output).compare(&rig.input.model()), Ok(())),
            Err(error) => assert_says(&error, &[Memory::FULL]),
        }
        failures += 1;
    }
    assert!(failures > 4);
}

#[test]
fn transient_failures_of_the_store_are_retried() {
    let (mut rig, count) = (Rig::new(1), AtomicUsize::new(0));
    rig.fails_at(Read, 20);
    let hook = move |step, _| match step {
        Replay | BeforeStore | AfterStore if count.fetch_add(1, SeqCst) % 5 % 3 == 1 => {
            Err(Transient("try again").into())
        }
        _ => Ok(()),
    };
    assert_eq!(rig.finishes_right(Arc::new(hook)), Ok(()));
}

#[test]
fn a_batch_is_stored_then_shown_then_written_then_acked() {
    let (mut rig, states, written) = (Rig::new(1), States::new(), AtomicU64::new(0));
    let (store, spent, orders) = (rig.store.clone(), states.spent.clone(), rig.input.orders.clone());
    let total_after =
        move |batch: u64| orders.iter().take(batch as usize).flatten().map(|it| u64::from(it.3)).sum();
    let hook = move |step, batch| {
        if step == Task {
            return Ok(());
        }
        let shown: u64 = spent.snapshot().values().sum();
        let stored = store.summary().last_batch;
        assert!(shown <= total_after(stored), "the state shows what is not stored");
        match step {
            BeforeWrite => {
                assert!(stored >= batch && shown >= total_after(batch), "{batch} is written early")
            }
            AfterWrite => written.store(batch, SeqCst),
            // The first batch has no output yet.
            Ack => assert!(
                stored >= batch && (batch == 1 || written.load(SeqCst) >= batch),
                "{batch} is acked early"
            ),
            _ => {}
        }
        Ok(())
    };
    rig.run(&states, Arc::new(hook)).unwrap();
}
