//! Reading any format. One thread cuts the text into blocks of whole records; the stage's tasks parse them in place.
//!
//! From the bottom up: `decoding` and `input` bring the text, `framing` finds where records end, `reader` keeps the
//! place in one file, `rotation` finds a followed file's successors, and `source` is what the runtime calls.

mod block;
mod decoding;
mod framing;
#[cfg(feature = "gzip")]
mod gunzip;
mod input;
mod marks;
mod origin;
mod reader;
mod rotation;
mod source;

use trident_runtime::source::{BadRecord, Schema};

pub(super) use self::block::Piece;
#[cfg(feature = "csv")]
pub(super) use self::block::valid_start;
pub(super) use self::framing::Framing;
pub(super) use self::marks::Marks;
#[cfg(feature = "csv")]
pub(super) use self::marks::{Wanted, places_of};
pub(super) use self::origin::{Origins, file_spout};
pub(super) use self::source::FileSource;

/// A way to read records from text.
pub trait Format: Clone + Send {
    type Parser: Parser;

    /// Whether the heading names the fields, and so may refuse the start.
    fn has_header(&self) -> bool {
        false
    }

    /// Reads what comes before a file's first record. `None` asks for more of `text`, unless it `is_all`.
    /// An error goes on from the file's name.
    fn heading(
        &self,
        text: &[u8],
        is_all: bool,
        schema: &Schema,
    ) -> Result<Option<Heading<Self::Parser>>, String>;
}

/// What the start of a file says about its records.
pub struct Heading<P> {
    /// The bytes before the first record.
    pub len: usize,
    pub framing: Framing,
    pub parser: P,
}

/// Turns the records of one file into rows. The tasks of a stage share it.
pub trait Parser: Send + Sync {
    type Row: ?Sized;

    /// As [`trident_runtime::source::Block::each`].
    fn each<E>(
        &self,
        piece: &Piece<'_>,
        take: impl FnMut(Result<&Self::Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E>;
}
