//! Values in PostgreSQL's binary form, which `COPY`, arrays and answers share.

use std::fmt::Write;

use bytes::{BufMut, BytesMut};
use jiff::SignedDuration;
use serde_json::value::RawValue;
use tokio_postgres::Row;
use tokio_postgres::types::{self, FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::sql::Result;
use crate::sql::backend::OnRow;
use crate::sql::columns::{Column, Kind, Misfit};
use crate::sql::values::{Value, time};

/// PostgreSQL counts from 2000.
const EPOCH_SECONDS: i64 = 946_684_800;
const DAY_SECONDS: i64 = 86_400;

/// The types whose binary form is written here. All others travel as text.
const NATIVE: [(Kind, Type); 13] = [
    (Kind::Bool, Type::BOOL),
    (Kind::Int2, Type::INT2),
    (Kind::Int4, Type::INT4),
    (Kind::Int8, Type::INT8),
    (Kind::Float4, Type::FLOAT4),
    (Kind::Float8, Type::FLOAT8),
    (Kind::Text, Type::TEXT),
    (Kind::Bytes, Type::BYTEA),
    (Kind::Json, Type::JSON),
    (Kind::Jsonb, Type::JSONB),
    (Kind::Timestamptz, Type::TIMESTAMPTZ),
    (Kind::Timestamp, Type::TIMESTAMP),
    (Kind::Date, Type::DATE),
];

pub(super) fn kind_of(of: &Type) -> Kind {
    match of.kind() {
        types::Kind::Array(_) => Kind::Array,
        types::Kind::Enum(_) => Kind::Text,
        _ if [Type::VARCHAR, Type::BPCHAR].contains(of) => Kind::Text,
        _ => NATIVE.into_iter().find(|(_, native)| native == of).map_or(Kind::Parsed, |(kind, _)| kind),
    }
}

/// The type in which values of a kind are sent.
pub(super) fn carrier(kind: Kind) -> Type {
    NATIVE.into_iter().find(|&(native, _)| native == kind).map_or(Type::TEXT, |(_, carrier)| carrier)
}

/// Appends the value's length and bytes. `text` is room to work in.
#[inline(always)]
pub(super) fn encode(column: &Column, value: Value<'_>, text: &mut String, out: &mut Vec<u8>) -> Result<()> {
    column.admit(
        value,
        text,
        #[inline(always)]
        |fitted| put_fitted(column, fitted, out),
    )
}

#[inline(always)]
fn put_fitted(column: &Column, value: Value<'_>, out: &mut Vec<u8>) -> Result<()> {
    let mut put = |bytes: &[u8]| {
        out.extend_from_slice(&(bytes.len() as i32).to_be_bytes());
        out.extend_from_slice(bytes);
    };
    let beyond = || column.refusal(value, Misfit::Range);
    match (column.kind, value) {
        (_, Value::Null) => out.extend_from_slice(&NULL),
        (_, Value::Bool(yes)) => put(&[yes.into()]),
        (Kind::Int2, Value::Int(n)) => put(&(n as i16).to_be_bytes()),
        (Kind::Int4, Value::Int(n)) => put(&(n as i32).to_be_bytes()),
        (_, Value::Int(n)) => put(&(n as i64).to_be_bytes()),
        (Kind::Float4, Value::Float(x)) => put(&(x as f32).to_be_bytes()),
        (_, Value::Float(x)) => put(&x.to_be_bytes()),
        (Kind::Jsonb, Value::Json(json)) => put(&[&[1], json.as_bytes()].concat()),
        (Kind::Array, Value::Json(json)) => put(array_literal(json)?.as_bytes()),
        (_, Value::Text(text) | Value::Json(text)) => put(text.as_bytes()),
        (_, Value::Bytes(bytes)) => put(bytes),
        (Kind::Date, Value::Time(at)) => {
            let days =
                (at.as_secs() - i64::from(at.subsec_nanos() < 0) - EPOCH_SECONDS).div_euclid(DAY_SECONDS);
            put(&i32::try_from(days).map_err(|_| beyond())?.to_be_bytes());
        }
        (_, Value::Time(at)) => {
            let seconds = (at.as_secs() - EPOCH_SECONDS).checked_mul(1_000_000).ok_or_else(beyond)?;
            put(&seconds.saturating_add(at.subsec_nanos().div_euclid(1000).into()).to_be_bytes());
        }
        (_, Value::Millis(_)) => unreachable!("`fit` makes it a time, an integer or text"),
    }
    Ok(())
}

pub(super) const NULL: [u8; 4] = (-1i32).to_be_bytes();

/// Numbers keep their spelling, since no type of Rust holds them all.
fn array_literal(json: &str) -> serde_json::Result<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    Ok(match json.as_bytes() {
        b"null" => "NULL".to_owned(),
        [b'[', ..] => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            let items = items.into_iter().map(|item| array_literal(item.get()));
            format!("{{{}}}", items.collect::<Result<Vec<_>, _>>()?.join(","))
        }
        [b'"', ..] => quoted(&serde_json::from_str::<String>(json)?),
        _ => quoted(json),
    })
}

/// A parameter that is an array, of elements that [`encode`] wrote.
#[derive(Debug, Default)]
pub(super) struct Array {
    pub length: usize,
    pub elements: Vec<u8>,
}

impl Array {
    /// The bytes of each element; `None` for NULL.
    pub fn cells(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let mut rest = &self.elements[..];
        std::iter::from_fn(move || {
            let length = i32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
            Some(usize::try_from(length).ok().and_then(|length| rest.split_off(..length)))
        })
    }
}

impl ToSql for Array {
    fn to_sql(&self, of: &Type, out: &mut BytesMut) -> Result<IsNull> {
        let types::Kind::Array(element) = of.kind() else { return Err("the parameter is no array".into()) };
        // One dimension, which may have NULLs; then the type, the length and the first index.
        [1, 1, element.oid(), self.length.try_into()?, 1].into_iter().for_each(|word| out.put_u32(word));
        out.extend_from_slice(&self.elements);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// A cell of an answer.
pub(super) struct Cell<'a>(pub Option<&'a [u8]>);

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self> {
        Ok(Self(Some(bytes)))
    }

    fn from_sql_null(_: &Type) -> Result<Self> {
        Ok(Self(None))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Decodes an answer whose columns are all of native types.
pub(super) fn each_row(rows: &[Row], on_row: OnRow<'_>) -> Result<()> {
    let Some(first) = rows.first() else { return Ok(()) };
    let kinds: Vec<_> = first.columns().iter().map(|column| kind_of(column.type_())).collect();
    let mut texts = vec![String::new(); kinds.len()];
    rows.iter().try_for_each(|row| {
        let cells = kinds.iter().zip(&mut texts).enumerate();
        let values = cells.map(|(place, (&kind, text))| match row.try_get(place)? {
            Cell(Some(bytes)) => decode(kind, bytes, text),
            Cell(None) => Ok(Value::Null),
        });
        on_row(&values.collect::<Result<Vec<_>>>()?)
    })
}

fn decode<'a>(kind: Kind, bytes: &'a [u8], text: &'a mut String) -> Result<Value<'a>> {
    let epoch = SignedDuration::from_secs(EPOCH_SECONDS);
    let instant =
        || bytes.try_into().map(|bytes| epoch + SignedDuration::from_micros(i64::from_be_bytes(bytes)));
    let civil = |at| time::civil(at).ok_or("a time is infinite, or beyond the year 9999");
    text.clear();
    Ok(match kind {
        Kind::Bool => Value::Bool(bytes != [0]),
        Kind::Int2 => Value::Int(i16::from_be_bytes(bytes.try_into()?).into()),
        Kind::Int4 => Value::Int(i32::from_be_bytes(bytes.try_into()?).into()),
        Kind::Int8 => Value::Int(i64::from_be_bytes(bytes.try_into()?).into()),
        Kind::Float4 => Value::Float(f32::from_be_bytes(bytes.try_into()?).into()),
        Kind::Float8 => Value::Float(f64::from_be_bytes(bytes.try_into()?)),
        Kind::Bytes => Value::Bytes(bytes),
        Kind::Json => Value::Json(str::from_utf8(bytes)?),
        Kind::Jsonb => Value::Json(str::from_utf8(bytes.get(1..).unwrap_or_default())?),
        Kind::Timestamptz => Value::Time(instant().map(|at| civil(at).map(|_| at))??),
        Kind::Timestamp => {
            write!(text, "{}", civil(instant()?)?)?;
            Value::Text(text)
        }
        Kind::Date => {
            let days = i64::from(i32::from_be_bytes(bytes.try_into()?));
            write!(text, "{}", civil(epoch + SignedDuration::from_secs(days * DAY_SECONDS))?.date())?;
            Value::Text(text)
        }
        _ => Value::Text(str::from_utf8(bytes)?),
    })
}
