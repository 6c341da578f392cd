//! Settings, deadlines, and who is let in.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use trident_cluster::Cluster;

use crate::support::*;

const BRIEF: Duration = Duration::from_secs(2);

fn call(address: &str) -> TcpStream {
    let start = Instant::now();
    loop {
        match TcpStream::connect(address) {
            Ok(socket) => return socket,
            Err(error) => assert!(start.elapsed() < DEADLINE, "{error}"),
        }
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn bad_settings_are_named() {
    for (hosts, process, expected) in [
        (&[][..], 0, "the list of hosts is empty"),
        (&["a:1", "b"], 0, "the address of process 1, \"b\", is not of the form host:port"),
        (&["a:0"], 0, "a port from 1 to 65535"),
        (&["a:65536"], 0, "a port from 1 to 65535"),
        (&[":1"], 0, "does not start with a host name"),
        (&["http://a:1"], 0, "does not start with a host name"),
        (&["::1:7"], 0, "[IPv6]"),
        (&["0.0.0.0:1"], 0, "is not one that the others can connect to"),
        (&["a:1", "b:1", "a:1"], 0, "processes 0 and 2 have the same address, a:1"),
        (&["a:1", "[::1]:1"], 2, "there is no process 2: the listed hosts are numbered 0 to 1"),
    ] {
        assert_fails(Cluster::new(hosts, process), expected);
    }
    let cluster = cluster(&free_hosts(2), 0);
    assert_fails(join(cluster.clone().secret("")), "secret is empty");
    assert_fails(join(cluster.clone().silence_timeout(Duration::ZERO)), "the least is 100ms");
    let printed = format!("{:?}", cluster.secret("zzz"));
    assert!(!printed.contains("zzz") && !printed.contains("122, 122"), "{printed}");
}

#[test]
fn the_deadline_names_who_is_missing() {
    let hosts = free_hosts(3);
    let error = join(cluster(&hosts, 1).connect_timeout(BRIEF)).err().unwrap();
    assert!(
        error.starts_with(&format!(
            "the cluster did not connect within 2s: process 0 ({}) cannot be",
            hosts[0]
        ))
    );
    assert!(error.ends_with(&format!("; process 2 ({}) did not come", hosts[2])), "{error}");
}

#[test]
fn a_start_can_be_cancelled() {
    let cluster = cluster(&free_hosts(2), 1).connect_timeout(Duration::MAX);
    assert_fails(join_unless(cluster, "", &|| true), "stopped while waiting");
}

#[test]
fn another_program_on_a_port_is_named() {
    let hosts = free_hosts(2);
    let _other = TcpListener::bind(&hosts[0]).unwrap();
    assert_fails(join(cluster(&hosts, 0)), &format!("process 0 ({}) cannot listen on its address", hosts[0]));
    assert_fails(
        join(cluster(&hosts, 1).connect_timeout(BRIEF)),
        "does not answer as a process of a Trident",
    );
}

#[test]
fn another_topology_is_refused_on_both_sides() {
    let hosts = free_hosts(2);
    let second = cluster(&hosts, 1);
    let second = thread::spawn(|| join_unless(second, "another", &|| false));
    assert_fails(join(cluster(&hosts, 0)), &format!("process 1 ({}) runs another topology", hosts[1]));
    assert_fails(second.join().unwrap(), &format!("process 0 ({}) runs another topology", hosts[0]));
}

#[test]
fn another_list_of_hosts_is_refused_on_both_sides() {
    for process in [1, 2] {
        let hosts = free_hosts(3);
        for outcome in join_all([cluster(&hosts[..2], 0), cluster(&hosts, process)]) {
            assert_fails(outcome, "has another list of hosts");
        }
    }
}

#[test]
fn another_secret_is_refused_on_both_sides() {
    let hosts = free_hosts(2);
    let [a, b] = join_all([cluster(&hosts, 0).secret("one").connect_timeout(BRIEF * 2), cluster(&hosts, 1)]);
    assert_fails(a, &format!("process 1 ({}) called from 127.0.0.1 with another secret", hosts[1]));
    assert_fails(b, &format!("process 0 ({}) has another secret", hosts[0]));
}

#[test]
fn strays_neither_stop_nor_stall_the_start() {
    let hosts = free_hosts(2);
    let first = cluster(&hosts, 0).secret("right");
    let first = thread::spawn(|| join(first));
    drop(call(&hosts[0]));
    let _silent: Vec<_> = (0..200).map(|_| call(&hosts[0])).collect();
    let mut half = call(&hosts[0]);
    half.write_all(b"trident").unwrap();
    let mut browser = call(&hosts[0]);
    browser.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    assert_eq!(browser.read(&mut [0]).unwrap_or(0), 0, "a stranger was answered");
    assert_fails(join(cluster(&hosts, 1).secret("wrong")), "has another secret");

    let second = join(cluster(&hosts, 1).secret("right")).unwrap();
    second.link.tell(0, vec![1]);
    assert_eq!(first.join().unwrap().unwrap().next(), Heard::Told(1, vec![1]));
}

#[test]
fn a_process_may_be_restarted_while_the_others_wait() {
    for restarted in [0, 1] {
        let hosts = free_hosts(3);
        let waiting = cluster(&hosts, 1 - restarted);
        let waiting = thread::spawn(|| join(waiting));
        assert_fails(join(cluster(&hosts, restarted).connect_timeout(BRIEF / 2)), "process 2");
        let [again, _last] = join_all([cluster(&hosts, restarted), cluster(&hosts, 2)]).map(Result::unwrap);
        again.link.tell(1 - restarted, vec![1]);
        assert_eq!(waiting.join().unwrap().unwrap().next(), Heard::Told(restarted, vec![1]));
    }
}
