//! How a sink becomes exactly-once.

use std::fmt;

use crate::error::BoxError;
use crate::fault::{Fault, Flow};

pub(super) type Pack<Row> = Box<dyn FnMut(&[Row], &mut Vec<u8>) -> Flow + Send>;
pub(super) type Unpack<Row> = fn(&[u8]) -> Flow<Vec<Row>>;

/// A sink's answer to [`Sink::resume`](super::Sink::resume).
///
/// The rows of an exactly-once sink are stored in the checkpoint, in the transaction that stores the state, and
/// only then given to the sink. After a crash it gets the batches that follow the one it reports, with the same
/// ids and the same rows. Batches without rows for it are left out.
///
/// ```
/// use trident::prelude::*;
/// use trident::Resume;
///
/// /// Stands for a database that writes both in one transaction.
/// #[derive(Default)]
/// struct Ledger {
///     amounts: Vec<u32>,
///     last_batch: u64,
/// }
///
/// impl Sink<u32> for Ledger {
///     # #[cfg(feature = "checkpoint")]
///     fn resume(&mut self, _: &SinkContext<'_>) -> Result<Resume<u32>, BoxError> {
///         Ok(Resume::after(self.last_batch))
///     }
///     fn write(&mut self, rows: &mut Vec<u32>, context: &SinkContext<'_>) -> Result<(), BoxError> {
///         self.amounts.append(rows);
///         self.last_batch = context.batch();
///         Ok(())
///     }
/// }
/// ```
#[must_use]
pub struct Resume<Row>(pub(super) Option<Exact<Row>>);

#[cfg_attr(not(feature = "checkpoint"), expect(dead_code, reason = "only a checkpoint asks a sink"))]
pub(super) struct Exact<Row> {
    pub written: u64,
    pub pack: Pack<Row>,
    /// `None` if the sink takes the bytes themselves.
    pub unpack: Option<Unpack<Row>>,
}

impl<Row> Resume<Row> {
    /// The sink gets each batch before it is stored, and after a crash may get the last rows again.
    pub fn at_least_once() -> Self {
        Self(None)
    }

    /// The sink holds everything up to `batch` (0 for nothing). Its `write` gets the batches after that.
    #[cfg(feature = "checkpoint")]
    pub fn after(batch: u64) -> Self
    where
        Row: serde::Serialize + serde::de::DeserializeOwned + 'static,
    {
        use crate::checkpoint::encoding::{Decoder, Encoder};
        use crate::checkpoint::values::Storable;

        let pack = Box::new(|rows: &[Row], bytes: &mut Vec<u8>| {
            let mut out = Encoder(std::mem::take(bytes));
            let written = out.list(rows, Row::write);
            *bytes = out.0;
            written
        });
        Self(Some(Exact { written: batch, pack, unpack: Some(|bytes| Vec::read(&mut Decoder(bytes))) }))
    }

    /// The same for a sink that has a format of its own, and needs no serde. `pack` appends a batch's rows to the
    /// buffer, and leaves what is in it alone. The checkpoint stores what it appended, and
    /// [`Sink::write_packed`](super::Sink::write_packed) gets it.
    pub fn packed(
        batch: u64,
        mut pack: impl FnMut(&[Row], &mut Vec<u8>) -> Result<(), BoxError> + Send + 'static,
    ) -> Self {
        let pack = Box::new(move |rows: &[Row], out: &mut Vec<u8>| pack(rows, out).map_err(Fault::new));
        Self(Some(Exact { written: batch, pack, unpack: None }))
    }
}

impl<Row> fmt::Debug for Resume<Row> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Resume").field(&self.0.as_ref().map(|exact| exact.written)).finish()
    }
}

/// One batch as the closure of [`Resume::packed`] made it; see there.
#[derive(Clone, Copy, Debug)]
pub struct Packed<'a> {
    /// Its id.
    pub batch: u64,
    /// Its rows.
    pub bytes: &'a [u8],
}
