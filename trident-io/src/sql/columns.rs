//! A table's columns: finding them by name, and what each can hold.

use std::fmt::Write;

use super::Result;
use super::backend::{Description, list};
use super::values::{Value, time};

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    /// Its type as the database shows it.
    pub declared: String,
    pub kind: Kind,
    pub takes_null: bool,
    /// An insert has to give it a value.
    pub is_required: bool,
    /// An insert cannot give it a value.
    pub is_generated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Text,
    Bytes,
    Json,
    Jsonb,
    Timestamptz,
    Timestamp,
    Date,
    Array,
    /// Any other type of PostgreSQL: the server parses it from text.
    Parsed,
    /// SQLite's float, which has no NaN.
    Real,
    /// A column of SQLite that takes numbers and text alike.
    Any,
}

/// Why a column cannot hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Misfit {
    Type,
    /// It holds others of the type, so as a key this one is merely absent.
    Range,
}

impl Column {
    /// The usual cases of [`Self::fit`], in which the value stays as it is.
    #[inline(always)]
    fn holds(&self, value: Value<'_>) -> bool {
        match (self.kind, value) {
            (Kind::Int4, Value::Int(n)) => i32::try_from(n).is_ok(),
            (Kind::Int8 | Kind::Any, Value::Int(n)) => i64::try_from(n).is_ok(),
            (Kind::Real | Kind::Any, Value::Float(x)) => !x.is_nan(),
            (Kind::Float8, Value::Float(_)) | (Kind::Text | Kind::Any, Value::Text(_)) => true,
            _ => false,
        }
    }

    /// Gives `write` what [`Self::fit`] makes of the value. To return that would take it through memory, which costs
    /// more than all the rest.
    #[inline(always)]
    pub fn admit<E: From<String>>(
        &self,
        value: Value<'_>,
        text: &mut String,
        write: impl FnOnce(Value<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.holds(value) { write(value) } else { self.admit_unusual(value, text, write) }
    }

    #[inline(never)]
    fn admit_unusual<E: From<String>>(
        &self,
        value: Value<'_>,
        text: &mut String,
        write: impl FnOnce(Value<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        write(self.fit(value, text).map_err(|misfit| self.refusal(value, misfit))?)
    }

    /// The value in the form that the column holds. A value in that form comes back as it is.
    pub fn fit<'a>(&self, value: Value<'a>, text: &'a mut String) -> Result<Value<'a>, Misfit> {
        use {Kind as K, Value as V};
        let only_if = |fits: bool| if fits { Ok(value) } else { Err(Misfit::Range) };
        match (self.kind, value) {
            _ if self.holds(value) => Ok(value),
            (_, V::Null) => only_if(self.takes_null),
            (K::Int2, V::Int(n)) => only_if(i16::try_from(n).is_ok()),
            (K::Int4 | K::Int8 | K::Any, V::Int(_)) | (K::Real | K::Any, V::Float(_)) => Err(Misfit::Range),
            (K::Int8, V::Millis(n)) => Ok(V::Int(n.into())),
            (K::Int2 | K::Int4 | K::Int8 | K::Any, V::Bool(yes)) => Ok(V::Int(yes.into())),
            (K::Float4, V::Float(x)) => only_if((x as f32).is_finite() == x.is_finite()),
            (K::Float4 | K::Float8 | K::Real, V::Int(n)) => Ok(V::Float(n as f64)),
            (K::Bool, V::Bool(_))
            | (K::Bytes | K::Any, V::Bytes(_))
            | (K::Json | K::Jsonb, V::Json(_))
            | (K::Parsed | K::Array, V::Text(_))
            | (K::Timestamptz | K::Timestamp | K::Date, V::Time(_)) => Ok(value),
            (K::Array, V::Json(json)) if json.starts_with('[') => Ok(value),
            (K::Bytes, V::Text(text)) => Ok(V::Bytes(text.as_bytes())),
            (K::Text | K::Parsed | K::Any, V::Json(json)) => Ok(V::Text(json)),
            (K::Timestamptz | K::Timestamp | K::Date, V::Millis(n)) => Ok(V::Time(time::of_millis(n))),
            (K::Timestamptz | K::Timestamp, V::Text(text)) => {
                time::parse(text).map(V::Time).ok_or(Misfit::Type)
            }
            (K::Date, V::Text(text)) => time::parse_date(text).map(V::Time).ok_or(Misfit::Type),
            (K::Text | K::Parsed, V::Bool(_) | V::Int(_) | V::Float(_))
            | (K::Text | K::Parsed | K::Any, V::Millis(_) | V::Time(_)) => {
                text.clear();
                write!(text, "{value}").map_err(|_| Misfit::Range)?;
                Ok(V::Text(text))
            }
            _ => Err(Misfit::Type),
        }
    }

    /// Whether the database would find a NUL character in the value.
    #[inline(always)]
    pub fn has_nul(&self, value: Value<'_>) -> bool {
        match value {
            Value::Text(text) => memchr::memchr(0, text.as_bytes()).is_some(),
            Value::Json(json) if self.kind != Kind::Json => {
                json.contains(r"\u0000") && json.replace(r"\\", "").contains(r"\u0000")
            }
            _ => false,
        }
    }

    #[cold]
    pub fn refusal(&self, value: Value<'_>, misfit: Misfit) -> String {
        let Self { name, declared, .. } = self;
        let what = value.describe();
        match misfit {
            Misfit::Range if value == Value::Null => {
                format!("the column {name:?} needs a value, and got None")
            }
            Misfit::Range => format!("{what} is out of range for the column {name:?} ({declared})"),
            Misfit::Type => format!("the column {name:?} ({declared}) cannot hold {what}"),
        }
    }
}

impl Description {
    /// The column of each name. One that differs only in case serves if it is the only such.
    pub fn pick(&self, names: &[impl AsRef<str>]) -> Result<Vec<Column>> {
        let pick = |name: &str| {
            let alike = self.columns.iter().filter(|column| column.name.eq_ignore_ascii_case(name));
            let alike: Vec<_> = alike.collect();
            let found = alike.iter().find(|column| column.name == name || alike.len() == 1);
            found.map(|&column| column.clone()).ok_or_else(|| {
                let known: Vec<_> = self.columns.iter().map(|column| column.name.clone()).collect();
                format!("{} has no column {name:?}{}", self.quoted, choices("columns", name, &known)).into()
            })
        };
        names.iter().map(|name| pick(name.as_ref())).collect()
    }
}

/// The end of an error about an unknown name: the names that there are, and the nearest.
pub(super) fn choices(what: &str, wanted: &str, known: &[String]) -> String {
    const SHOWN: usize = 50;
    let likeness = |name: &String| strsim::jaro_winkler(&name.to_lowercase(), &wanted.to_lowercase());
    let Some(nearest) = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
        return format!("; it has no {what}");
    };
    let shown = list(known.iter().take(SHOWN).map(|name| format!("{name:?}")));
    let more = if known.len() > SHOWN { ", …" } else { "" };
    let guess = if likeness(nearest) > 0.7 { format!("; did you mean {nearest:?}?") } else { String::new() };
    format!("; its {what} are {shown}{more}{guess}")
}
