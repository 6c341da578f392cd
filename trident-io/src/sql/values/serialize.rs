//! Turns a row's fields into values, through serde. What is not a plain value becomes JSON.

use std::fmt::{self, Display};

use jiff::SignedDuration;
use serde::ser::{self, Impossible, Serialize, Serializer};

use super::Value;
use crate::files::exact_json;
use crate::sql::Result;
use crate::sql::columns::{Column, Kind};

/// Calls `take` with each column and the row's value for it. A row is a tuple, or a bare value for one column.
#[inline]
pub fn each_field<Row: Serialize>(
    row: &Row,
    columns: &[Column],
    take: impl FnMut(&Column, Value<'_>) -> Result<(), String>,
) -> Result<()> {
    let mut fields = Fields { columns: columns.iter(), take };
    let result = match columns.len() {
        1 => ser::SerializeTuple::serialize_element(&mut &mut fields, row),
        _ => row.serialize(&mut fields),
    };
    result.map_err(|stop| match stop {
        Stop::Failed(cause) => cause.into(),
        Stop::Compound => format!("it needs {} fields, one for each column", columns.len()).into(),
    })
}

#[derive(Debug)]
enum Stop {
    /// The value has another shape than the serializer takes.
    Compound,
    Failed(String),
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Failed(cause) = self { cause } else { "it is not a plain value" })
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Failed(cause.to_string())
    }
}

type Done = Result<(), Stop>;
type Never = Impossible<(), Stop>;

/// Methods of a serializer for the shapes that it does not take.
macro_rules! refuse {
    ($($method:ident $(<$T:ident>)? ($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method $(<$T: Serialize + ?Sized>)? (self, $(_: $argument),*) -> Result<$output, Stop> {
            Err(Stop::Compound)
        }
    )*};
}

macro_rules! refuse_maps_and_variants {
    () => {
        type SerializeMap = Never;
        type SerializeStructVariant = Never;
        type SerializeTupleStruct = Never;
        type SerializeTupleVariant = Never;
        refuse! {
            serialize_map(Option<usize>) -> Never;
            serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> ();
            serialize_struct_variant(&'static str, u32, &'static str, usize) -> Never;
            serialize_tuple_struct(&'static str, usize) -> Never;
            serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Never;
        }
    };
}

/// Takes a tuple apart.
struct Fields<'a, F> {
    columns: std::slice::Iter<'a, Column>,
    take: F,
}

impl<F: FnMut(&Column, Value<'_>) -> Result<(), String>> Serializer for &mut Fields<'_, F> {
    type Ok = ();
    type Error = Stop;
    type SerializeTuple = Self;
    type SerializeSeq = Never;
    type SerializeStruct = Never;

    fn serialize_tuple(self, length: usize) -> Result<Self, Stop> {
        if length == self.columns.len() { Ok(self) } else { Err(Stop::Compound) }
    }

    refuse_maps_and_variants!();
    refuse! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_f32(f32) -> (); serialize_f64(f64) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_str(&str) -> (); serialize_bytes(&[u8]) -> (); serialize_none() -> (); serialize_some<T>(&T) -> ();
        serialize_unit() -> (); serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
        serialize_newtype_struct<T>(&'static str, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_struct(&'static str, usize) -> Never;
    }
}

impl<F: FnMut(&Column, Value<'_>) -> Result<(), String>> ser::SerializeTuple for &mut Fields<'_, F> {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, field: &T) -> Done {
        let column = self.columns.next().ok_or(Stop::Compound)?;
        let unfit = |cause: &dyn Display| Stop::Failed(format!("the value for {:?}: {cause}", column.name));
        let mut taken = Ok(());
        let plain = match column.kind {
            Kind::Json | Kind::Jsonb => Err(Stop::Compound),
            kind => field.serialize(Plain::new(
                kind,
                #[inline(always)]
                |value| taken = (self.take)(column, value),
            )),
        };
        match plain {
            Ok(()) => {}
            Err(Stop::Compound) => {
                let mut json = Vec::new();
                exact_json::write(&mut json, field).map_err(|error| unfit(&error))?;
                let json = str::from_utf8(&json).map_err(|error| unfit(&error))?;
                taken = (self.take)(column, if json == "null" { Value::Null } else { Value::Json(json) });
            }
            Err(error) => return Err(unfit(&error)),
        }
        taken.map_err(Stop::Failed)
    }

    fn end(self) -> Done {
        Ok(())
    }
}

/// Takes one value that a column can hold without JSON.
struct Plain<F> {
    take: F,
    /// To serde a `Vec<u8>` is a list like any other, so the column decides.
    kind: Kind,
}

impl<F: FnOnce(Value<'_>)> Plain<F> {
    #[inline]
    fn new(kind: Kind, take: F) -> Self {
        Self { take, kind }
    }

    #[inline(always)]
    fn give(self, value: Value<'_>) -> Done {
        Ok((self.take)(value))
    }
}

#[inline]
fn integer<N: TryFrom<i128>>(value: &(impl Serialize + ?Sized)) -> Result<N, Stop> {
    let mut found = None;
    let take = |value: Value<'_>| found = if let Value::Int(n) = value { n.try_into().ok() } else { None };
    value.serialize(Plain::new(Kind::Int8, take))?;
    found.ok_or(Stop::Compound)
}

macro_rules! give {
    ($($method:ident($type:ty) -> $variant:ident;)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Done {
            self.give(Value::$variant(value.into()))
        }
    )*};
}

impl<F: FnOnce(Value<'_>)> Serializer for Plain<F> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Blob<F>;
    type SerializeTuple = Blob<F>;
    type SerializeStruct = Clock<F>;

    refuse_maps_and_variants!();
    give! {
        serialize_bool(bool) -> Bool; serialize_str(&str) -> Text; serialize_bytes(&[u8]) -> Bytes;
        serialize_i8(i8) -> Int; serialize_i16(i16) -> Int; serialize_i32(i32) -> Int; serialize_i64(i64) -> Int;
        serialize_u8(u8) -> Int; serialize_u16(u16) -> Int; serialize_u32(u32) -> Int; serialize_u64(u64) -> Int;
        serialize_i128(i128) -> Int;  serialize_f64(f64) -> Float;
    }

    fn serialize_f32(self, x: f32) -> Done {
        // As an `f64`, 0.1 would be spelt with digits that it never had.
        let is_spelt = matches!(self.kind, Kind::Text | Kind::Parsed);
        if is_spelt { self.give(Value::Text(&x.to_string())) } else { self.give(Value::Float(x.into())) }
    }
    fn serialize_u128(self, n: u128) -> Done {
        self.give(Value::Int(n.try_into().map_err(|_| Stop::Compound)?))
    }
    fn serialize_char(self, letter: char) -> Done {
        self.give(Value::Text(letter.encode_utf8(&mut [0; 4])))
    }
    fn serialize_none(self) -> Done {
        self.give(Value::Null)
    }
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }
    fn serialize_unit(self) -> Done {
        self.give(Value::Null)
    }
    fn serialize_unit_struct(self, _: &'static str) -> Done {
        self.give(Value::Null)
    }
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.give(Value::Text(variant))
    }
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Done {
        if name == "Millis" { self.give(Value::Millis(integer(value)?)) } else { value.serialize(self) }
    }
    fn serialize_seq(self, length: Option<usize>) -> Result<Blob<F>, Stop> {
        (self.kind == Kind::Bytes)
            .then(|| Blob(self, Vec::with_capacity(length.unwrap_or(0))))
            .ok_or(Stop::Compound)
    }
    fn serialize_tuple(self, length: usize) -> Result<Blob<F>, Stop> {
        self.serialize_seq(Some(length))
    }
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Clock<F>, Stop> {
        if name == "SystemTime" { Ok(Clock(self, SignedDuration::ZERO)) } else { Err(Stop::Compound) }
    }
}

/// Gathers a list of bytes.
struct Blob<F>(Plain<F>, Vec<u8>);

macro_rules! gather_bytes {
    ($($shape:ident),*) => {$(
        impl<F: FnOnce(Value<'_>)> ser::$shape for Blob<F> {
            type Ok = ();
            type Error = Stop;

            #[inline]
            fn serialize_element<T: Serialize + ?Sized>(&mut self, byte: &T) -> Done {
                Ok(self.1.push(integer(byte)?))
            }
            fn end(self) -> Done {
                self.0.give(Value::Bytes(&self.1))
            }
        }
    )*};
}
gather_bytes!(SerializeSeq, SerializeTuple);

/// Gathers the fields of a `SystemTime`.
struct Clock<F>(Plain<F>, SignedDuration);

impl<F: FnOnce(Value<'_>)> ser::SerializeStruct for Clock<F> {
    type Ok = ();
    type Error = Stop;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        self.1 += match name {
            "secs_since_epoch" => SignedDuration::from_secs(integer(value)?),
            "nanos_since_epoch" => SignedDuration::from_nanos(integer(value)?),
            _ => return Err(Stop::Compound),
        };
        Ok(())
    }
    fn end(self) -> Done {
        self.0.give(Value::Time(self.1))
    }
}
