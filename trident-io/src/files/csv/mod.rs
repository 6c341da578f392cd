//! CSV. `header` finds the columns, `split` a record's cells, `cell` and `number` their values, and `parser` joins
//! them into rows. `write` is the other direction, and `formula` the escape that both directions share.

mod cell;
mod formula;
mod header;
mod members;
mod number;
mod parser;
mod split;
mod write;

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use trident_runtime::source::{IntoSpout, Records};

use self::header::CsvFormat;
use self::write::CsvEncoder;
use super::read::{FileSource, Origins, file_spout};
use super::values::{Dates, date_options};
use super::write::{FileSink, Target, file_sinks};

/// A spout of the rows of CSV files, and sinks that write them (feature `csv`).
///
/// The spout's fields, or the members of its struct, pick their columns by name, whatever the case and spacing.
/// Each may have any type that serde can read from one cell. A record that does not parse stops the run, unless
/// `split_errors` follows the spout. `docs/files.md` has the rules.
///
/// ```
/// use trident::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let (input, output) = (folder.path().join("in.csv"), folder.path().join("out.csv"));
/// std::fs::write(&input, "Carrier;Origin;Dep Delay\nUA;EWR;2,5\nB6;JFK;NA\n")?;
/// trident! {
///     spout flights(carrier: String, dep_delay: Option<f64>) = Csv::open(&input)?.decimal_comma();
///     flights.sink(Csv::create(&output));
/// }
/// .run()?;
/// assert_eq!(std::fs::read_to_string(&output)?, "carrier,dep_delay\nUA,2.5\nB6,\n");
/// # Ok::<(), BoxError>(())
/// ```
#[must_use]
#[derive(Debug)]
pub struct Csv {
    origins: Origins,
    options: Options,
}

#[derive(Clone, Debug, Default)]
struct Options {
    delimiter: Option<u8>,
    has_no_header: bool,
    skipped_lines: usize,
    /// Fields, and the columns that they read.
    columns: Vec<(String, String)>,
    nulls: Vec<String>,
    decimal_mark: Option<char>,
    dates: Dates,
    keeps_totals: Option<bool>,
    is_verbatim: bool,
}

file_spout!(Csv);
file_sinks!(Csv, CsvEncoder);
date_options!(Csv);

impl Csv {
    fn new(origins: Origins) -> Self {
        Self { origins, options: Options::default() }
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// What separates the cells. Without this it is whichever of `,`, `;`, tab and `|` the header has.
    ///
    /// # Panics
    ///
    /// If it is not a tab, a space or ASCII punctuation, or is a quote.
    #[track_caller]
    pub fn delimiter(self, delimiter: char) -> Self {
        let delimiter = checked_delimiter(delimiter);
        self.with(|options| options.delimiter = Some(delimiter))
    }

    /// The file has no header: the fields take the first columns, in order.
    pub fn no_header(self) -> Self {
        self.with(|options| options.has_no_header = true)
    }

    /// Ignores the first lines of each file. A title above a header needs no such help.
    pub fn skip_lines(self, lines: usize) -> Self {
        self.with(|options| options.skipped_lines = lines)
    }

    /// Reads `field` from the column that has the name `header`.
    pub fn column(self, field: impl Into<String>, header: impl Into<String>) -> Self {
        self.with(|options| options.columns.push((field.into(), header.into())))
    }

    /// Reads this text as `None` in every `Option` field. It may be called several times.
    pub fn null(self, text: impl Into<String>) -> Self {
        self.with(|options| options.nulls.push(text.into()))
    }

    /// Numbers are written like `1.234,5`.
    pub fn decimal_comma(self) -> Self {
        self.with(|options| options.decimal_mark = Some(','))
    }

    /// Numbers are written like `1,234.5`.
    pub fn decimal_point(self) -> Self {
        self.with(|options| options.decimal_mark = Some('.'))
    }

    /// Drops each row that starts with `Total` and has nothing else but numbers.
    pub fn skip_totals(self) -> Self {
        self.with(|options| options.keeps_totals = Some(false))
    }

    /// Reads such rows like any other. With neither option, one at the end of the file is an error.
    pub fn keep_totals(self) -> Self {
        self.with(|options| options.keeps_totals = Some(true))
    }

    /// Keeps the spaces around text without quotes, and the apostrophe that keeps text from being a formula.
    pub fn verbatim(self) -> Self {
        self.with(|options| options.is_verbatim = true)
    }
}

impl FileSink<CsvEncoder> {
    /// What separates the cells of CSV output, if not a comma.
    ///
    /// # Panics
    ///
    /// As [`Csv::delimiter`].
    #[track_caller]
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.encoder.delimiter = checked_delimiter(delimiter);
        self
    }

    /// Writes CSV without a header.
    pub fn no_header(mut self) -> Self {
        self.encoder.has_header = false;
        self
    }

    /// Writes no apostrophe before text that a spreadsheet would take for a formula: for files that only programs
    /// read.
    pub fn verbatim(mut self) -> Self {
        self.encoder.is_verbatim = true;
        self
    }
}

#[track_caller]
fn checked_delimiter(delimiter: char) -> u8 {
    let fits = delimiter.is_ascii_punctuation() && delimiter != '"' || matches!(delimiter, '\t' | ' ');
    assert!(fits, "{delimiter:?} cannot separate the cells of a CSV file");
    delimiter as u8
}

#[diagnostic::do_not_recommend]
impl<Row: DeserializeOwned> IntoSpout<Row> for Csv {
    type Row = Row;
    type Emits = Records;
    type Source = FileSource<CsvFormat<Row>>;

    fn into_sources(self) -> Vec<Self::Source> {
        self.origins.into_sources(&CsvFormat(self.options, PhantomData))
    }
}
