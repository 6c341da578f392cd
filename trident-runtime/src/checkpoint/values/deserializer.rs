//! Our encoding as serde's data model. It refuses to pass over anything that is stored, since the next snapshot
//! would then lose it.

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Visitor};

use crate::checkpoint::encoding::{Decoder, Token, Unfit, expected, tag};

impl de::Error for Unfit {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self(message.to_string().into())
    }
}

/// What `deserialize_ignored_any` says. The map around the value puts the field's name in its place.
const UNWANTED: &str = "a stored value has no place in the type any more";

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = Unfit;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Unfit> {
        match self.token()? {
            Token::Unit => visitor.visit_unit(),
            Token::None => visitor.visit_none(),
            Token::Some => visitor.visit_some(self),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Natural(wide) => match wide.try_into() {
                Ok(number) => visitor.visit_u64(number),
                Err(_) => visitor.visit_u128(wide),
            },
            Token::Negative(wide) => match wide.try_into() {
                Ok(number) => visitor.visit_i64(number),
                Err(_) => visitor.visit_i128(wide),
            },
            Token::F32(number) => visitor.visit_f32(number),
            Token::F64(number) => visitor.visit_f64(number),
            Token::Text(text) => visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Token::List => self.items(|items| visitor.visit_seq(items)),
            Token::Map => self.items(|items| visitor.visit_map(items)),
            Token::End => Err(expected("a value")),
        }
    }

    /// Serde would round an `f64` to an `f32` without a word.
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Unfit> {
        if let Token::F32(number) = self.token()? {
            visitor.visit_f32(number)
        } else {
            Err(expected("an `f32`"))
        }
    }

    /// Likewise a large integer.
    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Unfit> {
        match self.token()? {
            Token::F32(number) => visitor.visit_f32(number),
            Token::F64(number) => visitor.visit_f64(number),
            _ => Err(expected("a float")),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Unfit> {
        visitor.visit_newtype_struct(self)
    }

    /// Serde would take a tuple's items for the fields, in order.
    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Unfit> {
        if self.takes(tag::MAP) { self.items(|items| visitor.visit_map(items)) } else { Err(expected(name)) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Unfit> {
        match self.token()? {
            Token::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Token::Map => self.items(|items| visitor.visit_enum(MapAccessDeserializer::new(items))),
            _ => Err(expected(name)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Unfit> {
        Err(Unfit(UNWANTED.into()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf option unit unit_struct seq tuple
        tuple_struct map identifier
    }
}

/// The inside of a list or a map.
struct Items<'d, 'de> {
    input: &'d mut Decoder<'de>,
    /// The bytes from the last key on.
    key: &'de [u8],
}

impl<'de> Decoder<'de> {
    #[inline]
    fn items<T>(&mut self, visit: impl FnOnce(Items<'_, 'de>) -> Result<T, Unfit>) -> Result<T, Unfit> {
        let value = visit(Items { input: self, key: &[] })?;
        if self.takes(tag::END) {
            Ok(value)
        } else {
            Err(Unfit("more items are stored than the type has".into()))
        }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Unfit;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Unfit> {
        (self.input.0.first() != Some(&tag::END)).then(|| seed.deserialize(&mut *self.input)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Unfit;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Unfit> {
        self.key = self.input.0;
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Unfit> {
        seed.deserialize(&mut *self.input).map_err(|error| match Decoder(self.key).text() {
            Ok(field) if *error.0 == *UNWANTED => Unfit(format!("the stored field `{field}` is gone").into()),
            Ok(field) => Unfit(format!("in `{field}`: {error}").into()),
            Err(_) => error,
        })
    }
}
