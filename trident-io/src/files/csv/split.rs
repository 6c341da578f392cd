//! Finds the cells of each record. It agrees with `read::framing` on where records end.

use std::borrow::Cow;

use crate::files::read::{Framing, Marks, Wanted, places_of};

pub struct Splitter<'a> {
    bytes: &'a [u8],
    delimiters: [Wanted; 1],
    /// The line end and the quote.
    stops: [Wanted; 2],
    delimiter: u8,
    newline: u8,
    /// Where the next record starts.
    pub next: usize,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub start: usize,
    /// Before its line end.
    pub end: usize,
    pub cells: usize,
    pub has_open_quote: bool,
}

impl<'a> Splitter<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], delimiter: u8, newline: u8) -> Self {
        let (delimiters, stops) = ([Wanted::new(delimiter)], [newline, b'"'].map(Wanted::new));
        Self { bytes, delimiters, stops, delimiter, newline, next: 0 }
    }

    /// The next record. Cell `n` is `starts[n]..starts[n + 1] - 1`, as far as `starts` has room.
    #[inline(always)]
    pub fn record(&mut self, starts: &mut [usize]) -> Option<Record> {
        let (bytes, start) = (self.bytes, self.next);
        let (end, cells, has_open_quote) = match self.unquoted_record(starts) {
            Some((end, cells)) => (end, cells, false),
            None if start >= bytes.len() => return None,
            None => any_record(bytes, start, self.delimiter, self.newline, starts),
        };
        self.next = end + 1;
        let end = end - usize::from(end > start && bytes[end - 1] == b'\r');
        starts[0] = start;
        note(starts, cells, end);
        Some(Record { start, end, cells, has_open_quote })
    }

    /// Its end and its number of cells, if it has no quote and is not near the end of the text. The search starts
    /// afresh at each record, so that its branches repeat from one to the next.
    #[inline(always)]
    fn unquoted_record(&self, starts: &mut [usize]) -> Option<(usize, usize)> {
        let (mut base, mut cells) = (self.next, 1);
        loop {
            let chunk = self.bytes.get(base..)?.first_chunk()?;
            let stops = places_of(chunk, self.stops);
            let mut delimiters = places_of(chunk, self.delimiters) & stops.wrapping_sub(1) & !stops;
            while delimiters != 0 {
                note(starts, cells, base + delimiters.trailing_zeros() as usize);
                delimiters &= delimiters - 1;
                cells += 1;
            }
            if stops != 0 {
                let end = stops.trailing_zeros() as usize;
                return (chunk[end] != b'"').then_some((base + end, cells));
            }
            base += 64;
        }
    }
}

/// Notes that the cell with this index follows the byte at `place`.
#[inline(always)]
fn note(starts: &mut [usize], cell: usize, place: usize) {
    if let Some(start) = starts.get_mut(cell) {
        *start = place + 1;
    }
}

/// The end of the record at `start`, its number of cells, and whether a quote is left open.
#[inline(never)]
fn any_record(
    bytes: &[u8],
    start: usize,
    delimiter: u8,
    newline: u8,
    starts: &mut [usize],
) -> (usize, usize, bool) {
    let (bytes, framing) = (&bytes[start..], Framing { newline, delimiter: Some(delimiter) });
    let (mut marks, mut cells, mut closed_at) = (Marks::new(bytes, [delimiter, newline, b'"']), 1, None);
    while let Some(place) = marks.next() {
        if bytes[place] == delimiter {
            note(starts, cells, start + place);
            cells += 1;
        } else if bytes[place] == newline {
            return (start + place, cells, false);
        } else if framing.opens_quotes(&bytes[..place], closed_at) {
            closed_at = marks.find(|&place| bytes[place] == b'"');
            if closed_at.is_none() {
                return (start + bytes.len(), cells, true);
            }
        }
    }
    (start + bytes.len(), cells, false)
}

/// What is between the quotes of a cell that starts with one, with doubled quotes made single. `None` if more
/// follows the closing quote.
#[inline]
pub fn unquoted<'a>(cell: &'a str, scratch: &'a mut String) -> Option<&'a str> {
    let inner = cell.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.as_bytes().contains(&b'"') {
        return Some(inner);
    }
    scratch.clear();
    for part in inner.split("\"\"") {
        if part.contains('"') {
            return None;
        }
        scratch.extend([part, "\""]);
    }
    Some(&scratch[..scratch.len() - 1])
}

/// The text of up to `most` cells of one record, leniently: for headers, and for telling what a row is.
pub fn cells_of(record: &[u8], delimiter: u8, most: usize) -> Vec<String> {
    let mut starts = vec![0; memchr::memchr_iter(delimiter, record).take(most - 1).count() + 2];
    let cells = Splitter::new(record, delimiter, b'\n').record(&mut starts).map_or(0, |record| record.cells);
    let text =
        |cell: Cow<'_, str>| unquoted(cell.trim(), &mut String::new()).unwrap_or(&cell).trim().to_owned();
    starts.windows(2).take(cells).map(|at| text(String::from_utf8_lossy(&record[at[0]..at[1] - 1]))).collect()
}

/// Whether there is nothing but separators and spaces, and quotes if the file quotes what needs none.
#[inline]
pub fn is_blank(text: &[u8], delimiter: u8, quotes_all: bool) -> bool {
    let is_empty_quotes = |cell: &[u8]| quotes_all && cell == b"\"\"";
    text.split(|&byte| byte == delimiter)
        .map(<[u8]>::trim_ascii)
        .all(|it| it.is_empty() || is_empty_quotes(it))
}
