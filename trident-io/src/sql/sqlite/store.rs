//! SQLite as a checkpoint's store: one table for the manifest, and one for the segments of all logs.

use std::fs::{File, TryLockError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};
use trident_runtime::BoxError;
use trident_runtime::checkpoint::{Segment, Store, Transaction};

use super::Sqlite;

/// How long another connection to the file, such as a sink's, may keep a commit waiting.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS trident_manifest (
        only INTEGER PRIMARY KEY CHECK (only = 0), version INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS trident_segments (
        log INTEGER NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (log, position));";

impl Sqlite {
    fn with_connection<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, BoxError> {
        let result = match &mut self.connection {
            Some(connection) => work(connection),
            unopened => Connection::open(&self.path).and_then(|connection| {
                connection.busy_timeout(BUSY_TIMEOUT)?;
                connection.pragma_update(None, "synchronous", "FULL")?;
                work(unopened.insert(connection))
            }),
        };
        result.map_err(|error| {
            let hint = match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    "; the file is damaged, or is no checkpoint"
                }
                Some(ErrorCode::DiskFull) => "; nothing is lost: make room and start again",
                _ => "",
            };
            format!("{}: {error}{hint}", self.path.display()).into()
        })
    }
}

impl Store for Sqlite {
    /// The lock is on a file of its own, since closing any other handle on the database would drop SQLite's.
    fn lock(&mut self) -> Result<(), BoxError> {
        if self.lock.is_none() {
            let path = self.path.with_added_extension("lock");
            let cannot = |error| format!("cannot lock {}: {error}", path.display());
            let file = File::options().create(true).append(true).open(&path).map_err(cannot)?;
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => {
                    format!("another topology or process is using {}", self.path.display())
                }
                TryLockError::Error(error) => cannot(error),
            })?;
            self.lock = Some(file);
        }
        Ok(())
    }

    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        if !self.path.try_exists()? {
            return Ok(None);
        }
        self.with_connection(|connection| match connection.table_exists(None, "trident_manifest")? {
            // The table is made in the transaction that fills it, so an empty one is damage.
            true => connection
                .query_row("SELECT bytes FROM trident_manifest", [], |row| row.get(0))
                .optional()
                .map(|bytes| Some(bytes.unwrap_or_default())),
            false => Ok(None),
        })
    }

    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        self.with_connection(|connection| {
            let mut query = connection
                .prepare_cached("SELECT bytes FROM trident_segments WHERE log = ? AND position = ?")?;
            query.query_row([log as i64, index as i64], |row| row.get(0)).optional()
        })
    }

    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        match self.with_connection(|connection| write(connection, change))? {
            true => Ok(()),
            false => Err(format!("another process has taken {} over", self.path.display()).into()),
        }
    }
}

/// Returns whether the stored version was the expected one.
fn write(connection: &mut Connection, change: &Transaction<'_>) -> rusqlite::Result<bool> {
    let (version, is_first) = (change.version as i64, change.version == 1);
    if is_first {
        // Segments are large, and larger pages take fewer writes.
        connection.execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")?;
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let statement = if is_first {
        transaction.execute_batch(TABLES)?;
        "INSERT OR IGNORE INTO trident_manifest VALUES (0, ?1, ?2)"
    } else {
        "UPDATE trident_manifest SET version = ?1, bytes = ?2 WHERE version = ?1 - 1"
    };
    if transaction.prepare_cached(statement)?.execute((version, change.manifest))? == 0 {
        return Ok(false);
    }
    for &log in change.clear {
        transaction.prepare_cached("DELETE FROM trident_segments WHERE log = ?")?.execute([log as i64])?;
    }
    for &Segment { log, index, bytes } in change.append {
        let mut insert = transaction.prepare_cached("INSERT INTO trident_segments VALUES (?, ?, ?)")?;
        insert.execute((log as i64, index as i64, bytes))?;
    }
    transaction.commit().map(|()| true)
}
