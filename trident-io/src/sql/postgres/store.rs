//! PostgreSQL as a checkpoint's store: one table for the manifests of all checkpoints, and one for their segments.
//!
//! The right to write is an advisory lock, which lasts as long as the connection. Whoever has lost it for a while
//! is stopped by the manifest's version.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::future::{maybe_done, try_join};
use tokio_postgres::error::SqlState;
use trident_runtime::checkpoint::{Segment, Store, Transaction};

use super::Postgres;
use super::session::Session;
use super::table::LOCK_TABLES;
use crate::sql::Result;

/// Segments are not compressed: that would take the server longer than to write them.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS trident_manifests (
        checkpoint text PRIMARY KEY, version bigint NOT NULL, bytes bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS trident_segments (
        checkpoint text NOT NULL REFERENCES trident_manifests ON DELETE CASCADE, log bigint NOT NULL,
        position bigint NOT NULL, bytes bytea NOT NULL, PRIMARY KEY (checkpoint, log, position));
    ALTER TABLE trident_segments ALTER bytes SET STORAGE EXTERNAL";

/// The key is from the checkpoint's name and the schema that it is, or will be, stored in.
const LOCK: &str = "
    SELECT pg_advisory_lock(('x' || left(encode(sha256(convert_to(concat('trident/', coalesce(
               (SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('trident_manifests')),
               quote_ident(current_schema())), '/', $1::text), 'UTF8')), 'hex'), 16))::bit(64)::bigint)";

const FIRST_VERSION: &str = "INSERT INTO trident_manifests VALUES ($1, $2, $3)";
/// Another version than the one before breaks `NOT NULL`, and so fails the requests that were sent behind this one.
const NEXT_VERSION: &str = "
    UPDATE trident_manifests SET version = CASE WHEN version = $2::bigint - 1 THEN $2 END, bytes = $3
    WHERE checkpoint = $1";
const CLEAR: &str = "DELETE FROM trident_segments WHERE checkpoint = $1 AND log = ANY($2)";
const APPEND: &str = "INSERT INTO trident_segments VALUES ($1, $2, $3, $4)";

/// What is sent in one go, and has to be answered within the timeout.
const ROUND_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub(super) struct PostgresStore {
    session: Session,
    name: String,
    /// Some connection has had the lock.
    needs_lock: bool,
    /// The present connection has the lock.
    has_lock: bool,
}

impl PostgresStore {
    pub fn new(server: &Postgres, name: &str) -> Self {
        Self { session: Session::new(server), name: name.to_owned(), needs_lock: false, has_lock: false }
    }

    /// Takes the lock again if it went with a connection.
    fn keep_lock(&mut self) -> Result<()> {
        if self.needs_lock { self.lock() } else { Ok(()) }
    }

    fn has_tables(&mut self) -> Result<bool> {
        Ok(self.session.query("SELECT to_regclass('trident_manifests') IS NOT NULL", &[])?[0].get(0))
    }

    fn stored(&mut self) -> Result<Option<(i64, Vec<u8>)>> {
        let read = "SELECT version, bytes FROM trident_manifests WHERE checkpoint = $1";
        Ok(self.session.query(read, &[&self.name])?.pop().map(|row| (row.get(0), row.get(1))))
    }

    /// One round trip, unless the change is large. Returns whether the checkpoint is there.
    fn write(&mut self, change: &Transaction<'_>) -> Result<bool> {
        let Self { session, name, .. } = self;
        let set_version = session.prepare(if change.version == 1 { FIRST_VERSION } else { NEXT_VERSION })?;
        let (clear, append) = (session.prepare(CLEAR)?, session.prepare(APPEND)?);
        let (client, name, append) = (&*session.client()?, &*name, &append);
        let logs: Vec<_> = change.clear.iter().map(|&log| log as i64).collect();
        let (mut left, mut is_there) = (change.append, None);
        while is_there.is_none() || !left.is_empty() {
            let sizes = left
                .iter()
                .scan(0, |size, segment| Some(std::mem::replace(size, *size + segment.bytes.len())));
            let round;
            (round, left) = left.split_at(sizes.take_while(|&before| before < ROUND_BYTES).count());
            let (is_first, is_last) = (is_there.is_none(), left.is_empty());
            // A request is sent when it is first polled, and joins poll in order.
            let head = async {
                if !is_first {
                    return Ok(1);
                }
                let set = async {
                    client.execute(&set_version, &[name, &(change.version as i64), &change.manifest]).await
                };
                let clear = async {
                    if logs.is_empty() { Ok(0) } else { client.execute(&clear, &[name, &logs]).await }
                };
                Ok(try_join(client.batch_execute("BEGIN"), try_join(set, clear)).await?.1.0)
            };
            let body = in_order(round.iter().map(|&Segment { log, index, bytes }| async move {
                client.execute(append, &[name, &(log as i64), &(index as i64), &bytes]).await
            }));
            let tail = async { if is_last { client.batch_execute("COMMIT").await } else { Ok(()) } };
            let (rows, _) = session.wait(try_join(head, try_join(body, tail)))?;
            is_there.get_or_insert(rows == 1);
        }
        Ok(is_there == Some(true))
    }
}

/// Joins requests, and polls each before it returns for the first time. `try_join_all` promises that only for few.
async fn in_order<T, E>(requests: impl Iterator<Item: Future<Output = Result<T, E>>>) -> Result<Vec<T>, E> {
    let mut requests: Vec<_> = requests.map(|request| Box::pin(maybe_done(request))).collect();
    poll_fn(|context| {
        Poll::Ready(requests.iter_mut().for_each(|request| _ = request.as_mut().poll(context)))
    })
    .await;
    let mut answers = Vec::new();
    for mut request in requests {
        request.as_mut().await;
        answers.extend(request.as_mut().take_output().transpose()?);
    }
    Ok(answers)
}

impl Store for PostgresStore {
    fn lock(&mut self) -> Result<()> {
        if self.has_lock && self.session.is_connected() {
            return Ok(());
        }
        self.has_lock = false;
        // The server takes a moment to notice that a process was killed.
        self.session.execute("BEGIN; SET LOCAL lock_timeout = '2s'")?;
        match self.session.query(LOCK, &[&self.name]) {
            Ok(_) => {}
            Err(_) if self.session.last_code == Some(SqlState::LOCK_NOT_AVAILABLE) => {
                let cause = format!("another topology or process is using the checkpoint {:?}", self.name);
                return Err(self.session.error(cause).into());
            }
            Err(error) => return Err(error).inspect_err(|_| self.session.roll_back()),
        }
        self.session.execute("COMMIT")?;
        (self.has_lock, self.needs_lock) = (true, true);
        Ok(())
    }

    fn manifest(&mut self) -> Result<Option<Vec<u8>>> {
        self.keep_lock()?;
        Ok(if self.has_tables()? { self.stored()?.map(|(_, bytes)| bytes) } else { None })
    }

    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>> {
        self.keep_lock()?;
        let read = "SELECT bytes FROM trident_segments WHERE checkpoint = $1 AND log = $2 AND position = $3";
        let mut rows = self.session.query(read, &[&self.name, &(log as i64), &(index as i64)])?;
        Ok(rows.pop().map(|row| row.get(0)))
    }

    fn commit(&mut self, change: &Transaction<'_>) -> Result<()> {
        self.keep_lock()?;
        if change.version == 1 && !self.has_tables()? {
            self.session.execute(&format!("{LOCK_TABLES}; {TABLES}"))?;
        }
        match self.write(change) {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(error) => {
                // Class 23: a constraint, which only another version breaks.
                let is_conflict =
                    self.session.last_code.as_ref().is_some_and(|code| code.code().starts_with("23"));
                self.session.roll_back();
                if !is_conflict || !self.session.is_connected() {
                    return Err(error);
                }
            }
        }
        let cause = match self.stored()? {
            // The repeat of a commit whose answer was lost.
            Some((version, bytes)) if version as u64 == change.version && bytes == change.manifest => {
                return Ok(());
            }
            Some((version, _)) if version as u64 >= change.version => "was taken over by another process",
            _ => "was deleted, or has lost commits",
        };
        Err(self.session.error(format!("the checkpoint {:?} {cause}", self.name)).into())
    }
}
