//! The bytes of stored values. Each value starts with a tag that says what it is, so it can be skipped, and a
//! reader that expects something else finds out.
//!
//! The format is our own because MessagePack and CBOR read `Some(None)` and `Some(())` back as `None`.

use std::fmt;

/// A byte below `SHORT_TEXT` is that number; one below `UNIT` is text of as many bytes as it is beyond it.
pub(crate) mod tag {
    pub const SHORT_TEXT: u8 = 0x80;
    pub const UNIT: u8 = 0xc0;
    pub const NONE: u8 = 0xc1;
    pub const SOME: u8 = 0xc2;
    pub const FALSE: u8 = 0xc3;
    pub const TRUE: u8 = 0xc4;
    pub const NATURAL: u8 = 0xc5;
    pub const NEGATIVE: u8 = 0xc6;
    pub const F32: u8 = 0xc7;
    pub const F64: u8 = 0xc8;
    pub const TEXT: u8 = 0xc9;
    pub const BYTES: u8 = 0xca;
    pub const LIST: u8 = 0xcb;
    pub const MAP: u8 = 0xcc;
    pub const END: u8 = 0xcd;
}

/// Why a value could not be written or read.
#[derive(Debug)]
pub struct Unfit(pub(crate) Box<str>);

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unfit {}

#[cold]
pub(crate) fn expected(what: &str) -> Unfit {
    Unfit(format!("expected {what}, but something else is stored").into())
}

#[derive(Default)]
pub struct Encoder(pub(crate) Vec<u8>);

impl Encoder {
    #[inline]
    pub(crate) fn tag(&mut self, tag: u8) {
        self.0.push(tag);
    }

    /// LEB128.
    #[inline]
    fn varint(&mut self, mut number: u128) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    #[inline]
    pub(crate) fn natural(&mut self, number: u128) {
        if number >= tag::SHORT_TEXT.into() {
            self.tag(tag::NATURAL);
        }
        self.varint(number);
    }

    #[inline]
    pub(crate) fn integer(&mut self, number: i128) {
        if number >= 0 {
            return self.natural(number as u128);
        }
        self.tag(tag::NEGATIVE);
        self.varint(!number as u128);
    }

    #[inline]
    pub(crate) fn text(&mut self, text: &str) {
        if text.len() >= usize::from(tag::UNIT - tag::SHORT_TEXT) {
            return self.sized(tag::TEXT, text.as_bytes());
        }
        self.tag(tag::SHORT_TEXT + text.len() as u8);
        self.0.extend_from_slice(text.as_bytes());
    }

    pub(crate) fn sized(&mut self, tag: u8, bytes: &[u8]) {
        self.tag(tag);
        self.varint(bytes.len() as u128);
        self.0.extend_from_slice(bytes);
    }
}

/// A tag with what belongs to it. `Some`, `List` and `Map` are followed by other values.
pub(crate) enum Token<'a> {
    Unit,
    None,
    Some,
    Bool(bool),
    Natural(u128),
    Negative(i128),
    F32(f32),
    F64(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List,
    Map,
    End,
}

pub struct Decoder<'a>(pub(crate) &'a [u8]);

impl<'a> Decoder<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn take(&mut self, len: usize) -> Result<&'a [u8], Unfit> {
        self.0.split_off(..len).ok_or_else(|| expected("more bytes"))
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Unfit> {
        Ok(self.take(N)?.try_into().expect("that many were taken"))
    }

    #[inline]
    fn varint(&mut self) -> Result<u128, Unfit> {
        let mut number = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let [byte] = self.array()?;
            number |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(expected("a number of up to 128 bits"))
    }

    fn sized(&mut self) -> Result<&'a [u8], Unfit> {
        let len = self.varint()?;
        self.take(len.try_into().unwrap_or(usize::MAX))
    }

    #[inline(always)]
    pub(crate) fn token(&mut self) -> Result<Token<'a>, Unfit> {
        let text = |bytes| str::from_utf8(bytes).map(Token::Text).map_err(|_| expected("UTF-8"));
        Ok(match self.array()? {
            [small @ ..tag::SHORT_TEXT] => Token::Natural(small.into()),
            [short @ tag::SHORT_TEXT..tag::UNIT] => text(self.take((short - tag::SHORT_TEXT).into())?)?,
            [tag::UNIT] => Token::Unit,
            [tag::NONE] => Token::None,
            [tag::SOME] => Token::Some,
            [tag::FALSE] => Token::Bool(false),
            [tag::TRUE] => Token::Bool(true),
            [tag::NATURAL] => Token::Natural(self.varint()?),
            [tag::NEGATIVE] => Token::Negative(!(self.varint()? as i128)),
            [tag::F32] => Token::F32(f32::from_le_bytes(self.array()?)),
            [tag::F64] => Token::F64(f64::from_le_bytes(self.array()?)),
            [tag::TEXT] => text(self.sized()?)?,
            [tag::BYTES] => Token::Bytes(self.sized()?),
            [tag::LIST] => Token::List,
            [tag::MAP] => Token::Map,
            [tag::END] => Token::End,
            _ => return Err(expected("a known tag")),
        })
    }

    /// Takes `tag` if it comes next.
    #[inline]
    pub(crate) fn takes(&mut self, tag: u8) -> bool {
        self.0.first() == Some(&tag) && self.0.split_off_first().is_some()
    }

    #[inline]
    pub(crate) fn number<T: TryFrom<u128> + TryFrom<i128>>(&mut self) -> Result<T, Unfit> {
        let number = match self.token()? {
            Token::Natural(number) => T::try_from(number).ok(),
            Token::Negative(number) => T::try_from(number).ok(),
            _ => None,
        };
        number.ok_or_else(|| expected("a number"))
    }

    #[inline]
    pub(crate) fn text(&mut self) -> Result<&'a str, Unfit> {
        if let Token::Text(text) = self.token()? { Ok(text) } else { Err(expected("text")) }
    }

    /// The bytes of the next value, whatever it is.
    pub(crate) fn skip(&mut self) -> Result<&'a [u8], Unfit> {
        let (start, mut depth) = (self.0, 0);
        loop {
            match self.token()? {
                Token::Some => continue,
                Token::List | Token::Map => depth += 1,
                Token::End => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return Ok(&start[..start.len() - self.0.len()]);
            }
        }
    }
}
