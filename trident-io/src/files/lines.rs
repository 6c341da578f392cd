//! Lines of text.

use std::fmt::{self, Display};
use std::io::Write;

use trident_runtime::BoxError;
use trident_runtime::source::{BadRecord, IntoSpout, Records, Schema};

use super::read::{FileSource, Format, Framing, Heading, Origins, Parser, Piece, file_spout};
use super::write::{Encoder, Encodes, FileSink, Target, file_sinks};

/// A spout of the lines of UTF-8 text, as one `String` field, and sinks that write one field as lines.
///
/// Lines end with LF or CRLF, or with the input. A byte-order mark at the start is dropped. A line that is not
/// UTF-8 stops the run, unless `split_errors` follows the spout; a line over 256 MiB always does.
///
/// ```
/// use trident::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.txt");
/// std::fs::write(&path, b"one\r\ntw\xf6\nthree")?;
/// let (mut good, mut bad) = (Vec::new(), Vec::new());
/// trident! {
///     spout lines(line: String) = Lines::open(&path)?;
///     let (text, other) = lines.split_errors();
///     text.sink(&mut good);
///     other.project(raw).sink(&mut bad);
/// }
/// .run()?;
/// assert_eq!(good, ["one", "three"]);
/// assert_eq!(bad, [b"tw\xf6"]);
/// # Ok::<(), BoxError>(())
/// ```
#[must_use]
#[derive(Debug)]
pub struct Lines {
    origins: Origins,
}

impl Lines {
    fn new(origins: Origins) -> Self {
        Self { origins }
    }
}

file_spout!(Lines);
file_sinks!(Lines, LineFormat);

#[diagnostic::do_not_recommend]
impl<Schema> IntoSpout<Schema> for Lines {
    type Row = str;
    type Emits = Records;
    type Source = FileSource<LineFormat>;

    fn into_sources(self) -> Vec<Self::Source> {
        self.origins.into_sources(&LineFormat)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LineFormat;

impl Format for LineFormat {
    type Parser = Self;

    fn heading(&self, _: &[u8], _: bool, _: &Schema) -> Result<Option<Heading<Self>>, String> {
        Ok(Some(Heading { len: 0, framing: Framing::LINES, parser: Self }))
    }
}

impl Parser for LineFormat {
    type Row = str;

    #[inline(always)]
    fn each<E>(
        &self,
        piece: &Piece<'_>,
        mut take: impl FnMut(Result<&str, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let (buffer, mut count) = (piece.buffer(), 0);
        piece.each_line(
            #[inline(always)]
            |line, _| {
                count += 1;
                take(line, buffer)
            },
        )?;
        Ok(count)
    }
}

impl Encoder for LineFormat {}

impl<Row: Display> Encodes<Row> for LineFormat {
    fn encode(&self, rows: &[Row], _: &[&str], out: &mut Vec<u8>) -> Result<(), BoxError> {
        // One formatter for the batch costs less than one for each row.
        let lines =
            fmt::from_fn(|f| rows.iter().try_for_each(|row| row.fmt(f).and_then(|()| f.write_str("\n"))));
        Ok(write!(out, "{lines}")?)
    }
}
