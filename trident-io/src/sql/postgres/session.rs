//! A connection whose every wait has a limit, and which says what errors are worth another try.
//!
//! The client is asynchronous, because only that one has limits and can send requests without waiting for
//! answers. It runs on the thread that calls, and only during a call.

use std::collections::HashMap;
use std::error::Error as _;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Error, Row, Statement};
use trident_runtime::{BoxError, Transient};

use super::Postgres;
use crate::sql::Result;

pub(super) type Parameters<'a> = [&'a (dyn ToSql + Sync)];

pub(super) struct Session {
    pub server: Postgres,
    link: Option<Link>,
    /// Random; see [`replace_predecessor`].
    token: [u32; 2],
    /// The last request got no answer. A second such is not tried again.
    was_silent: bool,
    /// The server's code for the last error.
    pub last_code: Option<SqlState>,
}

struct Link {
    /// Taken on drop.
    runtime: Option<Runtime>,
    client: Option<Arc<Client>>,
    connection: Option<JoinHandle<Result<(), Error>>>,
    statements: HashMap<String, Statement>,
}

impl Link {
    /// `None` if the time runs out.
    fn wait<T: Send>(&self, limit: Duration, work: impl Future<Output = T> + Send) -> Option<T> {
        let runtime = self.runtime.as_ref()?;
        let wait = || runtime.block_on(async { tokio::time::timeout(limit, work).await.ok() });
        // Tokio refuses to block on a thread of another runtime, where `inspect` may well be called.
        if Handle::try_current().is_err() {
            return wait();
        }
        std::thread::scope(|scope| scope.spawn(wait).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Without its client the connection says goodbye, which keeps the server's log clean.
        self.statements.clear();
        self.client = None;
        if let Some(connection) = self.connection.take() {
            self.wait(Duration::from_millis(100), connection);
        }
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Session {
    pub fn new(server: &Postgres) -> Self {
        let token = [0, 1].map(|half| (RandomState::new().hash_one(half) >> 33) as u32);
        Self { server: server.clone(), link: None, token, was_silent: false, last_code: None }
    }

    pub fn is_connected(&self) -> bool {
        self.link.is_some()
    }

    pub fn disconnect(&mut self) {
        self.link = None;
    }

    /// Connects if there is no connection. An error that costs the connection ends the caller's work, so a
    /// transaction never goes on in a new one.
    pub fn client(&mut self) -> Result<Arc<Client>> {
        if let Some(client) = self.link.as_ref().and_then(|link| link.client.clone()) {
            return Ok(client);
        }
        let runtime = Some(Builder::new_current_thread().enable_all().build()?);
        let mut link = Link { runtime, client: None, connection: None, statements: HashMap::new() };
        let Postgres { address, timeout } = self.server.clone();
        let (config, hosts) = (&address.config, address.config.get_hosts().len().max(1) as u32);
        let limit =
            config.get_connect_timeout().map_or(timeout, |&each| each.min(timeout)).saturating_mul(hosts);
        let greeting = format!("{}; {}", settings(timeout), replace_predecessor(self.token));
        let outcome = link.wait(limit, async {
            let (client, connection) = config.connect(address.tls.clone()).await?;
            let connection = tokio::spawn(connection);
            client.batch_execute(&greeting).await?;
            Ok((Arc::new(client), connection))
        });
        let was_silent = self.was_silent;
        let (client, connection) = self.judge(outcome, limit)?;
        (link.client, link.connection) = (Some(client.clone()), Some(connection));
        (self.link, self.was_silent) = (Some(link), was_silent);
        Ok(client)
    }

    /// Waits for requests that were made of [`Self::client`].
    pub fn wait<T: Send>(&mut self, work: impl Future<Output = Result<T, Error>> + Send) -> Result<T> {
        let limit = self.server.timeout;
        let outcome = self.link.as_ref().and_then(|link| link.wait(limit, work));
        self.judge(outcome, limit)
    }

    /// The statement, prepared once for each connection.
    pub fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.link.as_ref().and_then(|link| link.statements.get(sql)) {
            return Ok(statement.clone());
        }
        let (client, was_silent) = (self.client()?, self.was_silent);
        let statement = self.wait(client.prepare(sql))?;
        self.was_silent = was_silent;
        if let Some(link) = &mut self.link {
            link.statements.insert(sql.to_owned(), statement.clone());
        }
        Ok(statement)
    }

    pub fn query(&mut self, sql: &str, parameters: &Parameters<'_>) -> Result<Vec<Row>> {
        let (statement, client) = (self.prepare(sql)?, self.client()?);
        self.wait(client.query(&statement, parameters))
    }

    /// Runs statements that have no parameters, in one round trip.
    pub fn execute(&mut self, sql: &str) -> Result<()> {
        let client = self.client()?;
        self.wait(client.batch_execute(sql))
    }

    pub fn roll_back(&mut self) {
        if self.is_connected() && self.execute("ROLLBACK").is_err() {
            self.disconnect();
        }
    }

    /// An error that names the server.
    pub fn error(&self, cause: impl fmt::Display) -> String {
        format!("PostgreSQL at {}: {cause}", self.server.address.label)
    }

    fn judge<T>(&mut self, outcome: Option<Result<T, Error>>, limit: Duration) -> Result<T> {
        let is_silent = outcome.as_ref().is_none_or(|result| {
            result
                .as_ref()
                .is_err_and(|error| io_error(error).is_some_and(|io| io.kind() == io::ErrorKind::TimedOut))
        });
        let was_silent = std::mem::replace(&mut self.was_silent, is_silent);
        self.last_code = None;
        let (cause, is_passing) = match outcome {
            Some(Ok(value)) => return Ok(value),
            Some(Err(error)) if !is_silent => {
                self.last_code = error.code().cloned();
                (explain(&error), is_passing(&error))
            }
            _ => (format!("no answer within {limit:?}"), !was_silent),
        };
        if is_passing || is_silent {
            self.disconnect();
        }
        let message = self.error(cause);
        Err(if is_passing { Transient(message).into() } else { BoxError::from(message) })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.fmt(f)
    }
}

/// Commits are durable, whatever the server's default. A wait for a lock ends with its own error before ours for
/// silence does, and the server lets go of the locks of a client that is paused or gone.
fn settings(timeout: Duration) -> String {
    let millis = timeout.as_millis().clamp(2, i32::MAX as u128);
    let (for_lock, idle) = (millis * 3 / 4, millis.max(30_000));
    format!(
        "SET lock_timeout = {for_lock}; SET idle_in_transaction_session_timeout = {idle};
         SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
         SET default_transaction_isolation = 'read committed'; SET jit = off;
         SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
}

/// The server may not have noticed that a session's last connection is lost, and keep its locks and its transaction.
/// So each connection holds the session's token as a lock: the next ends whoever has it, and waits until that is done.
fn replace_predecessor([high, low]: [u32; 2]) -> String {
    format!(
        "SELECT pg_terminate_backend(pid) FROM pg_locks
         WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ({high}, {low}, 2);
         SELECT pg_advisory_lock({high}, {low})"
    )
}

fn io_error(error: &Error) -> Option<&io::Error> {
    std::iter::successors(error.source(), |&cause| cause.source()).find_map(|cause| cause.downcast_ref())
}

/// The codes are those of the appendix "PostgreSQL Error Codes".
fn is_passing(error: &Error) -> bool {
    match error.code().map(SqlState::code) {
        // A deadlock or the like, too many connections, a lock that is held, a shutdown or start, an idle session.
        Some("40001" | "40P01" | "53300" | "55P03" | "57P01" | "57P02" | "57P03" | "57P05" | "25P03") => true,
        Some(code) => code.starts_with("08") && code != "08P01",
        // A server that goes down in the handshake shows as an end of file in the TLS library.
        None => error.is_closed() || io_error(error).is_some() || explain(error).contains("EOF"),
    }
}

fn explain(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => {
            let parts = [Some(error.message()), error.detail(), error.hint(), error.where_()];
            parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
