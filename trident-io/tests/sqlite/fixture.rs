//! A database of a test's own.

use std::path::PathBuf;

use rusqlite::Connection;
use rusqlite::types::Value;
use tempfile::TempDir;
use trident::prelude::*;

pub struct Fixture {
    pub db: Sqlite,
    pub path: PathBuf,
    pub folder: TempDir,
}

impl Fixture {
    pub fn new(schema: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        if !schema.is_empty() {
            Connection::open(&path).unwrap().execute_batch(schema).unwrap();
        }
        Self { db: Sqlite::open(&path).unwrap(), path, folder }
    }

    /// The rows of a `SELECT`, with `|` between columns. Other statements are just run.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        let connection = Connection::open(&self.path).unwrap();
        if !sql.starts_with("SELECT") {
            connection.execute_batch(sql).unwrap();
            return Vec::new();
        }
        let mut statement = connection.prepare(sql).unwrap();
        let width = statement.column_count();
        let rows = statement.query_map([], |row| {
            let cells = (0..width).map(|place| match row.get(place).unwrap() {
                Value::Null => "NULL".to_owned(),
                Value::Integer(n) => n.to_string(),
                Value::Real(x) => format!("{x:?}"),
                Value::Text(text) => text,
                Value::Blob(bytes) => format!("{bytes:?}"),
            });
            Ok(cells.collect::<Vec<_>>().join("|"))
        });
        rows.unwrap().map(Result::unwrap).collect()
    }

    /// The store called "a" shares the tables' file.
    pub fn store(&self, name: &str) -> Sqlite {
        Sqlite::open(self.folder.path().join(name)).unwrap()
    }
}
