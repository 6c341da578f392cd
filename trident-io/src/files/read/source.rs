//! One file as a spout partition: how it starts, resumes, waits and ends.

use std::collections::VecDeque;
use std::io::{self, Seek};
use std::path::Path;
use std::time::{Duration, Instant};

use trident_runtime::BoxError;
use trident_runtime::source::{Lag, Manner, Read, Reading, Source};

use super::block::FileBlock;
use super::decoding::{Decoding, Text};
use super::input::{Filled, Input};
use super::origin::Origin;
use super::reader::{Access, Reader};
use super::rotation::{Rotated, Truncated, fits, replacement};
use super::{Format, Parser};
use crate::files::opened::{Opened, resource};
use crate::files::position::Position;

/// How often a followed file is looked at.
const POLL: Duration = Duration::from_millis(20);
/// How often standard input is looked at until its header is there.
const HEADER_POLL: Duration = Duration::from_millis(2);
/// How long a renamed file must have been silent before it is left, since some of its writers may be late to move.
const GRACE: Duration = Duration::from_millis(500);
/// How far past its length at the start `run_available` reads a file that grows. It is more than any buffer holds.
const OVERRUN: u64 = 1 << 20;

type Row<F> = <<F as Format>::Parser as Parser>::Row;

pub struct FileSource<F: Format> {
    /// Its `file` is the one being read.
    origin: Origin,
    access: Access,
    reader: Reader<F>,
    /// The files that have taken over from the one being read, in order.
    successors: VecDeque<Opened>,
    last_records: Instant,
    has_ended: bool,
    /// How many bytes this run has taken from its files, without what it has skipped.
    bytes_read: u64,
}

impl<F: Format> FileSource<F> {
    pub(super) fn new(origin: Origin, decoding: Decoding, format: F) -> Self {
        let (name, bytes): (_, Text) = match &origin.file {
            Some(opened) => (opened.name.clone(), Box::new(opened.file.clone())),
            None => ("standard input".into(), Box::new(io::stdin())),
        };
        Self {
            access: Access { decoding, is_followed: origin.followed.is_some() },
            origin,
            reader: Reader::new(format, decoding, name, Input::Stream(decoding.text(bytes))),
            successors: VecDeque::new(),
            last_records: Instant::now(),
            has_ended: false,
            bytes_read: 0,
        }
    }

    /// `None` for a pipe.
    fn regular_file(&self) -> Option<&Opened> {
        self.origin.file.as_ref().filter(|file| file.metadata.is_file())
    }

    fn place(&self) -> Position {
        let (mut position, followed) =
            (self.reader.position(), self.regular_file().filter(|_| self.access.is_followed));
        position.inode = followed.and_then(Opened::id).map(|id| id.inode);
        position
    }

    /// The place in the bytes of the file being read.
    fn cursor(&self) -> u64 {
        self.regular_file().and_then(|it| (&*it.file).stream_position().ok()).unwrap_or(0)
    }

    fn unreadable(&self, error: impl std::fmt::Display) -> BoxError {
        format!("cannot read {}: {error}", self.reader.name).into()
    }

    /// Reads the heading of `file`, as far as it is there, and goes on at `position`.
    fn enter(
        &mut self,
        file: Opened,
        position: &Position,
        reading: &Reading<'_, Row<F>>,
    ) -> Result<(), BoxError> {
        let (text, _) = self.access.text_at(&file, 0).map_err(|error| self.unreadable(error))?;
        self.reader.begin(file.name.clone(), Input::File(text));
        self.origin.file = Some(file.clone());
        let (bytes_read, mut heading) = (self.bytes_read, Ok(Filled::Full));
        while matches!(heading, Ok(Filled::Full)) && !self.reader.has_heading() {
            heading = self.advance(reading);
        }
        if position.offset == 0 {
            return heading.map(drop);
        }
        let (text, trail) =
            self.access.text_at(&file, position.offset).map_err(|error| self.unreadable(error))?;
        if let Some(difference) = trail.difference(position, "read") {
            return Err(format!("{} {difference}", file.name).into());
        }
        heading?;
        self.bytes_read = bytes_read;
        self.reader.jump(text, trail, position.lines.unwrap_or(0));
        // A line that has grown since is refused here, before the run has changed anything.
        self.advance(reading).map(drop)
    }

    /// Holds the start back until standard input has brought its header, so that a wrong one leaves the outputs alone.
    /// A named pipe is not waited for: its writer may be this program, once the topology has started.
    fn await_header(&mut self, reading: &Reading<'_, Row<F>>) -> Result<(), BoxError> {
        while self.reader.awaits_header() {
            match self.advance(reading)? {
                Filled::Ended | Filled::Stopped => break,
                // Before the start, `reading` does not wait.
                Filled::Drained if self.reader.awaits_header() => std::thread::sleep(HEADER_POLL),
                Filled::Drained | Filled::Full => {}
            }
        }
        Ok(())
    }

    /// Goes on at `position` in whichever version of a followed file it was taken of.
    fn rejoin(
        &mut self,
        path: &Path,
        position: &Position,
        reading: &Reading<'_, Row<F>>,
    ) -> Result<(), BoxError> {
        let newest = self.origin.file.clone().expect("only files are followed");
        let is_same_inode = newest.id().is_none_or(|id| position.inode.is_none_or(|inode| inode == id.inode));
        let newest_fits = fits(&newest, position, self.access);
        if !(newest_fits && is_same_inode) {
            let rotated = Rotated::beside(path, &newest).map_err(|error| self.unreadable(error))?;
            if let Some(old) = rotated.find(position, self.access, newest_fits) {
                // The writer has yet to move to a new file that is empty.
                let is_unused = !is_same_inode && newest.metadata.len() == 0;
                self.successors = rotated.after(&old, newest);
                self.successors.truncate(self.successors.len() - usize::from(is_unused));
                return self.enter(old, position, reading);
            }
            if newest_fits && let Some(old) = rotated.alike(position, self.access) {
                return Err(format!(
                    "{} has been replaced, and what was read of it fits both the new file and {}, which may have unread lines; move that away to go on",
                    newest.name, old.name
                )
                .into());
            }
        }
        match (newest_fits, is_same_inode) {
            (true, _) => self.enter(newest, position, reading),
            // It was truncated, and no copy was kept.
            (false, true) => self.enter(newest, &Position::default(), reading),
            (false, false) => Err(format!(
                "{} has been replaced, and the old file, which may have unread lines, is not beside it",
                newest.name
            )
            .into()),
        }
    }

    /// The file being read has been truncated. What it had beyond the position may be in a copy.
    fn recover(&mut self, reading: &Reading<'_, Row<F>>) -> Result<(), BoxError> {
        let (path, truncated) =
            self.origin.followed.as_ref().zip(self.origin.file.clone()).expect("it is watched");
        let rotated = Rotated::beside(path, &truncated).map_err(|error| self.unreadable(error))?;
        let position = self.reader.position();
        let Some(copy) = rotated.find(&position, self.access, false) else {
            self.successors.push_front(truncated);
            return Ok(self.reader.cut_off());
        };
        rotated.after(&copy, truncated).into_iter().rev().for_each(|file| self.successors.push_front(file));
        self.enter(copy, &position, reading)
    }

    /// Reads more, and looks for records in it.
    fn advance(&mut self, reading: &Reading<'_, Row<F>>) -> Result<Filled, BoxError> {
        let (before, filled) = (self.cursor(), self.reader.fill(reading));
        self.bytes_read += self.cursor().saturating_sub(before);
        let filled = match filled {
            Err(error) if error.get_ref().is_some_and(|cause| cause.is::<Truncated>()) => {
                return self.recover(reading).map(|()| Filled::Full);
            }
            filled => filled.map_err(|error| self.unreadable(error))?,
        };
        let may_grow =
            self.access.decoding.may_grow && self.regular_file().is_some() && self.successors.is_empty();
        self.reader.search(filled == Filled::Ended && !may_grow, reading)?;
        Ok(filled)
    }

    /// Whether a followed file has been renamed and another has taken its place.
    fn find_successors(&mut self, reading: &Reading<'_, Row<F>>) -> io::Result<bool> {
        let Some((path, current)) = self.origin.followed.as_ref().zip(self.origin.file.as_ref()) else {
            return Ok(false);
        };
        if (reading.reads_available() || self.last_records.elapsed() >= GRACE)
            && let Some(newest) = replacement(path, current)?
        {
            let rotated = Rotated::beside(path, &newest)?;
            // It may have been compressed by now.
            let version = rotated.find(&self.place(), self.access, false);
            self.successors = rotated.after(version.as_ref().unwrap_or(current), newest);
        }
        Ok(!self.successors.is_empty())
    }

    fn has_outgrown_its_start(&self) -> bool {
        let is_past = |it: &Opened| self.cursor() > it.metadata.len() + OVERRUN;
        self.successors.is_empty() && self.regular_file().is_some_and(is_past)
    }
}

impl<F: Format> Source for FileSource<F> {
    type Row = Row<F>;
    type Block = FileBlock<F::Parser>;

    fn manner(&self) -> Manner {
        let (is_pipe, endless) = (self.regular_file().is_none(), self.access.is_followed);
        // A pipe's writer may need a moment for its next bytes.
        let backlog_pause = if is_pipe { Duration::from_secs(1) } else { Duration::ZERO };
        Manner {
            live: is_pipe || endless,
            drains: is_pipe,
            endless,
            backlog_pause,
            distributed: !is_pipe,
            ..Manner::default()
        }
    }

    fn name(&self) -> Option<String> {
        self.origin.partition.clone()
    }

    fn check(&mut self, reading: &Reading<'_, Row<F>>) -> Result<(), BoxError> {
        let own = self
            .origin
            .file
            .as_ref()
            .map_or_else(|| resource(Path::new("/dev/stdin")), |it| it.resource.clone());
        own.into_iter().for_each(|resource| reading.note_input(resource));
        self.access.decoding.may_grow = self.access.is_followed || reading.reads_available();
        match self.regular_file().cloned() {
            Some(file) => self.enter(file, &Position::default(), reading),
            // A checkpoint refuses it, whatever it brings.
            None if self.origin.file.is_none() && !reading.has_checkpoint() => self.await_header(reading),
            None => Ok(()),
        }
    }

    fn resume(&mut self, position: Option<&str>, reading: &Reading<'_, Row<F>>) -> Result<(), BoxError> {
        let Some(file) = self.regular_file().cloned() else {
            let name = &self.reader.name;
            return Err(
                format!("{name} cannot be read again after a crash, so it cannot be checkpointed").into()
            );
        };
        let Some(position) = position.map(str::parse::<Position>).transpose()? else { return Ok(()) };
        self.bytes_read = 0;
        match self.origin.followed.clone() {
            Some(path) => self.rejoin(&path, &position, reading),
            None => self.enter(file, &position, reading),
        }
    }

    fn lag(&self) -> Option<Lag> {
        let len = |it: &Opened| it.file.metadata().map_or(0, |metadata| metadata.len());
        let left = len(self.regular_file()?).saturating_sub(self.cursor());
        Some(Lag::Bytes { read: self.bytes_read, left: left + self.successors.iter().map(len).sum::<u64>() })
    }

    fn position(&self) -> Option<String> {
        Some(self.place().to_string())
    }

    fn read(&mut self, block: &mut Self::Block, reading: &Reading<'_, Row<F>>) -> Result<Read, BoxError> {
        while !self.reader.has_records() {
            if self.has_ended || reading.reads_available() && self.has_outgrown_its_start() {
                return Ok(Read::End);
            }
            match self.advance(reading)? {
                Filled::Stopped => self.has_ended = true,
                Filled::Ended if !self.access.is_followed => self.has_ended = true,
                _ if self.reader.has_records() => {}
                Filled::Full => {}
                Filled::Drained => return Ok(Read::Idle),
                Filled::Ended => match self.successors.pop_front() {
                    Some(next) => self.enter(next, &Position::default(), reading)?,
                    // The old file is read once more, to its very end.
                    None if self.find_successors(reading).map_err(|error| self.unreadable(error))? => {}
                    None if reading.reads_available() => self.has_ended = true,
                    None => {
                        reading.sleep(POLL);
                        return Ok(Read::Idle);
                    }
                },
            }
        }
        self.reader.pass_on(block);
        self.last_records = Instant::now();
        Ok(Read::Block)
    }
}
