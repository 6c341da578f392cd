//! From a record to a row: finds what each field is called after, and hands it to serde.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Error;
use serde_json::value::RawValue;
use trident_runtime::source::Schema;

use super::field::{Bytes, Missing, Timestamp};
use crate::kafka::layout::{Format, Layout, Part, is_explicit};

const NULL_VALUE: &str = "the record's value is null; declare an `Option`, or use `split_errors`";

#[derive(Clone, Copy, Default)]
pub struct Record<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
}

/// A member's name, which is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

pub struct Decoder<'a> {
    layout: &'a Layout,
    schema: &'static Schema,
    /// Whether a field can only be a member, so that a value has to be an object.
    needs_object: bool,
    /// Whether a field may be a member.
    reads_members: bool,
    record: Record<'a>,
    /// Those of the record's value, not yet parsed.
    members: Vec<(Name<'a>, &'a RawValue)>,
}

impl<'a> Decoder<'a> {
    pub fn new(layout: &'a Layout, schema: &'static Schema) -> Self {
        let is_json = layout.format == Format::Json;
        let needs_object = is_json && schema.names.iter().any(|name| layout.part(name).is_none());
        let reads_members = needs_object
            || is_json && (schema.is_struct || !schema.names.iter().all(|name| is_explicit(name)));
        Self { layout, schema, needs_object, reads_members, record: Record::default(), members: Vec::new() }
    }

    /// Decodes into `slot`, whose buffers are used again.
    #[inline]
    pub fn decode<'r, Row: DeserializeOwned>(
        &mut self,
        record: Record<'a>,
        slot: &'r mut Option<Row>,
    ) -> Result<&'r Row, String> {
        self.load(record)?;
        let result = match self.schema.names {
            [name] if !self.schema.is_struct => self.field(name, Slot(slot)),
            _ => Slot(slot).deserialize(&*self),
        };
        result.map_err(|error| error.to_string())
    }

    fn load(&mut self, record: Record<'a>) -> Result<(), String> {
        self.record = record;
        self.members.clear();
        let is_object = |value: &[u8]| value.trim_ascii_start().starts_with(b"{");
        let Some(value) =
            record.value.filter(|value| self.needs_object || self.reads_members && is_object(value))
        else {
            return Ok(());
        };
        // Checked once, the text need not be checked again for each string in it.
        let text =
            simdutf8::compat::from_utf8(value).map_err(|error| format!("the value is not JSON: {error}"))?;
        let mut json = serde_json::Deserializer::from_str(text);
        let parsed = json.deserialize_map(Members(&mut self.members)).and_then(|()| json.end());
        parsed.map_err(|error| format!("the value is not a JSON object: {error}"))
    }

    #[inline]
    fn member(&self, name: &str) -> Option<&'a RawValue> {
        self.members.iter().rfind(|(member, _)| member.0 == name).map(|&(_, value)| value)
    }

    #[inline]
    fn field<S: DeserializeSeed<'a>>(&self, name: &str, seed: S) -> Result<S::Value, Error> {
        let member = self.member(name);
        let result = match (self.layout.part(name), member) {
            (Some(_), Some(_)) if !is_explicit(name) => Err(ambiguous(name)),
            (Some(part), _) => self.part(part, seed),
            (None, Some(member)) => seed.deserialize(member),
            (None, None) => seed.deserialize(Missing(|| self.why_missing())),
        };
        result.map_err(|error| in_field(name, &error))
    }

    #[inline]
    fn part<S: DeserializeSeed<'a>>(&self, part: Part, seed: S) -> Result<S::Value, Error> {
        let Record { key, value, partition, offset, timestamp } = self.record;
        match (part, key, value, timestamp) {
            (Part::Key, Some(key), ..) => seed.deserialize(Bytes(key)),
            (Part::Key, ..) => seed.deserialize(Missing(|| "the record has no key; declare an `Option`")),
            (Part::Value, _, Some(value), _) if self.layout.format == Format::Raw => {
                seed.deserialize(Bytes(value))
            }
            (Part::Value, _, Some(value), _) => {
                let mut json = serde_json::Deserializer::from_slice(value);
                seed.deserialize(&mut json).and_then(|value| json.end().map(|()| value))
            }
            (Part::Value, ..) => seed.deserialize(Missing(|| NULL_VALUE)),
            (Part::Partition, ..) => seed.deserialize(serde_json::Value::from(partition)),
            (Part::Offset, ..) => seed.deserialize(serde_json::Value::from(offset)),
            (Part::Timestamp, .., Some(millis)) => seed.deserialize(Timestamp(millis)),
            (Part::Timestamp, ..) => seed.deserialize(Missing(|| "the record has none; declare an `Option`")),
        }
    }

    #[cold]
    fn why_missing(&self) -> String {
        const SHOWN: usize = 20;
        let names: Vec<_> =
            self.members.iter().take(SHOWN).map(|(name, _)| format!("{:?}", name.0)).collect();
        match self.record.value {
            None => NULL_VALUE.into(),
            Some(_) if names.is_empty() => "the object is empty".into(),
            Some(_) => format!("the object has no such member; it has {}", names.join(", ")),
        }
    }

    /// The parts among `fields`, then all members, so that serde's own rules for structs hold.
    fn entries<V: Visitor<'a>>(&self, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        let is_part = |name: &str| self.layout.part(name).is_some();
        let members =
            self.members.iter().filter(|(name, _)| !(is_part(&name.0) && fields.contains(&&*name.0)));
        let members = members.map(|(name, value)| (&*name.0, Some(*value)));
        let entries = fields.iter().filter(|name| is_part(name)).map(|&name| (name, None)).chain(members);
        visitor.visit_map(Entries { decoder: self, entries, current: ("", None) }).map_err(|error| match self
            .record
            .value
        {
            None if self.needs_object => Error::custom(format!("{error}: {NULL_VALUE}")),
            _ => error,
        })
    }
}

#[cold]
fn ambiguous(name: &str) -> Error {
    Error::custom(format!(
        "both the record and its JSON object have one; for the member say `.members([{name:?}])`, for the record's call the field `kafka_{name}`"
    ))
}

#[cold]
fn in_field(name: &str, error: &Error) -> Error {
    // Its place counts from the start of the member, which would mislead.
    let (text, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    Error::custom(format!("field `{name}`: {}", text.strip_suffix(&place).unwrap_or(&text)))
}

/// The decoder is the deserializer of a whole row.
impl<'a> Deserializer<'a> for &Decoder<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.entries(self.schema.names, visitor)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.entries(fields, visitor)
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Fields(self, self.schema.names.iter()))
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple_struct map enum identifier ignored_any
    }
}

struct Fields<'d, 'a>(&'d Decoder<'a>, std::slice::Iter<'static, &'static str>);

impl<'a> SeqAccess<'a> for Fields<'_, 'a> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.1.next().map(|name| self.0.field(name, seed)).transpose()
    }
}

/// A name, with its value if it is a member.
type Entry<'d, 'a> = (&'d str, Option<&'a RawValue>);

struct Entries<'d, 'a, I> {
    decoder: &'d Decoder<'a>,
    entries: I,
    current: Entry<'d, 'a>,
}

impl<'d, 'a, I: Iterator<Item = Entry<'d, 'a>>> MapAccess<'a> for Entries<'d, 'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some(entry) = self.entries.next() else { return Ok(None) };
        self.current = entry;
        seed.deserialize(StrDeserializer::new(entry.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        match self.current {
            (name, Some(member)) => seed.deserialize(member).map_err(|error| in_field(name, &error)),
            (name, None) => self.decoder.field(name, seed),
        }
    }
}

/// Splits an object into its members.
struct Members<'m, 'a>(&'m mut Vec<(Name<'a>, &'a RawValue)>);

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(())
    }
}

/// Overwrites the last row, so that its strings keep their buffers.
struct Slot<'r, Row>(&'r mut Option<Row>);

impl<'a, 'r, Row: Deserialize<'a>> DeserializeSeed<'a> for Slot<'r, Row> {
    type Value = &'r Row;

    #[inline]
    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<&'r Row, D::Error> {
        match self.0 {
            Some(row) => Row::deserialize_in_place(from, row).map(|()| &*row),
            empty => Ok(empty.insert(Row::deserialize(from)?)),
        }
    }
}
