//! Bytes from a file or a pipe, read so that a stop is never kept waiting.

use std::io::{self, Read};

use crossbeam_channel::{Receiver, TryRecvError};
use trident_runtime::source::Reading;

use super::decoding::Text;

/// What one read of a pipe asks for, and how many such pieces may wait.
const PIECE: usize = 64 << 10;
const PIECES_AHEAD: usize = 32;

pub enum Input {
    /// The text of a regular file, which always answers at once.
    File(Text),
    /// Anything that may block, before its first read.
    Stream(Text),
    /// The pieces that a thread reads from such a stream. That thread cannot be interrupted, so it is not
    /// waited for: after a stop it ends when its read returns.
    Pieces(Receiver<io::Result<Vec<u8>>>),
}

/// Why [`Input::fill`] returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filled {
    Full,
    /// Nothing more is at hand.
    Drained,
    Ended,
    /// The run is stopping, and everything that had been taken from the stream is in.
    Stopped,
}

impl Input {
    /// Appends up to about `wanted` bytes. It waits only for the first of them.
    pub fn fill<Row: ?Sized>(
        &mut self,
        buffer: &mut Vec<u8>,
        wanted: usize,
        reading: &Reading<'_, Row>,
    ) -> io::Result<Filled> {
        match self {
            Self::File(file) => {
                buffer.reserve(wanted);
                let read = file.take(wanted as u64).read_to_end(buffer)?;
                Ok(if read < wanted { Filled::Ended } else { Filled::Full })
            }
            Self::Stream(_) if reading.is_stopping() => Ok(Filled::Stopped),
            Self::Pieces(pieces) if reading.is_stopping() => {
                for piece in pieces.try_iter().take(PIECES_AHEAD + 1) {
                    buffer.extend_from_slice(&piece?);
                }
                let has_ended = matches!(pieces.try_recv(), Err(TryRecvError::Disconnected));
                Ok(if has_ended { Filled::Ended } else { Filled::Stopped })
            }
            Self::Stream(stream) => {
                *self = Self::Pieces(read_in_background(std::mem::replace(stream, Box::new(io::empty())))?);
                self.fill(buffer, wanted, reading)
            }
            Self::Pieces(pieces) => {
                let (goal, mut next) = (buffer.len() + wanted, reading.receive(pieces));
                loop {
                    match next {
                        Ok(piece) => buffer.extend_from_slice(&piece?),
                        Err(TryRecvError::Empty) => return Ok(Filled::Drained),
                        Err(TryRecvError::Disconnected) => return Ok(Filled::Ended),
                    }
                    if buffer.len() >= goal {
                        return Ok(Filled::Full);
                    }
                    next = pieces.try_recv();
                }
            }
        }
    }
}

fn read_in_background(mut stream: Text) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, pieces) = crossbeam_channel::bounded(PIECES_AHEAD);
    std::thread::Builder::new().name("trident-pipe".into()).spawn(move || {
        let mut buffer = vec![0; PIECE];
        loop {
            let piece = match stream.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|len| buffer[..len].to_vec()),
            };
            let failed = piece.is_err();
            if sender.send(piece).is_err() || failed {
                return;
            }
        }
    })?;
    Ok(pieces)
}
