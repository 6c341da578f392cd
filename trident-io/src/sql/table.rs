//! A table for `state_query`.

use std::fmt;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use trident_runtime::Table;

use super::Result;
use super::backend::{Backend, list, names};
use super::columns::{Column, Misfit};
use super::values::{Value, each_field, from_row};

/// Looks keys up in a table or view, with one query for each task and batch. The `table` of `Postgres` and `Sqlite`
/// makes one; see there for examples.
///
/// `V` is the type of the one column that it reads, or a tuple or struct of several. A clone has its own connection.
pub struct SqlTable<V> {
    backend: Box<dyn Backend>,
    key: Vec<String>,
    wanted: Vec<String>,
    /// Found on first use.
    layout: Option<Layout>,
    value: PhantomData<fn() -> V>,
}

struct Layout {
    table: String,
    key: Vec<Column>,
    wanted: Vec<Column>,
    refuses_nul: bool,
}

impl<V> SqlTable<V> {
    pub(super) fn new(
        backend: Box<dyn Backend>,
        key: impl IntoIterator<Item: Into<String>>,
        wanted: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let (key, wanted) =
            (key.into_iter().map(Into::into).collect(), wanted.into_iter().map(Into::into).collect());
        Self { backend, key, wanted, layout: None, value: PhantomData }
    }
}

impl Layout {
    fn find(backend: &mut dyn Backend, key: &[String], wanted: &[String]) -> Result<Self> {
        let table = backend.describe()?;
        if key.is_empty() || wanted.is_empty() {
            Err(format!(
                "a lookup in {} needs at least one column as its key, and one to read",
                table.quoted
            ))?;
        }
        let (mut key, wanted) = (table.pick(key)?, table.pick(wanted)?);
        key.iter_mut().for_each(|column| column.takes_null = true);
        Ok(Self { table: table.quoted, key, wanted, refuses_nul: table.refuses_nul })
    }

    fn pack<K: Serialize>(&self, keys: &[K]) -> Result<Vec<u8>> {
        let (mut packed, mut text) = (Vec::new(), String::new());
        let mut take = |column: &Column, value: Value<'_>| {
            // What the column cannot hold is not in it, and NULL finds nothing.
            match column.fit(value, &mut text) {
                Ok(value) if !(self.refuses_nul && column.has_nul(value)) => value.pack(&mut packed),
                Ok(_) | Err(Misfit::Range) => Value::Null.pack(&mut packed),
                Err(misfit) => return Err(column.refusal(value, misfit)),
            }
            Ok(())
        };
        let result = keys.iter().try_for_each(|key| each_field(key, &self.key, &mut take));
        result.map_err(|cause| format!("cannot look a key up in {}: {cause}", self.table))?;
        Ok(packed)
    }

    #[cold]
    fn unreadable<V>(&self, values: &[Value<'_>], cause: serde_json::Error) -> String {
        let hint = if values.contains(&Value::Null) { "; NULL needs an `Option`" } else { "" };
        let (columns, values) = (names(&self.wanted), list(values.iter().map(|value| value.describe())));
        let wanted = std::any::type_name::<V>();
        format!("cannot read {columns} of {} ({values}) as `{wanted}`: {cause}{hint}", self.table)
    }
}

impl<K: Serialize, V: DeserializeOwned + Send> Table<K> for SqlTable<V> {
    type Value = V;

    /// A query for no keys checks the columns and the right to read them.
    fn open(&mut self) -> Result<()> {
        self.multi_get(&[] as &[K]).map(drop)
    }

    fn multi_get(&mut self, keys: &[K]) -> Result<Vec<Option<V>>> {
        let layout = match &mut self.layout {
            Some(layout) => &*layout,
            unknown => unknown.insert(Layout::find(&mut *self.backend, &self.key, &self.wanted)?),
        };
        let mut found: Vec<_> = keys.iter().map(|_| None).collect();
        let (wanted, mut repeated) = (&self.wanted, None);
        self.backend.find(&layout.key, &layout.wanted, &layout.pack(keys)?, &mut |row| {
            let [Value::Int(place), ref values @ ..] = *row else {
                unreachable!("a row starts with its key's place")
            };
            let value = from_row(wanted, values).map_err(|cause| layout.unreadable::<V>(values, cause))?;
            if found[place as usize].replace(value).is_some() {
                repeated = Some(place as usize);
            }
            Ok(())
        })?;
        if let Some(place) = repeated {
            let (columns, key) = (names(&layout.key), serde_json::to_string(&keys[place])?);
            Err(format!(
                "{} has several rows with {columns} = {key}; a lookup needs a unique key",
                layout.table
            ))?;
        }
        Ok(found)
    }
}

impl<V> Clone for SqlTable<V> {
    fn clone(&self) -> Self {
        Self::new(self.backend.duplicate(), &self.key, &self.wanted)
    }
}

impl<V> fmt::Debug for SqlTable<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, key, wanted, .. } = self;
        f.debug_struct("SqlTable").field("table", backend).field("key", key).field("columns", wanted).finish()
    }
}
