//! Reads one worker's share of a file. Shares hold whole lines, and each line is in exactly one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::iter;
use std::path::Path;

use crate::toolkit::share::Share;

const BLOCK_BYTES: usize = 128 * 1024;

/// Room to finish the last line, and to pad the block, without moving it.
const SPARE_BYTES: usize = 1024;

pub fn lines(path: &Path, share: Share) -> impl Iterator<Item = String> + use<> {
    let file = open(path, share).expect("the file opens");
    BufReader::with_capacity(BLOCK_BYTES, file).lines().map(|line| line.expect("the file reads"))
}

/// Blocks of whole lines.
pub fn blocks(path: &Path, share: Share) -> impl Iterator<Item = Vec<u8>> + use<> {
    let file = open(path, share).expect("the file opens");
    // Reads larger than this buffer go straight into the block.
    let mut reader = BufReader::with_capacity(SPARE_BYTES, file);
    iter::from_fn(move || {
        let block = read_block(&mut reader).expect("the file reads");
        (!block.is_empty()).then_some(block)
    })
}

fn read_block(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut block = Vec::with_capacity(BLOCK_BYTES + SPARE_BYTES);
    reader.take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
    reader.read_until(b'\n', &mut block)?;
    Ok(block)
}

fn open(path: &Path, share: Share) -> io::Result<Take<File>> {
    let mut file = File::open(path)?;
    let bytes = share.range(file.metadata()?.len() as usize);
    let start = line_start_from(&mut file, bytes.start as u64)?;
    let end = line_start_from(&mut file, bytes.end as u64)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(file.take(end - start))
}

/// The start of the first line at or after `offset`.
fn line_start_from(file: &mut File, offset: u64) -> io::Result<u64> {
    let Some(previous) = offset.checked_sub(1) else {
        return Ok(0);
    };
    file.seek(SeekFrom::Start(previous))?;
    Ok(previous + BufReader::new(file).skip_until(b'\n')? as u64)
}
