//! Log rotation: noticing it, and finding the files that hold what has not been read.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::reader::Access;
use crate::files::opened::{FileId, Opened};
use crate::files::position::Position;

/// How many of the bytes that were read last must still be there.
const GUARD: usize = 1 << 10;

/// The error of a [`Watched`] file.
#[derive(Debug)]
pub struct Truncated;

impl std::fmt::Display for Truncated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("it was truncated while it was being opened")
    }
}

impl std::error::Error for Truncated {}

/// A file whose reads fail once it has been truncated, even if it has grown past the old place since.
pub struct Watched {
    file: Arc<File>,
    offset: u64,
    /// The bytes before `offset`.
    guard: Vec<u8>,
}

impl Watched {
    /// It goes on from the file's cursor.
    pub fn new(mut file: Arc<File>) -> io::Result<Self> {
        let mut watched = Self { offset: file.stream_position()?, file, guard: Vec::new() };
        watched.guard = watched.bytes_before()?;
        Ok(watched)
    }

    fn bytes_before(&mut self) -> io::Result<Vec<u8>> {
        let start = self.file.seek(SeekFrom::Start(self.offset.saturating_sub(GUARD as u64)))?;
        let mut bytes = Vec::with_capacity(GUARD);
        (&*self.file).take(self.offset - start).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        let len = self.file.read(buffer)?;
        // Checked after the read, so that nothing of the new contents passes for the old.
        if self.bytes_before()? != self.guard {
            return Err(io::Error::other(Truncated));
        }
        self.offset = self.file.seek(SeekFrom::Start(self.offset + len as u64))?;
        self.guard.extend_from_slice(&buffer[len.saturating_sub(GUARD)..len]);
        self.guard.drain(..self.guard.len().saturating_sub(GUARD));
        Ok(len)
    }
}

/// The file at `path`, if it is another than `current` and its writer has moved on to it.
pub fn replacement(path: &Path, current: &Opened) -> io::Result<Option<Opened>> {
    let is_new = |found: std::fs::Metadata| found.len() > 0 && FileId::of(&found) != current.id();
    match path.metadata().is_ok_and(is_new).then(|| Opened::at(path)) {
        Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.transpose(),
    }
}

/// A followed file's old versions: the files beside it whose names start like its own, oldest first.
pub struct Rotated {
    files: Vec<Opened>,
    /// The letters of the followed file's path.
    letters: String,
}

impl Rotated {
    pub fn beside(path: &Path, newest: &Opened) -> io::Result<Self> {
        let (stem, mut files) = (path.file_stem().unwrap_or_default().to_string_lossy(), Vec::new());
        for entry in path.parent().unwrap_or(path).read_dir()? {
            let other = entry?.path();
            let rest = other
                .file_name()
                .and_then(|name| Some(name.to_string_lossy().strip_prefix(&*stem)?.to_owned()));
            if rest.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                && other != path
                && other.is_file()
            {
                // One that has gone since the listing, or is not ours to read, is no version of this file.
                files.extend(Opened::at(&other));
            }
        }
        files.retain(|file| file.id().is_none() || file.id() != newest.id());
        // While a version is being compressed it is there twice, and the unfinished one looks the newest of all.
        let unfinished: Vec<_> = files.iter().map(|file| format!("{}.gz", file.name)).collect();
        files.retain(|file| unfinished.iter().all(|name| *name != *file.name));
        // Of `log.2` and `log.1` the first is the older; of names with dates, the one that sorts first.
        let generation = |name: &str| name.trim_end_matches(".gz").rsplit('.').next()?.parse::<u8>().ok();
        files.sort_by_key(|it| (it.metadata.modified().ok(), Reverse(generation(&it.name)), it.name.clone()));
        Ok(Self { files, letters: letters(&path.to_string_lossy()) })
    }

    /// The version that `position` was taken of. One that has the inode wins, then the newest.
    pub fn find(&self, position: &Position, access: Access, needs_inode: bool) -> Option<Opened> {
        let has_inode = |file: &&Opened| file.id().is_some_and(|id| Some(id.inode) == position.inode);
        let by_inode = self.files.iter().filter(has_inode).find(|file| fits(file, position, access));
        // If nothing has been read, every file fits.
        by_inode
            .or_else(|| self.alike(position, access).filter(|_| !needs_inode && position.offset > 0))
            .cloned()
    }

    /// The newest version that starts with what has been read.
    pub fn alike(&self, position: &Position, access: Access) -> Option<&Opened> {
        // What is made of a log may start like it, too.
        let mut versions = self.files.iter().rev().filter(|file| letters(&file.name) == self.letters);
        versions.find(|file| file.metadata.len() > 0 && fits(file, position, access))
    }

    /// What is to be read after `current`: the later versions that are named like it, then `newest`.
    pub fn after(self, current: &Opened, newest: Opened) -> VecDeque<Opened> {
        let mut files = self.files.into_iter();
        let found = files
            .find(|it| if it.id().is_some() { it.id() == current.id() } else { it.name == current.name });
        let is_version =
            |file: &Opened| found.as_ref().is_some_and(|it| pattern(&it.name) == pattern(&file.name));
        files.filter(is_version).chain([newest]).collect()
    }
}

pub fn fits(file: &Opened, position: &Position, access: Access) -> bool {
    access.text_at(file, position.offset).is_ok_and(|(_, trail)| trail.difference(position, "read").is_none())
}

/// A name without what differs from one version to the next.
fn pattern(name: &str) -> String {
    name.trim_end_matches(".gz").replace(|letter: char| letter.is_ascii_digit(), "")
}

/// The letters of a path, without those that rotation adds.
fn letters(path: &str) -> String {
    let path = path.trim_end_matches(".gz").trim_end_matches(".old").trim_end_matches(".bak");
    path.chars().filter(|letter| letter.is_alphabetic() && !matches!(letter, 'T' | 'Z')).collect()
}
