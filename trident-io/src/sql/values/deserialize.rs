//! Turns the values of a row into a user's type, through serde: the inverse of `serialize`.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::Error;

use super::{Value, time};

/// One value makes the type by itself. Several make a tuple, in order, or a struct, by `names`.
#[inline]
pub fn from_row<T: DeserializeOwned>(names: &[String], values: &[Value<'_>]) -> Result<T, Error> {
    match *values {
        [value] => T::deserialize(value),
        _ => T::deserialize(Row { names, values }),
    }
}

struct Row<'a> {
    names: &'a [String],
    values: &'a [Value<'a>],
}

impl<'de> Deserializer<'de> for Row<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self.names.iter().map(String::as_str).zip(self.values.iter().copied());
        MapDeserializer::new(entries).deserialize_any(visitor)
    }
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        SeqDeserializer::new(self.values.iter().copied()).deserialize_any(visitor)
    }
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct map struct enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Value<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Calls a method of the JSON parser, which has to use all of the text.
macro_rules! parse {
    ($json:expr, $method:ident($($argument:expr),*)) => {{
        let mut parser = serde_json::Deserializer::from_str($json);
        parser.$method($($argument),*).and_then(|value| parser.end().map(|()| value))
    }};
}

/// Methods for types that a text column holds as JSON. A number in text, as `numeric` comes, is JSON too.
macro_rules! text_is_json {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Error> {
            match self {
                Self::Text(json) | Self::Json(json) => parse!(json, $method($($argument,)* visitor)),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl Value<'_> {
    fn instant(self) -> Option<jiff::SignedDuration> {
        match self {
            Self::Time(at) => Some(at),
            Self::Text(text) => time::parse(text),
            _ => None,
        }
    }
}

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Bool(yes) => visitor.visit_bool(yes),
            Self::Int(n) => visitor.visit_i64(n.try_into().map_err(Error::custom)?),
            Self::Millis(n) => visitor.visit_i64(n),
            Self::Float(x) => visitor.visit_f64(x),
            Self::Text(text) => visitor.visit_str(text),
            Self::Bytes(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            Self::Json(json) => parse!(json, deserialize_any(visitor)),
            Self::Time(_) => visitor.visit_string(self.to_string()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Int(0) | Self::Text("false") => visitor.visit_bool(false),
            Self::Int(1) | Self::Text("true") => visitor.visit_bool(true),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Self::Bytes(bytes) = self { visitor.visit_bytes(bytes) } else { self.deserialize_any(visitor) }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Bytes(bytes) => visitor.visit_str(str::from_utf8(bytes).map_err(Error::custom)?),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self, Self::Null | Self::Json("null")) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if let Self::Json(json) = self {
            parse!(json, deserialize_newtype_struct(name, visitor))
        } else if name == "Millis"
            && let Some(at) = self.instant()
        {
            visitor.visit_newtype_struct(Self::Int(at.as_nanos().div_euclid(1_000_000)))
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == "SystemTime"
            && let Some(at) = self.instant()
        {
            let parts = [at.as_secs(), at.subsec_nanos().into()];
            SeqDeserializer::new(parts.into_iter()).deserialize_any(visitor)
        } else if let Self::Text(json) | Self::Json(json) = self {
            parse!(json, deserialize_struct(name, fields, visitor))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Self::Text(variant) if !variant.starts_with('{') => {
                visitor.visit_enum(variant.into_deserializer())
            }
            Self::Text(json) | Self::Json(json) => parse!(json, deserialize_enum(name, variants, visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Text(number) => visitor.visit_f64(number.parse().map_err(Error::custom)?),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    text_is_json! {
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_seq() deserialize_map() deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
    }

    forward_to_deserialize_any! { char unit unit_struct identifier ignored_any }
}
