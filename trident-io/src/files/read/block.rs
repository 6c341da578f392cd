//! A block of whole records, and one task's piece of it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};
use trident_runtime::source::{BadRecord, Block, Share};

use super::decoding::Decoding;
use super::{Heading, Marks, Parser};

/// Whole records, not yet checked.
#[derive(Default)]
pub struct Records {
    pub bytes: Vec<u8>,
    /// Where the first record starts.
    pub start: usize,
    /// See [`Cuts::safe_ends`](super::framing::Cuts::safe_ends).
    pub safe_ends: Option<Vec<usize>>,
    pub name: Arc<str>,
    pub lines_before: u64,
    pub decoding: Decoding,
    /// Whether the input is known to end with them.
    pub is_last: bool,
}

impl Records {
    /// The start of a record at `offset` or soon after it.
    fn boundary(&self, offset: usize, newline: u8) -> usize {
        let found = match &self.safe_ends {
            _ if offset <= self.start => Some(self.start),
            Some(ends) => ends.get(ends.partition_point(|&end| end < offset)).copied(),
            None => memchr(newline, &self.bytes[offset - 1..]).map(|end| offset + end),
        };
        found.unwrap_or(self.bytes.len())
    }
}

pub struct FileBlock<P> {
    pub(super) records: Records,
    pub(super) heading: Option<Arc<Heading<P>>>,
}

impl<P> Default for FileBlock<P> {
    fn default() -> Self {
        Self { records: Records::default(), heading: None }
    }
}

impl<P: Parser> Block for FileBlock<P> {
    type Row = P::Row;

    fn clear(&mut self) {
        self.records.bytes.clear();
        self.heading = None;
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&P::Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let Some(heading) = &self.heading else { return Ok(0) };
        let (records, newline) = (&self.records, heading.framing.newline);
        let share = share.of(records.bytes.len());
        let range = records.boundary(share.start, newline)..records.boundary(share.end, newline);
        let counted = Cell::new((0, records.lines_before + 1));
        heading.parser.each(&Piece { records, range, newline, counted }, take)
    }
}

/// The records that one task parses. Places count from its start.
pub struct Piece<'a> {
    records: &'a Records,
    range: Range<usize>,
    newline: u8,
    /// A place in the block and its line, so that many bad records cost one count.
    counted: Cell<(usize, u64)>,
}

impl<'a> Piece<'a> {
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        &self.records.bytes[self.range.clone()]
    }

    /// The buffer that the piece is part of.
    #[inline]
    pub fn buffer(&self) -> &'a [u8] {
        &self.records.bytes
    }

    /// Whether the input is known to end with this piece.
    #[cfg(feature = "csv")]
    pub fn is_last(&self) -> bool {
        self.records.is_last && self.range.end == self.records.bytes.len()
    }

    /// The file and line of a place, which is not before one that was asked about earlier.
    pub fn locate(&self, place: usize) -> String {
        let ((from, line), to) = (self.counted.get(), self.range.start + place);
        let line = line + memchr_iter(self.newline, &self.records.bytes[from..to]).count() as u64;
        self.counted.set((to, line));
        format!("{}, line {line}", self.records.name)
    }

    /// The error for a record that is not UTF-8, given without its line end.
    #[cold]
    pub fn not_text(&self, place: usize, raw: &[u8]) -> BadRecord {
        let good = raw.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let line_start = memrchr(self.newline, good.as_bytes()).map_or(0, |end| end + 1);
        let (line, column) = (self.locate(place + line_start), good[line_start..].chars().count() + 1);
        let cause = self.records.decoding.complaint(raw[good.len()]);
        BadRecord { raw: raw.to_vec(), error: format!("{line}, column {column}: {cause}") }
    }

    /// Gives `take` each line, without its end, and its place.
    #[inline(always)]
    pub fn each_line<E>(
        &self,
        mut take: impl FnMut(Result<&'a str, BadRecord>, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let (bytes, mut base) = (self.bytes(), 0);
        while base < bytes.len() {
            let text = valid_lines(&bytes[base..]);
            let (mut ends, mut start) = (Marks::new(text.as_bytes(), [b'\n']), 0);
            while start < text.len() {
                let (line, end) = match ends.next() {
                    Some(end) => (text[start..end].strip_suffix('\r').unwrap_or(&text[start..end]), end),
                    None => (&text[start..], text.len()),
                };
                take(Ok(line), base + start)?;
                start = end + 1;
            }
            base += text.len();
            if let rest @ [_, ..] = &bytes[base..] {
                let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
                take(Err(self.not_text(base, line.strip_suffix(b"\r").unwrap_or(line))), base)?;
                base += line.len() + 1;
            }
        }
        Ok(())
    }
}

/// The start of `bytes` that is UTF-8.
pub fn valid_start(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes).unwrap_or_else(|error| {
        str::from_utf8(&bytes[..error.valid_up_to()]).expect("these bytes were found valid")
    })
}

/// The whole lines of that.
fn valid_lines(bytes: &[u8]) -> &str {
    match valid_start(bytes) {
        all if all.len() == bytes.len() => all,
        start => &start[..start.rfind('\n').map_or(0, |last| last + 1)],
    }
}
