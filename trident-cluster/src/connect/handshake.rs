//! The handshake on one connection. It never blocks, so a caller that says nothing holds up no other.
//!
//! The caller sends its hello, and the callee its own. Then the caller proves that it has the secret, and only then
//! the callee does, so that a stranger who calls gets nothing to guess the secret from.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, TcpStream};

use hmac::Mac;

use super::hello::{HELLO_BYTES, Hello, MAGIC, PROOF_BYTES};

pub(super) struct Handshake {
    pub socket: TcpStream,
    pub remote: IpAddr,
    /// The process that this one called, if it is the caller.
    pub called: Option<usize>,
    own: Hello,
    theirs: Option<Hello>,
    /// The part that has come of the message that is due.
    inbox: Vec<u8>,
}

pub(super) enum Outcome {
    /// The other side has the secret.
    Proven(Hello),
    /// It has another secret, and says that it is this process.
    WrongSecret(usize),
}

impl Handshake {
    pub fn start(mut socket: TcpStream, called: Option<usize>, own: &Hello) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        let remote = socket.peer_addr()?.ip();
        let own = own.with_new_nonce()?;
        // A whole handshake fits into a new socket's buffer, so no write has to wait.
        if called.is_some() {
            socket.write_all(&own.to_bytes())?;
        }
        Ok(Self { socket, remote, called, own, theirs: None, inbox: Vec::new() })
    }

    /// Goes as far as what has come allows. The error is `WouldBlock` while more is due.
    pub fn advance(&mut self, secret: &[u8]) -> io::Result<Outcome> {
        let theirs = match self.theirs.clone() {
            Some(theirs) => theirs,
            None => self.answer_hello(secret)?,
        };
        let proof = self.receive(PROOF_BYTES)?;
        let is_proven = theirs.proof(&self.own, secret).verify_slice(&proof).is_ok();
        if self.called.is_none() {
            let answer = if is_proven { self.proof(&theirs, secret) } else { vec![0; PROOF_BYTES] };
            self.socket.write_all(&answer)?;
        }
        Ok(if is_proven { Outcome::Proven(theirs) } else { Outcome::WrongSecret(theirs.process) })
    }

    fn answer_hello(&mut self, secret: &[u8]) -> io::Result<Hello> {
        let received = self.receive(HELLO_BYTES);
        let so_far = received.as_ref().unwrap_or(&self.inbox);
        let stranger = || io::Error::other("what answers there is not a process of a Trident cluster");
        if so_far.iter().zip(MAGIC).any(|(got, expected)| got != expected) {
            return Err(stranger());
        }
        let theirs = Hello::from_bytes(&received?).ok_or_else(stranger)?;
        // TCP can connect a socket to itself while nothing listens on a local port.
        if theirs.to_bytes() == self.own.to_bytes() {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        let answer = if self.called.is_some() { self.proof(&theirs, secret) } else { self.own.to_bytes() };
        self.socket.write_all(&answer)?;
        Ok(self.theirs.insert(theirs).clone())
    }

    fn proof(&self, theirs: &Hello, secret: &[u8]) -> Vec<u8> {
        self.own.proof(theirs, secret).finalize().into_bytes().to_vec()
    }

    fn receive(&mut self, length: usize) -> io::Result<Vec<u8>> {
        (&self.socket).take((length - self.inbox.len()) as u64).read_to_end(&mut self.inbox)?;
        if self.inbox.len() < length {
            return Err(io::Error::other("it closed the connection during the handshake"));
        }
        Ok(std::mem::take(&mut self.inbox))
    }
}
