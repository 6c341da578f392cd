//! A table of SQLite, for a sink or a lookup.

use std::fmt::Write;
use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Statement};
use trident_runtime::BoxError;

use super::link::Link;
use crate::sql::Result;
use crate::sql::backend::{Backend, Description, OnRow, list, names, no_unique_index, on_conflict, quote};
use crate::sql::claims::CLAIMS;
use crate::sql::columns::{Column, Kind, Misfit, choices};
use crate::sql::values::{Unpacker, Value};

const TABLES: &str =
    "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'";

/// The one `INTEGER PRIMARY KEY` of a table with row ids numbers itself; any other key has an index.
const COLUMNS: &str = "
    SELECT name, type, `notnull` AND NOT (pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE origin = 'pk')),
           dflt_value IS NOT NULL, hidden > 1
    FROM pragma_table_xinfo($1) WHERE hidden <> 1";

/// Whether rows only go to the table's end: it has no index or trigger, and the columns in `$2` are not its row id.
const ONLY_GROWS: &str = "
    SELECT NOT EXISTS (SELECT 1 FROM pragma_index_list($1))
       AND NOT EXISTS (SELECT 1 FROM pragma_table_info($1) WHERE pk AND name IN (SELECT value FROM json_each($2)))
       AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE)";

/// A statement of several rows starts up once, but keeps a copy of each page that it changes, so it pays only in a table
/// that only grows. With SQLite's 2,000 columns this stays within its 32,766 parameters.
const ROWS_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(super) struct SqliteTable {
    link: Link,
    name: String,
    columns: Vec<Column>,
    /// Statements for ever fewer rows. The last takes one.
    inserts: Vec<String>,
}

impl SqliteTable {
    pub fn new(path: &Path, name: String) -> Self {
        Self { link: Link::new(path.to_owned()), name, columns: Vec::new(), inserts: Vec::new() }
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.query(sql, &[], &mut |_| Ok(()))
    }
}

/// By the rules of "Datatypes In SQLite", section 3.1, in their order.
fn kind_of(declared: &str) -> Kind {
    let declared = declared.to_ascii_uppercase();
    let rules = [
        ("INT", Kind::Int8),
        ("CHAR", Kind::Text),
        ("CLOB", Kind::Text),
        ("TEXT", Kind::Text),
        ("BLOB", Kind::Bytes),
        ("REAL", Kind::Real),
        ("FLOA", Kind::Real),
        ("DOUB", Kind::Real),
        ("JSON", Kind::Json),
    ];
    rules.into_iter().find(|(part, _)| declared.contains(part)).map_or(Kind::Any, |(_, kind)| kind)
}

fn columns_of(connection: &Connection, table: &str) -> rusqlite::Result<Vec<Column>> {
    let is_untyped = |column: &str| {
        let select = connection.prepare(&format!("SELECT {} FROM {}", quote(column), quote(table)));
        select.map(|select| select.columns().all(|it| it.decl_type().is_none()))
    };
    let mut query = connection.prepare(COLUMNS)?;
    let columns = query.query_map([table], |row| {
        let (name, mut declared): (String, String) = (row.get(0)?, row.get(1)?);
        // The pragma says that also of a view's column that has no type, and so may well hold text.
        if declared == "BLOB" && is_untyped(&name)? {
            declared.clear();
        }
        let (is_not_null, has_default, is_generated): (bool, bool, bool) =
            (row.get(2)?, row.get(3)?, row.get(4)?);
        let kind = kind_of(&declared);
        let is_required = is_not_null && !has_default && !is_generated;
        Ok(Column { name, declared, kind, takes_null: !is_not_null, is_required, is_generated })
    })?;
    columns.collect()
}

/// `value` is one that [`Column::fit`] has returned.
#[inline(always)]
fn bind(statement: &mut Statement<'_>, place: usize, value: Value<'_>) -> rusqlite::Result<()> {
    let value = match value {
        Value::Null => ValueRef::Null,
        Value::Int(n) => ValueRef::Integer(n as i64),
        Value::Float(x) => ValueRef::Real(x),
        Value::Text(text) | Value::Json(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        Value::Bool(_) | Value::Time(_) | Value::Millis(_) => {
            unreachable!("`fit` makes it an integer or text")
        }
    };
    statement.raw_bind_parameter(place + 1, value)
}

/// Runs `statement` as often as the packed `rows` fill its parameters, and returns the rest.
fn insert<'a>(statement: &mut Statement<'_>, columns: &[Column], mut rows: &'a [u8]) -> Result<&'a [u8]> {
    let (parameters, mut text) = (statement.parameter_count(), String::new());
    loop {
        let mut values = Unpacker(rows);
        for first in (0..parameters).step_by(columns.len()) {
            if values.is_empty() {
                return Ok(rows);
            }
            for (place, column) in (first..).zip(columns) {
                column.admit::<BoxError>(
                    values.value()?,
                    &mut text,
                    #[inline(always)]
                    |value| Ok(bind(statement, place, value)?),
                )?;
            }
        }
        statement.raw_execute()?;
        rows = values.0;
    }
}

/// The keys as a JSON array, which is how one parameter can hold them all. A key of several columns is an array.
fn keys_as_json(key: &[Column], keys: &[u8]) -> Result<String> {
    let (mut keys, mut json) = (Unpacker(keys), String::from("["));
    let (open, close) = if key.len() == 1 { ("", ",") } else { ("[", "],") };
    while !keys.is_empty() {
        json += open;
        for column in key {
            match keys.value()? {
                Value::Null => json += "null",
                Value::Int(n) => write!(json, "{}", n as i64)?,
                Value::Float(x) => write!(json, "{x:?}")?,
                Value::Text(text) | Value::Json(text) => write!(json, "{}", serde_json::Value::from(text))?,
                Value::Bytes(bytes) if column.kind == Kind::Bytes => {
                    json.push('"');
                    bytes.iter().try_for_each(|byte| write!(json, "{byte:02x}"))?;
                    json.push('"');
                }
                other => Err(column.refusal(other, Misfit::Type))?,
            }
            json.push(',');
        }
        json.pop();
        json += close;
    }
    json.truncate(json.trim_end_matches(',').len());
    Ok(json + "]")
}

impl Backend for SqliteTable {
    fn duplicate(&self) -> Box<dyn Backend> {
        Box::new(Self::new(&self.link.path, self.name.clone()))
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn describe(&mut self) -> Result<Description> {
        let (file, wanted) = (self.link.path.display().to_string(), &self.name);
        if !self.link.path.try_exists()? {
            Err(format!("{file} does not exist; make it, with the table {wanted:?}"))?;
        }
        self.link.with(|connection| {
            let find = format!("{TABLES} AND name = $1 COLLATE NOCASE");
            let Some(name) =
                connection.query_row(&find, [wanted], |row| row.get::<_, String>(0)).optional()?
            else {
                let mut all = connection.prepare(TABLES)?;
                let known = all.query_map([], |row| row.get(0))?.collect::<Result<Vec<_>, _>>()?;
                return Err(
                    format!("{file} has no table {wanted:?}{}", choices("tables", wanted, &known)).into()
                );
            };
            // The default of 2 MiB has an index of any size read again for each batch.
            connection.execute_batch("PRAGMA cache_size = -32768")?;
            let (columns, quoted) = (columns_of(connection, &name)?, quote(&name));
            Ok(Description { name, quoted, claims: CLAIMS.to_owned(), columns, refuses_nul: false })
        })
    }

    fn prepare_writes(&mut self, columns: &[Column], key: &[usize]) -> Result<()> {
        let (table, row) = (quote(&self.name), format!("({})", list(columns.iter().map(|_| "?".to_owned()))));
        let insert = |rows| {
            let values = list(std::iter::repeat_n(row.clone(), rows));
            format!("INSERT INTO {table} ({}) VALUES {values} {}", names(columns), on_conflict(columns, key))
        };
        let written = serde_json::to_string(&Vec::from_iter(columns.iter().map(|column| &column.name)))?;
        let only_grows: bool = self.link.with(|connection| {
            Ok(connection.query_row(ONLY_GROWS, [&self.name, &written], |row| row.get(0))?)
        })?;
        self.inserts = only_grows.then_some(ROWS_AT_ONCE).into_iter().chain([1]).map(insert).collect();
        self.columns = columns.to_vec();
        self.link.with(|connection| match connection.prepare_cached(&self.inserts[0]) {
            Err(error) if error.to_string().contains("ON CONFLICT clause does not match") => {
                Err(no_unique_index(&table, columns, key).into())
            }
            prepared => Ok(prepared.map(drop)?),
        })
    }

    fn write(&mut self, batches: &[&[u8]]) -> Result<()> {
        self.link.with(|connection| {
            for &(mut rows) in batches {
                for sql in &self.inserts {
                    rows = insert(&mut *connection.prepare_cached(sql)?, &self.columns, rows)?;
                }
            }
            Ok(())
        })
    }

    fn find(&mut self, key: &[Column], wanted: &[Column], keys: &[u8], found: OnRow<'_>) -> Result<()> {
        let stored = |column: &Column| format!("stored.{}", quote(&column.name));
        let matches = key.iter().enumerate().map(|(place, column)| {
            let given =
                if key.len() == 1 { "given.value".to_owned() } else { format!("given.value ->> {place}") };
            // The plus leaves conversions to the stored column's affinity.
            format!(
                "{} = {}({given})",
                stored(column),
                if column.kind == Kind::Bytes { "unhex" } else { "+" }
            )
        });
        // The planner takes each `json_each` for 25 rows, for which it would scan a table without an index once for each
        // key. The one with a single row makes that 625, for which it builds an index.
        let select = format!(
            "SELECT given.key, {} FROM json_each('[0]') CROSS JOIN json_each($1) AS given CROSS JOIN {} AS stored ON {}",
            list(wanted.iter().map(stored)),
            quote(&self.name),
            matches.collect::<Vec<_>>().join(" AND ")
        );
        let has_json = wanted.iter().any(|column| column.kind == Kind::Json);
        self.query(&select, &[Value::Text(&keys_as_json(key, keys)?)], &mut |row| {
            if !has_json {
                return found(row);
            }
            let mut row = row.to_vec();
            for (value, column) in row[1..].iter_mut().zip(wanted) {
                if let (Value::Text(json), Kind::Json) = (*value, column.kind) {
                    *value = Value::Json(json);
                }
            }
            found(&row)
        })
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        self.link.with(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            parameters
                .iter()
                .enumerate()
                .try_for_each(|(place, &value)| bind(&mut statement, place, value))?;
            let (width, mut rows) = (statement.column_count(), statement.raw_query());
            while let Some(row) = rows.next()? {
                let mut values = Vec::with_capacity(width);
                for place in 0..width {
                    values.push(match row.get_ref(place)? {
                        ValueRef::Null => Value::Null,
                        ValueRef::Integer(n) => Value::Int(n.into()),
                        ValueRef::Real(x) => Value::Float(x),
                        ValueRef::Text(text) => str::from_utf8(text).map_or(Value::Bytes(text), Value::Text),
                        ValueRef::Blob(bytes) => Value::Bytes(bytes),
                    });
                }
                on_row(&values)?;
            }
            Ok(())
        })
    }

    fn has_claims(&mut self) -> Result<bool> {
        self.link.has_table(CLAIMS)
    }

    /// A transaction has the whole file.
    fn lock_claims(&mut self) -> Result<()> {
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN IMMEDIATE")
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")
    }

    fn roll_back(&mut self) {
        self.link.roll_back();
    }

    fn disconnect(&mut self) {
        self.link.disconnect();
    }
}
