//! The file under a sink. After a crash it is given some bytes again, and adds only those that it lacks.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use trident_runtime::{BoxError, SinkCheckpoint};

use crate::files::position::{Position, Trail};

pub struct Output {
    file: File,
    path: PathBuf,
    /// The bytes that the checkpoint knows of, or that this run has given.
    trail: Trail,
    /// How many bytes follow those in the file: what an earlier run wrote last.
    unconfirmed: u64,
    is_durable: bool,
}

impl Output {
    pub fn open(path: &Path, truncates: bool, is_durable: bool) -> io::Result<Self> {
        let is_regular = path.metadata().map_or(true, |found| found.is_file());
        let file = File::options().append(true).read(is_regular && !truncates).create(true).open(path)?;
        if is_regular && truncates {
            File::create(path)?;
        }
        let trail = if is_regular && !truncates { Trail::within(&file, u64::MAX)? } else { Trail::default() };
        // A new file survives a power cut only once its folder is synced.
        if is_durable && cfg!(unix) {
            File::open(path.canonicalize()?.parent().unwrap_or(path))?.sync_all()?;
        }
        Ok(Self { file, path: path.to_owned(), trail, unconfirmed: 0, is_durable })
    }

    /// Opens the file that `position` was taken of, and changes nothing.
    pub fn resume(path: &Path, position: &Position, checkpoint: &SinkCheckpoint) -> Result<Self, BoxError> {
        let refusal = |cause: String| {
            let (path, sink) = (path.display(), &checkpoint.name);
            format!(
                "{path} {cause}; put it back as it was, or let the checkpoint forget the sink with `store.forget({sink:?})`"
            )
        };
        let unreadable =
            |error| refusal(format!("has this checkpoint's output, and cannot be opened: {error}"));
        let file = File::options().read(true).write(true).open(path).map_err(unreadable)?;
        let trail = Trail::within(&file, position.offset).map_err(unreadable)?;
        let unconfirmed = file.metadata().map_err(unreadable)?.len().saturating_sub(position.offset);
        match trail.difference(position, "written") {
            Some(difference) => Err(refusal(difference).into()),
            None if unconfirmed > 0 && !checkpoint.has_undelivered => {
                Err(refusal(foreign(unconfirmed)).into())
            }
            None => Ok(Self { file, path: path.to_owned(), trail, unconfirmed, is_durable: true }),
        }
    }

    pub fn position(&self) -> Position {
        self.trail.position()
    }

    pub fn last_byte(&self) -> Option<u8> {
        self.trail.last_byte()
    }

    /// What the file holds, from its start.
    pub fn text(&self, is_gzip: bool) -> io::Result<Box<dyn Read>> {
        let file = File::open(&self.path)?;
        Ok(match is_gzip {
            #[cfg(feature = "gzip")]
            true => Box::new(flate2::read::MultiGzDecoder::new(file)),
            _ => Box::new(file),
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let known = if self.unconfirmed > 0 { self.confirm(bytes)? } else { 0 };
        self.file.write_all(&bytes[known..])?;
        Ok(self.trail.advance(bytes))
    }

    /// Returns how many of `bytes` the file has already, and leaves the cursor after those.
    fn confirm(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut found = Vec::new();
        (&self.file).take(self.unconfirmed.min(bytes.len() as u64)).read_to_end(&mut found)?;
        // After a power cut, zeros may stand for bytes that had not reached the disk.
        if let Some(place) = found.iter().zip(bytes).position(|(&found, &due)| found != due && found != 0) {
            let place = self.trail.offset() + place as u64;
            return Err(io::Error::other(format!(
                "from byte {place} on it has something that this checkpoint has not written; cut that off"
            )));
        }
        let known = found.iter().zip(bytes).take_while(|(found, due)| found == due).count();
        self.unconfirmed -= found.len() as u64;
        self.file.seek(SeekFrom::Start(self.trail.offset() + known as u64))?;
        Ok(known)
    }

    /// Called once everything that is due has been given.
    pub fn sync(&mut self) -> io::Result<()> {
        if !self.is_durable {
            return Ok(());
        }
        let (len, expected) = (self.file.metadata()?.len(), self.trail.offset());
        if len > expected {
            return Err(io::Error::other(format!("it {}; cut them off", foreign(len - expected))));
        } else if len < expected || !self.path.exists() {
            return Err(io::Error::other("it has been shortened or removed during the run"));
        }
        self.file.sync_data()
    }
}

fn foreign(len: u64) -> String {
    format!("ends with {len} bytes that this checkpoint has not written")
}

impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.position().fmt(f)
    }
}
