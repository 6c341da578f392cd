//! Bulk writes: binary `COPY` where it serves, and otherwise an insert from one array for each column.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::SinkExt;
use futures_util::future::try_join;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::catalog::Relation;
use super::rows::{Rows, parameters};
use super::session::Session;
use super::wire::Array;
use crate::sql::Result;
use crate::sql::backend::{list, names, no_unique_index, on_conflict};
use crate::sql::columns::{Column, Kind};

const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: [u8; 2] = (-1i16).to_be_bytes();
/// The server works on one message of a `COPY` while the next is made.
const MESSAGE_BYTES: usize = 32 << 10;
/// One statement takes this much, so that its time does not grow with the backlog.
const STATEMENT_BYTES: usize = 2 << 20;
/// How much of a backlog an upsert thins out at a time, which takes memory for each row.
const REACH_BYTES: usize = 32 << 20;
/// Below this, the round trip that starts a `COPY` costs more than it saves.
const LEAST_COPY_BYTES: usize = 2 << 10;

/// It has no parameter that would be worth a plan of its own, so the server plans it once.
const TYPES: &str = "SELECT attname, atttypid FROM pg_attribute WHERE attrelid = $1::text::regclass";

#[derive(Debug, Default)]
pub(super) struct Writes {
    columns: Vec<Column>,
    key: Vec<usize>,
    /// How many bytes of rows an upsert looks through for those that a later one replaces.
    reach: usize,
    insert: String,
    copy: Option<String>,
    table: String,
    /// The columns' types at the start.
    types: Vec<Option<u32>>,
}

impl Writes {
    pub fn prepare(
        session: &mut Session,
        table: &Relation,
        columns: &[Column],
        key: &[usize],
    ) -> Result<Self> {
        let target = format!("{} ({})", table.quoted, names(columns));
        let values = list(columns.iter().enumerate().map(|(place, column)| table.given(place, column)));
        let (from, conflict) = (Relation::unnest(columns), on_conflict(columns, key));
        // Keys with equal bytes are dropped before they are sent. Other equal ones are left to the server.
        let rows = if key.iter().all(|&place| table.is_bytewise(&columns[place])) {
            format!("{values} FROM {from}")
        } else {
            let key = list(key.iter().map(|&place| table.compared(place, &columns[place])));
            format!("DISTINCT ON ({key}) {values} FROM {from} ORDER BY {key}, given.place DESC")
        };
        let insert = format!("INSERT INTO {target} SELECT {rows} {conflict}");
        let is_native = columns.iter().all(|column| !matches!(column.kind, Kind::Parsed | Kind::Array));
        let copy = (key.is_empty() && is_native && table.takes_copy)
            .then(|| format!("COPY {target} FROM STDIN (FORMAT binary)"));

        // Planning it checks the rights and the index, and fires no trigger.
        let no_rows: Vec<_> = columns.iter().map(|_| Array::default()).collect();
        session.query(&format!("EXPLAIN {insert}"), &parameters(&no_rows)).map_err(|error| match session
            .last_code
        {
            Some(SqlState::INVALID_COLUMN_REFERENCE) => no_unique_index(&table.quoted, columns, key).into(),
            _ => error,
        })?;
        let types = types_of(columns, &session.query(TYPES, &[&table.quoted])?);
        Ok(Self {
            columns: columns.to_vec(),
            key: key.to_vec(),
            // The server checks a foreign key after each statement, so rows may move only within one.
            reach: if table.rows_interact { STATEMENT_BYTES } else { REACH_BYTES },
            insert,
            copy,
            table: table.quoted.clone(),
            types,
        })
    }

    pub fn write(&self, session: &mut Session, batches: &[&[u8]]) -> Result<()> {
        let is_large = batches.iter().map(|batch| batch.len()).sum::<usize>() >= LEAST_COPY_BYTES;
        let mut rows = Rows::new(batches);
        while rows.has_more() {
            match &self.copy {
                Some(copy) if is_large => self.copy(session, copy, &mut rows)?,
                _ if self.key.is_empty() => self.insert(session, &mut rows)?,
                // A statement cannot change a row twice, and a transaction keeps each version that it has made.
                _ => {
                    let last = rows.last_of_each_key(&self.columns, &self.key, self.reach)?;
                    self.insert(session, &mut Rows::new(&last))?;
                }
            }
        }
        Ok(())
    }

    fn insert(&self, session: &mut Session, rows: &mut Rows<'_>) -> Result<()> {
        while rows.has_more() {
            session.query(&self.insert, &parameters(&rows.arrays(&self.columns, STATEMENT_BYTES)?))?;
        }
        Ok(())
    }

    fn copy(&self, session: &mut Session, copy: &str, rows: &mut Rows<'_>) -> Result<()> {
        let (statement, types, client) = (session.prepare(copy)?, session.prepare(TYPES)?, session.client()?);
        let mut stream = Box::pin(session.wait(client.copy_in::<_, Bytes>(&statement))?);
        let (mut message, mut sent) = (COPY_HEADER.to_vec(), 0);
        while sent < STATEMENT_BYTES && rows.has_more() {
            message.extend_from_slice(&(self.columns.len() as i16).to_be_bytes());
            self.columns.iter().try_for_each(|column| rows.encode(column, &mut message))?;
            if message.len() >= MESSAGE_BYTES {
                sent += message.len();
                let full = std::mem::replace(&mut message, Vec::with_capacity(2 * MESSAGE_BYTES));
                session.wait(stream.send(full.into()))?;
            }
        }
        message.extend_from_slice(&COPY_TRAILER);
        let finish = async {
            stream.feed(message.into()).await?;
            stream.as_mut().finish().await
        };
        // Binary `COPY` names no types, so an integer's bytes would pass for a float. The client sends the question
        // behind the rows, when the table is locked.
        let (_, types) = session.wait(try_join(finish, client.query(&types, &[&self.table])))?;
        if types_of(&self.columns, &types) != self.types {
            Err(format!("a column of {} has changed its type during the run; start again", self.table))?;
        }
        Ok(())
    }
}

/// The type of each column in an answer to [`TYPES`].
fn types_of(columns: &[Column], answer: &[Row]) -> Vec<Option<u32>> {
    let types: HashMap<&str, u32> = answer.iter().map(|row| (row.get(0), row.get(1))).collect();
    columns.iter().map(|column| types.get(&*column.name).copied()).collect()
}
