use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use trident_cluster::Cluster;
use trident_runtime::cluster::{Link, Listener, Transport};

pub use crate::ports::free_hosts;

pub const DEADLINE: Duration = Duration::from_secs(30);
pub const LANES: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Heard {
    Told(usize, Vec<u8>),
    Chunk { lane: usize, batch: u64, from: usize, bytes: Vec<u8> },
    Finished { lane: usize, batch: u64 },
    Lost(String),
}

struct Recorder(Sender<Heard>);

impl Listener for Recorder {
    fn told(&mut self, from: usize, message: Vec<u8>) {
        assert_ne!(message, b"panic", "the listener was told to panic");
        _ = self.0.send(Heard::Told(from, message));
    }

    fn received(&mut self, lane: usize, batch: u64, from: usize, bytes: Vec<u8>) {
        _ = self.0.send(Heard::Chunk { lane, batch, from, bytes });
    }

    fn finished(&mut self, lane: usize, batch: u64) {
        _ = self.0.send(Heard::Finished { lane, batch });
    }

    fn lost(&mut self, reason: String) {
        _ = self.0.send(Heard::Lost(reason));
    }
}

pub struct Member {
    pub link: Box<dyn Link>,
    heard: Receiver<Heard>,
}

impl Member {
    pub fn next(&self) -> Heard {
        self.heard.recv_timeout(DEADLINE).expect("nothing was heard")
    }

    /// Leaves, and returns what had not been read.
    pub fn leave(self) -> Vec<Heard> {
        drop(self.link);
        self.heard.iter().collect()
    }
}

pub fn cluster(hosts: &[String], process: usize) -> Cluster {
    Cluster::new(hosts, process).unwrap().connect_timeout(DEADLINE)
}

pub fn join_unless(
    cluster: Cluster,
    topology: &str,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Member, String> {
    let (recorder, heard) = mpsc::channel();
    let link = Box::new(cluster).connect(topology, LANES, Box::new(Recorder(recorder)), is_cancelled);
    Ok(Member { link: link.map_err(|error| error.to_string())?, heard })
}

pub fn join(cluster: Cluster) -> Result<Member, String> {
    join_unless(cluster, "topology", &|| false)
}

pub fn join_all<const N: usize>(clusters: [Cluster; N]) -> [Result<Member, String>; N] {
    clusters.map(|cluster| thread::spawn(|| join(cluster))).map(|thread| thread.join().unwrap())
}

pub fn members<const N: usize>() -> [Member; N] {
    let hosts = free_hosts(N);
    join_all(std::array::from_fn(|process| cluster(&hosts, process))).map(Result::unwrap)
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T, impl ToString>, expected: &str) {
    let error = outcome.err().expect("it did not fail").to_string();
    assert!(error.contains(expected), "{error:?} lacks {expected:?}");
}

#[track_caller]
pub fn assert_lost(heard: Heard, expected: &str) {
    assert!(
        matches!(&heard, Heard::Lost(reason) if reason.contains(expected)),
        "{heard:?} lacks {expected:?}"
    );
}
