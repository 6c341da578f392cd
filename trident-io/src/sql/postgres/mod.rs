//! A PostgreSQL database.

mod address;
mod catalog;
mod lookup;
mod rows;
mod session;
mod store;
mod table;
mod tls;
mod wire;
mod writes;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use trident_runtime::checkpoint::Store;
use trident_runtime::{Error, Result};

use self::address::Address;
use self::store::PostgresStore;
use self::table::PostgresTable;
use super::{SqlSink, SqlTable};

/// A PostgreSQL database: it makes sinks, tables for `state_query` and checkpoint stores.
///
/// Each of those has its own connection, which it makes when the topology starts and makes again if it is lost.
/// No error and no `Debug` output shows the password.
///
/// ```no_run
/// use trident::prelude::*;
///
/// let db = Postgres::new("postgresql://app@db.example.com/shop?sslmode=verify-full&sslrootcert=system")?;
/// let counts = State::new("counts");
/// trident! {
///     checkpoint db.checkpoint("word count");
///     spout lines(line: String) = Lines::open("alice.txt")?;
///     lines
///         .each(word = words(line))
///         .group_by(word)
///         .persistent_aggregate(&counts, count = Count())
///         .sink(db.upsert("counts", ["word"]));
/// }
/// .run()?;
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone)]
pub struct Postgres {
    address: Arc<Address>,
    timeout: Duration,
}

impl Postgres {
    /// Reads a URL or a string of `key=value` pairs, as `psql` does. It does not connect.
    ///
    /// # Errors
    ///
    /// If that is malformed, or a certificate that it names cannot be read.
    pub fn new(address: impl AsRef<str>) -> Result<Self> {
        let address = Address::parse(address.as_ref(), |name| std::env::var(name).ok());
        let address = address.map_err(|cause| Error::new(format!("bad PostgreSQL address: {cause}")))?;
        Ok(Self { address: Arc::new(address), timeout: Duration::from_secs(30) })
    }

    /// How long the server may take to answer one request; 30 seconds by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// A sink that adds each row to `table`, which may be `schema.table`.
    pub fn insert(&self, table: impl Into<String>) -> SqlSink {
        SqlSink::insert(PostgresTable::new(self, table.into()))
    }

    /// A sink that adds each row, or updates the one with the same `key`. Of several with one key the last wins.
    pub fn upsert(&self, table: impl Into<String>, key: impl IntoIterator<Item: Into<String>>) -> SqlSink {
        SqlSink::upsert(PostgresTable::new(self, table.into()), key)
    }

    /// A table for `state_query`: it finds a row by the columns `key`, and makes a `V` of its `columns`.
    ///
    /// ```no_run
    /// use trident::prelude::*;
    ///
    /// let db = Postgres::new("host=localhost dbname=shop")?;
    /// trident! {
    ///     spout orders(customer: u32) = iter([7]);
    ///     orders
    ///         .state_query(db.table::<String>("customers", ["id"], ["name"]), name = Get(customer))
    ///         .for_each(|name| println!("{name:?}"));
    /// }
    /// .run()?;
    /// # Ok::<(), trident::Error>(())
    /// ```
    pub fn table<V>(
        &self,
        table: impl Into<String>,
        key: impl IntoIterator<Item: Into<String>>,
        columns: impl IntoIterator<Item: Into<String>>,
    ) -> SqlTable<V> {
        SqlTable::new(Box::new(PostgresTable::new(self, table.into())), key, columns)
    }

    /// The store of the checkpoint called `name`. A database holds any number, each for one topology at a time.
    pub fn checkpoint(&self, name: &str) -> impl Store + fmt::Debug + use<> {
        PostgresStore::new(self, name)
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Postgres").field(&self.address.label).finish()
    }
}
