//! From a row to a record. What Kafka would refuse is refused here, before a checkpoint stores it for good.

use std::time::SystemTime;

use serde::Serialize;
use serde::ser::{Error as _, SerializeTuple};
use serde_json::{Error, Value};
use trident_runtime::Time;

use super::record::Record;
use super::serializers::{Fields, write_bytes};
use crate::files::exact_json;
use crate::kafka::layout::{Format, Layout, Part, is_explicit};
use crate::kafka::settings::Settings;

/// librdkafka's default for `message.max.bytes`, and what it adds to a record's key and value before it compares.
const LARGEST_RECORD: usize = 1_000_000;
const RECORD_OVERHEAD: usize = 36;

/// What becomes of a field.
pub struct Role {
    field: &'static str,
    part: Option<Part>,
    /// If it is a JSON member, what goes before its value: `{"name":` or `,"name":`.
    member: Option<String>,
}

/// Decides what becomes of each field. None is dropped, and a JSON sink takes only the key out of the object
/// unless it is told to: a field that merely happens to be called `timestamp` must not age its record.
pub fn roles(layout: &Layout, fields: &'static [&'static str]) -> Result<Vec<Role>, String> {
    layout.check(fields)?;
    let is_raw = layout.format == Format::Raw;
    let is_chosen_key = |field: &str| layout.key.as_deref() == Some(field);
    let named = |field: &str| {
        let is_meant =
            |&part: &Part| is_raw || is_explicit(field) || part == Part::Key && layout.key.is_none();
        if is_chosen_key(field) { Some(Part::Key) } else { layout.part(field).filter(is_meant) }
    };
    let mut roles: Vec<_> =
        fields.iter().map(|&field| Role { field, part: named(field), member: None }).collect();

    let is_left = |role: &&mut Role| role.part.is_none() || !is_raw && is_chosen_key(role.field);
    let has_value = roles.iter().any(|role| role.part == Some(Part::Value));
    match roles.iter_mut().filter(is_left).collect::<Vec<_>>().as_mut_slice() {
        [] => {}
        [first, ..] if has_value => {
            return Err(format!(
                "`{}` has no place in the record, whose value is given; `project` it away",
                first.field
            ));
        }
        [only] if only.part.is_none() && (is_raw || layout.part(only.field) == Some(Part::Value)) => {
            only.part = Some(Part::Value);
        }
        [first, second, ..] if is_raw => {
            let (first, second) = (first.field, second.field);
            return Err(format!(
                "a raw record has one value, but there are `{first}` and `{second}`; `project` one away, name the `key`, or use `Kafka::json`"
            ));
        }
        members => {
            for (index, role) in members.iter_mut().enumerate() {
                role.member =
                    Some(format!("{}{}:", if index == 0 { '{' } else { ',' }, Value::from(role.field)));
            }
        }
    }
    for (index, role) in roles.iter().enumerate().filter(|(_, role)| role.part.is_some()) {
        if role.part == Some(Part::Offset) {
            return Err(format!(
                "`{}` cannot be written, as Kafka gives the offsets; `project` it away",
                role.field
            ));
        } else if let Some(twin) = roles[..index].iter().find(|twin| twin.part == role.part) {
            return Err(format!("`{}` and `{}` are the same part of the record", twin.field, role.field));
        }
    }
    Ok(roles)
}

pub struct Limits {
    partitions: usize,
    bytes: usize,
}

impl Limits {
    pub fn new(settings: &Settings, partitions: usize) -> Self {
        Self { partitions, bytes: settings.number("message.max.bytes").unwrap_or(LARGEST_RECORD) }
    }
}

/// A key or a value, whose buffer outlives it.
#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    is_there: bool,
}

impl Buffer {
    fn get(&self) -> Option<&[u8]> {
        self.is_there.then_some(&self.bytes)
    }
}

pub struct Encoder {
    roles: Vec<Role>,
    format: Format,
    limits: Limits,
    /// The index of the field that comes next.
    next: usize,
    key: Buffer,
    value: Buffer,
    partition: Option<i32>,
    timestamp: Option<i64>,
}

impl Encoder {
    pub fn new(roles: Vec<Role>, format: Format, limits: Limits) -> Self {
        let (key, value) = Default::default();
        Self { roles, format, limits, next: 0, key, value, partition: None, timestamp: None }
    }

    pub fn encode(&mut self, row: &impl Serialize) -> Result<Record<'_>, String> {
        self.next = 0;
        self.key.bytes.clear();
        self.value.bytes.clear();
        let result = match self.roles.len() {
            0 => Ok(()),
            1 => (&mut *self).serialize_element(row),
            _ => row.serialize(Fields(&mut *self)),
        };
        result
            .map_err(|error| format!("cannot write the field `{}`: {error}", self.roles[self.next].field))?;
        if self.roles.iter().any(|role| role.member.is_some()) {
            self.value.bytes.push(b'}');
            self.value.is_there = true;
        }
        let (size, limit) =
            (self.key.bytes.len() + self.value.bytes.len() + RECORD_OVERHEAD, self.limits.bytes);
        if size > limit {
            return Err(format!(
                "a record of {size} bytes is over the limit of {limit}; set message.max.bytes, and the topic's max.message.bytes"
            ));
        }
        Ok(Record {
            partition: self.partition,
            timestamp: self.timestamp,
            key: self.key.get(),
            value: self.value.get(),
        })
    }

    fn partition_of(&self, value: Value) -> Result<Option<i32>, Error> {
        let count = self.limits.partitions;
        match serde_json::from_value::<Option<i32>>(value)? {
            Some(number) if !usize::try_from(number).is_ok_and(|number| number < count) => {
                Err(Error::custom(format!("there is no partition {number}; the topic has {count}")))
            }
            partition => Ok(partition),
        }
    }
}

/// Takes a row's fields, in order.
impl SerializeTuple for &mut Encoder {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, field: &T) -> Result<(), Error> {
        let Role { part, member, .. } = &self.roles[self.next];
        if let Some(before) = member {
            self.value.bytes.extend_from_slice(before.as_bytes());
            exact_json::write(&mut self.value.bytes, field)?;
        }
        match part {
            Some(Part::Key) => self.key.is_there = write_bytes(field, &mut self.key.bytes)?,
            Some(Part::Value) if self.format == Format::Raw => {
                self.value.is_there = write_bytes(field, &mut self.value.bytes)?;
            }
            Some(Part::Value) => {
                exact_json::write(&mut self.value.bytes, field)?;
                self.value.is_there = self.value.bytes != b"null";
            }
            Some(Part::Partition) => self.partition = self.partition_of(serde_json::to_value(field)?)?,
            Some(Part::Timestamp) => self.timestamp = millis_of(serde_json::to_value(field)?)?,
            Some(Part::Offset) | None => {}
        }
        Ok(self.next += 1)
    }

    fn end(self) -> Result<(), Error> {
        Ok(())
    }
}

fn millis_of(time: Value) -> Result<Option<i64>, Error> {
    let millis = match time {
        Value::Null => return Ok(None),
        Value::String(text) => text.parse::<jiff::Timestamp>().map_err(Error::custom)?.as_millisecond(),
        Value::Object(_) => serde_json::from_value::<SystemTime>(time)?.to_nanos() / 1_000_000,
        number => serde_json::from_value(number)?,
    };
    // librdkafka takes 0 for the present.
    if millis > 0 {
        Ok(Some(millis))
    } else {
        Err(Error::custom("a timestamp must be after the start of 1970"))
    }
}
