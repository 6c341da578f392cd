//! Turns one task's records into rows.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, SeqAccess, Visitor};
use trident_runtime::source::BadRecord;

use super::Options;
use super::cell::{Cell, Workspace};
use super::split::{Record, Splitter, cells_of, is_blank};
use crate::files::read::{Parser, Piece, valid_start};
use crate::files::values::{Problem, refill, shown};

/// What a file's heading says.
pub struct Table {
    pub(super) options: Options,
    /// One for each field.
    pub slots: Vec<Slot>,
    /// Whether a row is its one field, not a tuple or a struct.
    pub is_bare: bool,
    /// The number of columns, and of those up to the last one with a name.
    pub width: usize,
    pub least_width: usize,
    pub delimiter: u8,
    pub newline: u8,
    /// Whether the header is quoted. Quotes then mean nothing more, as they may in what our own sink writes.
    pub quotes_all: bool,
}

pub struct Slot {
    pub column: usize,
    pub name: String,
    pub is_read: bool,
}

pub struct CsvParser<Row>(pub(super) Table, pub(super) PhantomData<fn() -> Row>);

impl<Row: DeserializeOwned> Parser for CsvParser<Row> {
    type Row = Row;

    #[inline(always)]
    fn each<E>(
        &self,
        piece: &Piece<'_>,
        mut take: impl FnMut(Result<&Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let (table, bytes) = (&self.0, piece.bytes());
        let lacks_na = vec![false; table.slots.len()];
        let mut workspace = Workspace { table, text: "", scratch: String::new(), lacks_na, offered_na: None };
        let (mut starts, mut row, mut count, mut base) = (vec![0; table.width + 1], None, 0, 0);
        let suspects = table.suspect_starts();
        // Each round reads up to and including a record that is not UTF-8.
        while base < bytes.len() {
            let rest = &bytes[base..];
            workspace.text = valid_start(rest);
            let (mut splitter, valid) =
                (Splitter::new(rest, table.delimiter, table.newline), workspace.text.len());
            while splitter.next <= valid
                && let Some(record) = splitter.record(&mut starts)
            {
                let place = Place { piece, base, record };
                let is_usual = record.cells == table.width && record.end <= valid && !record.has_open_quote;
                let mut verdict = Ok(());
                if !is_usual || suspects[usize::from(rest[record.start])] {
                    let Some(screened) = table.screen(&place, &starts, valid) else { continue };
                    verdict = screened;
                }
                if verdict.is_ok() && read(&mut row, &mut workspace, &starts, false).is_err() {
                    verdict = read_again(&mut row, &mut workspace, &starts, &place);
                }
                count += 1;
                take(verdict.map(|()| row.as_ref().expect("it has been read")).map_err(|bad| *bad), &[])?;
            }
            base += splitter.next;
        }
        Ok(count)
    }
}

/// A record, whose places count from `base`.
struct Place<'a> {
    piece: &'a Piece<'a>,
    base: usize,
    record: Record,
}

impl Place<'_> {
    fn raw(&self) -> &[u8] {
        &self.piece.bytes()[self.base..][self.record.start..self.record.end]
    }

    /// `cause` goes on from the number of the line that has the place `at`.
    #[cold]
    fn bad(&self, at: usize, cause: std::fmt::Arguments<'_>) -> Box<BadRecord> {
        Box::new(BadRecord {
            raw: self.raw().to_vec(),
            error: format!("{}{cause}", self.piece.locate(self.base + at)),
        })
    }
}

impl Table {
    /// For each byte, whether a record that starts with it may be blank or a row of totals.
    fn suspect_starts(&self) -> [bool; 256] {
        std::array::from_fn(|byte| {
            let byte = byte as u8;
            byte == self.delimiter
                || byte == b'"' && self.quotes_all
                || byte <= b' '
                || matches!(byte, b'T' | b'G')
        })
    }

    /// Looks at a record that is out of the ordinary. `None` if it is to be skipped.
    #[inline(never)]
    fn screen(
        &self,
        place: &Place<'_>,
        starts: &[usize],
        valid: usize,
    ) -> Option<Result<(), Box<BadRecord>>> {
        let (record, raw) = (place.record, place.raw());
        let blank = |text| is_blank(text, self.delimiter, self.quotes_all);
        let is_at_end = || place.piece.is_last() && blank(&place.piece.bytes()[place.base + record.end..]);
        let has_more = || !is_blank(&raw[starts[self.width] - record.start..], self.delimiter, true);
        let cause = if record.end > valid {
            return Some(Err(Box::new(place.piece.not_text(place.base + record.start, raw))));
        } else if blank(raw) || self.options.keeps_totals == Some(false) && self.is_totals(raw) {
            return None;
        } else if record.has_open_quote {
            format_args!(": a quote is opened and never closed")
        } else if self.options.keeps_totals.is_none()
            && is_total_label(raw)
            && is_at_end()
            && self.is_totals(raw)
        {
            format_args!(
                ": the last row looks like totals; say `.skip_totals()`, or `.keep_totals()` if it is data"
            )
        } else if record.cells < self.least_width || record.cells > self.width && has_more() {
            let (cells, width, delimiter) = (record.cells, self.width, char::from(self.delimiter));
            let hint = if cells > width {
                format!("; text with {delimiter:?} in it needs quotes")
            } else {
                String::new()
            };
            let cause = format_args!(": the table has {width} columns, and this row has {cells}{hint}");
            return Some(Err(place.bad(record.start, cause)));
        } else {
            return Some(Ok(()));
        };
        Some(Err(place.bad(record.start, cause)))
    }

    fn is_totals(&self, record: &[u8]) -> bool {
        let is_figure = |cell: &String| {
            cell == "NA" || !cell.contains(|it: char| it.is_alphabetic() && !matches!(it, 'e' | 'E'))
        };
        is_total_label(record) && {
            let cells = cells_of(record, self.delimiter, self.width);
            let is_label = TOTAL_LABELS.contains(&cells[0].trim_end_matches(':'));
            is_label && cells.len() > 1 && cells[1..].iter().all(is_figure)
        }
    }
}

const TOTAL_LABELS: [&str; 7] =
    ["Total", "TOTAL", "Totals", "TOTALS", "Grand total", "Grand Total", "GRAND TOTAL"];

/// Whether it starts like a row of totals. The sink quotes such text, so that it is read back as data.
#[inline]
pub fn is_total_label(text: &[u8]) -> bool {
    matches!(text, [b'T' | b'G', ..]) && TOTAL_LABELS.iter().any(|label| text.starts_with(label.as_bytes()))
}

/// An error comes with its field.
#[inline(always)]
fn read<Row: DeserializeOwned>(
    row: &mut Option<Row>,
    workspace: &mut Workspace<'_>,
    starts: &[usize],
    reads_all: bool,
) -> Result<(), (usize, Problem)> {
    let mut cells = Cells { slots: &workspace.table.slots, workspace, starts, next: 0, reads_all };
    let result = match cells.workspace.table.is_bare {
        true => refill(row, cells.next_cell().expect("it has a field")),
        false => refill(row, &mut cells),
    };
    result.map_err(|problem| (cells.next.saturating_sub(1), problem))
}

/// A first failure may be due to `NA`, or to the stand-in for a value that nothing reads.
#[cold]
#[inline(never)]
fn read_again<Row: DeserializeOwned>(
    row: &mut Option<Row>,
    workspace: &mut Workspace<'_>,
    starts: &[usize],
    place: &Place<'_>,
) -> Result<(), Box<BadRecord>> {
    let mut reads_all = false;
    loop {
        workspace.offered_na = None;
        let Err((field, problem)) = read(row, workspace, starts, reads_all) else { return Ok(()) };
        let Some(Slot { column, name, is_read }) = workspace.table.slots.get(field) else {
            return Err(place.bad(place.record.start, format_args!(": {problem}")));
        };
        if workspace.offered_na == Some(field) && !workspace.lacks_na[field] {
            workspace.lacks_na[field] = true;
        } else if !is_read && !reads_all {
            reads_all = true;
        } else {
            return Err(place
                .bad(starts[*column], format_args!(", column {} ({}): {problem}", column + 1, shown(name))));
        }
    }
}

/// A record's cells in the order of the fields.
struct Cells<'w, 'a> {
    workspace: &'w mut Workspace<'a>,
    slots: &'a [Slot],
    starts: &'w [usize],
    next: usize,
    reads_all: bool,
}

impl<'a> Cells<'_, 'a> {
    #[inline(always)]
    fn next_cell(&mut self) -> Option<Cell<'_, 'a>> {
        let (field, slot) = (self.next, self.slots.get(self.next)?);
        self.next += 1;
        let start = self.starts[slot.column];
        let len = self.starts[slot.column + 1] - 1 - start;
        Some(Cell { workspace: self.workspace, field, start, len, is_read: slot.is_read || self.reads_all })
    }
}

impl<'de> Deserializer<'de> for &mut Cells<'_, '_> {
    type Error = Problem;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_seq(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Cells<'_, '_> {
    type Error = Problem;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Problem> {
        match self.next_cell() {
            Some(cell) => seed.deserialize(cell).map(Some),
            None => Ok(None),
        }
    }
}
