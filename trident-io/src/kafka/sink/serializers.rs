//! Two narrow serializers: one opens a row into its fields, and one writes a key or a raw value.

use std::fmt;

use serde::ser::{self, Impossible, SerializeSeq, SerializeTuple};
use serde::{Serialize, Serializer};

use crate::files::exact_json;

/// Implements methods of [`Serializer`] that refuse their value.
macro_rules! refuse {
    ($($method:ident $(<$T:ident>)? ($($argument:ty),*) -> $result:ident;)*) => {$(
        fn $method $(<$T: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<Self::$result, Self::Error> {
            Err(ser::Error::custom("this is no row"))
        }
    )*};
}

/// The same for the values that neither serializer takes.
macro_rules! refuse_the_rest {
    () => {
        type SerializeTupleStruct = Impossible<Self::Ok, Self::Error>;
        type SerializeTupleVariant = Impossible<Self::Ok, Self::Error>;
        type SerializeMap = Impossible<Self::Ok, Self::Error>;
        type SerializeStruct = Impossible<Self::Ok, Self::Error>;
        type SerializeStructVariant = Impossible<Self::Ok, Self::Error>;

        refuse! {
            serialize_bool(bool) -> Ok; serialize_f32(f32) -> Ok; serialize_f64(f64) -> Ok;
            serialize_i8(i8) -> Ok; serialize_i16(i16) -> Ok; serialize_i32(i32) -> Ok; serialize_i64(i64) -> Ok;
            serialize_u16(u16) -> Ok; serialize_u32(u32) -> Ok; serialize_u64(u64) -> Ok;
            serialize_unit() -> Ok; serialize_unit_struct(&'static str) -> Ok;
            serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> Ok;
            serialize_tuple_struct(&'static str, usize) -> SerializeTupleStruct;
            serialize_tuple_variant(&'static str, u32, &'static str, usize) -> SerializeTupleVariant;
            serialize_map(Option<usize>) -> SerializeMap;
            serialize_struct(&'static str, usize) -> SerializeStruct;
            serialize_struct_variant(&'static str, u32, &'static str, usize) -> SerializeStructVariant;
        }
    };
}

/// Gives the elements of a tuple to `To`.
pub struct Fields<To>(pub To);

impl<To: SerializeTuple> Serializer for Fields<To> {
    type Ok = To::Ok;
    type Error = To::Error;
    type SerializeTuple = To;
    type SerializeSeq = Impossible<To::Ok, To::Error>;

    fn serialize_tuple(self, _: usize) -> Result<To, To::Error> {
        Ok(self.0)
    }

    refuse_the_rest!();
    refuse! {
        serialize_u8(u8) -> Ok; serialize_char(char) -> Ok; serialize_str(&str) -> Ok; serialize_bytes(&[u8]) -> Ok;
        serialize_none() -> Ok; serialize_some<T>(&T) -> Ok; serialize_newtype_struct<T>(&'static str, &T) -> Ok;
        serialize_unit_variant(&'static str, u32, &'static str) -> Ok;
        serialize_seq(Option<usize>) -> SerializeSeq;
    }
}

/// Writes text and bytes as they are, and anything else as JSON, into the empty `out`. `false` for `None`.
#[inline]
pub fn write_bytes<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> serde_json::Result<bool> {
    value.serialize(Verbatim { out, is_element: false }).or_else(|NotBytes| {
        out.clear();
        exact_json::write(out, value).map(|()| true)
    })
}

/// It holds no message, since each number that is a key takes this way.
#[derive(Debug)]
struct NotBytes;

impl fmt::Display for NotBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("neither text nor bytes")
    }
}

impl std::error::Error for NotBytes {}

impl ser::Error for NotBytes {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

struct Verbatim<'a> {
    out: &'a mut Vec<u8>,
    /// In a list, only a `u8` will do; outside one, a `u8` is a number.
    is_element: bool,
}

impl Verbatim<'_> {
    #[inline]
    fn whole(self) -> Result<Self, NotBytes> {
        if self.is_element { Err(NotBytes) } else { Ok(self) }
    }
}

impl Serializer for Verbatim<'_> {
    type Ok = bool;
    type Error = NotBytes;
    type SerializeTuple = Impossible<bool, NotBytes>;
    type SerializeSeq = Self;

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Result<bool, NotBytes> {
        self.whole()?.out.extend_from_slice(bytes);
        Ok(true)
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result<bool, NotBytes> {
        self.serialize_bytes(text.as_bytes())
    }

    fn serialize_char(self, letter: char) -> Result<bool, NotBytes> {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, name: &'static str) -> Result<bool, NotBytes> {
        self.serialize_str(name)
    }

    #[inline]
    fn serialize_u8(self, byte: u8) -> Result<bool, NotBytes> {
        self.out.push(byte);
        if self.is_element { Ok(true) } else { Err(NotBytes) }
    }

    fn serialize_none(self) -> Result<bool, NotBytes> {
        self.whole().map(|_| false)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<bool, NotBytes> {
        value.serialize(self.whole()?)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<bool, NotBytes> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Self, NotBytes> {
        self.out.reserve(len.unwrap_or(0));
        self.whole()
    }

    refuse_the_rest!();
    refuse!(serialize_tuple(usize) -> SerializeTuple;);
}

impl SerializeSeq for Verbatim<'_> {
    type Ok = bool;
    type Error = NotBytes;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, element: &T) -> Result<(), NotBytes> {
        element.serialize(Verbatim { out: self.out, is_element: true }).map(drop)
    }

    fn end(self) -> Result<bool, NotBytes> {
        Ok(true)
    }
}
