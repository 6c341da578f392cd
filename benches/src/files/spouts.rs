//! Each spout beside a loop over the usual library, on one thread.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use flate2::read::MultiGzDecoder;
use foldhash::HashMap;
use trident::prelude::*;

use super::orders::{Input, Sale};
use super::trident::{from_csv, from_json};
use super::{ROWS, Total};
use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::add_all;

fn open(path: &Path) -> BufReader<File> {
    BufReader::with_capacity(1 << 17, File::open(path).expect("the file opens"))
}

fn sum(sales: impl Iterator<Item = Sale>) -> HashMap<String, u64> {
    let mut totals = HashMap::default();
    add_all(&mut totals, sales.filter(|sale| sale.quantity > 1).map(|sale| (sale.country, sale.cents)));
    totals
}

fn sum_csv(file: impl Read) -> HashMap<String, u64> {
    sum(csv::Reader::from_reader(file).into_deserialize().map(|sale| sale.expect("the file parses")))
}

pub fn quoted_csv(options: &Options) -> Result<Vec<Measurement>> {
    let rows = options.scaled(ROWS / 2);
    let contenders: Vec<Contender<Path, Total>> = vec![
        Contender::plain(Engine::Hand, |path, _| sum_csv(open(path))).note("csv crate, one thread"),
        Contender::plain(Engine::Trident, from_csv),
    ];
    race(options, Input::csv(rows, csv::QuoteStyle::Always)?.path(), rows, contenders)
}

pub fn gzip_csv(options: &Options) -> Result<Vec<Measurement>> {
    let rows = options.scaled(ROWS / 4);
    let contenders: Vec<Contender<Path, Total>> = vec![
        Contender::plain(Engine::Hand, |path, _| sum_csv(MultiGzDecoder::new(open(path))))
            .note("flate2 and csv, one thread"),
        Contender::plain(Engine::Trident, from_csv),
    ];
    race(options, Input::gzip_csv(rows)?.path(), rows, contenders)
}

pub fn json(options: &Options) -> Result<Vec<Measurement>> {
    let rows = options.scaled(ROWS / 4);
    let parse =
        |line: std::io::Result<String>| serde_json::from_str(&line.expect("the file reads")).expect("JSON");
    let contenders: Vec<Contender<Path, Total>> = vec![
        Contender::plain(Engine::Hand, move |path, _| sum(open(path).lines().map(parse)))
            .note("serde_json, one thread"),
        Contender::plain(Engine::Trident, from_json),
    ];
    race(options, Input::json(rows)?.path(), rows, contenders)
}

pub fn lines(options: &Options) -> Result<Vec<Measurement>> {
    race_lines(options, |path| Lines::open(path))
}

/// The backlog of a followed file.
pub fn followed_lines(options: &Options) -> Result<Vec<Measurement>> {
    race_lines(options, |path| Lines::follow(path))
}

/// Adds up the lengths of the lines.
fn race_lines(options: &Options, spout: fn(&Path) -> trident::Result<Lines>) -> Result<Vec<Measurement>> {
    let with_std = |path: &Path, _| {
        let (mut file, mut line, mut total) = (open(path), String::new(), 0);
        while file.read_line(&mut line).expect("the file reads") > 0 {
            total += line.len() as u64 - 1;
            line.clear();
        }
        Some(total)
    };
    let with_trident = move |path: &Path, workers| {
        let total = State::new("total");
        trident! {
            spout lines(line: String) = spout(path).expect("the file opens");
            lines.map(len = |line| line.len() as u64).persistent_aggregate(&total, len = Sum(len));
        }
        .parallelism(workers)
        .run_available()
        .expect("the topology runs");
        total.get(())
    };
    let rows = options.scaled(ROWS);
    let contenders = vec![
        Contender::plain(Engine::Hand, with_std).note("read_line, one thread"),
        Contender::plain(Engine::Trident, with_trident),
    ];
    race(options, Input::csv(rows, csv::QuoteStyle::Necessary)?.path(), rows, contenders)
}
