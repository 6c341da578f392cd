//! From a file's bytes to its text in UTF-8: unpacked if it is gzip, and converted if it has another encoding.

use std::io::{self, BufRead, BufReader, Read};

pub type Text = Box<dyn Read + Send>;

const GZIP_START: &[u8] = b"\x1f\x8b";
pub const BUFFER: usize = 64 << 10;

#[derive(Clone, Copy, Default)]
pub struct Decoding {
    #[cfg(feature = "encoding")]
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// Whether more may be written to the input, so that its end may fall inside a character or a gzip stream.
    pub may_grow: bool,
}

impl Decoding {
    /// Whether the bytes of a file that starts with `start` are its text.
    pub fn is_plain(self, start: &[u8]) -> bool {
        #[cfg(feature = "encoding")]
        if self.encoding_of(start).is_some() {
            return false;
        }
        !start.starts_with(GZIP_START)
    }

    /// It reads nothing before it is read itself.
    pub fn text(self, bytes: Text) -> Text {
        Box::new(Deferred { decoding: Some(self), inner: bytes })
    }

    /// What is wrong with a byte of the text that is not UTF-8.
    pub fn complaint(self, byte: u8) -> String {
        #[cfg(feature = "encoding")]
        if let Some(encoding) = self.encoding {
            return format!(
                "the bytes here are not {}; name the right encoding in `.encoding(…)`",
                encoding.name()
            );
        }
        let feature = if cfg!(feature = "encoding") { "" } else { " (feature `encoding`)" };
        format!(
            "byte 0x{byte:02X} is not UTF-8; name the encoding, as in `.encoding(\"windows-1252\")`{feature}, or save the text as UTF-8"
        )
    }

    fn unpack(self, bytes: Text) -> io::Result<Text> {
        let mut bytes = BufReader::with_capacity(BUFFER, bytes);
        if !bytes.fill_buf()?.starts_with(GZIP_START) {
            return Ok(Box::new(bytes));
        }
        #[cfg(feature = "gzip")]
        return Ok(super::gunzip::gunzip(bytes, self.may_grow));
        #[cfg(not(feature = "gzip"))]
        Err(io::Error::other("it is compressed, which needs the feature `gzip` of `trident-dsl`"))
    }

    /// A byte-order mark overrules the option. `None` for UTF-8.
    #[cfg(feature = "encoding")]
    fn encoding_of(self, start: &[u8]) -> Option<&'static encoding_rs::Encoding> {
        let marked = encoding_rs::Encoding::for_bom(start).map(|(encoding, _)| encoding);
        marked.or(self.encoding).filter(|&encoding| encoding != encoding_rs::UTF_8)
    }

    #[cfg(feature = "encoding")]
    fn convert(self, bytes: Text) -> io::Result<Text> {
        let mut bytes = BufReader::with_capacity(BUFFER, bytes);
        Ok(match self.encoding_of(bytes.fill_buf()?) {
            Some(encoding) => {
                let decoder = Some(encoding.new_decoder_with_bom_removal());
                let converted = Converted { bytes, decoder, may_grow: self.may_grow };
                Box::new(BufReader::with_capacity(BUFFER, converted))
            }
            None => Box::new(bytes),
        })
    }

    #[cfg(not(feature = "encoding"))]
    fn convert(self, bytes: Text) -> io::Result<Text> {
        Ok(bytes)
    }
}

/// Looks at the first bytes only when it is read, since a pipe may keep it waiting for them.
struct Deferred {
    decoding: Option<Decoding>,
    inner: Text,
}

impl Read for Deferred {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(decoding) = self.decoding.take() {
            let bytes = std::mem::replace(&mut self.inner, Box::new(io::empty()));
            self.inner = decoding.convert(decoding.unpack(bytes)?)?;
        }
        self.inner.read(buffer)
    }
}

/// It needs room for a few characters in each read.
#[cfg(feature = "encoding")]
struct Converted {
    bytes: BufReader<Text>,
    /// `None` after the end.
    decoder: Option<encoding_rs::Decoder>,
    may_grow: bool,
}

#[cfg(feature = "encoding")]
impl Read for Converted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use encoding_rs::DecoderResult;

        while let Some(decoder) = &mut self.decoder {
            let bytes = self.bytes.fill_buf()?;
            let (is_end, room) = (bytes.is_empty(), buffer.len() - 1);
            if is_end && self.may_grow {
                break;
            }
            let (result, read, mut written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut buffer[..room], is_end);
            self.bytes.consume(read);
            match result {
                // A byte that is never UTF-8 makes this record, and no other, a bad one.
                DecoderResult::Malformed(..) => {
                    buffer[written] = 0xFF;
                    written += 1;
                }
                DecoderResult::InputEmpty if is_end => self.decoder = None,
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
