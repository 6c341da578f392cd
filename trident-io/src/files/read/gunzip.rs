//! Unpacks gzip data that may still be growing.

use std::io::{self, BufReader, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use super::decoding::{BUFFER, Text};

pub fn gunzip(bytes: impl Read + Send + 'static, may_grow: bool) -> Text {
    let bytes = BufReader::with_capacity(BUFFER, Packed { bytes, may_grow });
    Box::new(Unpacked { decoder: MultiGzDecoder::new(bytes), may_grow })
}

/// The decoder stops for good at an end, but goes on after `WouldBlock`.
struct Packed<R> {
    bytes: R,
    may_grow: bool,
}

impl<R: Read> Read for Packed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if self.may_grow => Err(ErrorKind::WouldBlock.into()),
            len => Ok(len),
        }
    }
}

struct Unpacked<R> {
    decoder: R,
    may_grow: bool,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).or_else(|error| match error.kind() {
            ErrorKind::WouldBlock if self.may_grow => Ok(0),
            ErrorKind::UnexpectedEof => Err(io::Error::other("its gzip data is cut short")),
            _ => Err(error),
        })
    }
}
