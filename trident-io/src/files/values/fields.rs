//! Takes a sink's row apart into its fields.

use std::any::type_name;
use std::time::SystemTime;

use serde::ser::{Impossible, Serialize, SerializeStruct, SerializeTuple, Serializer};

use super::Problem;

pub trait FieldWriter {
    fn field<T: Serialize + ?Sized>(&mut self, index: usize, value: &T) -> Result<(), Problem>;
}

/// `row` is a tuple of `fields`, or a bare value if there is one. A `SystemTime` is given as RFC 3339 text.
#[inline]
pub fn write_fields<Row: Serialize>(
    row: &Row,
    fields: &[&str],
    writer: &mut impl FieldWriter,
) -> Result<(), Problem> {
    let mut parts = Parts { writer, index: 0, seconds: None };
    let written = match fields.len() {
        0 => Ok(()),
        1 => (&mut parts).serialize_element(row),
        _ => row.serialize(&mut parts),
    };
    written.map_err(|problem| {
        Problem::new(format_args!("cannot write the field `{}`: {problem}", fields[parts.index]))
    })
}

/// Serializes the row's tuple, and the two numbers that serde makes of a `SystemTime`.
struct Parts<'a, W> {
    writer: &'a mut W,
    index: usize,
    seconds: Option<u64>,
}

struct Rfc3339(jiff::Timestamp);

impl Serialize for Rfc3339 {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// The methods of a `Serializer` that fail with `$message`.
macro_rules! refuse {
    ($message:expr; $($method:ident$(<$T:ident>)?($($argument:ty),*) -> $ok:ty;)*) => {$(
        fn $method$(<$T: Serialize + ?Sized>)?(self $(, _: $argument)*) -> Result<$ok, Problem> {
            Err(Problem::new($message))
        }
    )*};
}
#[cfg(feature = "csv")]
pub(in crate::files) use refuse;

type Name = &'static str;
type Never = Impossible<(), Problem>;

impl<W: FieldWriter> Serializer for &mut Parts<'_, W> {
    type Ok = ();
    type Error = Problem;
    type SerializeTuple = Self;
    type SerializeStruct = Self;
    type SerializeSeq = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    #[inline]
    fn serialize_tuple(self, _: usize) -> Result<Self, Problem> {
        Ok(self)
    }

    fn serialize_none(self) -> Result<(), Problem> {
        self.writer.field(self.index, &None::<()>)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, time: &T) -> Result<(), Problem> {
        time.serialize(self)
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Self, Problem> {
        Ok(self)
    }

    fn serialize_u64(self, seconds: u64) -> Result<(), Problem> {
        Ok(self.seconds = Some(seconds))
    }

    fn serialize_u32(self, nanos: u32) -> Result<(), Problem> {
        let seconds = self.seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or(i64::MAX);
        self.writer
            .field(self.index, &Rfc3339(jiff::Timestamp::new(seconds, nanos as i32).map_err(Problem::new)?))
    }

    refuse! {
        "the row is not a tuple";
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_f32(f32) -> (); serialize_f64(f64) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_str(&str) -> (); serialize_bytes(&[u8]) -> ();
        serialize_unit() -> (); serialize_unit_struct(Name) -> (); serialize_unit_variant(Name, u32, Name) -> ();
        serialize_newtype_struct<T>(Name, &T) -> (); serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
}

impl<W: FieldWriter> SerializeTuple for &mut Parts<'_, W> {
    type Ok = ();
    type Error = Problem;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Problem> {
        if [type_name::<SystemTime>(), type_name::<Option<SystemTime>>()].contains(&type_name::<T>()) {
            value.serialize(&mut **self)?;
        } else {
            self.writer.field(self.index, value)?;
        }
        Ok(self.index += 1)
    }

    fn end(self) -> Result<(), Problem> {
        Ok(())
    }
}

impl<W: FieldWriter> SerializeStruct for &mut Parts<'_, W> {
    type Ok = ();
    type Error = Problem;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, _: Name, part: &T) -> Result<(), Problem> {
        part.serialize(&mut **self)
    }

    fn end(self) -> Result<(), Problem> {
        Ok(())
    }
}
