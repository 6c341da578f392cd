use std::cell::Cell;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use foldhash::HashMap;
use postgres::binary_copy::BinaryCopyInWriter;
use postgres::types::Type;
use postgres::{Client, NoTls};
use tempfile::TempDir;
use trident::prelude::*;

use super::{BATCH, Database, Row};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../servers/postgres");

const UPSERT: &str = "
    INSERT INTO orders SELECT * FROM unnest($1::int4[], $2::text[], $3::int8[])
    ON CONFLICT (id) DO UPDATE SET name = excluded.name, amount = excluded.amount";

/// A server of its own, which all contenders reach without TLS.
pub struct Server {
    db: Postgres,
    url: String,
    checkpoints: Cell<u32>,
    folder: TempDir,
}

impl Server {
    fn connect(&self) -> Result<Client> {
        Ok(Client::connect(&self.url, NoTls)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = Command::new(SCRIPT).arg("stop").arg(self.folder.path()).status();
    }
}

impl Database for Server {
    fn start() -> Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
        let mut script = Command::new(SCRIPT);
        let started =
            script.arg("start").arg(folder.path()).arg(port.to_string()).stderr(Stdio::inherit()).output()?;
        ensure!(started.status.success(), "PostgreSQL did not start");
        let url = String::from_utf8(started.stdout)?;
        let url = format!("{}?sslmode=disable", url.split('?').next().unwrap_or_default());
        Ok(Self { db: Postgres::new(&url)?, url, checkpoints: Cell::new(0), folder })
    }

    fn execute(&self, sql: &str) -> Result<()> {
        Ok(self.connect()?.batch_execute(sql)?)
    }

    fn read_all(&self) -> Result<Vec<Row>> {
        let rows = self.connect()?.query("SELECT id::int8, name, amount FROM orders", &[])?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1), row.get(2))).collect())
    }

    fn sink(&self, is_upsert: bool) -> SqlSink {
        if is_upsert { self.db.upsert("orders", ["id"]) } else { self.db.insert("orders") }
    }

    fn table(&self) -> SqlTable<String> {
        self.db.table("orders", ["id"], ["name"])
    }

    fn store(&self) -> Result<Box<dyn Store>> {
        self.checkpoints.update(|count| count + 1);
        Ok(Box::new(self.db.checkpoint(&self.checkpoints.get().to_string())))
    }

    fn bare_write(&self, rows: &[Row], is_upsert: bool) -> Result<()> {
        let mut client = self.connect()?;
        let statement =
            client.prepare(if is_upsert { UPSERT } else { "COPY orders FROM STDIN (FORMAT binary)" })?;
        for batch in rows.chunks(BATCH) {
            if is_upsert {
                let last: HashMap<_, _> = batch.iter().map(|row| (row.0, row)).collect();
                let (ids, names, amounts): (Vec<i32>, Vec<&String>, Vec<i64>) =
                    last.values().map(|(id, name, amount)| (*id as i32, name, *amount)).collect();
                client.execute(&statement, &[&ids, &names, &amounts])?;
            } else {
                let mut copy = BinaryCopyInWriter::new(
                    client.copy_in(&statement)?,
                    &[Type::INT4, Type::TEXT, Type::INT8],
                );
                for (id, name, amount) in batch {
                    copy.write(&[&(*id as i32), name, amount])?;
                }
                copy.finish()?;
            }
        }
        Ok(())
    }

    fn bare_lookup(&self, ids: &[i64]) -> Result<Vec<Option<String>>> {
        let (mut client, mut names) = (self.connect()?, Vec::new());
        let select = client.prepare("SELECT id, name FROM orders WHERE id = ANY($1)")?;
        for batch in ids.chunks(BATCH) {
            let batch: Vec<_> = batch.iter().map(|&id| id as i32).collect();
            let rows = client.query(&select, &[&batch])?;
            let found: HashMap<i32, &str> = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
            names.extend(batch.iter().map(|id| found.get(id).map(|&name| name.to_owned())));
        }
        Ok(names)
    }
}
