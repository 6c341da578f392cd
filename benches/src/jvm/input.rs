//! Hands a workload's input to the JVM, and reads its answer as the rows that the Rust contenders give.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::harness::Digest;

/// A part is what one task of Storm's spout emits in a batch. Smaller batches would slow Storm down.
const PART_ROWS: usize = 50_000;

pub type Events = [(i64, u64, u64)];

pub trait Input: 'static {
    /// The first `rows` rows, which may be kept in `folder`.
    fn start(&'static self, rows: usize, folder: &Path) -> Result<&'static Self>;

    /// Writes all but the first `skip` rows to files of `rows` rows each, whose names sort in their order.
    fn write_parts(&self, skip: usize, rows: usize, folder: &Path) -> Result<()>;

    /// Each of the `lines` is a key's fields and its sum, with commas between them.
    fn digest(lines: &[String]) -> Result<Digest>;
}

/// Leaves no worker without a part.
pub fn part_rows(rows: usize, workers: usize) -> usize {
    rows.div_ceil(workers).min(PART_ROWS)
}

/// A file of lines.
impl Input for Path {
    fn start(&'static self, rows: usize, folder: &Path) -> Result<&'static Self> {
        let path = folder.join("start");
        write(&path, fs::read_to_string(self)?.split_inclusive('\n').take(rows).collect::<String>())?;
        Ok(Box::leak(path.into_boxed_path()))
    }

    fn write_parts(&self, skip: usize, rows: usize, folder: &Path) -> Result<()> {
        let text = fs::read_to_string(self)?;
        let lines = Vec::from_iter(text.split_inclusive('\n').skip(skip));
        write_numbered(folder, lines.chunks(rows).map(<[_]>::concat))
    }

    fn digest(lines: &[String]) -> Result<Digest> {
        digest_of(lines, |line| {
            let (key, sum) = line.rsplit_once(',')?;
            Some((key.to_owned(), sum.parse::<u64>().ok()?))
        })
    }
}

/// Java has no `u64`, so it sees the same bits as a `long`.
impl Input for Events {
    fn start(&'static self, rows: usize, _: &Path) -> Result<&'static Self> {
        Ok(&self[..rows])
    }

    fn write_parts(&self, skip: usize, rows: usize, folder: &Path) -> Result<()> {
        let numbers = |&(time, key, value): &(i64, u64, u64)| [time.cast_unsigned(), key, value];
        let bytes = |part: &Self| {
            Vec::from_iter(part.iter().flat_map(numbers).map(u64::to_be_bytes)).into_flattened()
        };
        write_numbered(folder, self[skip..].chunks(rows).map(bytes))
    }

    fn digest(lines: &[String]) -> Result<Digest> {
        digest_of(lines, |line| {
            let mut numbers = line.split(',').map(str::parse::<i64>);
            let mut next = || numbers.next()?.ok();
            Some((next()?, next()?.cast_unsigned(), next()?.cast_unsigned()))
        })
    }
}

fn digest_of<Row: std::hash::Hash>(lines: &[String], parse: impl Fn(&str) -> Option<Row>) -> Result<Digest> {
    let rows = lines.iter().map(|line| parse(line).with_context(|| format!("`{line}` is no result")));
    Ok(Digest::of(rows.collect::<Result<Vec<_>>>()?))
}

fn write_numbered(folder: &Path, parts: impl Iterator<Item: AsRef<[u8]>>) -> Result<()> {
    Ok(parts.enumerate().try_for_each(|(index, part)| write(&folder.join(format!("{index:09}")), part))?)
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes.as_ref())?;
    // Otherwise the kernel writes the file out while other contenders run.
    file.sync_all()
}
