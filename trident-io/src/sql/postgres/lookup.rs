//! Finds the rows of many keys with one query.

use std::collections::HashMap;

use super::catalog::Relation;
use super::rows::{Rows, parameters};
use super::session::Session;
use super::wire::{self, Array, Cell};
use crate::sql::Result;
use crate::sql::backend::{OnRow, list, quote};
use crate::sql::columns::{Column, Kind};
use crate::sql::values::Value;

pub(super) fn find(
    session: &mut Session,
    table: &Relation,
    key: &[Column],
    wanted: &[Column],
    keys: &[u8],
    found: OnRow<'_>,
) -> Result<()> {
    let arrays = Rows::new(&[keys]).arrays(key, usize::MAX)?;
    let stored = |column: &Column| format!("stored.{}", quote(&column.name));
    let wanted = list(wanted.iter().map(|column| match column.kind {
        Kind::Array => format!("to_json({})", stored(column)),
        Kind::Parsed => format!("{}::text", stored(column)),
        _ => stored(column),
    }));
    let (name, stored_key) = (&table.quoted, list(key.iter().map(stored)));
    match key {
        // The server walks its index once, in order, which is faster than a join. Without an index its cached plan
        // would compare each row with each key.
        [column] if table.is_bytewise(column) && table.leads_index(column) => {
            let of = wire::carrier(column.kind);
            let select = format!(
                "SELECT {stored_key}, {wanted} FROM {name} stored WHERE {stored_key} = ANY($1::{of}[])"
            );
            match_up(&arrays[0], &session.query(&select, &parameters(&arrays))?, found)
        }
        _ => {
            let given = list(key.iter().enumerate().map(|(place, column)| table.given(place, column)));
            let from = Relation::unnest(key);
            let select = format!(
                "SELECT given.place - 1, {wanted} FROM {from} JOIN {name} stored ON ({stored_key}) = ({given})"
            );
            wire::each_row(&session.query(&select, &parameters(&arrays))?, found)
        }
    }
}

/// Gives each row, which starts with its key, to each place that has that key.
fn match_up(keys: &Array, rows: &[tokio_postgres::Row], found: OnRow<'_>) -> Result<()> {
    let mut last_with = HashMap::with_capacity(keys.length);
    // Two times of one day are one key of a date column.
    let earlier: Vec<_> = keys.cells().enumerate().map(|(place, key)| last_with.insert(key, place)).collect();
    let mut answers = rows.iter();
    wire::each_row(rows, &mut |values| {
        let Cell(key) = answers.next().expect("each row is decoded once").try_get(0)?;
        let mut values = values.to_vec();
        std::iter::successors(last_with.get(&key).copied(), |&place| earlier[place]).try_for_each(|place| {
            values[0] = Value::Int(place as i128);
            found(&values)
        })
    })
}
