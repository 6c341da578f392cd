//! Runs a whole test binary as a cluster: each process runs the same tests, one at a time and in the same order.
//! Started by cargo, the same tests are a cluster of one.
//!
//! `GROUP_FILTER=name cargo test --test … on_3_processes` narrows the run.
#![allow(dead_code, reason = "each test binary uses a part")]

#[path = "ports.rs"]
mod ports;
#[path = "process.rs"]
mod process;

use std::env;
use std::process::Command;

use trident_cluster::Cluster;

use self::process::{Process, wait_until};

pub fn cluster() -> Cluster {
    Cluster::from_env().unwrap()
}

pub fn process() -> usize {
    cluster().process()
}

pub fn processes() -> usize {
    cluster().processes()
}

pub fn leads() -> bool {
    process() == 0
}

/// The tests must pass in the first `judged` of the processes.
pub fn run_all_tests(processes: usize, judged: usize, skipped: &[&str]) {
    let (hosts, folder) = (ports::free_hosts(processes).join(","), tempfile::tempdir().unwrap());
    let start = |process: usize| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([
            "--test-threads=1",
            "--nocapture",
            "--color=never",
            "--skip",
            "on_2_proc",
            "--skip",
            "on_3_proc",
        ]);
        command.args(skipped.iter().flat_map(|name| ["--skip", name])).args(env::var("GROUP_FILTER"));
        command.env("TRIDENT_HOSTS", &hosts).env("TRIDENT_PROCESS", process.to_string());
        Process::start(command.env("TRIDENT_SECRET", "test").env("GROUP_FOLDER", folder.path()))
    };
    let mut group = Vec::from_iter((0..processes).map(start));
    for waited_for in 0..judged {
        let has_passed = wait_until("the tests", || {
            // After a failure the processes are out of step, and would only wait for each other.
            let has_failed = group[..judged].iter().any(|process| process.output().contains("FAILED\n"));
            if has_failed { Some(false) } else { group[waited_for].outcome() }
        });
        assert!(has_passed, "a test has failed on {processes} processes");
        assert!(!group[waited_for].output().contains(" 0 passed"), "no test has run");
    }
}
