//! The manifest: everything about a checkpoint but the contents of its logs.

use std::collections::BTreeMap;

use super::encoding::{Decoder, Encoder, Unfit, expected};
use crate::error::BoxError;
use crate::time::Nanos;

/// The version of everything in `docs/checkpoint-format.md`. Changing any of it takes a new one, and a migration.
pub(crate) const FORMAT: u32 = 1;
const MAGIC: &[u8; 8] = b"trident\0";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    pub id: String,
    /// The store's version; it counts commits.
    pub version: u64,
    /// It counts starts.
    pub epoch: u64,
    pub batch: u64,
    /// The latest time that `clock_time` has given, or 0.
    pub clock: Nanos,
    /// The number of logs that have ever been begun. A number is never used twice.
    pub logs: u64,
    pub items: BTreeMap<String, Item>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    State,
    Spout,
    Sink,
}

/// What is stored under one name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Item {
    pub role: Role,
    pub signature: Signature,
    /// Its log's number, from 1; 0 for a spout.
    pub log: u64,
    pub segments: u64,
    pub bytes: u64,
    /// How many of `bytes` are the snapshot that the log starts with.
    pub snapshot_bytes: u64,
    /// A state's entries, or the last batch that a sink is known to have written.
    pub count: u64,
    /// For each of a spout's partitions; a sink has at most one, under the empty name.
    pub positions: BTreeMap<String, String>,
    pub times: BTreeMap<String, EventTimes>,
}

/// How far time has come in one spout partition, for one `event_time`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct EventTimes {
    pub newest: Nanos,
    /// The clock at its last row.
    pub last_spoke: Nanos,
    pub watermark: Nanos,
}

/// What the code that reads a log has to agree on with the code that wrote it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// Each but the expiry has to stay as it is.
    pub(crate) aspects: Vec<(String, String)>,
    /// For each kind of whole row that is kept, its fields as `name: type`. These may be dropped or reordered.
    pub(crate) rows: Vec<Vec<String>>,
}

pub(crate) fn damaged(what: &str) -> BoxError {
    format!("the checkpoint is damaged: {what}; restore it from a backup").into()
}

impl Manifest {
    pub fn write(&self) -> Vec<u8> {
        let mut out = Encoder([&MAGIC[..], &FORMAT.to_le_bytes()].concat());
        self.put(&mut out);
        let checksum = crc32fast::hash(&out.0);
        out.0.extend(checksum.to_le_bytes());
        out.0
    }

    /// `None` is an empty store.
    pub fn read(bytes: Option<&[u8]>) -> Result<Self, BoxError> {
        let Some(bytes) = bytes else { return Ok(Self::default()) };
        let unreadable = || damaged("its manifest does not match its checksum");
        let (checked, checksum) = bytes.split_last_chunk().ok_or_else(unreadable)?;
        let header = checked.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (format, body) = header.ok_or_else(unreadable)?;
        if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
            return Err(unreadable());
        }
        match u32::from_le_bytes(*format) {
            FORMAT => Self::get(&mut Decoder(body)).map_err(|error| damaged(&format!("in its manifest, {error}"))),
            newer => Err(format!(
                "the checkpoint has format {newer}, and this release reads formats up to {FORMAT}; use a newer release"
            )
            .into()),
        }
    }
}

/// A part of the manifest. Serde would do, but a build without checkpoints is to do without serde.
trait Part: Sized {
    fn put(&self, out: &mut Encoder);
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit>;
}

macro_rules! part {
    (numbers $($number:ty),*) => {$(
        impl Part for $number {
            fn put(&self, out: &mut Encoder) {
                out.integer((*self).into());
            }
            fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
                input.number()
            }
        }
    )*};
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Part for $type {
            fn put(&self, out: &mut Encoder) {
                $(self.$field.put(out);)*
            }
            fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
                Ok(Self { $($field: Part::get(input)?),* })
            }
        }
    )*};
}
part!(numbers u64, i64);
part! {
    Manifest { id, version, epoch, batch, clock, logs, items }
    Item { role, signature, log, segments, bytes, snapshot_bytes, count, positions, times }
    EventTimes { newest, last_spoke, watermark }
    Signature { aspects, rows }
}

impl Part for Role {
    fn put(&self, out: &mut Encoder) {
        out.natural(*self as u128);
    }
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
        [Self::State, Self::Spout, Self::Sink]
            .get(input.number::<usize>()?)
            .copied()
            .ok_or_else(|| expected("a role"))
    }
}

impl Part for String {
    fn put(&self, out: &mut Encoder) {
        out.text(self);
    }
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
        input.text().map(str::to_owned)
    }
}

impl<A: Part, B: Part> Part for (A, B) {
    fn put(&self, out: &mut Encoder) {
        self.0.put(out);
        self.1.put(out);
    }
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
        Ok((A::get(input)?, B::get(input)?))
    }
}

impl<T: Part> Part for Vec<T> {
    fn put(&self, out: &mut Encoder) {
        out.natural(self.len() as u128);
        self.iter().for_each(|item| item.put(out));
    }
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
        (0..u64::get(input)?).map(|_| T::get(input)).collect()
    }
}

impl<T: Part> Part for BTreeMap<String, T> {
    fn put(&self, out: &mut Encoder) {
        out.natural(self.len() as u128);
        for (name, value) in self {
            name.put(out);
            value.put(out);
        }
    }
    fn get(input: &mut Decoder<'_>) -> Result<Self, Unfit> {
        Vec::get(input).map(Self::from_iter)
    }
}
