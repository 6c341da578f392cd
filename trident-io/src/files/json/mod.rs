//! JSON Lines. `parser` reads an object from each line, with `timed` between serde_json and the user's types.

mod parser;
mod timed;

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use trident_runtime::BoxError;
use trident_runtime::source::{IntoSpout, Records};

use self::parser::JsonFormat;
use super::exact_json;
use super::read::{FileSource, Origins, file_spout};
use super::values::{Dates, FieldWriter, Problem, date_options, write_fields};
use super::write::{Encoder, Encodes, FileSink, Target, file_sinks};

/// A spout of files with one JSON object on each line, and sinks that write them (feature `json`).
///
/// The spout's fields pick their keys by name; a struct is read as serde says. Blank lines are skipped. A line that
/// does not parse stops the run, unless `split_errors` follows the spout.
///
/// ```
/// use trident::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let (input, output) = (folder.path().join("in.jsonl"), folder.path().join("out.jsonl"));
/// std::fs::write(&input, r#"{"userId": 7, "page": "/", "at": "1970-01-01 00:01"}"#)?;
/// trident! {
///     spout clicks(at: Millis, user_id: u32, referrer: Option<String>) = JsonLines::open(&input)?;
///     clicks.sink(JsonLines::create(&output));
/// }
/// .run()?;
/// assert_eq!(std::fs::read_to_string(&output)?, "{\"at\":60000,\"user_id\":7,\"referrer\":null}\n");
/// # Ok::<(), BoxError>(())
/// ```
#[must_use]
#[derive(Debug)]
pub struct JsonLines {
    origins: Origins,
    options: Options,
}

#[derive(Debug, Default)]
struct Options {
    dates: Dates,
}

impl JsonLines {
    fn new(origins: Origins) -> Self {
        Self { origins, options: Options::default() }
    }
}

file_spout!(JsonLines);
file_sinks!(JsonLines, JsonEncoder);
date_options!(JsonLines);

#[diagnostic::do_not_recommend]
impl<Row: DeserializeOwned> IntoSpout<Row> for JsonLines {
    type Row = Row;
    type Emits = Records;
    type Source = FileSource<JsonFormat<Row>>;

    fn into_sources(self) -> Vec<Self::Source> {
        let checks_keys = self.origins.are_at_rest();
        self.origins.into_sources(&JsonFormat { dates: self.options.dates, checks_keys, row: PhantomData })
    }
}

#[derive(Clone, Debug, Default)]
pub struct JsonEncoder {
    is_bare: bool,
}

impl FileSink<JsonEncoder> {
    /// Writes each row as JSON without the fields' names: the value itself for one field, such as a struct, and an
    /// array for several.
    pub fn bare(mut self) -> Self {
        self.encoder.is_bare = true;
        self
    }
}

impl Encoder for JsonEncoder {}

impl<Row: Serialize> Encodes<Row> for JsonEncoder {
    fn encode(&self, rows: &[Row], fields: &[&str], out: &mut Vec<u8>) -> Result<(), BoxError> {
        // The names are Rust's, so they need no escapes.
        let key = |(index, name)| match (index, self.is_bare) {
            (0, true) => String::new(),
            (_, true) => ",".to_owned(),
            (0, false) => format!("\"{name}\":"),
            (_, false) => format!(",\"{name}\":"),
        };
        let (open, close) = match (self.is_bare, fields.len()) {
            (true, 1) => (None, None),
            (true, _) => (Some(b'['), Some(b']')),
            (false, _) => (Some(b'{'), Some(b'}')),
        };
        let mut writer = Writer { prefixes: fields.iter().enumerate().map(key).collect(), out };
        for row in rows {
            writer.out.extend(open);
            write_fields(row, fields, &mut writer)?;
            writer.out.extend(close);
            writer.out.push(b'\n');
        }
        Ok(())
    }
}

struct Writer<'a> {
    /// What goes before each field's value.
    prefixes: Vec<String>,
    out: &'a mut Vec<u8>,
}

impl FieldWriter for Writer<'_> {
    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, index: usize, value: &T) -> Result<(), Problem> {
        self.out.extend_from_slice(self.prefixes[index].as_bytes());
        exact_json::write(self.out, value).map_err(Problem::new)
    }
}
