//! What takes a real second process. The child is this test binary, and runs the test that started it.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use trident::prelude::*;

const FOLDER: &str = "TRIDENT_TEST_FOLDER";

fn start_child(folder: &Path) -> Child {
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(FOLDER, folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn lines_of(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap)
}

/// Writes each row with its shop's total so far.
fn running_totals(folder: &Path, on_commit: impl Fn() + Send + Sync + 'static) -> Result<(), BoxError> {
    let totals = State::new("totals");
    trident! {
        checkpoint Sqlite::open(folder.join("state.db"))?;
        spout orders(id: u32, shop: String, amount: u64) = Csv::open(folder.join("in.csv"))?;
        orders
            .group_by(shop)
            .scan(&totals, total = |slot, amount| Some(*slot.insert(slot.unwrap_or(0) + amount)))
            .project(id, total)
            .sink(Csv::create(folder.join("out.csv")));
    }
    .parallelism(2)
    .on_commit(move |_| on_commit())
    .run()?;
    Ok(())
}

#[test]
fn a_growing_csv_file_reaches_its_output_once_through_kills() {
    if let Some(folder) = std::env::var_os(FOLDER) {
        running_totals(Path::new(&folder), || println!("\ncommitted")).unwrap();
        // It stays to be killed, so that the parent cannot tell how far it had come.
        return std::io::stdin().lines().for_each(drop);
    }
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let mut input = std::fs::File::create(folder.path().join("in.csv")).unwrap();
    input.write_all(b"id,shop,amount\n").unwrap();
    let (mut totals, mut expected) = ([0; 7], Vec::new());
    for _ in 0..20 {
        let rows = (0..10_000).map(|_| {
            let (id, shop, amount) = (expected.len(), random.usize(..7), random.u64(..100));
            totals[shop] += amount;
            expected.push(format!("{id},{}", totals[shop]));
            format!("{id},\"shop\n{shop}\",{amount}\n")
        });
        input.write_all(rows.collect::<String>().as_bytes()).unwrap();
        let mut child = start_child(folder.path());
        let mut said = lines_of(&mut child);
        assert!(said.any(|line| line == "committed"));
        std::thread::sleep(Duration::from_micros(random.u64(..5_000)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    running_totals(folder.path(), || ()).unwrap();
    let written = std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    let mut written: Vec<_> = written.lines().collect();
    assert_eq!(written.remove(0), "id,total");
    written.sort();
    expected.sort();
    assert!(written == expected, "{} rows, not {}", written.len(), expected.len());
}

#[test]
fn a_second_process_is_refused_until_the_first_is_gone() {
    let stay = |line: &str| {
        println!("\n{line}");
        std::io::stdin().lines().for_each(drop);
    };
    if let Some(folder) = std::env::var_os(FOLDER) {
        return running_totals(Path::new(&folder), move || stay("committed")).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.csv"), "id,shop,amount\n1,a,5\n").unwrap();
    let mut child = start_child(folder.path());
    let mut said = lines_of(&mut child);
    assert!(said.any(|line| line == "committed"));
    let refusal = running_totals(folder.path(), || ()).unwrap_err().to_string();
    assert!(refusal.contains("state.db") && refusal.contains("another"), "{refusal}");
    child.kill().unwrap();
    child.wait().unwrap();
    running_totals(folder.path(), || ()).unwrap();
    assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap(), "id,total\n1,5\n");
}

#[test]
fn standard_input_reaches_standard_output_and_a_closed_pipe_ends_quietly() {
    if std::env::var_os(FOLDER).is_some() {
        let run = trident! {
            spout lines(line: String) = Lines::stdin();
            lines.map(loud = |line| format!("> {}", line.to_uppercase())).sink(Lines::stdout());
        }
        .run();
        std::process::exit(run.is_err().into());
    }
    let mut child = start_child(Path::new("."));
    let mut input = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || (0..).try_for_each(|n: u64| writeln!(input, "line {n}")));
    let heard: Vec<_> =
        lines_of(&mut child).filter_map(|it| Some(it.split_once("> ")?.1.to_owned())).take(3).collect();
    assert_eq!(heard, ["LINE 0", "LINE 1", "LINE 2"]);
    assert!(child.wait().unwrap().success());
    assert!(writer.join().unwrap().is_err());
}

#[test]
fn a_wrong_header_on_standard_input_leaves_the_output_alone() {
    if let Some(folder) = std::env::var_os(FOLDER) {
        let topology = trident! {
            spout table(name: String) = Csv::stdin();
            table.sink(Lines::create(Path::new(&folder).join("out")));
        };
        println!("\nstarting");
        return println!("\n{:?}", topology.run().map(drop));
    }
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    for (input, outcome, expected) in [
        ("nam\na\n", "there is no column", "precious"),
        ("name\na\nb", "Ok(())", "a\nb\n"),
        ("", "Ok(())", ""),
    ] {
        std::fs::write(&out, "precious").unwrap();
        let mut child = start_child(folder.path());
        let mut said = lines_of(&mut child);
        assert!(said.any(|line| line == "starting"));
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert!(said.collect::<String>().contains(outcome), "{input:?}");
        child.wait().unwrap();
        assert_eq!(std::fs::read_to_string(&out).unwrap(), expected);
    }
}
