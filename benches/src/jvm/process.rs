//! Builds the Maven project, and talks to its `bench.Driver`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::harness::{Label, Style};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("jvm")
}

pub fn build() -> Result<()> {
    eprintln!("building the programs for Storm and Flink");
    let status = Command::new("mvn")
        .args(["--batch-mode", "--quiet", "compile"])
        .current_dir(project())
        .stdout(io::stderr())
        .status()
        .context("cannot run `mvn`; Storm and Flink need Maven and Java 17")?;
    ensure!(status.success(), "Maven could not build {}", project().display());
    Ok(())
}

/// Where a JVM that works in `folder` finds its input.
pub fn parts_in(folder: &TempDir) -> io::Result<PathBuf> {
    let parts = folder.path().join("parts");
    fs::create_dir_all(&parts).map(|()| parts)
}

/// One contender's JVM. Dropping it ends the process and removes its files.
pub struct Jvm {
    process: Child,
    orders: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    folder: TempDir,
}

impl Jvm {
    pub fn start(label: Label, workload: &str, workers: usize, folder: TempDir) -> Result<Self> {
        let target = project().join(label.engine.to_string().to_lowercase()).join("target");
        let libraries = fs::read_to_string(target.join("classpath")).context("Maven wrote no class path")?;
        let class_path = std::env::split_paths(&libraries).chain([target.join("classes")]);
        let style = if label.style == Style::Tuned { "tuned" } else { "plain" };
        let mut process = Command::new("java")
            .env("CLASSPATH", std::env::join_paths(class_path)?)
            // The collector that is built for throughput.
            .arg("-XX:+UseParallelGC")
            .arg(format!("-Djava.io.tmpdir={}", folder.path().display()))
            .args(["bench.Main", workload, style, &workers.to_string()])
            .arg(parts_in(&folder)?)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log"))?)
            .spawn()
            .context("cannot run `java`")?;
        let orders = process.stdin.take().expect("it is piped");
        let replies = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        Ok(Self { process, orders, replies, folder })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// The time of one run, and the lines of its answer.
    pub fn run(&mut self) -> Result<(Duration, Vec<String>)> {
        self.converse().with_context(|| {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            format!("the JVM's log:\n{log}")
        })
    }

    fn converse(&mut self) -> Result<(Duration, Vec<String>)> {
        writeln!(self.orders, "run")?;
        let mut next = || anyhow::Ok(self.replies.next().context("the JVM has ended")??);
        let elapsed = Duration::from_nanos(next()?.parse()?);
        let mut lines = Vec::new();
        loop {
            match next()? {
                line if line.is_empty() => return Ok((elapsed, lines)),
                line => lines.push(line),
            }
        }
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
