//! Packed rows on their way into statements.

use std::collections::HashSet;

use tokio_postgres::types::ToSql;

use super::wire::{self, Array};
use crate::sql::Result;
use crate::sql::columns::Column;
use crate::sql::values::Unpacker;

/// What is left of several runs of packed rows. A limit is in packed bytes, and the row that passes it is the last.
pub(super) struct Rows<'a> {
    current: Unpacker<'a>,
    later: &'a [&'a [u8]],
    text: String,
}

impl<'a> Rows<'a> {
    pub fn new(runs: &'a [&'a [u8]]) -> Self {
        Self { current: Unpacker(&[]), later: runs, text: String::new() }
    }

    pub fn has_more(&mut self) -> bool {
        while self.current.is_empty()
            && let Some(next) = self.later.split_off_first()
        {
            self.current = Unpacker(next);
        }
        !self.current.is_empty()
    }

    /// Appends the next value.
    pub fn encode(&mut self, column: &Column, out: &mut Vec<u8>) -> Result<()> {
        wire::encode(column, self.current.value()?, &mut self.text, out)
    }

    /// The next rows, as one array for each column.
    pub fn arrays(&mut self, columns: &[Column], limit: usize) -> Result<Vec<Array>> {
        let (mut arrays, mut taken): (Vec<_>, _) = (columns.iter().map(|_| Array::default()).collect(), 0);
        while taken < limit && self.has_more() {
            let left = self.current.0.len();
            for (column, array) in columns.iter().zip(&mut arrays) {
                self.encode(column, &mut array.elements)?;
                array.length += 1;
            }
            taken += left - self.current.0.len();
        }
        Ok(arrays)
    }

    /// Of the next rows, the last with each key, in their order. `key` has places among `columns`.
    pub fn last_of_each_key(
        &mut self,
        columns: &[Column],
        key: &[usize],
        limit: usize,
    ) -> Result<Vec<&'a [u8]>> {
        let (mut rows, mut keys, mut taken) = (Vec::new(), Vec::new(), 0);
        while taken < limit && self.has_more() {
            let (start, key_start) = (self.current.0, keys.len());
            for (place, column) in columns.iter().enumerate() {
                if key.contains(&place) {
                    self.encode(column, &mut keys)?
                } else {
                    _ = self.current.value()?
                }
            }
            let row = &start[..start.len() - self.current.0.len()];
            taken += row.len();
            rows.push((row, key_start..keys.len()));
        }
        let mut seen = HashSet::with_capacity(rows.len());
        let last = rows.into_iter().rev().filter(|(_, key)| seen.insert(&keys[key.clone()]));
        let mut last: Vec<_> = last.map(|(row, _)| row).collect();
        last.reverse();
        Ok(last)
    }
}

pub(super) fn parameters(arrays: &[Array]) -> Vec<&(dyn ToSql + Sync)> {
    arrays.iter().map(|array| array as _).collect()
}
