//! A server of a test's own.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use trident::prelude::*;

pub struct Fixture {
    pub db: Postgres,
    pub url: String,
    pub port: u16,
    pub folder: TempDir,
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn script(action: &str, folder: &TempDir) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../servers/postgres"));
    command.arg(action).arg(folder.path());
    command
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Fixture {
    pub fn new(schema: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let url = output(script("start", &folder).arg(port.to_string())).trim().to_owned();
        let fixture = Self { db: Postgres::new(&url).unwrap(), url, port, folder };
        fixture.sql(schema);
        fixture
    }

    /// The rows of the answer, with `|` between columns.
    pub fn sql(&self, sql: &str) -> Vec<String> {
        let mut psql = Command::new("psql");
        psql.env("PGTZ", "UTC").args(["-XqAt", "-P", "null=NULL", "-c", sql, &self.url]);
        output(&mut psql).lines().map(str::to_owned).collect()
    }

    pub fn store(&self, name: &str) -> impl Store + use<> {
        self.db.checkpoint(name)
    }

    pub fn control(&self, action: &str) {
        output(&mut script(action, &self.folder));
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        _ = script("stop", &self.folder).output();
    }
}
