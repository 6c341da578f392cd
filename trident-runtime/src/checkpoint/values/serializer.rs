//! Serde's data model in our encoding. Structs are maps by name, and enums are tagged as in JSON.

use serde::ser::{self, Serialize};

use crate::checkpoint::encoding::{Encoder, Unfit, tag};

impl ser::Error for Unfit {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self(message.to_string().into())
    }
}

/// An open list or map, inside the map of its variant if it has one.
pub struct Open<'e> {
    out: &'e mut Encoder,
    is_variant: bool,
}

impl Encoder {
    #[inline]
    fn open(&mut self, variant: Option<&str>, tag: u8) -> Result<Open<'_>, Unfit> {
        if let Some(variant) = variant {
            self.tag(tag::MAP);
            self.text(variant);
        }
        self.tag(tag);
        Ok(Open { out: self, is_variant: variant.is_some() })
    }
}

macro_rules! simple {
    ($out:ident; $($method:ident($($argument:tt: $type:ty),*) => $write:expr;)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<(), Unfit> {
            let $out = self;
            Ok($write)
        }
    )*};
}

macro_rules! opening {
    ($($method:ident($($argument:tt: $type:ty),*) => $variant:expr, $tag:ident;)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<Open<'e>, Unfit> {
            self.open($variant, tag::$tag)
        }
    )*};
}

impl<'e> ser::Serializer for &'e mut Encoder {
    type Ok = ();
    type Error = Unfit;
    type SerializeSeq = Open<'e>;
    type SerializeTuple = Open<'e>;
    type SerializeTupleStruct = Open<'e>;
    type SerializeTupleVariant = Open<'e>;
    type SerializeMap = Open<'e>;
    type SerializeStruct = Open<'e>;
    type SerializeStructVariant = Open<'e>;

    simple! { out;
        serialize_bool(value: bool) => out.tag(if value { tag::TRUE } else { tag::FALSE });
        serialize_i8(value: i8) => out.integer(value.into());
        serialize_i16(value: i16) => out.integer(value.into());
        serialize_i32(value: i32) => out.integer(value.into());
        serialize_i64(value: i64) => out.integer(value.into());
        serialize_i128(value: i128) => out.integer(value);
        serialize_u8(value: u8) => out.natural(value.into());
        serialize_u16(value: u16) => out.natural(value.into());
        serialize_u32(value: u32) => out.natural(value.into());
        serialize_u64(value: u64) => out.natural(value.into());
        serialize_u128(value: u128) => out.natural(value);
        serialize_f32(value: f32) => out.0.extend([tag::F32].into_iter().chain(value.to_le_bytes()));
        serialize_f64(value: f64) => out.0.extend([tag::F64].into_iter().chain(value.to_le_bytes()));
        serialize_char(value: char) => out.text(value.encode_utf8(&mut [0; 4]));
        serialize_str(value: &str) => out.text(value);
        serialize_bytes(value: &[u8]) => out.sized(tag::BYTES, value);
        serialize_none() => out.tag(tag::NONE);
        serialize_unit() => out.tag(tag::UNIT);
        serialize_unit_struct(_: &'static str) => out.tag(tag::UNIT);
        serialize_unit_variant(_: &'static str, _: u32, variant: &'static str) => out.text(variant);
    }

    opening! {
        serialize_seq(_: Option<usize>) => None, LIST;
        serialize_tuple(_: usize) => None, LIST;
        serialize_tuple_struct(_: &'static str, _: usize) => None, LIST;
        serialize_tuple_variant(_: &'static str, _: u32, variant: &'static str, _: usize) => Some(variant), LIST;
        serialize_map(_: Option<usize>) => None, MAP;
        serialize_struct(_: &'static str, _: usize) => None, MAP;
        serialize_struct_variant(_: &'static str, _: u32, variant: &'static str, _: usize) => Some(variant), MAP;
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unfit> {
        self.tag(tag::SOME);
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<(), Unfit> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<(), Unfit> {
        self.collect_map([(variant, value)])
    }
}

macro_rules! compound {
    ($($trait:ident { $($method:ident($($name:ident)?)),* })*) => {$(
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = Unfit;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Unfit> {
                    $(self.out.text($name);)?
                    value.serialize(&mut *self.out)
                }
            )*

            #[inline]
            fn end(self) -> Result<(), Unfit> {
                Ok((0..=u8::from(self.is_variant)).for_each(|_| self.out.tag(tag::END)))
            }
        }
    )*};
}
compound! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(name) }
    SerializeStructVariant { serialize_field(name) }
}
