//! Writes JSON, and refuses the floats that it has no form for. `serde_json` alone makes those `null`.

use std::fmt::Display;
use std::io::{self, Write};

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::{Error, Result};

#[inline]
pub fn write<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) -> Result<()> {
    let mut has_null = false;
    value.serialize(&mut serde_json::Serializer::with_formatter(out, NoteNull(&mut has_null)))?;
    if has_null { value.serialize(Finite) } else { Ok(()) }
}

struct NoteNull<'a>(&'a mut bool);

impl Formatter for NoteNull<'_> {
    #[inline]
    fn write_null<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        *self.0 = true;
        out.write_all(b"null")
    }
}

/// Looks through a value, and fails at a float that is not finite.
struct Finite;

/// Methods that have nothing to look at.
macro_rules! pass {
    ($output:ty = $value:expr; $($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$output> {
            Ok($value)
        }
    )*};
}

type Name = &'static str;

impl Serializer for Finite {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, x: f64) -> Result<()> {
        match x.is_finite() {
            true => Ok(()),
            false => Err(Error::custom(format_args!("JSON has no {x}; make it `None` or text first"))),
        }
    }
    fn serialize_f32(self, x: f32) -> Result<()> {
        self.serialize_f64(x.into())
    }
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        value.serialize(self)
    }
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Result<()> {
        value.serialize(self)
    }
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        value: &T,
    ) -> Result<()> {
        value.serialize(self)
    }
    fn collect_str<T: Display + ?Sized>(self, _: &T) -> Result<()> {
        Ok(())
    }

    pass! {
        () = ();
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8]) serialize_none()
        serialize_unit() serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }
    pass! {
        Self = Self;
        serialize_seq(Option<usize>) serialize_map(Option<usize>) serialize_struct(Name, usize)
        serialize_tuple(usize) serialize_tuple_struct(Name, usize)
        serialize_tuple_variant(Name, u32, Name, usize) serialize_struct_variant(Name, u32, Name, usize)
    }
}

macro_rules! look_at_parts {
    ($($shape:ident { $($method:ident($($key:ty)?))* })*) => {$(
        impl ser::$shape for Finite {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $key,)? part: &T) -> Result<()> {
                part.serialize(Self)
            })*
            fn end(self) -> Result<()> {
                Ok(())
            }
        }
    )*};
}

look_at_parts! {
    SerializeSeq { serialize_element() } SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() } SerializeTupleVariant { serialize_field() }
    SerializeStruct { serialize_field(Name) } SerializeStructVariant { serialize_field(Name) }
    SerializeMap { serialize_key() serialize_value() }
}
