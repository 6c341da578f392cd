//! Brings a time in any spelling to the types that serde knows in only one.

use std::any::type_name;
use std::io::Write;

use jiff::civil;
use jiff::tz::Offset;
use serde::de::value::SeqDeserializer;
use serde::de::{Error, IntoDeserializer, Visitor};

use super::{Dates, shown};

#[derive(Clone, Copy)]
pub enum TimeType {
    System,
    Millis,
    /// Those of jiff and chrono, which take ISO 8601: with an offset, without one, and without a time.
    Instant,
    Civil,
    Date,
}

impl TimeType {
    /// By the name that serde gives a struct. It tells nothing of a type that asks for text, so for those this goes
    /// by the name of what the type's visitor makes.
    #[inline(always)]
    pub fn of<'de, V: Visitor<'de>>(struct_name: &str) -> Option<Self> {
        let name = type_name::<V::Value>();
        let is = |start, end| name.starts_with(start) && name.ends_with(end);
        if struct_name == "SystemTime" && name.ends_with("::Duration") {
            Some(Self::System)
        } else if struct_name == "Millis" && type_name::<V>().starts_with("trident_runtime::") {
            // Under serde's `deserialize_in_place` its visitor makes `()`.
            Some(Self::Millis)
        } else if is("jiff::", "::Timestamp") || is("chrono::", "::FixedOffset>") {
            Some(Self::Instant)
        } else if is("jiff::", "::DateTime") || is("chrono::", "::NaiveDateTime") {
            Some(Self::Civil)
        } else if is("jiff::", "::Date") || is("chrono::", "::NaiveDate") {
            Some(Self::Date)
        } else {
            None
        }
    }

    /// Gives this type's visitor the time that `text` spells.
    pub fn visit<'de, V: Visitor<'de>, E: Error>(
        self,
        text: &str,
        dates: &Dates,
        visitor: V,
    ) -> Result<V::Value, E> {
        if let (Self::Millis, None, Ok(millis)) = (self, &dates.format, text.parse::<i64>()) {
            return visitor.visit_newtype_struct(millis.into_deserializer());
        }
        let (clock, offset) = dates.parse(text).map_err(E::custom)?;
        let at = offset.to_timestamp(clock).map_err(E::custom);
        let mut buffer = [0; 64];
        let mut rest = &mut buffer[..];
        let written = match self {
            Self::System => {
                let since = std::time::Duration::try_from(at?.as_duration()).map_err(|_| {
                    E::custom(format!(
                        "{} is before 1970; read it as `Millis`, or as a type of jiff or chrono",
                        shown(text)
                    ))
                })?;
                return visitor.visit_seq(SeqDeserializer::new(
                    [since.as_secs(), since.subsec_nanos().into()].into_iter(),
                ));
            }
            Self::Millis => {
                let millis = at?.as_nanosecond().div_euclid(1_000_000) as i64;
                return visitor.visit_newtype_struct(millis.into_deserializer());
            }
            Self::Instant if offset == Offset::UTC => write!(rest, "{clock}Z"),
            Self::Instant => write!(rest, "{}", at?.display_with_offset(offset)),
            Self::Civil if offset == Offset::UTC => write!(rest, "{clock}"),
            Self::Civil => write!(rest, "{}", Offset::UTC.to_datetime(at?)),
            Self::Date if clock.time() == civil::Time::midnight() => write!(rest, "{}", clock.date()),
            Self::Date => {
                return Err(E::custom(format!(
                    "{} has a time of day, which a date cannot hold",
                    shown(text)
                )));
            }
        };
        let len = written.map(|()| 64 - rest.len()).map_err(E::custom)?;
        visitor.visit_str(str::from_utf8(&buffer[..len]).map_err(E::custom)?)
    }
}

/// Gives a spout with the field `options.dates` the methods that set it.
macro_rules! date_options {
    ($spout:ident) => {
        impl $spout {
            /// Reads `03/04/2024` as the third of April.
            pub fn day_first(mut self) -> Self {
                self.options.dates.is_day_first = Some(true);
                self
            }

            /// Reads `03/04/2024` as the fourth of March.
            pub fn month_first(mut self) -> Self {
                self.options.dates.is_day_first = Some(false);
                self
            }

            /// Reads times in this `strptime` format, such as `"%d.%m.%y %H:%M"`, or in ISO 8601.
            pub fn date_format(mut self, format: impl Into<String>) -> Self {
                self.options.dates.format = Some(format.into());
                self
            }
        }
    };
}
pub(in crate::files) use date_options;
