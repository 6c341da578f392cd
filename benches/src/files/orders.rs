//! Generates the orders, and files of them.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::toolkit::random;

const COUNTRIES: u8 = 50;
const HEADER: &[u8] = b"id,customer,country,quantity,cents\n";

#[derive(Clone, Deserialize, Serialize)]
pub struct Order {
    pub id: u64,
    pub customer: u32,
    pub country: String,
    pub quantity: u32,
    pub cents: u64,
}

/// The columns that the programs need.
#[derive(Deserialize)]
pub struct Sale {
    pub country: String,
    pub quantity: u32,
    pub cents: u64,
}

pub fn generate(rows: usize) -> impl Iterator<Item = Order> {
    let mut rng = random::generator();
    (1..=rows as u64).map(move |id| {
        let country = rng.random_range(0..COUNTRIES);
        Order {
            id,
            customer: rng.random_range(0..100_000),
            country: [b'A' + country / 10, b'A' + country % 10].map(char::from).iter().collect(),
            quantity: rng.random_range(1..=10),
            cents: rng.random_range(100..100_000),
        }
    })
}

pub fn without_header(block: &[u8]) -> &[u8] {
    block.strip_prefix(HEADER).unwrap_or(block)
}

/// A file of orders, which is removed when this is dropped.
pub struct Input(NamedTempFile);

impl Input {
    pub fn csv(rows: usize, quotes: csv::QuoteStyle) -> Result<Self> {
        Self::new(|file| write_csv(file, rows, quotes))
    }

    pub fn gzip_csv(rows: usize) -> Result<Self> {
        Self::new(|file| {
            write_csv(GzEncoder::new(file, Compression::default()), rows, csv::QuoteStyle::Necessary)
        })
    }

    pub fn json(rows: usize) -> Result<Self> {
        Self::new(|file| write_json(file, generate(rows)))
    }

    fn new(write: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<Self> {
        let mut file = NamedTempFile::new()?;
        write(&mut file)?;
        // Otherwise the kernel writes the file out while the first contenders run.
        file.as_file().sync_all()?;
        Ok(Self(file))
    }

    pub fn path(&self) -> &'static Path {
        Box::leak(self.0.path().into())
    }
}

fn write_csv(out: impl Write, rows: usize, quotes: csv::QuoteStyle) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().quote_style(quotes).from_writer(out);
    generate(rows).try_for_each(|order| writer.serialize(order))?;
    Ok(writer.flush()?)
}

pub fn write_json(out: impl Write, orders: impl IntoIterator<Item: Serialize>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 17, out);
    for order in orders {
        serde_json::to_writer(&mut out, &order)?;
        out.write_all(b"\n")?;
    }
    Ok(out.flush()?)
}
