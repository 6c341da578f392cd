//! Writes rows as CSV that the spout reads back unchanged.

use std::fmt::{Display, Write};

use serde::ser::{Impossible, Serialize, Serializer};
use trident_runtime::BoxError;

use super::formula::needs_apostrophe;
use super::number::may_be_thousands;
use super::parser::is_total_label;
use crate::files::values::{FieldWriter, Problem, refuse, write_fields};
use crate::files::write::{Encoder, Encodes};

#[derive(Clone, Debug)]
pub struct CsvEncoder {
    pub(super) delimiter: u8,
    pub(super) has_header: bool,
    pub(super) is_verbatim: bool,
}

impl Default for CsvEncoder {
    fn default() -> Self {
        Self { delimiter: b',', has_header: true, is_verbatim: false }
    }
}

impl Encoder for CsvEncoder {
    fn header(&self, fields: &[&str], out: &mut Vec<u8>) {
        if self.has_header {
            out.extend(
                fields.join(char::from(self.delimiter).encode_utf8(&mut [0; 4])).bytes().chain(*b"\n"),
            );
        }
    }
}

impl<Row: Serialize> Encodes<Row> for CsvEncoder {
    fn encode(&self, rows: &[Row], fields: &[&str], out: &mut Vec<u8>) -> Result<(), BoxError> {
        // Any separator counts, since a spreadsheet may choose another than ours.
        let needs_quotes = std::array::from_fn(|byte| {
            b"\",;|\t\r\n".contains(&(byte as u8)) || byte as u8 == self.delimiter
        });
        let mut writer =
            Writer { encoder: self, needs_quotes, out, scratch: String::new(), is_optional: false };
        for row in rows {
            let start = writer.out.len();
            write_fields(row, fields, &mut writer)?;
            // Nothing but separators would be a blank row.
            if writer.out.len() - start < fields.len() {
                writer.out.extend_from_slice(b"\"\"");
            }
            writer.out.push(b'\n');
        }
        Ok(())
    }
}

struct Writer<'a> {
    encoder: &'a CsvEncoder,
    needs_quotes: [bool; 256],
    out: &'a mut Vec<u8>,
    scratch: String,
    /// Whether an empty cell would be read as `None`.
    is_optional: bool,
}

impl FieldWriter for Writer<'_> {
    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, index: usize, value: &T) -> Result<(), Problem> {
        if index > 0 {
            self.out.push(self.encoder.delimiter);
        }
        self.is_optional = false;
        value.serialize(self)
    }
}

impl Writer<'_> {
    #[inline]
    fn number(&mut self, text: &str) -> Result<(), Problem> {
        match self.encoder.delimiter {
            b'.' | b'-' | b'+' => self.quoted(text, ""),
            b';' if may_be_thousands(text) => self.out.extend(text.bytes().chain(*b"0")),
            _ => self.out.extend_from_slice(text.as_bytes()),
        }
        Ok(())
    }

    fn quoted(&mut self, text: &str, mark: &str) {
        self.out.push(b'"');
        self.out.extend_from_slice(mark.as_bytes());
        for part in text.split_inclusive('"') {
            self.out.extend_from_slice(part.as_bytes());
            self.out.extend(part.ends_with('"').then_some(b'"'));
        }
        self.out.push(b'"');
    }
}

macro_rules! numbers {
    ($($library:ident $method:ident($type:ty),)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Problem> {
            self.number($library::Buffer::new().format(value))
        }
    )*};
}

type Name = &'static str;
type Never = Impossible<(), Problem>;

impl Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Problem;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    #[inline]
    fn serialize_str(self, text: &str) -> Result<(), Problem> {
        let bytes = text.as_bytes();
        if !self.encoder.is_verbatim && (needs_apostrophe(text) || text.is_empty() && self.is_optional) {
            self.quoted(text, "'");
        } else if bytes.iter().any(|&byte| self.needs_quotes[usize::from(byte)])
            || bytes.trim_ascii().len() < bytes.len()
            || is_total_label(bytes)
            || text.starts_with(['\u{feff}'])
            || text.starts_with("sep=")
        {
            self.quoted(text, "");
        } else {
            self.out.extend_from_slice(bytes);
        }
        Ok(())
    }

    numbers! {
        itoa serialize_i8(i8), itoa serialize_i16(i16), itoa serialize_i32(i32), itoa serialize_i64(i64),
        itoa serialize_u8(u8), itoa serialize_u16(u16), itoa serialize_u32(u32), itoa serialize_u64(u64),
        itoa serialize_i128(i128), itoa serialize_u128(u128), zmij serialize_f32(f32), zmij serialize_f64(f64),
    }

    fn serialize_bool(self, value: bool) -> Result<(), Problem> {
        self.number(if value { "true" } else { "false" })
    }

    fn serialize_char(self, letter: char) -> Result<(), Problem> {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<(), Problem> {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        write!(text, "{value}").map_err(Problem::new)?;
        self.serialize_str(&text)?;
        Ok(self.scratch = text)
    }

    /// The `raw` of `split_errors` is bytes.
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, _: I) -> Result<(), Problem> {
        Err(Problem::new(
            "a cell cannot hold a list; make it text first, as `String::from_utf8_lossy` does with bytes",
        ))
    }

    fn serialize_none(self) -> Result<(), Problem> {
        Ok(())
    }

    fn serialize_unit(self) -> Result<(), Problem> {
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Problem> {
        self.is_optional = true;
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Result<(), Problem> {
        value.serialize(self)
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Result<(), Problem> {
        self.serialize_str(variant)
    }

    refuse! {
        "a cell holds one plain value; give each part a field of its own";
        serialize_bytes(&[u8]) -> (); serialize_unit_struct(Name) -> ();
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_map(Option<usize>) -> Never; serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct(Name, usize) -> Never; serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
}
