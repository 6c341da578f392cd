use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};
use tempfile::TempDir;
use trident::prelude::*;

use super::{BATCH, Database, Row};

pub struct File {
    db: Sqlite,
    folder: TempDir,
}

impl File {
    fn connect(&self) -> Result<Connection> {
        let connection = Connection::open(self.folder.path().join("orders.db"))?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(connection)
    }
}

impl Database for File {
    fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { db: Sqlite::open(folder.path().join("orders.db"))?, folder })
    }

    fn execute(&self, sql: &str) -> Result<()> {
        Ok(self.connect()?.execute_batch(sql)?)
    }

    fn read_all(&self) -> Result<Vec<Row>> {
        let connection = self.connect()?;
        let mut all = connection.prepare("SELECT * FROM orders")?;
        Ok(all.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    fn sink(&self, is_upsert: bool) -> SqlSink {
        if is_upsert { self.db.upsert("orders", ["id"]) } else { self.db.insert("orders") }
    }

    fn table(&self) -> SqlTable<String> {
        self.db.table("orders", ["id"], ["name"])
    }

    fn store(&self) -> Result<Box<dyn Store>> {
        let folder = tempfile::tempdir_in(&self.folder)?.keep();
        Ok(Box::new(Sqlite::open(folder.join("checkpoint.db"))?))
    }

    fn bare_write(&self, rows: &[Row], is_upsert: bool) -> Result<()> {
        let update = "ON CONFLICT (id) DO UPDATE SET name = excluded.name, amount = excluded.amount";
        let sql = format!("INSERT INTO orders VALUES (?, ?, ?) {}", if is_upsert { update } else { "" });
        let connection = self.connect()?;
        let mut insert = connection.prepare(&sql)?;
        for batch in rows.chunks(BATCH) {
            let transaction = connection.unchecked_transaction()?;
            for (id, name, amount) in batch {
                insert.execute((id, name, amount))?;
            }
            transaction.commit()?;
        }
        Ok(())
    }

    fn bare_lookup(&self, ids: &[i64]) -> Result<Vec<Option<String>>> {
        let (connection, mut names) = (self.connect()?, Vec::new());
        let mut select = connection.prepare("SELECT name FROM orders WHERE id = ?")?;
        for batch in ids.chunks(BATCH) {
            let _snapshot = connection.unchecked_transaction()?;
            for id in batch {
                names.push(select.query_row([id], |row| row.get(0)).optional()?);
            }
        }
        Ok(names)
    }
}
