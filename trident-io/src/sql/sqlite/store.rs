//! SQLite as a checkpoint's store: one table for the manifest, and one for the segments of all logs.

use std::fs::{File, TryLockError};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use trident_runtime::BoxError;
use trident_runtime::checkpoint::{Segment, Store, Transaction};

use super::Sqlite;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS trident_manifest (
        only INTEGER PRIMARY KEY CHECK (only = 0), version INTEGER NOT NULL, bytes BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS trident_segments (
        log INTEGER NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (log, position));";

/// Segments are large, and larger pages take fewer writes. A file that has `auto_vacuum = FULL` would take the second.
const NEW_FILE_SETTINGS: &str = "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL";

/// Free pages are used again. They go back to the disk once they are this many bytes and three quarters of the file.
const SPARE_BYTES: i64 = 32 << 20;

/// The right to write a file's checkpoint.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Drop for Lock {
    /// Closing alone would leave it with a child process that another thread is just starting.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Store for Sqlite {
    /// The lock is on a file of its own, since closing any other handle on the database would drop SQLite's.
    fn lock(&mut self) -> Result<(), BoxError> {
        if self.lock.is_none() {
            let path = self.link.path.with_added_extension("lock");
            let cannot = |error| format!("cannot lock {}: {error}", path.display());
            let file = File::options().create(true).append(true).open(&path).map_err(cannot)?;
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => {
                    format!("another topology or process is using {}", self.link.path.display())
                }
                TryLockError::Error(error) => cannot(error),
            })?;
            self.lock = Some(Lock(file));
        }
        Ok(())
    }

    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        if !self.link.path.try_exists()? || !self.link.has_table("trident_manifest")? {
            return Ok(None);
        }
        self.link.with(|connection| {
            let read = connection.query_row("SELECT bytes FROM trident_manifest", [], |row| row.get(0));
            // The table is made in the transaction that fills it, so an empty one is damage.
            Ok(Some(read.optional()?.unwrap_or_default()))
        })
    }

    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        self.link.with(|connection| {
            let mut query = connection
                .prepare_cached("SELECT bytes FROM trident_segments WHERE log = ? AND position = ?")?;
            Ok(query.query_row([log as i64, index as i64], |row| row.get(0)).optional()?)
        })
    }

    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        match self.link.with(|connection| Ok(write(connection, change)?))? {
            true => Ok(()),
            false => Err(format!("another process has taken {} over", self.link.path.display()).into()),
        }
    }
}

/// Returns whether the stored version was the expected one.
fn write(connection: &mut Connection, change: &Transaction<'_>) -> rusqlite::Result<bool> {
    let (version, is_first) = (change.version as i64, change.version == 1);
    if is_first {
        if number(connection, "PRAGMA page_count")? == 0 {
            connection.execute_batch(NEW_FILE_SETTINGS)?;
        }
        connection.execute_batch("PRAGMA journal_mode = WAL")?;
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
    if !change.clear.is_empty() {
        shrink(&transaction)?;
    }
    transaction.commit().map(|()| true)
}

fn number(connection: &Connection, pragma: &str) -> rusqlite::Result<i64> {
    connection.prepare_cached(pragma)?.query_row([], |row| row.get(0))
}

fn shrink(connection: &Connection) -> rusqlite::Result<()> {
    let number = |pragma| number(connection, pragma);
    let free = number("PRAGMA freelist_count")?;
    if free * number("PRAGMA page_size")? >= SPARE_BYTES && 4 * free >= 3 * number("PRAGMA page_count")? {
        // Each step frees one page.
        connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(())
}
