//! A connection to a file, made on first use, whose errors name the file.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use trident_runtime::{BoxError, Transient};

use crate::sql::Result;

/// How long one try waits for another connection's write. The topology's `Retry` says how many tries there are.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A commit is on the disk when it returns: `EXTRA` is `FULL` under WAL, and also syncs the removal of a rollback
/// journal; `fullfsync` is what that takes on macOS. A WAL that one large commit has grown is cut back.
const SETTINGS: &str =
    "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864";

#[derive(Debug)]
pub(super) struct Link {
    pub path: PathBuf,
    /// Never locked: it only lets closures on other threads capture a `Sqlite`.
    connection: Mutex<Option<Connection>>,
}

impl Link {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: Mutex::default() }
    }

    /// It makes the file if that is missing.
    pub fn with<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let result = self.connection().and_then(work);
        result.map_err(|error| self.explain(error))
    }

    /// Unlike `Connection::table_exists`, it sees what other connections have made since this one read the schema.
    pub fn has_table(&mut self, name: &str) -> Result<bool> {
        self.with(|connection| {
            Ok(connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([name])?)
        })
    }

    pub fn roll_back(&mut self) {
        // Some errors end the transaction by themselves, and so does closing.
        self.slot().take_if(|open| !open.is_autocommit() && open.execute_batch("ROLLBACK").is_err());
    }

    pub fn disconnect(&mut self) {
        *self.slot() = None;
    }

    fn slot(&mut self) -> &mut Option<Connection> {
        self.connection.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn connection(&mut self) -> Result<&mut Connection> {
        let connection = match self.slot().take() {
            Some(connection) => connection,
            None => {
                let connection = Connection::open_with_flags(
                    &self.path,
                    OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI,
                )?;
                connection.busy_timeout(BUSY_TIMEOUT)?;
                connection.execute_batch(SETTINGS)?;
                connection
            }
        };
        Ok(self.slot().insert(connection))
    }

    fn explain(&self, error: BoxError) -> BoxError {
        let Some(cause) = error.downcast_ref::<rusqlite::Error>() else { return error };
        let message = |hint: &str| format!("{}: {cause}{hint}", self.path.display());
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Transient(message("; another connection keeps it so")).into(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                message("; the file is damaged, or is no checkpoint or database of SQLite").into()
            }
            Some(ErrorCode::DiskFull) => message("; nothing is lost: make room and start again").into(),
            _ => message("").into(),
        }
    }
}
