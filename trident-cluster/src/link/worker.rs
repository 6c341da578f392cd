//! The thread that runs this process's timely worker: it obeys the link, calls the listener and sends the heartbeat.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Thread;
use std::time::{Duration, Instant};

use timely::WorkerConfig;
use timely::communication::{Allocator, Pull, Push};
use timely::worker::{ProgressMode, Worker};
use trident_runtime::cluster::Listener;

use super::lane::{Arrival, Lane};
use super::packet::Packet;
use super::wire::Peer;
use crate::hosts::Hosts;

const BEATS_PER_TIMEOUT: u32 = 5;
/// So that a stream of commands cannot keep the worker from receiving.
const COMMANDS_PER_STEP: usize = 256;

pub(super) enum Command {
    Tell { to: usize, bytes: Vec<u8> },
    Send { lane: usize, batch: u64, to: usize, bytes: Vec<u8> },
    Finish { lane: usize, batch: u64 },
    Lose { process: usize, cause: String },
    Leave,
}

/// The way to the worker. The runtime's limit on pending batches bounds this queue, and timely's.
#[derive(Clone)]
pub(super) struct Mailbox {
    pub commands: Sender<Command>,
    pub thread: Thread,
}

impl Mailbox {
    pub fn post(&self, command: Command) {
        _ = self.commands.send(command);
        self.thread.unpark();
    }
}

/// An ordered exchange outside any dataflow: it has no timestamps, so it causes no progress traffic.
struct Channel {
    pushers: Vec<Box<dyn Push<Packet>>>,
    puller: Box<dyn Pull<Packet>>,
}

impl Channel {
    fn new(worker: &Worker) -> Self {
        // An arrival activates this address, where there is no operator. That only keeps the worker from parking.
        let (pushers, puller) = worker.allocate(worker.new_identifier(), [usize::MAX].into());
        Self { pushers, puller }
    }

    fn send(&mut self, from: usize, to: usize, bytes: Vec<u8>) {
        self.pushers[to].send(Packet { from, to, bytes });
    }
}

pub(super) struct Setup {
    pub hosts: Hosts,
    pub peers: Vec<Arc<Peer>>,
    pub lanes: usize,
    pub silence_timeout: Duration,
    pub listener: Box<dyn Listener>,
}

struct Pump {
    setup: Setup,
    worker: Worker,
    lanes: Vec<Lane>,
    arrivals: Receiver<Arrival>,
    messages: Channel,
    heartbeats: Channel,
    losses: Channel,
    last_beat: Instant,
    has_reported_loss: bool,
}

/// Returns once the link is dropped, or this process is cut off from all others.
pub(super) fn run(setup: Setup, allocator: Allocator, commands: &Receiver<Command>) {
    // By default a worker holds progress back until it matters, and one that leaves would take it along.
    let config = WorkerConfig::default().progress_mode(ProgressMode::Eager).idle_spin(Duration::ZERO);
    // Without a clock, a worker never parks.
    let mut worker = Worker::new(config, allocator, Some(Instant::now()));
    let [messages, heartbeats, losses] = [(); 3].map(|()| Channel::new(&worker));
    let (arrived, arrivals) = mpsc::channel();
    let lanes = (0..setup.lanes).map(|lane| Lane::new(&mut worker, lane, arrived.clone())).collect();
    let last_beat = Instant::now();
    let mut pump = Pump {
        setup,
        worker,
        lanes,
        arrivals,
        messages,
        heartbeats,
        losses,
        last_beat,
        has_reported_loss: false,
    };
    // If timely's queues were dropped by a panic, its other threads would panic too.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| pump.run(commands)))
        .unwrap_or_else(|_| Err("has had a panic on its network thread".into()));
    if let Err(cause) = outcome {
        pump.setup.peers.iter().for_each(|peer| peer.cut());
        let hosts = &pump.setup.hosts;
        let reason = format!("this process, {}, {cause}", hosts.name(hosts.own));
        _ = panic::catch_unwind(AssertUnwindSafe(|| pump.report(reason)));
    }
}

impl Pump {
    /// An error says what has happened to this process itself.
    fn run(&mut self, commands: &Receiver<Command>) -> Result<(), String> {
        let own = self.setup.hosts.own;
        loop {
            let mut patience = self.beat()?;
            for command in commands.try_iter().take(COMMANDS_PER_STEP) {
                patience = Duration::ZERO;
                self.check_for_pause()?;
                match command {
                    Command::Tell { to, bytes } => self.messages.send(own, to, bytes),
                    Command::Send { lane, batch, to, bytes } => {
                        self.lanes[lane].send(batch, Packet { from: own, to, bytes });
                    }
                    Command::Finish { lane, batch } => self.lanes[lane].finish(batch),
                    Command::Lose { process, cause } => {
                        // What it said last may explain more than its loss does.
                        self.step(Duration::ZERO)?;
                        self.lose(format!("{} {cause}", self.setup.hosts.name(process)));
                    }
                    Command::Leave => {
                        // One step reads the lanes' capabilities, and broadcasts how they have changed.
                        self.worker.step();
                        return Ok(());
                    }
                }
            }
            self.step(patience)?;
        }
    }

    /// Sends a heartbeat if one is due, and returns the time until the next.
    fn beat(&mut self) -> Result<Duration, String> {
        let now = Instant::now();
        self.check_for_pause()?;
        let interval = self.setup.silence_timeout / BEATS_PER_TIMEOUT;
        if now - self.last_beat >= interval {
            self.last_beat = now;
            for to in self.setup.hosts.others() {
                self.heartbeats.send(self.setup.hosts.own, to, Vec::new());
            }
        }
        Ok(interval - (now - self.last_beat))
    }

    /// After such a gap the others have given this process up. It must not act on what waits in its sockets.
    fn check_for_pause(&self) -> Result<(), String> {
        let gap = self.last_beat.elapsed();
        if gap > self.setup.silence_timeout {
            return Err(format!(
                "was paused and has been silent for {gap:.1?}, so it is cut off from the others"
            ));
        }
        Ok(())
    }

    fn step(&mut self, patience: Duration) -> Result<(), String> {
        self.worker.step_or_park(Some(patience));
        self.check_for_pause()?;
        let listener = &mut self.setup.listener;
        // Messages go first, so that none is overtaken by a chunk that was sent after it.
        while let Some(message) = self.messages.puller.recv() {
            listener.told(message.from, message.bytes);
        }
        for arrival in self.arrivals.try_iter() {
            match arrival {
                Arrival::Chunk { lane, batch, packet } => {
                    listener.received(lane, batch, packet.from, packet.bytes)
                }
                Arrival::Finished { lane, batch } => listener.finished(lane, batch),
            }
        }
        while self.heartbeats.puller.recv().is_some() {}
        while let Some(loss) = self.losses.puller.recv() {
            self.lose(String::from_utf8_lossy(&loss.bytes).into_owned());
        }
        Ok(())
    }

    /// Passes the loss on, for those that can still reach the lost process. That one is told too, if it can be, so
    /// that it does not blame this one for leaving.
    fn lose(&mut self, reason: String) {
        let hosts = &self.setup.hosts;
        for to in hosts.others().filter(|_| !self.has_reported_loss) {
            self.losses.send(hosts.own, to, reason.clone().into_bytes());
        }
        self.report(reason);
    }

    /// Only the first loss is a cause; the rest are its echoes.
    fn report(&mut self, reason: String) {
        if !std::mem::replace(&mut self.has_reported_loss, true) {
            self.setup.listener.lost(reason);
        }
    }
}
