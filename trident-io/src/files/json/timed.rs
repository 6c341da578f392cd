//! Stands between serde_json and a type, at every depth, so that times may have any of their usual spellings,
//! and whole numbers a point.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use crate::files::values::{Dates, TimeType};

/// Wraps any of serde's parts, and wraps what that part hands on.
pub struct Timed<'a, T>(pub T, pub &'a Dates);

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* visitor)
        }
    )*};
}

macro_rules! wrap {
    ($($method:ident($($argument:ident: $type:ty),*) $name:expr,)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, D::Error> {
            match TimeType::of::<V>($name) {
                Some(kind) => self.0.deserialize_any(TimeVisitor { kind, dates: self.1, visitor }),
                None => self.0.$method($($argument,)* Timed(visitor, self.1)),
            }
        }
    )*};
}

macro_rules! whole {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method(Whole(visitor))
        }
    )*};
}

type Name = &'static str;

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Timed<'_, D> {
    type Error = D::Error;

    forward! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i128() deserialize_u128()
        deserialize_string() deserialize_bytes() deserialize_byte_buf() deserialize_identifier()
        deserialize_unit() deserialize_unit_struct(name: Name) deserialize_ignored_any()
        deserialize_enum(name: Name, variants: &'static [Name])
    }

    whole! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    wrap! {
        deserialize_str() "", deserialize_option() "", deserialize_seq() "", deserialize_map() "",
        deserialize_tuple(len: usize) "", deserialize_tuple_struct(name: Name, len: usize) name,
        deserialize_newtype_struct(name: Name) name, deserialize_struct(name: Name, fields: &'static [Name]) name,
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Timed<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }
    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.0.visit_str(text)
    }
    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.0.visit_borrowed_str(text)
    }
    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }
    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(Timed(inner, self.1))
    }
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(Timed(inner, self.1))
    }
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Timed(items, self.1))
    }
    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Timed(members, self.1))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Timed<'_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Timed(inner, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Timed<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Timed(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Timed<'_, A> {
    type Error = A::Error;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Timed(seed, self.1))
    }
}

/// The integer that a float is exactly, if no other integer would have been rounded to it.
fn exactly(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < 2_f64.powi(53)).then_some(number as i64)
}

/// Takes `12.0` for an integer, as data frames write those of a column with gaps.
struct Whole<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for Whole<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }
    fn visit_i64<E: Error>(self, number: i64) -> Result<V::Value, E> {
        self.0.visit_i64(number)
    }
    fn visit_u64<E: Error>(self, number: u64) -> Result<V::Value, E> {
        self.0.visit_u64(number)
    }
    fn visit_f64<E: Error>(self, number: f64) -> Result<V::Value, E> {
        match exactly(number) {
            Some(whole) => self.0.visit_i64(whole),
            None => self.0.visit_f64(number),
        }
    }
}

struct TimeVisitor<'a, V> {
    kind: TimeType,
    dates: &'a Dates,
    visitor: V,
}

impl<'de, V: Visitor<'de>> Visitor<'de> for TimeVisitor<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time")
    }
    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.kind.visit(text, self.dates, self.visitor)
    }
    fn visit_i64<E: Error>(self, number: i64) -> Result<V::Value, E> {
        match (self.kind, &self.dates.format) {
            (TimeType::Millis, None) => self.visitor.visit_newtype_struct(number.into_deserializer()),
            _ => self.visit_str(&number.to_string()),
        }
    }
    fn visit_u64<E: Error>(self, number: u64) -> Result<V::Value, E> {
        self.visit_i64(number.try_into().map_err(E::custom)?)
    }
    fn visit_f64<E: Error>(self, number: f64) -> Result<V::Value, E> {
        match exactly(number) {
            Some(whole) => self.visit_i64(whole),
            None => Err(E::custom(format_args!(
                "{number} is not a time in whole milliseconds; read it as an `f64`"
            ))),
        }
    }
    /// Serde's own form of a `SystemTime`.
    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<V::Value, A::Error> {
        self.visitor.visit_map(members)
    }
}
