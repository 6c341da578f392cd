//! `kill -9` at random moments. The child is this test binary, and runs the test that started it.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use fastrand::Rng;
use trident::prelude::*;

use super::shop::{Input, States};
use crate::support::{Finish, Script, deadline};

const KILLS: usize = 200;
const BATCHES: usize = 300;
const FOLDER: &str = "TRIDENT_TEST_FOLDER";
const SEED: &str = "TRIDENT_TEST_SEED";
const SIGKILL: i32 = 9;

fn store(folder: &Path) -> Option<Box<dyn Store>> {
    Some(Box::new(Sqlite::open(folder.join("state.db")).unwrap()))
}

/// Tells the parent how far the child has come.
fn report(event: &str) -> Result<(), BoxError> {
    Ok(std::io::stderr().write_all(format!("{event}\n").as_bytes())?)
}

/// Runs the pipeline and exits, if this process is a child.
fn serve_as_child<S: Sink<String> + 'static>(input: &Input, sink: impl Fn(&Path) -> S) {
    let Ok(folder) = std::env::var(FOLDER) else { return };
    let (folder, mut random) =
        (Path::new(&folder), Rng::with_seed(std::env::var(SEED).unwrap().parse().unwrap()));
    let orders = Script::new(input.orders.clone()).on_read(|_| report("read")).on_ack(|_| report("ack"));
    let sink = sink(&folder.join("out.txt"));
    report("start").unwrap();
    input.pipeline(store(folder), orders, Box::new(|| Ok(())), sink, &States::new(), &mut random).succeeds();
    std::process::exit(0);
}

/// Starts a child and kills it soon after it has started, read or committed. Returns whether it was then reading
/// or committing, or `None` if it had finished.
fn start_and_kill(folder: &Path, random: &mut Rng) -> Option<bool> {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(FOLDER, folder)
        .env(SEED, random.u64(..).to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = Vec::new();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let (event, count) =
        [("start", 1), ("read", random.usize(1..20)), ("ack", random.usize(1..12))][random.usize(..3)];
    lines.by_ref().inspect(|line| said.push(line.clone())).filter(|line| line == event).nth(count - 1);
    std::thread::sleep(Duration::from_micros(random.u64(..if event == "start" { 20_000 } else { 3000 })));
    child.kill().unwrap();
    said.extend(lines);
    let status = child.wait().unwrap();
    assert!(status.success() || status.signal() == Some(SIGKILL), "the child failed: {said:#?}");
    (!status.success()).then(|| said.iter().any(|line| line == "read"))
}

/// Takes the input from its start to its end, again and again, until `KILLS` children have died at work.
fn crash_test(input: &Input) -> Result<(), String> {
    let (mut random, expected, mut kills) = (Rng::with_seed(1), input.model(), 0);
    while kills < KILLS {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        loop {
            let _deadline = deadline();
            let Some(was_at_work) = start_and_kill(folder, &mut random) else { break };
            let stored = store(folder).unwrap().inspect().unwrap().last_batch;
            kills += usize::from(was_at_work && stored < BATCHES as u64);
        }
        // A run that has nothing to read shows the states.
        let (states, output) = (States::new(), folder.join("out.txt"));
        let shown = folder.join("shown.txt");
        store(folder).unwrap().forget("sink 1").unwrap();
        assert_eq!(input.plain_pipeline(store(folder), &shown, &states, &mut random).succeeds().rows, 0);
        states.outcome(&output).compare(&expected)?;
    }
    Ok(())
}

#[test]
fn an_uninterrupted_run_equals_the_model_with_and_without_a_checkpoint() {
    let (input, folder) = (Input::new(BATCHES), tempfile::tempdir().unwrap());
    for (store, name) in [(None, "without.txt"), (store(folder.path()), "with.txt")] {
        let (states, output) = (States::new(), folder.path().join(name));
        input.plain_pipeline(store, &output, &states, &mut Rng::with_seed(1)).succeeds();
        assert_eq!(states.outcome(&output).compare(&input.model()), Ok(()));
    }
}

#[test]
fn two_hundred_kills_change_nothing() {
    let input = Input::new(BATCHES);
    serve_as_child(&input, |path| Lines::create(path));
    assert_eq!(crash_test(&input), Ok(()));
}

/// It does not resume, so it gets its rows before they are stored.
struct Hasty(File);

impl Sink<String> for Hasty {
    fn write(&mut self, lines: &mut Vec<String>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(self.0.write_all((lines.join("\n") + "\n").as_bytes())?)
    }
}

#[test]
fn the_crash_test_fails_if_rows_are_written_before_they_are_stored() {
    let input = Input::new(BATCHES);
    serve_as_child(&input, |path| Hasty(File::options().create(true).append(true).open(path).unwrap()));
    let difference = crash_test(&input).expect_err("some rows should have been written twice");
    assert!(difference.ends_with("(true, true)"), "only the output should be wrong: {difference}");
}
