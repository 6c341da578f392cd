//! What runs where, and what can travel.

use std::collections::BTreeSet;
use std::fs;

use serde::{Deserialize, Serialize};

use crate::support::*;

#[test]
fn tasks_are_spread_in_contiguous_blocks() {
    let mut places = Vec::new();
    trident! {
        cluster cluster();
        spout start(n: u8) = iter([0]);
        start.broadcast().map((task, host) = |#[context] ctx| (ctx.partition(), process())).parallelism_hint(6).sink(&mut places);
    }
    .run()
    .unwrap();
    assert_sunk(places, (0..6).map(|task| (task, task / (6 / processes()))));
}

#[test]
fn local_or_shuffle_stays_in_its_process_and_shuffle_does_not() {
    let mut moves = Vec::new();
    trident! {
        cluster cluster();
        spout numbers(n: usize) = FixedBatch::new(600, 0..1200);
        numbers
            .shuffle()
            .with(from = || process())
            .local_or_shuffle()
            .with((to, task) = |#[context] ctx| (process(), ctx.partition()))
            .project(n, from, to, task)
            .sink(&mut moves);
    }
    .parallelism(6)
    .run()
    .unwrap();
    assert_sunk(sorted(moves.iter().map(|it| it.0)), 0..1200);
    let paths = BTreeSet::from_iter(moves.iter().map(|it| (it.1, it.2)));
    assert_sunk(sorted(paths), (0..processes()).map(|process| (process, process)));
    assert_sunk(sorted(BTreeSet::from_iter(moves.iter().map(|it| it.3))), 0..6);
}

#[test]
fn several_files_are_shared_among_the_processes() {
    let (folder, _guard) = folder("shared_files");
    let paths = Vec::from_iter((0..6).map(|file| folder.join(format!("{file}.txt"))));
    for (file, path) in paths.iter().enumerate().filter(|_| leads()) {
        fs::write(path, String::from_iter((0..500).map(|line| format!("{}\n", file * 500 + line)))).unwrap();
    }
    meet();
    let mut read = Vec::new();
    let report = trident! {
        cluster cluster();
        spout lines(line: String) = partitions(paths.iter().map(|path| Lines::open(path).unwrap()));
        lines.map((n, host) = |line| (line.parse::<usize>().unwrap(), process())).sink(&mut read);
    }
    .run()
    .unwrap();
    assert_sunk(sorted(read.iter().map(|it| it.0)), 0..3000);
    assert_sunk(sorted(BTreeSet::from_iter(read.iter().map(|it| it.1))), 0..processes());
    assert_eq!(report.rows, 3000);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Dot,
    Line(f64),
    Group { name: String, parts: Vec<Shape> },
}

#[test]
fn a_users_own_type_travels() {
    let shape = |n: u32| match n % 3 {
        0 => Shape::Dot,
        1 => Shape::Line(f64::from(n) / 7.0),
        _ => Shape::Group {
            name: "é".repeat(n as usize),
            parts: vec![Shape::Dot, Shape::Line(f64::INFINITY)],
        },
    };
    let mut shapes = Vec::new();
    trident! {
        cluster cluster();
        spout numbers(n: u32) = FixedBatch::new(30, 0..90);
        numbers.map(shape = |n| shape(n)).shuffle().sink(&mut shapes);
    }
    .run()
    .unwrap();
    assert_sunk(shapes, (0..90).map(shape));
}

#[test]
fn async_closures_and_streams_keep_their_order() {
    let (sink, rows) = stream_sink();
    let handle = trident! {
        cluster cluster();
        spout numbers(n: u32) = stream(futures::stream::iter(0..2000u32));
        numbers.shuffle().with(double = async |n| futures::future::ready(2 * n).await).concurrency(8).sink(sink);
    }
    .spawn()
    .unwrap();
    let rows = futures::executor::block_on_stream(rows).collect();
    futures::executor::block_on(handle).unwrap();
    assert_sunk(rows, (0..2000).map(|n| (n, 2 * n)));
}
