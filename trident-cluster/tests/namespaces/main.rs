//! Kafka in, PostgreSQL out and as the store, with each process in a network namespace of its own. Orders keep coming
//! while processes are killed, cut off and paused; in the end every table must be exact. `.ci/cluster` runs this.

mod job;
#[path = "../common/process.rs"]
mod process;
mod rig;

use self::process::Process;
use self::rig::{Rig, address, error_of, isolate, plug};

/// Each of `others` ends by itself, with an error that names the process.
#[track_caller]
fn assert_blamed(process: usize, others: Vec<Process>) {
    for error in others.into_iter().map(error_of) {
        assert!(error.contains(&format!("process {process} ({})", address(process))), "{error}");
    }
}

#[test]
fn kills_of_each_process() {
    let mut rig = Rig::new("kills");
    for victim in [0, 1, 2, 2, 1, 0] {
        let mut cluster = rig.run(&[0, 1, 2]);
        drop(cluster.remove(victim));
        assert_blamed(victim, cluster);
    }
    let mut cluster = rig.run(&[0, 1, 2]);
    rig.assert_exact(&mut cluster);
}

#[test]
fn restarts_with_3_then_2_then_4_then_1() {
    let mut rig = Rig::new("restarts");
    for hosts in [&[0, 1, 2][..], &[2, 0], &[3, 1, 0, 2]] {
        drop(rig.run(hosts));
    }
    let mut cluster = rig.run(&[1]);
    rig.assert_exact(&mut cluster);
}

#[test]
fn partitions() {
    let mut rig = Rig::new("partitions");

    // One host loses its cable, and so the servers too.
    let mut cluster = rig.run(&[0, 1, 2]);
    plug(2, false);
    let unplugged = cluster.remove(2);
    assert_blamed(2, cluster);
    plug(2, true);
    let error = error_of(unplugged);
    assert!(error.contains("has been silent") || error.contains("dropped the connection"), "{error}");

    // Two followers lose each other, while the leader still hears both.
    let cluster = rig.run(&[0, 1, 2]);
    [1, 2].into_iter().for_each(|host| isolate(host, true));
    let errors = Vec::from_iter(cluster.into_iter().map(error_of));
    [1, 2].into_iter().for_each(|host| isolate(host, false));
    for error in errors {
        assert!(error.contains(&address(1)) || error.contains(&address(2)), "{error}");
    }

    let mut cluster = rig.run(&[0, 1, 2]);
    rig.assert_exact(&mut cluster);
}

/// Pauses one process, lets the other hosts finish the input without it, and then wakes it.
fn pause(mut rig: Rig, sleeper: usize, before_restart: impl FnOnce(&Rig, &[usize])) {
    let mut cluster = rig.run(&[0, 1, 2]);
    let paused = cluster.remove(sleeper);
    paused.signal("STOP");
    assert_blamed(sleeper, cluster);

    let others = Vec::from_iter((0..3).filter(|&host| host != sleeper));
    before_restart(&rig, &others);
    let mut cluster = rig.run(&others);
    rig.assert_exact(&mut cluster);
    // With the new cluster gone, no lock is in the old process's way, and any write is its own.
    drop(cluster);
    let sessions = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE client_addr <> inet_client_addr() AND host(client_addr) || ':7100' <> '{}'",
        address(sleeper)
    );
    process::wait_until("the new cluster's sessions to end", || {
        (rig.sql(&sessions).trim() == "0").then_some(())
    });

    let before = rig.fingerprint();
    paused.signal("CONT");
    error_of(paused);
    assert_eq!(rig.fingerprint(), before);
}

#[test]
fn a_paused_follower_writes_nothing_when_it_wakes() {
    pause(Rig::new("paused_follower"), 1, |_, _| {});
}

#[test]
fn a_paused_leader_writes_nothing_when_it_wakes() {
    pause(Rig::new("paused_leader"), 0, |rig, others| {
        // Its session still holds the store's lock.
        for error in rig.start(others).into_iter().map(error_of) {
            assert!(error.contains("is using"), "{error}");
        }
        rig.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'");
    });
}
