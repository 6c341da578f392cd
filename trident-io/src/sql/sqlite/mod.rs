//! A SQLite database file.

mod link;
mod store;
mod table;

use std::io;
use std::path::{Path, PathBuf};

use trident_runtime::{Error, Result};

use self::link::Link;
use self::store::Lock;
use self::table::SqliteTable;
use super::{SqlSink, SqlTable};

/// A SQLite database file. It is a store for `checkpoint`, and makes sinks and tables for `state_query`. SQLite is
/// built in: there is nothing to install.
///
/// Each commit is one transaction, synced to the disk. A file holds one checkpoint, for one topology at a
/// time, and any number of tables beside it.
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
    link: Link,
    /// After `link`, so that it is held until the file is closed.
    lock: Option<Lock>,
}

impl Sqlite {
    /// The database at `path`. A checkpoint's first write makes the file, if it is not there.
    ///
    /// # Errors
    ///
    /// If its folder does not exist, or `path` is a folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let given = path.as_ref();
        let refusal =
            |cause: &dyn std::fmt::Display| Error::new(format!("cannot open {}: {cause}", given.display()));
        let path = real_path(given).map_err(|error| refusal(&error))?;
        if path.is_dir() {
            return Err(refusal(&"it is a folder"));
        } else if !path.parent().is_some_and(Path::is_dir) {
            return Err(refusal(&"its folder does not exist"));
        }
        Ok(Self { link: Link::new(path), lock: None })
    }

    /// A sink that adds each row to `table`.
    pub fn insert(&self, table: impl Into<String>) -> SqlSink {
        SqlSink::insert(SqliteTable::new(&self.link.path, table.into()))
    }

    /// A sink that adds each row, or updates the one with the same `key`. Of several with one key the last wins.
    pub fn upsert(&self, table: impl Into<String>, key: impl IntoIterator<Item: Into<String>>) -> SqlSink {
        SqlSink::upsert(SqliteTable::new(&self.link.path, table.into()), key)
    }

    /// A table for `state_query`: it finds a row by the columns `key`, and makes a `V` of its `columns`.
    ///
    /// ```
    /// use trident::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("shop.db");
    /// # rusqlite::Connection::open(&path)?.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT)", [])?;
    /// let db = Sqlite::open(path)?;
    /// trident! {
    ///     spout customers(id: u32, name: String) = iter([(7, "Ada"), (7, "Ada L.")]);
    ///     customers.sink(db.upsert("customers", ["id"]));
    /// }
    /// .run()?;
    ///
    /// let mut named = Vec::new();
    /// trident! {
    ///     spout orders(customer: u32) = iter([7, 8]);
    ///     orders
    ///         .state_query(db.table::<String>("customers", ["id"], ["name"]), name = Get(customer))
    ///         .sink(&mut named);
    /// }
    /// .run()?;
    /// assert_eq!(named, [(7, Some("Ada L.".to_owned())), (8, None)]);
    /// # Ok::<(), BoxError>(())
    /// ```
    pub fn table<V>(
        &self,
        table: impl Into<String>,
        key: impl IntoIterator<Item: Into<String>>,
        columns: impl IntoIterator<Item: Into<String>>,
    ) -> SqlTable<V> {
        SqlTable::new(Box::new(SqliteTable::new(&self.link.path, table.into())), key, columns)
    }
}

/// The same file, with no connection and no lock.
impl Clone for Sqlite {
    fn clone(&self) -> Self {
        Self { link: Link::new(self.link.path.clone()), lock: None }
    }
}

/// Follows links, also to a file that is not there yet: every spelling of one file has to lead to one lock.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.read_link()) {
        (Err(error), Ok(target)) if error.kind() == io::ErrorKind::NotFound => {
            real_path(&path.with_file_name("").join(target))
        }
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path),
        (real, _) => real,
    }
}
