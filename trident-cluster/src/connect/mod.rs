//! Connects every process with every other, within a deadline. Each calls those before it in the list.
//!
//! Processes may start in any order, and one may be restarted while the rest still wait. Only a caller that has the
//! secret can make the start fail: any other is dropped, and mentioned if the deadline passes.

mod dial;
mod handshake;
mod hello;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use trident_runtime::BoxError;

use self::dial::{Call, call};
use self::handshake::{Handshake, Outcome};
use self::hello::Hello;
use crate::Cluster;

/// Beyond this many unfinished handshakes of callers, the oldest is dropped. A real process calls again.
const MOST_CALLERS: usize = 128;
/// How long a start that has failed goes on, so that the processes that are already up learn the cause too.
const LINGER: Duration = Duration::from_millis(500);

/// A socket to each other process, all of which have one to each other.
pub(crate) struct Mesh {
    pub sockets: BTreeMap<usize, TcpStream>,
    /// The shortest that any process asked for.
    pub silence_timeout: Duration,
}

pub(crate) fn connect(
    cluster: &Cluster,
    topology: &str,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Mesh, BoxError> {
    let hosts = &cluster.hosts;
    let hello = Hello::new(cluster, topology)?;
    let address =
        hosts.addresses.get(hosts.own).ok_or("a process without a cluster has nothing to connect to")?;
    let door = TcpListener::bind(address)
        .map_err(|error| format!("{} cannot listen on its address: {error}", hosts.name(hosts.own)))?;
    door.set_nonblocking(true)?;
    let clock = Clock { start: Instant::now(), timeout: cluster.connect_timeout, is_cancelled };
    let mut lobby = Lobby {
        cluster,
        hello,
        handshakes: VecDeque::new(),
        admitted: BTreeMap::new(),
        excuses: BTreeMap::new(),
        refusal: None,
        refused: BTreeSet::new(),
    };
    thread::scope(|scope| lobby.fill(scope, door, &clock))?;
    lobby.await_the_others(&clock)
}

struct Clock<'a> {
    start: Instant,
    timeout: Duration,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl Clock<'_> {
    /// Sleeps a little, and longer the longer the wait has been. `missing` says what a timeout is to blame on.
    fn tick(&self, missing: impl FnOnce() -> String) -> Result<(), BoxError> {
        let waited = self.start.elapsed();
        if (self.is_cancelled)() {
            return Err("stopped while waiting for the other processes".into());
        }
        if waited >= self.timeout {
            return Err(
                format!("the cluster did not connect within {:?}: {}", self.timeout, missing()).into()
            );
        }
        thread::sleep((waited / 20).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        Ok(())
    }
}

struct Lobby<'a> {
    cluster: &'a Cluster,
    hello: Hello,
    /// Oldest first.
    handshakes: VecDeque<Handshake>,
    admitted: BTreeMap<usize, (TcpStream, Hello)>,
    /// The last thing that went wrong with each process.
    excuses: BTreeMap<usize, String>,
    /// Why the start fails, and since when that is known.
    refusal: Option<(String, Instant)>,
    /// They are not called again.
    refused: BTreeSet<usize>,
}

impl<'a> Lobby<'a> {
    fn fill<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        door: TcpListener,
        clock: &Clock,
    ) -> Result<(), BoxError>
    where
        'a: 'scope,
    {
        let hosts = &self.cluster.hosts;
        let mut calls = BTreeMap::new();
        loop {
            self.forget_those_who_left();
            for process in 0..hosts.own {
                self.keep_calling(scope, process, &mut calls)?;
            }
            self.accept(&door);
            self.advance_handshakes();
            if self.refusal.is_none() && self.admitted.len() == hosts.others().count() {
                return Ok(());
            }
            let tick = clock.tick(|| self.missing());
            match &self.refusal {
                Some((cause, since)) if tick.is_err() || since.elapsed() > LINGER => {
                    return Err(cause.as_str().into());
                }
                _ => tick?,
            }
        }
    }

    fn forget_those_who_left(&mut self) {
        self.admitted.retain(|&process, (socket, _)| {
            let is_open =
                socket.peek(&mut [0]).map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |n| n > 0);
            if !is_open {
                self.excuses.insert(process, "connected, but left again".into());
            }
            is_open
        });
    }

    fn keep_calling<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        process: usize,
        calls: &mut BTreeMap<usize, Call<'scope>>,
    ) -> Result<(), BoxError>
    where
        'a: 'scope,
    {
        let is_reached = self.admitted.contains_key(&process)
            || self.refused.contains(&process)
            || self.handshakes.iter().any(|handshake| handshake.called == Some(process));
        match calls.remove(&process) {
            None if is_reached => {}
            None => _ = calls.insert(process, call(scope, &self.cluster.hosts.addresses[process])?),
            Some(call) if !call.is_finished() => _ = calls.insert(process, call),
            Some(call) => {
                let socket = call.join().map_err(|_| "the thread that calls another process panicked")?;
                let excuse = match socket
                    .and_then(|socket| Handshake::start(socket, Some(process), &self.hello))
                {
                    Ok(handshake) => {
                        self.handshakes.push_back(handshake);
                        "accepts connections, but does not answer as a process of a Trident cluster".into()
                    }
                    Err(error) => format!("cannot be reached: {error}"),
                };
                self.excuses.insert(process, excuse);
            }
        }
        Ok(())
    }

    fn accept(&mut self, door: &TcpListener) {
        // An error here is the end of the queue, or concerns one caller.
        for socket in door.incoming().map_while(Result::ok).take(MOST_CALLERS / 4) {
            self.handshakes.extend(Handshake::start(socket, None, &self.hello));
            if self.handshakes.len() > MOST_CALLERS + self.cluster.processes() {
                let oldest = self.handshakes.iter().position(|handshake| handshake.called.is_none());
                self.handshakes.remove(oldest.unwrap_or_default());
            }
        }
    }

    fn advance_handshakes(&mut self) {
        let secret = self.cluster.secret.as_deref().unwrap_or_default();
        for mut handshake in std::mem::take(&mut self.handshakes) {
            match (handshake.advance(secret), handshake.called) {
                (Err(error), _) if error.kind() == ErrorKind::WouldBlock => {
                    self.handshakes.push_back(handshake)
                }
                (Ok(Outcome::Proven(theirs)), _) => self.admit(handshake, theirs),
                (Ok(Outcome::WrongSecret(_)), Some(called)) => {
                    self.refuse(
                        Some(called),
                        format!("{} has another secret", self.cluster.hosts.name(called)),
                    );
                }
                (Ok(Outcome::WrongSecret(claimed)), None) if claimed < self.cluster.processes() => {
                    let excuse = format!("called from {} with another secret", handshake.remote);
                    self.excuses.insert(claimed, excuse);
                }
                (Ok(Outcome::WrongSecret(_)) | Err(_), None) => {}
                // The excuse that `keep_calling` left still holds.
                (Err(_), Some(_)) => {}
            }
        }
    }

    fn admit(&mut self, Handshake { socket, remote, called, .. }: Handshake, theirs: Hello) {
        let hosts = &self.cluster.hosts;
        let name = match called {
            Some(called) => hosts.name(called),
            None if theirs.process < hosts.addresses.len() => hosts.name(theirs.process),
            None => format!("process {} (calling from {remote})", theirs.process),
        };
        let is_expected = called.map_or(theirs.process > hosts.own, |called| called == theirs.process);
        match self.hello.difference(&theirs) {
            Some(difference) => self.refuse(called, format!("{name} {difference}")),
            None if !is_expected => {
                self.refuse(called, format!("two of the listed addresses lead to one process; see {name}"));
            }
            None => _ = self.admitted.insert(theirs.process, (socket, theirs)),
        }
    }

    fn refuse(&mut self, called: Option<usize>, cause: String) {
        self.refused.extend(called);
        self.refusal.get_or_insert((cause, Instant::now()));
    }

    fn missing(&self) -> String {
        let hosts = &self.cluster.hosts;
        let missing = hosts.others().filter(|process| !self.admitted.contains_key(process)).map(|process| {
            format!(
                "{} {}",
                hosts.name(process),
                self.excuses.get(&process).map_or("did not come", String::as_str)
            )
        });
        missing.collect::<Vec<_>>().join("; ")
    }

    /// Each process sends one byte once it has all its connections. Until then its silence means nothing.
    fn await_the_others(self, clock: &Clock) -> Result<Mesh, BoxError> {
        let name = |process| self.cluster.hosts.name(process);
        let left = |process| format!("{} left while the cluster was connecting", name(process));
        let mut mesh = Mesh { sockets: BTreeMap::new(), silence_timeout: self.hello.silence_timeout };
        for (process, (mut socket, hello)) in self.admitted {
            socket.write_all(&[1]).map_err(|_| left(process))?;
            mesh.silence_timeout = mesh.silence_timeout.min(hello.silence_timeout);
            mesh.sockets.insert(process, socket);
        }
        for (&process, socket) in &mut mesh.sockets {
            while let Err(error) = socket.read_exact(&mut [0]) {
                if error.kind() != ErrorKind::WouldBlock {
                    return Err(left(process).into());
                }
                clock.tick(|| format!("{} is not connected to all the others", name(process)))?;
            }
        }
        Ok(mesh)
    }
}
