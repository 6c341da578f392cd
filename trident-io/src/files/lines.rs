//! Lines of text. One thread reads blocks of whole lines; the stage's tasks check and split them in place.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use memchr::{memchr, memchr_iter, memrchr};
use trident_runtime::source::{BadRecord, Block, IntoSpout, Manner, Read, Reading, Records, Share, Source};
use trident_runtime::{BoxError, Error, Result};

use super::input::{Filled, Input};

/// Batches start small, so that first results come soon, and double until they are cheap.
const FIRST_BYTES: usize = 64 << 10;
const BYTES_PER_TASK: usize = 1 << 20;
const LONGEST_LINE: usize = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A spout of the lines of UTF-8 text, as one `String` field.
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
pub struct Lines {
    name: Arc<str>,
    input: Input,
    /// The start of a line whose end has not been read.
    unfinished: Vec<u8>,
    lines_read: usize,
    next_size: usize,
    ended: bool,
}

impl Lines {
    /// The lines of a file, or of a named pipe.
    ///
    /// # Errors
    ///
    /// If it cannot be opened. The message has the path.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let input =
            Input::open(path.as_ref()).map_err(|error| Error::new(format!("cannot open {name}: {error}")))?;
        Ok(Self::new(&name, input))
    }

    /// The lines of standard input, each passed on as soon as it is there.
    pub fn stdin() -> Self {
        Self::new("standard input", Input::Stream(Box::new(std::io::stdin())))
    }

    fn new(name: &str, input: Input) -> Self {
        Self {
            name: name.into(),
            input,
            unfinished: Vec::new(),
            lines_read: 0,
            next_size: FIRST_BYTES,
            ended: false,
        }
    }

    /// Reads until `bytes` holds a whole line or nothing more is at hand. Returns where its whole lines end.
    fn read_lines(&mut self, bytes: &mut Vec<u8>, reading: &Reading<'_, str>) -> Result<usize, BoxError> {
        loop {
            let before = bytes.len();
            let filled = self.input.fill(bytes, self.next_size, reading);
            let filled = filled.map_err(|error| format!("cannot read {}: {error}", self.name))?;
            if filled == Filled::Full {
                self.next_size = (self.next_size * 2).min(reading.portion(BYTES_PER_TASK)).max(FIRST_BYTES);
            }
            let first_line = before + memchr(b'\n', &bytes[before..]).unwrap_or(bytes.len() - before);
            if first_line > LONGEST_LINE {
                let (name, line, limit) = (&self.name, self.lines_read + 1, LONGEST_LINE >> 20);
                return Err(format!("{name}, line {line}: the line is longer than {limit} MiB").into());
            }
            self.ended = matches!(filled, Filled::Ended | Filled::Stopped);
            match memrchr(b'\n', &bytes[before..]) {
                _ if filled == Filled::Ended => return Ok(bytes.len()),
                Some(last) => return Ok(before + last + 1),
                None if filled != Filled::Full => return Ok(0),
                None => {}
            }
        }
    }
}

impl Source for Lines {
    type Row = str;
    type Block = LineBlock;

    fn manner(&self) -> Manner {
        let live = self.input.may_block();
        // A pipe's writer may need a moment for its next bytes.
        let backlog_pause = if live { Duration::from_secs(1) } else { Duration::ZERO };
        Manner { live, drains: live, backlog_pause, ..Manner::default() }
    }

    fn read(&mut self, block: &mut LineBlock, reading: &Reading<'_, str>) -> Result<Read, BoxError> {
        if self.ended {
            return Ok(Read::End);
        }
        // A long line that comes in many pieces stays where it is.
        if self.unfinished.len() > FIRST_BYTES {
            std::mem::swap(&mut block.bytes, &mut self.unfinished);
        }
        block.bytes.append(&mut self.unfinished);
        let end = self.read_lines(&mut block.bytes, reading)?;
        if end == 0 {
            std::mem::swap(&mut block.bytes, &mut self.unfinished);
            return Ok(if self.ended { Read::End } else { Read::Idle });
        }
        self.unfinished.extend(block.bytes.drain(end..));
        if self.lines_read == 0 && block.bytes.starts_with(BYTE_ORDER_MARK) {
            block.bytes.drain(..BYTE_ORDER_MARK.len());
        }
        (block.name, block.lines_before) = (self.name.clone(), self.lines_read);
        self.lines_read += count_lines(&block.bytes);
        Ok(Read::Block)
    }
}

#[diagnostic::do_not_recommend]
impl<Schema> IntoSpout<Schema> for Lines {
    type Row = str;
    type Emits = Records;
    type Source = Self;

    fn into_sources(self) -> Vec<Self> {
        vec![self]
    }
}

impl fmt::Debug for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lines").field("name", &self.name).finish_non_exhaustive()
    }
}

fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

/// Whole lines, not yet checked.
#[derive(Default)]
pub struct LineBlock {
    bytes: Vec<u8>,
    name: Arc<str>,
    lines_before: usize,
}

impl LineBlock {
    /// The start of the first line that starts at `offset` or later.
    fn line_start(&self, offset: usize) -> usize {
        let Some(from) = offset.checked_sub(1) else { return 0 };
        memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |end| offset + end)
    }

    #[cold]
    fn bad_line(&self, line: &[u8], number: usize) -> BadRecord {
        let raw = line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
        let good = raw.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let (name, column, byte) = (&self.name, good.chars().count() + 1, raw[good.len()]);
        let error = format!(
            "{name}, line {number}, column {column}: byte 0x{byte:02X} is not UTF-8; save the text as UTF-8"
        );
        BadRecord { raw: raw.to_vec(), error }
    }
}

/// The whole lines at the start of `bytes` that are UTF-8.
fn valid_lines(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes).unwrap_or_else(|error| {
        let end = memrchr(b'\n', &bytes[..error.valid_up_to()]).map_or(0, |last| last + 1);
        str::from_utf8(&bytes[..end]).expect("these bytes were found valid")
    })
}

impl Block for LineBlock {
    type Row = str;

    fn clear(&mut self) {
        self.bytes.clear();
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        mut take: impl FnMut(Result<&str, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let share = share.of(self.bytes.len());
        let (start, end) = (self.line_start(share.start), self.line_start(share.end));
        let (mut rest, mut count, mut lines_before) = (&self.bytes[start..end], 0, None);
        while !rest.is_empty() {
            let mut text = valid_lines(rest);
            rest = &rest[text.len()..];
            while !text.is_empty() {
                let line;
                (line, text) = match memchr(b'\n', text.as_bytes()) {
                    Some(end) => (text[..end].strip_suffix('\r').unwrap_or(&text[..end]), &text[end + 1..]),
                    None => (text, ""),
                };
                count += 1;
                take(Ok(line), &self.bytes)?;
            }
            if !rest.is_empty() {
                let line;
                (line, rest) = rest.split_at(memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
                count += 1;
                let before =
                    lines_before.get_or_insert_with(|| self.lines_before + count_lines(&self.bytes[..start]));
                take(Err(self.bad_line(line, *before + count)), &[])?;
            }
        }
        Ok(count)
    }
}
