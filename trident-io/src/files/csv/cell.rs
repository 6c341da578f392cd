//! One cell as a value of any type.

use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::formula::without_apostrophe;
use super::number;
use super::parser::Table;
use super::split::unquoted;
use crate::files::values::{Problem, TimeType, shown};

/// What one task keeps from cell to cell.
pub struct Workspace<'a> {
    pub table: &'a Table,
    /// The cells' places count from its start.
    pub text: &'a str,
    pub scratch: String,
    /// For each field, whether its type has been found to have no value `NA`, which then means `None`.
    pub lacks_na: Vec<bool>,
    /// The field whose type was last offered `NA` inside an `Option`.
    pub offered_na: Option<usize>,
}

pub struct Cell<'w, 'a> {
    pub workspace: &'w mut Workspace<'a>,
    pub field: usize,
    pub start: usize,
    pub len: usize,
    /// If not, nothing reads the value, and any will do.
    pub is_read: bool,
}

impl Cell<'_, '_> {
    /// Without its padding and quotes.
    #[inline(always)]
    fn text(&mut self) -> Result<&str, Problem> {
        let raw = &self.workspace.text[self.start..self.start + self.len];
        match (raw.as_bytes().first(), raw.as_bytes().last()) {
            (Some(&first), Some(&last)) if first <= b'"' || last <= b' ' => self.workspace.cleaned(raw),
            _ => Ok(raw),
        }
    }

    /// The same for what is not text, so that no padding counts.
    #[inline(always)]
    fn with_value<T>(mut self, read: impl FnOnce(&str, &Table) -> Result<T, Problem>) -> Result<T, Problem> {
        let table = self.workspace.table;
        let text = self.text()?;
        let is_bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        let is_trimmed = is_bare(text.as_bytes().first()) && is_bare(text.as_bytes().last());
        read(if is_trimmed { text } else { text.trim() }, table)
    }

    #[inline(always)]
    fn integer<T: TryFrom<i64> + std::str::FromStr>(self) -> Result<T, Problem> {
        let window = self.workspace.text.as_bytes().get(self.start..).unwrap_or_default();
        let plain = if self.is_read { number::short_integer(window, self.len) } else { Some(1) };
        match plain.map(T::try_from) {
            Some(Ok(value)) => Ok(value),
            _ => self.unusual_integer(),
        }
    }

    #[inline(never)]
    fn unusual_integer<T: std::str::FromStr>(self) -> Result<T, Problem> {
        self.with_value(|text, table| {
            text.parse().or_else(|_| number::integer(text, table.options.decimal_mark))
        })
    }

    #[inline(always)]
    fn float<T: std::str::FromStr + Into<f64> + From<u8> + Copy>(self) -> Result<T, Problem> {
        match self.is_read {
            true => self
                .with_value(|text, table| number::float(text, table.options.decimal_mark, table.delimiter)),
            false => Ok(1.into()),
        }
    }

    fn time<'de, V: Visitor<'de>>(self, kind: TimeType, visitor: V) -> Result<V::Value, Problem> {
        let is_read = self.is_read;
        self.with_value(|text, table| {
            kind.visit(if is_read { text } else { "1970-01-01" }, &table.options.dates, visitor)
        })
    }

    #[inline(always)]
    fn is_null(&mut self) -> Result<bool, Problem> {
        match self.workspace.text.as_bytes()[self.start..self.start + self.len] {
            [] => Ok(true),
            [first, ..] if first > b'"' && first != b'N' && self.workspace.table.options.nulls.is_empty() => {
                Ok(false)
            }
            _ => self.is_spelled_null(),
        }
    }

    #[inline(never)]
    fn is_spelled_null(&mut self) -> Result<bool, Problem> {
        let (table, field) = (self.workspace.table, self.field);
        let raw = &self.workspace.text[self.start..self.start + self.len];
        let text = self.text()?;
        // A lone apostrophe in quotes is empty text.
        if text.is_empty() && !raw.contains('\'') || table.options.nulls.iter().any(|null| null == text) {
            return Ok(true);
        } else if !matches!(text.trim_ascii(), "NA" | "") {
            return Ok(false);
        }
        self.workspace.offered_na = Some(field);
        Ok(self.workspace.lacks_na[field])
    }
}

impl<'a> Workspace<'a> {
    #[inline(never)]
    fn cleaned<'s>(&'s mut self, raw: &'s str) -> Result<&'s str, Problem> {
        let (trimmed, is_verbatim) = (raw.trim_ascii(), self.table.options.is_verbatim);
        if !raw.trim_start_matches(' ').starts_with('"') {
            return Ok(if is_verbatim { raw } else { trimmed });
        }
        let text = unquoted(trimmed, &mut self.scratch).ok_or_else(|| {
            Problem::new(format_args!(
                "{} goes on after its closing quote; a quote inside quotes is doubled",
                shown(raw)
            ))
        })?;
        Ok(if is_verbatim || self.table.quotes_all { text } else { without_apostrophe(text) })
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $read:ident,)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            visitor.$visit(self.$read()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cell<'_, '_> {
    type Error = Problem;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_struct("", &[], visitor)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match TimeType::of::<V>(name) {
            Some(kind) => self.time(kind, visitor),
            None => visitor.visit_str(self.text()?),
        }
    }

    #[inline(always)]
    fn deserialize_string<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(if self.is_read { self.text()? } else { "" })
    }

    numbers! {
        deserialize_i8 visit_i8 integer, deserialize_i16 visit_i16 integer, deserialize_i32 visit_i32 integer,
        deserialize_i64 visit_i64 integer, deserialize_i128 visit_i128 integer,
        deserialize_u8 visit_u8 integer, deserialize_u16 visit_u16 integer, deserialize_u32 visit_u32 integer,
        deserialize_u64 visit_u64 integer, deserialize_u128 visit_u128 integer,
        deserialize_f32 visit_f32 float, deserialize_f64 visit_f64 float,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let is_read = self.is_read;
        self.with_value(|text, _| {
            let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
            match is_any(["true", "1", "yes", "t", "y"]) {
                false if is_read && !is_any(["false", "0", "no", "f", "n"]) => {
                    Err(Problem::new(format_args!("{} is neither true nor false", shown(text))))
                }
                value => visitor.visit_bool(value),
            }
        })
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Problem> {
        if !self.is_read || self.is_null()? { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match TimeType::of::<V>(name) {
            Some(kind) => self.time(kind, visitor),
            None => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_enum(self.text()?.into_deserializer())
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        char str bytes byte_buf unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}
