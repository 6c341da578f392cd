//! Starts a job's processes. Each prints a line of figures when its job has ended, and then its share of the answer.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::{env, fs, iter};

use anyhow::{Context, Result};

use super::jobs::Job;
use crate::word_count::WordCount;

const ORDER: &str = "TRIDENT_BENCH_JOB";
/// The unit of the times in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;

pub struct Launch<'a> {
    pub job: Job,
    pub path: &'a Path,
    pub processes: usize,
    /// In each process.
    pub threads: usize,
}

/// A process whose job has ended.
pub struct Node {
    child: Child,
    output: BufReader<ChildStdout>,
    pub cpu_seconds: f64,
    pub peak_bytes: f64,
}

impl Launch<'_> {
    pub fn run(&self) -> Result<Vec<Node>> {
        let ports = iter::repeat_with(|| TcpListener::bind("127.0.0.1:0")).take(self.processes);
        let ports = ports.collect::<io::Result<Vec<_>>>()?;
        let hosts =
            ports.into_iter().map(|port| Ok(port.local_addr()?.to_string())).collect::<Result<Vec<_>>>()?;
        let start = |process: usize| {
            let mut command = Command::new(env::current_exe()?);
            command
                .arg("cluster_word_count")
                .env(ORDER, serde_json::to_string(&(self.job, self.path, self.threads))?);
            command.env("TRIDENT_HOSTS", hosts.join(",")).env("TRIDENT_PROCESS", process.to_string());
            let mut child = command.stdout(Stdio::piped()).spawn()?;
            let output = BufReader::new(child.stdout.take().expect("it is piped"));
            Ok(Node { child, output, cpu_seconds: 0.0, peak_bytes: 0.0 })
        };
        let mut nodes = (0..self.processes).map(start).collect::<Result<Vec<_>>>()?;
        for node in &mut nodes {
            let figures = (&mut node.output).lines().next().context("a process has failed")??;
            (node.cpu_seconds, node.peak_bytes) = serde_json::from_str(&figures)?;
        }
        Ok(nodes)
    }
}

impl Node {
    pub fn answer(mut self) -> impl Iterator<Item = WordCount> {
        iter::from_fn(move || {
            let line = (&mut self.output).lines().next()?.expect("the pipe reads");
            Some(serde_json::from_str(&line).expect("a line is a row"))
        })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn is_node() -> bool {
    env::var_os(ORDER).is_some()
}

/// If a `Launch` has started this process, runs its job and exits.
pub fn serve_if_asked() -> Result<()> {
    let Ok(order) = env::var(ORDER) else { return Ok(()) };
    let (job, path, threads): (Job, PathBuf, usize) = serde_json::from_str(&order)?;
    let answer = job.run(Box::leak(path.into_boxed_path()), threads)?;
    println!("{}", serde_json::to_string(&(cpu_seconds()?, peak_bytes()?))?);
    let mut output = BufWriter::new(io::stdout());
    for row in answer {
        writeln!(output, "{}", serde_json::to_string(&row)?)?;
    }
    output.flush()?;
    process::exit(0)
}

fn cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let user_and_system = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    Ok(user_and_system.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
}

fn peak_bytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(peak.context("the kernel reports no peak")?.parse::<f64>()? * 1024.0)
}
