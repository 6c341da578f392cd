//! The place in one file or stream: what has been passed on, and what has been read beyond that.

use std::io::{self, Read, Seek};
use std::sync::Arc;

use memchr::memchr_iter;
use trident_runtime::BoxError;
use trident_runtime::source::Reading;

use super::block::FileBlock;
use super::decoding::{Decoding, Text};
use super::framing::Cuts;
use super::input::{Filled, Input};
use super::rotation::Watched;
use super::{Format, Heading};
use crate::files::opened::Opened;
use crate::files::position::{Position, Trail};

/// Batches start small, so that first results come soon, and double until they are cheap.
const FIRST_BYTES: usize = 64 << 10;
const FEWEST_BYTES: usize = 32 << 10;
const BYTES_PER_TASK: usize = 1 << 20;
const LONGEST_RECORD: usize = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How to open the files of one spout partition.
#[derive(Clone, Copy)]
pub struct Access {
    pub decoding: Decoding,
    pub is_followed: bool,
}

impl Access {
    /// The text of a regular file from `offset` on, and the trail up to there.
    pub fn text_at(self, opened: &Opened, offset: u64) -> io::Result<(Text, Trail)> {
        let (mut file, mut start) = (opened.file.clone(), Vec::new());
        file.rewind()?;
        (&*file).take(3).read_to_end(&mut start)?;
        let bytes = || -> io::Result<Text> {
            Ok(if self.is_followed { Box::new(Watched::new(file.clone())?) } else { Box::new(file.clone()) })
        };
        if self.decoding.is_plain(&start) {
            let trail = Trail::within(&file, offset)?;
            return Ok((bytes()?, trail));
        }
        (&*file).rewind()?;
        let mut text = self.decoding.text(bytes()?);
        let trail = Trail::through(&mut text, offset)?;
        Ok((text, trail))
    }
}

pub struct Reader<F: Format> {
    format: F,
    decoding: Decoding,
    pub name: Arc<str>,
    input: Input,
    heading: Option<Arc<Heading<F::Parser>>>,
    /// The text that has been read and not passed on. A heading is passed on with the first record.
    pending: Vec<u8>,
    cuts: Cuts,
    /// What has been passed on.
    trail: Trail,
    lines: u64,
    /// Whether an earlier run has passed on a line whose end is still to come.
    is_mid_line: bool,
    next_size: usize,
}

impl<F: Format> Reader<F> {
    pub fn new(format: F, decoding: Decoding, name: Arc<str>, input: Input) -> Self {
        let (heading, pending, cuts, trail, lines, is_mid_line) = Default::default();
        let next_size = FIRST_BYTES;
        Self { format, decoding, name, input, heading, pending, cuts, trail, lines, is_mid_line, next_size }
    }

    /// Starts on another file.
    pub fn begin(&mut self, name: Arc<str>, input: Input) {
        *self = Self::new(self.format.clone(), self.decoding, name, input);
    }

    /// Goes on at a later place of the same file, whose heading has been read.
    pub fn jump(&mut self, text: Text, trail: Trail, lines: u64) {
        self.is_mid_line = trail.last_byte().is_some_and(|byte| byte != self.newline());
        (self.input, self.trail, self.lines, self.cuts) = (Input::File(text), trail, lines, Cuts::default());
        self.pending.clear();
    }

    /// Takes no more from the input.
    pub fn cut_off(&mut self) {
        self.input = Input::File(Box::new(io::empty()));
    }

    pub fn position(&self) -> Position {
        let mut position = self.trail.position();
        position.lines = Some(self.lines);
        position
    }

    pub fn has_heading(&self) -> bool {
        self.heading.is_some()
    }

    pub fn awaits_header(&self) -> bool {
        self.format.has_header() && !self.has_heading()
    }

    fn newline(&self) -> u8 {
        self.heading.as_ref().map_or(b'\n', |heading| heading.framing.newline)
    }

    /// Reads more. It has found no more whole records until `search` is called.
    pub fn fill<Row: ?Sized>(&mut self, reading: &Reading<'_, Row>) -> io::Result<Filled> {
        // Only a block's first record can then be over the limit.
        let room = match self.cuts.end {
            0 => (LONGEST_RECORD + 1).saturating_sub(self.pending.len() - self.cuts.start).max(1),
            _ => LONGEST_RECORD / 2,
        };
        let size = self.next_size.min(reading.portion(BYTES_PER_TASK)).max(FEWEST_BYTES);
        let filled = self.input.fill(&mut self.pending, size.min(room), reading)?;
        if filled == Filled::Full {
            self.next_size = size * 2;
        }
        Ok(filled)
    }

    /// Looks for the heading, and for whole records. If the text `is_all` there, the last one needs no line end.
    pub fn search<Row: ?Sized>(&mut self, is_all: bool, reading: &Reading<'_, Row>) -> Result<(), BoxError> {
        if self.heading.is_none() && (is_all || !BYTE_ORDER_MARK.starts_with(&self.pending)) {
            let text = self.pending.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.pending);
            let heading = self.format.heading(text, is_all, reading.schema());
            if let Some(heading) = heading.map_err(|cause| format!("{}{cause}", self.name))? {
                self.cuts = Cuts::starting_at(self.pending.len() - text.len() + heading.len);
                self.heading = Some(Arc::new(heading));
            }
        }
        self.finish_line()?;
        let Some(heading) = self.heading.as_ref().filter(|_| !self.is_mid_line) else { return Ok(()) };
        self.cuts.search(&self.pending, heading.framing);
        let len = self.pending.len() - self.cuts.start;
        if self.cuts.end == 0 && len > LONGEST_RECORD {
            let line = self.lines + self.count_lines(&self.pending[..self.cuts.start]) + 1;
            let (what, hint) = match heading.framing.delimiter {
                Some(_) => ("record", "; is a quote left open?"),
                None => ("line", ""),
            };
            let (name, limit) = (&self.name, LONGEST_RECORD >> 20);
            return Err(format!("{name}, line {line}: the {what} is longer than {limit} MiB{hint}").into());
        } else if is_all && len > 0 {
            (self.cuts.end, self.cuts.is_last) = (self.pending.len(), true);
        }
        Ok(())
    }

    /// Drops the end of a line that an earlier run has passed on without it.
    fn finish_line(&mut self) -> Result<(), BoxError> {
        let len = match self.pending[..] {
            _ if !self.is_mid_line => return Ok(()),
            [byte, ..] if byte == self.newline() => 1,
            [b'\r', b'\n', ..] => 2,
            [] | [b'\r'] => return Ok(()),
            _ => {
                let (name, line) = (&self.name, self.lines + 1);
                return Err(format!(
                    "{name}, line {line}: an earlier run read this line as the file's last, and it has grown since; read a file that is still being written with `run_available` or `follow`"
                )
                .into());
            }
        };
        self.trail.advance(self.pending.drain(..len).as_slice());
        (self.lines, self.is_mid_line) = (self.lines + 1, false);
        Ok(())
    }

    fn count_lines(&self, text: &[u8]) -> u64 {
        memchr_iter(self.newline(), text).count() as u64
    }

    pub fn has_records(&self) -> bool {
        self.cuts.end > 0
    }

    /// Moves the whole records into `block`.
    pub fn pass_on(&mut self, block: &mut FileBlock<F::Parser>) {
        let (cuts, records) = (std::mem::take(&mut self.cuts), &mut block.records);
        std::mem::swap(&mut records.bytes, &mut self.pending);
        self.pending.extend_from_slice(&records.bytes[cuts.end..]);
        records.bytes.truncate(cuts.end);
        (records.start, records.safe_ends, records.decoding) = (cuts.start, cuts.safe_ends, self.decoding);
        (records.name, records.lines_before) = (self.name.clone(), self.lines);
        records.is_last = cuts.is_last;
        block.heading.clone_from(&self.heading);
        self.trail.advance(&records.bytes);
        self.lines += self.count_lines(&records.bytes);
    }
}
