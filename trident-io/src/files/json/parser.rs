//! Turns one task's lines into rows.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::Error;
use serde_json::value::RawValue;
use trident_runtime::source::{BadRecord, Schema};

use super::timed::Timed;
use crate::files::read::{Format, Framing, Heading, Parser, Piece};
use crate::files::values::{Dates, is_same_name, not_found, refill, shown};

/// Fewer lines say too little about the keys of a file, unless they are all that it has.
const SAMPLE_LINES: usize = 20;

pub struct JsonFormat<Row> {
    pub(super) dates: Dates,
    /// Whether a key that the first block lacks refuses the start. A log may well begin with other kinds of line.
    pub(super) checks_keys: bool,
    pub(super) row: PhantomData<fn() -> Row>,
}

impl<Row> Clone for JsonFormat<Row> {
    fn clone(&self) -> Self {
        Self { dates: self.dates.clone(), ..*self }
    }
}

impl<Row: DeserializeOwned> Format for JsonFormat<Row> {
    type Parser = JsonParser<Row>;

    fn heading(
        &self,
        text: &[u8],
        is_all: bool,
        schema: &Schema,
    ) -> Result<Option<Heading<Self::Parser>>, String> {
        let keys = (!schema.is_struct).then_some(schema.names);
        let parser = JsonParser { keys, dates: self.dates.clone(), row: PhantomData };
        let lines =
            (1..).zip(text.split(|&byte| byte == b'\n')).filter(|(_, line)| !line.trim_ascii().is_empty());
        let is_whole = |(_, line): &(_, &[u8])| is_all || line.as_ptr_range().end != text.as_ptr_range().end;
        let lines: Vec<_> = lines.filter(is_whole).collect();
        let lacking = |line| {
            let line = str::from_utf8(line).ok()?;
            parser.read(line, &mut None, &mut Vec::new()).err().filter(|failure| failure.is_missing_key)
        };
        if self.checks_keys
            && (is_all || lines.len() >= SAMPLE_LINES)
            && lines.iter().all(|(_, line)| lacking(line).is_some())
            && let Some((number, failure)) =
                lines.first().and_then(|&(number, line)| Some((number, lacking(line)?)))
        {
            return Err(format!(", line {number}{}", failure.cause));
        }
        Ok(Some(Heading { len: 0, framing: Framing::LINES, parser }))
    }
}

pub struct JsonParser<Row> {
    /// The fields' names, unless a row is a struct.
    keys: Option<&'static [&'static str]>,
    dates: Dates,
    row: PhantomData<fn() -> Row>,
}

struct Failure {
    /// It goes on from the line's number.
    cause: String,
    is_missing_key: bool,
}

/// A field's JSON text, and whether its key has exactly its name.
type Found<'a> = Option<(&'a str, bool)>;

impl<Row: DeserializeOwned> JsonParser<Row> {
    #[inline]
    fn read<'a>(
        &self,
        line: &'a str,
        row: &mut Option<Row>,
        found: &mut Vec<Found<'a>>,
    ) -> Result<(), Failure> {
        let mut json = serde_json::Deserializer::from_str(line);
        if !line.trim_ascii_start().starts_with('{') {
            let cause = format!(": {} is not a JSON object; JSON Lines has one on each line", shown(line));
            return Err(Failure { cause, is_missing_key: false });
        }
        let Some(keys) = self.keys else {
            let read = refill(row, Timed(&mut json, &self.dates)).and_then(|()| json.end());
            return read.map_err(|error| failure(line, line, None, &error));
        };
        found.clear();
        found.resize(keys.len(), None);
        let picked = json.deserialize_map(Picker { keys, found }).and_then(|()| json.end());
        picked.map_err(|error| failure(line, line, None, &error))?;
        let mut values = Values { found, dates: &self.dates, next: 0 };
        let read = match keys {
            [_] => {
                values.next = 1;
                refill(row, Timed(&mut value_of(found[0]), &self.dates))
            }
            _ => refill(row, de::value::SeqAccessDeserializer::new(&mut values)),
        };
        read.map_err(|error| {
            let field = values.next.saturating_sub(1);
            match found.get(field) {
                Some(None) => missing(line, keys[field]),
                value => failure(
                    line,
                    value.and_then(|it| *it).map_or(line, |it| it.0),
                    keys.get(field).copied(),
                    &error,
                ),
            }
        })
    }
}

impl<Row: DeserializeOwned> Parser for JsonParser<Row> {
    type Row = Row;

    #[inline(always)]
    fn each<E>(
        &self,
        piece: &Piece<'_>,
        mut take: impl FnMut(Result<&Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let (mut row, mut found, mut count) = (None, Vec::new(), 0);
        piece.each_line(
            #[inline(always)]
            |line, place| {
                if line.as_ref().is_ok_and(|line| line.trim_ascii_start().is_empty()) {
                    return Ok(());
                }
                let read = line.and_then(|line| {
                    self.read(line, &mut row, &mut found).map_err(|failure| BadRecord {
                        raw: line.into(),
                        error: piece.locate(place) + &failure.cause,
                    })
                });
                count += 1;
                take(read.map(|()| row.as_ref().expect("it has been read")), &[])
            },
        )?;
        Ok(count)
    }
}

/// `error` is about `part` of `line`.
#[cold]
fn failure(line: &str, part: &str, key: Option<&str>, error: &Error) -> Failure {
    let message = error.to_string();
    let message = message
        .strip_suffix(&format!(" at line {} column {}", error.line(), error.column()))
        .unwrap_or(&message);
    if let Some(name) = message.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`'))
        && error.column() == line.trim_ascii_end().len()
    {
        return missing(line, name);
    }
    let place = part.as_ptr().addr() - line.as_ptr().addr() + error.column();
    let column = line.char_indices().take_while(|&(at, _)| at < place).count().max(1);
    let key = key.map_or(String::new(), |key| format!(" ({key:?})"));
    let hint = if error.is_eof() { "; in JSON Lines each object is whole on one line" } else { "" };
    Failure {
        cause: format!(", column {column}{key}: {message}{hint}"),
        is_missing_key: message.starts_with("missing field"),
    }
}

#[cold]
fn missing(line: &str, name: &str) -> Failure {
    let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(line).unwrap_or_default();
    Failure {
        cause: format!(": {}", not_found("key", name, &Vec::from_iter(keys.into_keys()))),
        is_missing_key: true,
    }
}

/// Finds the fields' values in an object, and skips the rest.
struct Picker<'p, 'a> {
    keys: &'static [&'static str],
    found: &'p mut [Found<'a>],
}

impl<'a> Visitor<'a> for Picker<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<(), A::Error> {
        // A field for which two keys fit roughly, which matters only if none fits exactly.
        let mut unsure = Vec::new();
        while let Some(key) = members.next_key_seed(Key(self.keys))? {
            match key.map(|(field, is_exact)| (field, is_exact, self.found[field].map(|found| found.1))) {
                Some((field, true, Some(true))) => return Err(de::Error::duplicate_field(self.keys[field])),
                Some((field, is_exact, None) | (field, is_exact @ true, _)) => {
                    self.found[field] = Some((members.next_value::<&RawValue>()?.get(), is_exact));
                }
                other => {
                    unsure.extend(other.map(|(field, ..)| field));
                    members.next_value::<IgnoredAny>()?;
                }
            }
        }
        match unsure.into_iter().find(|&field| matches!(self.found[field], Some((_, false)))) {
            Some(field) => {
                Err(de::Error::custom(format_args!("two keys fit the field `{}`", self.keys[field])))
            }
            None => Ok(()),
        }
    }
}

/// Reads a key as the field that it names, and whether it does so exactly.
struct Key(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Option<(usize, bool)>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, key: D) -> Result<Self::Value, D::Error> {
        key.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = Option<(usize, bool)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    #[inline]
    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let exact = self.0.iter().position(|name| *name == key).map(|field| (field, true));
        Ok(exact
            .or_else(|| self.0.iter().position(|name| is_same_name(name, key)).map(|field| (field, false))))
    }
}

/// A missing key counts as `null`.
#[inline]
fn value_of(found: Found<'_>) -> serde_json::Deserializer<serde_json::de::StrRead<'_>> {
    serde_json::Deserializer::from_str(found.map_or("null", |found| found.0))
}

/// The values in the order of the fields.
struct Values<'v, 'a> {
    found: &'v [Found<'a>],
    dates: &'v Dates,
    next: usize,
}

impl<'a> SeqAccess<'a> for Values<'_, 'a> {
    type Error = Error;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some(&found) = self.found.get(self.next) else { return Ok(None) };
        self.next += 1;
        seed.deserialize(Timed(&mut value_of(found), self.dates)).map(Some)
    }
}
