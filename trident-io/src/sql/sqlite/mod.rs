//! A SQLite database file.

mod store;

use std::fs::File;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use trident_runtime::{Error, Result};

/// A SQLite database file, as the store of a `checkpoint`. SQLite is built in: there is nothing to install.
///
/// Each commit is one transaction, synced to the disk. One topology at a time can use a file.
///
/// ```
/// use trident::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("state.db");
/// for (rows, expected) in [(0..2, 2), (0..5, 5)] {
///     let count = State::new("count");
///     trident! {
///         checkpoint Sqlite::open(&path)?;
///         spout numbers(n: u32) = iter(rows).resumable();
///         numbers.persistent_aggregate(&count, n = Count());
///     }
///     .run()?;
///     assert_eq!(count.get(()), Some(expected));
/// }
/// # Ok::<(), BoxError>(())
/// ```
#[derive(Debug)]
pub struct Sqlite {
    path: PathBuf,
    /// Opened on first use.
    connection: Option<Connection>,
    lock: Option<File>,
}

impl Sqlite {
    /// The database at `path`. The file is made by the first write, if it is not there.
    ///
    /// # Errors
    ///
    /// If its folder does not exist, or `path` is a folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref();
        let refusal =
            |cause: &dyn std::fmt::Display| Error::new(format!("cannot open {}: {cause}", given.display()));
        // Every spelling of one file has to lead to one lock.
        let path =
            given.canonicalize().or_else(|_| std::path::absolute(given)).map_err(|error| refusal(&error))?;
        if path.is_dir() {
            return Err(refusal(&"it is a folder"));
        } else if !path.parent().is_some_and(Path::is_dir) {
            return Err(refusal(&"its folder does not exist"));
        }
        Ok(Self { path, connection: None, lock: None })
    }
}
