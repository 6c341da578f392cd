//! A connected process: one timely worker, and timely's two threads for each other process.

mod lane;
mod packet;
mod wire;
mod worker;

use std::io;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use trident_runtime::BoxError;
use trident_runtime::cluster::{Link, Listener};

use self::wire::{Peer, Wire};
use self::worker::{Command, Mailbox, Setup};
use crate::connect::Mesh;
use crate::hosts::Hosts;

/// How many emptied buffers timely keeps for each direction of a connection. By default it keeps all.
const SPARE_BUFFERS: usize = 4;

pub(crate) struct TimelyLink {
    worker: Mailbox,
    thread: Option<JoinHandle<()>>,
    /// Hears once that the thread has started, and is disconnected when it ends. The lock only makes it `Sync`.
    status: Mutex<Receiver<io::Result<()>>>,
    peers: Vec<Arc<Peer>>,
    silence_timeout: Duration,
}

impl TimelyLink {
    pub fn start(
        hosts: Hosts,
        mesh: Mesh,
        lanes: usize,
        listener: Box<dyn Listener>,
    ) -> Result<Self, BoxError> {
        let Mesh { sockets, silence_timeout } = mesh;
        for socket in sockets.values() {
            socket.set_nonblocking(false)?;
            socket.set_read_timeout(Some(silence_timeout))?;
        }
        let (commands, inbox) = mpsc::channel();
        let (report, status) = mpsc::channel();
        let (set_up, setup) = mpsc::channel();
        let worker_has_ended = Arc::new(OnceLock::new());
        let has_ended = Arc::clone(&worker_has_ended);
        let thread = thread::Builder::new().name("trident-network".into()).spawn(move || {
            if let Err(error) = setup.recv().map_or(Ok(()), |setup| serve(setup, &inbox, &has_ended, &report))
            {
                _ = report.send(Err(error));
            }
        })?;
        let worker = Mailbox { commands, thread: thread.thread().clone() };
        let peer = |(process, socket)| {
            let worker_has_ended = Arc::clone(&worker_has_ended);
            Arc::new(Peer { process, socket, silence_timeout, worker: worker.clone(), worker_has_ended })
        };
        let peers: Vec<_> = sockets.into_iter().map(peer).collect();
        _ = set_up.send(Setup { hosts, peers: peers.clone(), lanes, silence_timeout, listener });
        status.recv()?.map_err(|error| format!("cannot start the cluster's threads: {error}"))?;
        Ok(Self { worker, thread: Some(thread), status: Mutex::new(status), peers, silence_timeout })
    }
}

fn serve(
    setup: Setup,
    commands: &Receiver<Command>,
    has_ended: &OnceLock<()>,
    status: &mpsc::Sender<io::Result<()>>,
) -> io::Result<()> {
    let mut wires: Vec<_> = setup.peers.iter().map(|peer| Some(Wire::new(Arc::clone(peer)))).collect();
    wires.insert(setup.hosts.own, None);
    let mut hooks = Hooks::default();
    hooks.refill.limit = Some(SPARE_BUFFERS);
    let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
    let (mut builders, timely_threads) =
        initialize_networking_from_sockets(local, wires, setup.hosts.own, 1, hooks)?;
    let allocator = Allocator::Tcp(builders.remove(0).build());
    _ = status.send(Ok(()));
    worker::run(setup, allocator, commands);
    _ = has_ended.set(());
    // This waits until each other process has read all that was sent to it, or its socket is cut.
    drop(timely_threads);
    Ok(())
}

impl Link for TimelyLink {
    fn tell(&self, to: usize, bytes: Vec<u8>) {
        self.worker.post(Command::Tell { to, bytes });
    }

    fn send(&self, lane: usize, batch: u64, to: usize, bytes: Vec<u8>) {
        self.worker.post(Command::Send { lane, batch, to, bytes });
    }

    fn finish(&self, lane: usize, batch: u64) {
        self.worker.post(Command::Finish { lane, batch });
    }
}

impl Drop for TimelyLink {
    fn drop(&mut self) {
        if thread::panicking() {
            // Nobody has told the others that the run is over, so to them this must be a loss.
            self.peers.iter().for_each(|peer| peer.cut());
        }
        self.worker.post(Command::Leave);
        // A listener may hold the last reference to the link. Its thread then ends by itself.
        let Some(thread) = self.thread.take().filter(|thread| thread.thread().id() != thread::current().id())
        else {
            return;
        };
        if let Ok(status) = self.status.get_mut() {
            _ = status.recv_timeout(self.silence_timeout);
        }
        self.peers.iter().for_each(|peer| peer.cut());
        _ = thread.join();
    }
}
