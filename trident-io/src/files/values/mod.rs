//! What CSV and JSON share: finding fields by name, times, and taking a row apart.

mod fields;
mod names;
mod spelling;
mod time;

use std::fmt;

use serde::de::{Deserialize, Deserializer};

#[cfg(feature = "csv")]
pub(super) use self::fields::refuse;
pub(super) use self::fields::{FieldWriter, write_fields};
pub(super) use self::names::{is_same_name, not_found, shown};
pub(super) use self::spelling::Dates;
pub(super) use self::time::{TimeType, date_options};

/// Why a value could not be read or written. It is small, since every cell's result has room for one.
#[derive(Debug)]
#[expect(clippy::box_collection)]
pub struct Problem(Box<String>);

impl Problem {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(message.to_string()))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Problem {}

impl serde::de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::ser::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }
}

/// Reads a row over the one before it, whose strings keep their room.
#[inline(always)]
pub(super) fn refill<'de, Row: Deserialize<'de>, D: Deserializer<'de>>(
    slot: &mut Option<Row>,
    source: D,
) -> Result<(), D::Error> {
    #[cold]
    #[inline(never)]
    fn first<'de, Row: Deserialize<'de>, D: Deserializer<'de>>(source: D) -> Result<Row, D::Error> {
        Row::deserialize(source)
    }

    match slot {
        Some(row) => Row::deserialize_in_place(source, row),
        None => Ok(*slot = Some(first(source)?)),
    }
}
