//! An open file, and what tells it from others whatever its name.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// A file's device and inode. Only Unix tells them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

impl FileId {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;

        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }

    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

/// What the runtime knows a regular file by, so that no run writes one that it reads, or writes one twice.
pub fn resource(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok().filter(Metadata::is_file)?;
    Some(match FileId::of(&metadata) {
        Some(FileId { device, inode }) => format!("file {device}:{inode}"),
        None => format!("file {}", path.canonicalize().ok()?.display()),
    })
}

/// A file that is open for reading. Its clones share one cursor.
#[derive(Clone)]
pub struct Opened {
    pub file: Arc<File>,
    /// The path as messages show it.
    pub name: Arc<str>,
    /// As it was when the file was opened.
    pub metadata: Metadata,
    pub resource: Option<String>,
}

impl Opened {
    pub fn at(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Ok(Self {
            file: Arc::new(file),
            name: path.display().to_string().into(),
            metadata,
            resource: resource(path),
        })
    }

    pub fn id(&self) -> Option<FileId> {
        FileId::of(&self.metadata)
    }
}
