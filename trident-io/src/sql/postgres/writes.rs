//! Bulk writes: binary `COPY` where it serves, and otherwise an insert from one array for each column.

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;

use super::catalog::Relation;
use super::session::Session;
use super::wire::{self, Array};
use crate::sql::Result;
use crate::sql::backend::{list, names, no_unique_index, on_conflict};
use crate::sql::columns::{Column, Kind};
use crate::sql::values::Unpacker;

const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: [u8; 2] = (-1i16).to_be_bytes();
/// The server works on one message of a `COPY` while the next is made.
const MESSAGE_BYTES: usize = 32 << 10;
/// One statement takes this much, so that its time does not grow with the backlog.
const STATEMENT_BYTES: usize = 2 << 20;
/// Below this, the round trip that starts a `COPY` costs more than it saves.
const LEAST_COPY_BYTES: usize = 2 << 10;

#[derive(Debug, Default)]
pub(super) struct Writes {
    columns: Vec<Column>,
    key: Vec<usize>,
    insert: String,
    copy: Option<String>,
    table: String,
    /// The columns' types at the start.
    types: Vec<u32>,
}

/// The rows of several batches.
struct Rows<'a> {
    current: Unpacker<'a>,
    later: &'a [&'a [u8]],
    text: String,
}

impl Rows<'_> {
    fn has_more(&mut self) -> bool {
        while self.current.is_empty()
            && let Some(next) = self.later.split_off_first()
        {
            self.current = Unpacker(next);
        }
        !self.current.is_empty()
    }

    #[inline]
    fn encode(&mut self, column: &Column, out: &mut Vec<u8>) -> Result<()> {
        wire::encode(column, self.current.value()?, &mut self.text, out)
    }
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
        let rows = if key.iter().all(|&place| table.bytewise.contains(&columns[place].name)) {
            format!("{values} FROM {from}")
        } else {
            let key = list(key.iter().map(|&place| format!("given.c{place}::{}", columns[place].declared)));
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
        let types = types_of(session, &table.quoted, columns)?;
        Ok(Self {
            columns: columns.to_vec(),
            key: key.to_vec(),
            insert,
            copy,
            table: table.quoted.clone(),
            types,
        })
    }

    pub fn write(&self, session: &mut Session, batches: &[&[u8]]) -> Result<()> {
        let is_large = batches.iter().map(|batch| batch.len()).sum::<usize>() >= LEAST_COPY_BYTES;
        let mut rows = Rows { current: Unpacker(&[]), later: batches, text: String::new() };
        while rows.has_more() {
            match &self.copy {
                Some(copy) if is_large => self.copy(session, copy, &mut rows)?,
                _ => _ = session.query(&self.insert, &parameters(&self.arrays(&mut rows)?))?,
            }
        }
        Ok(())
    }

    fn copy(&self, session: &mut Session, copy: &str, rows: &mut Rows<'_>) -> Result<()> {
        let (statement, client) = (session.prepare(copy)?, session.client()?);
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
        session.wait(async {
            stream.feed(message.into()).await?;
            stream.as_mut().finish().await.map(drop)
        })?;
        // Binary `COPY` names no types, so an integer's bytes would pass for a float. From here on the table is locked.
        if types_of(session, &self.table, &self.columns)? != self.types {
            Err(format!("a column of {} has changed its type during the run; start again", self.table))?;
        }
        Ok(())
    }

    /// The next statement's rows. Of those with one key only the last is kept: an upsert cannot change a row twice.
    fn arrays(&self, rows: &mut Rows<'_>) -> Result<Vec<Array>> {
        let (mut bytes, mut cells) = (Vec::new(), Vec::<Range<usize>>::new());
        let (mut keys, mut key_ranges) = (Vec::new(), Vec::new());
        while bytes.len() < STATEMENT_BYTES && rows.has_more() {
            let (first_cell, key_start) = (cells.len(), keys.len());
            for column in &self.columns {
                let start = bytes.len();
                rows.encode(column, &mut bytes)?;
                cells.push(start..bytes.len());
            }
            self.key
                .iter()
                .for_each(|place| keys.extend_from_slice(&bytes[cells[first_cell + place].clone()]));
            key_ranges.push(key_start..keys.len());
        }
        let mut is_replaced = vec![false; key_ranges.len()];
        if !self.key.is_empty() {
            let mut last_with = HashMap::with_capacity(key_ranges.len());
            for (row, range) in key_ranges.into_iter().enumerate() {
                if let Some(earlier) = last_with.insert(&keys[range], row) {
                    is_replaced[earlier] = true;
                }
            }
        }
        let mut arrays: Vec<_> = self.columns.iter().map(|_| Array::default()).collect();
        for (row, _) in cells.chunks(arrays.len()).zip(is_replaced).filter(|&(_, is_replaced)| !is_replaced) {
            for (array, cell) in arrays.iter_mut().zip(row) {
                array.elements.extend_from_slice(&bytes[cell.clone()]);
                array.length += 1;
            }
        }
        Ok(arrays)
    }
}

fn types_of(session: &mut Session, table: &str, columns: &[Column]) -> Result<Vec<u32>> {
    let ask = "SELECT atttypid FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = ANY($2) ORDER BY attname";
    let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
    Ok(session.query(ask, &[&table, &names])?.iter().map(|row| row.get(0)).collect())
}

pub(super) fn parameters(arrays: &[Array]) -> Vec<&(dyn ToSql + Sync)> {
    arrays.iter().map(|array| array as _).collect()
}
