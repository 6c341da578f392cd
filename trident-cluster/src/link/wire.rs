//! A socket as timely needs it: one that never fails.
//!
//! timely's threads panic on any error, and on an end that its closing header did not announce. So a failure goes to
//! the worker instead. From then on writes are discarded, and reads end as if the other side had closed in good order.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use timely::communication::allocator::zero_copy::stream::Stream;

use super::worker::{Command, Mailbox};

/// timely's `MessageHeader` is six big-endian words, of which the fifth is the length of the body. Its own parser wants
/// the body too. A length of zero closes the stream.
type Header = [[u8; 8]; 6];
const LENGTH: usize = 4;

/// The connection to one other process.
pub(super) struct Peer {
    pub process: usize,
    pub socket: TcpStream,
    pub silence_timeout: Duration,
    pub worker: Mailbox,
    /// Set once the worker will not look at another message.
    pub worker_has_ended: Arc<OnceLock<()>>,
}

impl Peer {
    /// Wakes the threads that wait on the socket. Unless it is leaving, the other side takes this for a loss.
    pub fn cut(&self) {
        _ = self.socket.shutdown(Shutdown::Both);
    }

    fn lose(&self, error: &io::Error) {
        let cause = match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                format!("has been silent for {:?}", self.silence_timeout)
            }
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
                "has died or dropped the connection".into()
            }
            _ => format!("cannot be reached: {error}"),
        };
        self.worker.post(Command::Lose { process: self.process, cause });
        self.cut();
    }
}

struct Incoming(Arc<Peer>);

impl Read for Incoming {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0.socket).read(buffer)
    }
}

pub(super) struct Wire {
    peer: Arc<Peer>,
    /// Large reads bypass its buffer, and go straight into timely's.
    incoming: BufReader<Incoming>,
    /// What timely has yet to read of the current message.
    header: io::Cursor<Vec<u8>>,
    body: u64,
    /// The socket is read no more.
    has_failed: bool,
    /// The current header is the closing one.
    is_closed: bool,
}

impl Wire {
    pub fn new(peer: Arc<Peer>) -> Self {
        let incoming = BufReader::new(Incoming(Arc::clone(&peer)));
        Self { peer, incoming, header: io::Cursor::default(), body: 0, has_failed: false, is_closed: false }
    }

    fn next_header(&mut self) {
        let mut header = Header::default();
        if !self.has_failed
            && let Err(error) = self.incoming.read_exact(header.as_flattened_mut())
        {
            self.peer.lose(&error);
            header = Header::default();
        }
        self.header = io::Cursor::new(header.concat());
        self.body = u64::from_be_bytes(header[LENGTH]);
        self.is_closed = self.body == 0;
        if self.is_closed {
            // A process that leaves waits for this, as the sign that all that it sent has arrived.
            self.peer.cut();
        }
    }

    fn read_body(&mut self, buffer: &mut [u8]) -> usize {
        while !self.has_failed {
            let error = match self.incoming.read(buffer) {
                Ok(0) => ErrorKind::UnexpectedEof.into(),
                Ok(length) => return length,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => error,
            };
            self.has_failed = true;
            self.peer.lose(&error);
            // timely has half a message, and can be closed only after the rest. Whatever is in the buffer will do for
            // that, once no worker is left to receive it.
            self.peer.worker_has_ended.wait();
        }
        buffer.len()
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.header.read(buffer)?;
            if length > 0 || self.is_closed || buffer.is_empty() {
                return Ok(length);
            }
            if self.body > 0 {
                let most = self.body.min(buffer.len() as u64) as usize;
                let length = self.read_body(&mut buffer[..most]);
                self.body -= length as u64;
                return Ok(length);
            }
            self.next_header();
        }
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Only the reading side can tell a process that has left from one that is lost, so it does the reporting.
        if (&self.peer.socket).write_all(bytes).is_err() {
            // Nothing may follow a gap.
            self.shutdown(Shutdown::Write)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Wire {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(Self::new(Arc::clone(&self.peer)))
    }

    /// The socket already blocks, which is all that timely asks for.
    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        _ = self.peer.socket.shutdown(how);
        Ok(())
    }
}
