//! How far a file has been read or written, and how a later run knows that it is the same file.
//!
//! The text of a [`Position`] is part of the stored format; `docs/files.md` specifies it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::str::FromStr;

/// How many bytes each of the two checksums covers. Part of the stored format.
const SAMPLE: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub offset: u64,
    /// The checksums of the first bytes, and of the last ones before `offset`.
    head: u32,
    tail: u32,
    /// Of an input: the line ends before `offset`.
    pub lines: Option<u64>,
    /// Of a followed file, to tell it from others of which the same has been read.
    pub inode: Option<u64>,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "offset={}", self.offset)?;
        self.lines.map_or(Ok(()), |lines| write!(f, " lines={lines}"))?;
        write!(f, " head={:08x} tail={:08x}", self.head, self.tail)?;
        self.inode.map_or(Ok(()), |inode| write!(f, " inode={inode}"))
    }
}

impl FromStr for Position {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let value = |key| text.split(' ').find_map(|pair| pair.strip_prefix(key));
        let number = |key| value(key)?.parse().ok();
        let checksum = |key| u32::from_str_radix(value(key)?, 16).ok();
        let parse = || {
            let (offset, head, tail) = (number("offset=")?, checksum("head=")?, checksum("tail=")?);
            Some(Self { offset, head, tail, lines: number("lines="), inode: number("inode=") })
        };
        parse()
            .ok_or_else(|| format!("the checkpoint has the position {text:?}, which is not that of a file"))
    }
}

/// What is remembered of the bytes that have gone by.
#[derive(Default)]
pub struct Trail {
    offset: u64,
    head: crc32fast::Hasher,
    /// At least the last `SAMPLE` bytes, if there have been so many.
    tail: Vec<u8>,
}

impl Trail {
    /// Reads `text` up to `offset`, or to its end if that comes first.
    pub fn through(text: impl Read, offset: u64) -> io::Result<Self> {
        let mut trail = Self::default();
        io::copy(&mut text.take(offset), &mut trail)?;
        Ok(trail)
    }

    /// The same without reading what the checksums do not cover. It leaves the cursor at the trail's end.
    pub fn within(mut file: &File, offset: u64) -> io::Result<Self> {
        let offset = offset.min(file.metadata()?.len());
        file.rewind()?;
        let mut trail = Self::through(file, offset.min(SAMPLE as u64))?;
        trail.offset = file.seek(SeekFrom::Start(trail.offset.max(offset.saturating_sub(SAMPLE as u64))))?;
        io::copy(&mut file.take(offset - trail.offset), &mut trail)?;
        Ok(trail)
    }

    pub fn advance(&mut self, bytes: &[u8]) {
        let head_room = (SAMPLE as u64).saturating_sub(self.offset) as usize;
        self.head.update(&bytes[..bytes.len().min(head_room)]);
        self.offset += bytes.len() as u64;
        if self.tail.len() > 2 * SAMPLE {
            self.tail.drain(..self.tail.len() - SAMPLE);
        }
        self.tail.extend_from_slice(last_sample(bytes));
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn last_byte(&self) -> Option<u8> {
        self.tail.last().copied()
    }

    pub fn position(&self) -> Position {
        let (head, tail) = (self.head.clone().finalize(), crc32fast::hash(last_sample(&self.tail)));
        Position { offset: self.offset, head, tail, lines: None, inode: None }
    }

    /// How the file differs from the one that `stored` was taken of, if it does. `verb` is what was done to that.
    pub fn difference(&self, stored: &Position, verb: &str) -> Option<String> {
        let (Position { offset, head, tail, .. }, expected) = (self.position(), stored.offset);
        if offset < expected {
            Some(format!("has been shortened or replaced: it has {offset} bytes, but {expected} were {verb}"))
        } else if (head, tail) != (stored.head, stored.tail) {
            Some(format!(
                "has been replaced or edited: its first {expected} bytes are not those that were {verb}"
            ))
        } else {
            None
        }
    }
}

fn last_sample(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.len().saturating_sub(SAMPLE)..]
}

impl io::Write for Trail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.advance(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
