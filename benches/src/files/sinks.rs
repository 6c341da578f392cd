//! Each sink beside a loop over the usual library, on one thread. The answer is the lines of the file.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use trident::prelude::*;

use super::ROWS;
use super::orders::{self, Order};
use crate::harness::{Contender, Engine, Measurement, Options, race};

type Row = (u64, u32, String, u32, u64);
type Program = fn(&[Order], &Path, usize) -> Result<()>;

pub fn lines(options: &Options) -> Result<Vec<Measurement>> {
    let with_std: Program = |orders, path, _| {
        let mut out = BufWriter::with_capacity(1 << 17, File::create(path)?);
        orders.iter().try_for_each(|order| writeln!(out, "{}", order.id))?;
        Ok(out.flush()?)
    };
    race_writers(options, "orders.txt", ("writeln, one thread", with_std), |orders, path, workers| {
        trident! {
            spout orders(Order { id, .. }) = orders;
            orders.sink(Lines::create(path));
        }
        .parallelism(workers)
        .run()?;
        Ok(())
    })
}

pub fn csv(options: &Options) -> Result<Vec<Measurement>> {
    let library: Program = |orders, path, _| write_csv(orders, File::create(path)?);
    race_writers(options, "orders.csv", ("csv crate, one thread", library), to_csv)
}

pub fn gzip_csv(options: &Options) -> Result<Vec<Measurement>> {
    // The level that the sink uses.
    let library: Program =
        |orders, path, _| write_csv(orders, GzEncoder::new(File::create(path)?, Compression::new(3)));
    race_writers(options, "orders.csv.gz", ("csv and flate2, one thread", library), to_csv)
}

pub fn json(options: &Options) -> Result<Vec<Measurement>> {
    let library: Program = |orders, path, _| orders::write_json(File::create(path)?, orders);
    race_writers(options, "orders.jsonl", ("serde_json, one thread", library), |orders, path, workers| {
        pour(orders, JsonLines::create(path), workers)
    })
}

fn write_csv(orders: &[Order], out: impl Write) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 17).from_writer(out);
    orders.iter().try_for_each(|order| writer.serialize(order))?;
    Ok(writer.flush()?)
}

fn to_csv(orders: &[Order], path: &Path, workers: usize) -> Result<()> {
    pour(orders, Csv::create(path), workers)
}

fn pour(orders: &[Order], sink: impl Sink<Row>, workers: usize) -> Result<()> {
    trident! {
        spout orders(Order { id, customer, country, quantity, cents }) = orders;
        orders.sink(sink);
    }
    .parallelism(workers)
    .run()?;
    Ok(())
}

fn race_writers(
    options: &Options,
    name: &'static str,
    (note, library): (&'static str, Program),
    with_trident: Program,
) -> Result<Vec<Measurement>> {
    let contender = |engine, program: Program| {
        Contender::plain(engine, move |orders: &[Order], workers| {
            let folder = tempfile::tempdir().expect("there is a folder for files");
            program(orders, &folder.path().join(name), workers).expect("the file is written");
            // Read back, and removed, after the timed part.
            std::iter::once(folder).flat_map(move |folder| {
                let file = File::open(folder.path().join(name)).expect("the file opens");
                let text: Box<dyn Read> =
                    if name.ends_with(".gz") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
                Vec::from_iter(
                    BufReader::new(text).lines().map(|line| line.expect("the file reads")).enumerate(),
                )
            })
        })
    };
    let orders = Vec::from_iter(orders::generate(options.scaled(ROWS / 4))).leak();
    let contenders =
        vec![contender(Engine::Hand, library).note(note), contender(Engine::Trident, with_trident)];
    race(options, &*orders, orders.len(), contenders)
}
