//! Finds the cells of each record. It agrees with `read::framing` on where records end.

use std::borrow::Cow;

use crate::files::read::{Framing, Marks};

pub struct Splitter<'a> {
    bytes: &'a [u8],
    marks: Marks<'a, 3>,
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
        Self { bytes, marks: Marks::new(bytes, [delimiter, newline, b'"']), delimiter, newline, next: 0 }
    }

    /// The next record. Cell `n` is `starts[n]..starts[n + 1] - 1`, as far as `starts` has room.
    #[inline(always)]
    pub fn record(&mut self, starts: &mut [usize]) -> Option<Record> {
        let (bytes, start) = (self.bytes, self.next);
        if start >= bytes.len() {
            return None;
        }
        let (mut cells, mut closed_at, mut has_open_quote) = (1, None, false);
        let end = loop {
            let Some(place) = self.marks.next() else { break bytes.len() };
            if bytes[place] == self.delimiter {
                starts.get_mut(cells).into_iter().for_each(|start| *start = place + 1);
                cells += 1;
            } else if bytes[place] == self.newline {
                break place;
            } else if self.framing().opens_quotes(&bytes[start..place], closed_at) {
                closed_at = self.marks.find(|&place| bytes[place] == b'"').map(|place| place - start);
                has_open_quote = closed_at.is_none();
            }
        };
        self.next = end + 1;
        let end = end - usize::from(end > start && bytes[end - 1] == b'\r');
        starts[0] = start;
        starts.get_mut(cells).into_iter().for_each(|start| *start = end + 1);
        Some(Record { start, end, cells, has_open_quote })
    }

    #[inline(always)]
    pub fn framing(&self) -> Framing {
        Framing { newline: self.newline, delimiter: Some(self.delimiter) }
    }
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
