//! One cell of a table, between Rust's types and a database's.

mod deserialize;
mod serialize;
pub(super) mod time;

use std::fmt;

use jiff::SignedDuration;

pub(super) use self::deserialize::from_row;
pub(super) use self::serialize::each_field;
use super::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Json(&'a str),
    /// Since 1970, in UTC.
    Time(SignedDuration),
    /// A time that an integer column takes too.
    Millis(i64),
}

impl Value<'_> {
    /// Appends a tag and the value. Checkpoints store these bytes, so a tag never changes its meaning. They say
    /// nothing of the column, which may have been altered by the time they are written.
    #[inline(always)]
    pub fn pack(self, out: &mut Vec<u8>) {
        let mut put = |tag: u8, head: &[u8], rest: &[u8]| {
            out.push(tag);
            out.extend_from_slice(head);
            out.extend_from_slice(rest);
        };
        let length = |bytes: &[u8]| (bytes.len() as u32).to_le_bytes();
        match self {
            Self::Null => put(0, &[], &[]),
            Self::Bool(yes) => put(1, &[yes.into()], &[]),
            Self::Int(n) => match i64::try_from(n) {
                Ok(n) => put(2, &n.to_le_bytes(), &[]),
                Err(_) => put(3, &n.to_le_bytes(), &[]),
            },
            Self::Float(x) => put(4, &x.to_le_bytes(), &[]),
            Self::Text(text) => put(5, &length(text.as_bytes()), text.as_bytes()),
            Self::Bytes(bytes) => put(6, &length(bytes), bytes),
            Self::Json(json) => put(7, &length(json.as_bytes()), json.as_bytes()),
            Self::Time(at) => put(8, &at.as_secs().to_le_bytes(), &at.subsec_nanos().to_le_bytes()),
            Self::Millis(n) => put(9, &n.to_le_bytes(), &[]),
        }
    }

    /// The bytes of text, JSON or a blob.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// For an error.
    pub fn describe(self) -> String {
        match self {
            Self::Null => "NULL".to_owned(),
            Self::Bool(yes) => format!("the bool {yes}"),
            Self::Int(n) => format!("the integer {n}"),
            Self::Float(x) => format!("the float {x:?}"),
            Self::Text(text) => format!("the text {:?}", format!("{text:.60}")),
            Self::Bytes(bytes) => format!("{} bytes", bytes.len()),
            Self::Json(json) => format!("the JSON {json:.60}"),
            Self::Time(at) => format!("the time {} s after 1970", at.as_secs()),
            Self::Millis(n) => format!("Millis({n})"),
        }
    }
}

/// As a text column holds it. Times have a fixed width, so that they sort. It fails for what has no such form.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(yes) => write!(f, "{yes}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Float(x) => write!(f, "{x}"),
            Self::Text(text) | Self::Json(text) => f.write_str(text),
            Self::Time(at) => write!(f, "{:.9}Z", time::civil(at).ok_or(fmt::Error)?),
            Self::Millis(n) => write!(f, "{:.3}Z", time::civil(time::of_millis(n)).ok_or(fmt::Error)?),
            Self::Null | Self::Bytes(_) => Err(fmt::Error),
        }
    }
}

/// Reads what [`Value::pack`] wrote.
pub(super) struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Value<'a>> {
        self.tagged().ok_or_else(|| "the stored rows are damaged".into())
    }

    #[inline(always)]
    fn tagged(&mut self) -> Option<Value<'a>> {
        Some(match self.fixed()? {
            [0] => Value::Null,
            [1] => Value::Bool(self.fixed()? != [0]),
            [2] => Value::Int(i64::from_le_bytes(self.fixed()?).into()),
            [3] => Value::Int(i128::from_le_bytes(self.fixed()?)),
            [4] => Value::Float(f64::from_le_bytes(self.fixed()?)),
            [5] => Value::Text(str::from_utf8(self.counted()?).ok()?),
            [6] => Value::Bytes(self.counted()?),
            [7] => Value::Json(str::from_utf8(self.counted()?).ok()?),
            [8] => Value::Time(SignedDuration::new(
                i64::from_le_bytes(self.fixed()?),
                i32::from_le_bytes(self.fixed()?),
            )),
            [9] => Value::Millis(i64::from_le_bytes(self.fixed()?)),
            _ => return None,
        })
    }

    #[inline]
    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    #[inline]
    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(self.fixed()?);
        self.0.split_off(..length as usize)
    }
}
