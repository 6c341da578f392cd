//! Finds a file's header, its separator, and the column of each field.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use trident_runtime::source::Schema;

use super::Options;
use super::members::members;
use super::parser::{CsvParser, Slot, Table};
use super::split::{Splitter, cells_of};
use crate::files::read::{Format, Framing, Heading};
use crate::files::values::{is_same_name, not_found, shown};

/// In the order in which they are preferred for a file without a header: the rarest in text first.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// The header has to end within so many lines and bytes.
const MOST_LINES: usize = 50;
const MOST_BYTES: usize = 1 << 20;

pub struct CsvFormat<Row>(pub(super) Options, pub(super) PhantomData<fn() -> Row>);

impl<Row> Clone for CsvFormat<Row> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<Row: DeserializeOwned> Format for CsvFormat<Row> {
    type Parser = CsvParser<Row>;

    fn has_header(&self) -> bool {
        !self.0.has_no_header
    }

    fn heading(
        &self,
        text: &[u8],
        is_all: bool,
        schema: &Schema,
    ) -> Result<Option<Heading<Self::Parser>>, String> {
        let wanted = match schema.is_struct {
            true => members::<Row>()
                .ok_or(": a CSV row has to be a struct with named members, none of them flattened")?,
            false => schema.names.iter().map(|&name| vec![name]).collect(),
        };
        Ok(Search::new(&self.0, &wanted, schema)?.heading(text, is_all)?.map(|(len, table)| Heading {
            len,
            framing: Framing { newline: table.newline, delimiter: Some(table.delimiter) },
            parser: CsvParser(table, PhantomData),
        }))
    }
}

/// One of a file's first lines, as one separator would cut it.
struct Line {
    number: usize,
    delimiter: u8,
    cells: Vec<String>,
    /// Where the next line starts.
    next: usize,
    is_quoted: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The columns that have one of these names: exactly if there are such, or else roughly.
    fn columns(&self, names: &[&str]) -> Vec<usize> {
        let matching = |is_same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..self.cells.len())
                .filter(|&at| names.iter().any(|name| is_same(name, &self.cells[at])))
                .collect()
        };
        Some(matching(|a, b| a == b))
            .filter(|exact| !exact.is_empty())
            .unwrap_or_else(|| matching(is_same_name))
    }
}

struct Search<'a> {
    options: &'a Options,
    /// For each field, the names that its column may have.
    wanted: Vec<Vec<&'a str>>,
    schema: &'a Schema,
}

impl<'a> Search<'a> {
    fn new(options: &'a Options, wanted: &[Vec<&'static str>], schema: &'a Schema) -> Result<Self, String> {
        let mut renamed: Vec<Vec<&str>> = wanted.to_vec();
        for (field, header) in &options.columns {
            let index = wanted.iter().position(|names| names.contains(&field.as_str()));
            let unknown = || format!(": in `.column(…)`, {}", not_found("field", field, &wanted.concat()));
            renamed[index.ok_or_else(unknown)?] = vec![header];
        }
        Ok(Self { options, wanted: renamed, schema })
    }

    /// The length of the heading, and what it says.
    fn heading(&self, text: &[u8], is_all: bool) -> Result<Option<(usize, Table)>, String> {
        let is_last_chance = is_all || text.len() > MOST_BYTES;
        let (is_all, text) = (is_all && text.len() <= MOST_BYTES, &text[..text.len().min(MOST_BYTES)]);
        let newline = match first_line_end(text).map(|end| &text[end..]) {
            Some([b'\r'] | [b'\r', b'\r']) if !is_last_chance => return Ok(None),
            Some([b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..] | [b'\r']) => b'\n',
            end => end.map_or(b'\n', |end| end[0]),
        };
        let (mut skipped, mut start, mut delimiter) = (self.options.skipped_lines, 0, self.options.delimiter);
        text.split_inclusive(|&byte| byte == newline).take(skipped).for_each(|line| start += line.len());
        // Excel's way to name the separator.
        if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = text[start..]
            && (named.is_ascii_punctuation() || named == b'\t')
            && let Some(len) = memchr::memchr(newline, &text[start..])
        {
            (skipped, start, delimiter) = (skipped + 1, start + len + 1, delimiter.or(Some(named)));
        }
        let delimiters = delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        let cuts: Vec<_> =
            delimiters.iter().map(|&it| first_lines(text, start, skipped, it, newline, is_all)).collect();
        let is_last_chance = is_last_chance || cuts.iter().any(|lines| lines.len() == MOST_LINES);

        if cuts.iter().flatten().all(|line| line.filled() == 0) || self.options.has_no_header {
            return match self.first_row(&cuts) {
                Some(line) => Ok(Some((start, self.by_position(line.delimiter, line.cells.len(), newline)))),
                None if is_all => Ok(Some((text.len(), self.by_position(b',', 0, newline)))),
                None if is_last_chance => {
                    Err(format!(": there is no row in its first {MOST_LINES} lines or its first MiB"))
                }
                None => Ok(None),
            };
        }
        let found = |line: &Line| self.wanted.iter().filter(|names| !line.columns(names).is_empty()).count();
        // Of lines with as many of the names, the first wins; with none, the widest.
        let rank = |line: &&Line| {
            let found = found(line);
            (
                found,
                if found > 0 { usize::MAX - line.number } else { 0 },
                line.filled(),
                usize::MAX - line.number,
            )
        };
        let candidates = cuts.iter().flat_map(|lines| {
            let runs = lines.split(|line| line.filled() == 0);
            // Under a line that is as wide there are data, in which one name may turn up by chance.
            let may_be_header = |above: &[Line], line: &Line| {
                above.iter().all(|it| it.filled() < line.filled()) || found(line) > 1
            };
            runs.flat_map(move |run| {
                (0..run.len()).filter(move |&at| may_be_header(&run[..at], &run[at])).map(|at| &run[at])
            })
        });
        let best = candidates.max_by_key(rank).expect("a line is filled");
        // A pipe or a followed file may take long to bring more lines.
        let has_table = || {
            let rows =
                cuts.iter().flatten().filter(|it| it.delimiter == best.delimiter && it.number > best.number);
            found(best) > 0 && rows.filter(|it| it.cells.len() == best.cells.len()).count() >= 2
        };
        if found(best) < self.wanted.len() && !is_last_chance && !has_table() {
            return Ok(None);
        }
        let table =
            self.by_name(best, newline).map_err(|cause| format!(", line {}: {cause}", best.number))?;
        Ok(Some((best.next.min(text.len()), table)))
    }

    /// The first line with something in it, cut by the separator that gives the fields best.
    fn first_row<'l>(&self, cuts: &'l [Vec<Line>]) -> Option<&'l Line> {
        let firsts = || cuts.iter().filter_map(|lines| lines.iter().find(|line| line.filled() > 0));
        let number = firsts().map(|line| line.number).max().filter(|_| firsts().count() == cuts.len())?;
        let lines = || cuts.iter().filter_map(|lines| lines.iter().find(|line| line.number == number));
        let fitting = lines().filter(|line| line.cells.len() >= self.wanted.len().max(2));
        fitting.min_by_key(|line| line.cells.len() != self.wanted.len()).or(lines().next_back())
    }

    fn by_position(&self, delimiter: u8, width: usize, newline: u8) -> Table {
        let slots = self.wanted.iter().enumerate().map(|(column, names)| (column, names[0].to_owned()));
        let width = width.max(self.wanted.len());
        self.table(slots.collect(), (width, width), delimiter, newline, false)
    }

    fn by_name(&self, header: &Line, newline: u8) -> Result<Table, String> {
        let column = |names: &Vec<&str>| match header.columns(names)[..] {
            [column] => Ok((column, header.cells[column].clone())),
            [a, b, ..] => Err(format!(
                "columns {} ({}) and {} ({}) both fit {:?}; choose by `.column(…)`, or by position with `.skip_lines({}).no_header()`",
                a + 1,
                shown(&header.cells[a]),
                b + 1,
                shown(&header.cells[b]),
                names[0],
                header.number
            )),
            [] if header.cells.iter().any(|cell| cell.contains(['\u{fffd}', '\0'])) => {
                Err("the header is not UTF-8; name the encoding, as in `.encoding(\"windows-1252\")`"
                    .to_owned())
            }
            [] => Err(not_found("column", names[0], &header.cells)
                + "\nif this line is not the header, say `.no_header()`, `.skip_lines(…)` or `.delimiter(…)`"),
        };
        let slots = self.wanted.iter().map(column).collect::<Result<_, _>>()?;
        let named = header.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        Ok(self.table(slots, (named, header.cells.len()), header.delimiter, newline, header.is_quoted))
    }

    fn table(
        &self,
        slots: Vec<(usize, String)>,
        widths: (usize, usize),
        delimiter: u8,
        newline: u8,
        quotes_all: bool,
    ) -> Table {
        // A struct's members may depend on each other, so all of them are read.
        let is_read = |index: usize| self.schema.is_struct || self.schema.is_read[index];
        let slot = |(index, (column, name))| Slot { column, name, is_read: is_read(index) };
        Table {
            is_bare: !self.schema.is_struct && slots.len() == 1,
            slots: slots.into_iter().enumerate().map(slot).collect(),
            least_width: widths.0,
            width: widths.1,
            delimiter,
            newline,
            quotes_all,
            options: self.options.clone(),
        }
    }
}

/// One inside quotes is text, and need not be of the file's kind. It counts only if there is no other.
fn first_line_end(text: &[u8]) -> Option<usize> {
    let mut is_in_quotes = false;
    let outside = memchr::memchr3_iter(b'\n', b'\r', b'"', text).find(|&at| {
        if text[at] == b'"' {
            // The separator is not known yet, but is no letter or digit.
            is_in_quotes = !is_in_quotes && !text[..at].last().is_some_and(u8::is_ascii_alphanumeric);
        }
        text[at] != b'"' && !is_in_quotes
    });
    outside.or_else(|| memchr::memchr2(b'\n', b'\r', text))
}

/// The whole records from `start` on, which follows `lines_before` lines.
fn first_lines(
    text: &[u8],
    start: usize,
    lines_before: usize,
    delimiter: u8,
    newline: u8,
    is_all: bool,
) -> Vec<Line> {
    let (text, mut lines, mut number) = (&text[start..], Vec::new(), lines_before + 1);
    let mut splitter = Splitter::new(text, delimiter, newline);
    while lines.len() < MOST_LINES
        && let Some(record) = splitter.record(&mut [0])
        && (is_all || splitter.next <= text.len())
    {
        let record = &text[record.start..record.end];
        let (cells, is_quoted) = (cells_of(record, delimiter, usize::MAX), record.starts_with(b"\""));
        lines.push(Line { number, delimiter, cells, next: start + splitter.next, is_quoted });
        number += 1 + memchr::memchr_iter(newline, record).count();
    }
    lines
}
