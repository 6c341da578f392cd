//! A table as a sink.

use serde::Serialize;
use trident_runtime::{Packed, Resume, Sink, SinkContext};

use super::Result;
use super::backend::{Backend, Description, transaction};
use super::claims::Claim;
use super::columns::Column;
use super::values::{Unpacker, Value, each_field};

/// Below what both databases take in one value.
const LARGEST_VALUE: usize = 512 << 20;

/// Writes rows to a table that exists, each field to the column of its name. The `insert` and `upsert` of `Postgres`
/// and `Sqlite` make one; see there for examples.
///
/// A batch is written whole or not at all. Under a checkpoint the table gets each row exactly once.
#[derive(Debug)]
pub struct SqlSink {
    backend: Box<dyn Backend>,
    /// `None` for an insert.
    key: Option<Vec<String>>,
    packer: Packer,
    claim: Option<Claim>,
    buffer: Vec<u8>,
}

/// Checks rows against their columns while it packs them, so that a bad one fails before it is in a checkpoint.
#[derive(Clone, Debug, Default)]
struct Packer {
    table: String,
    columns: Vec<Column>,
    refuses_nul: bool,
}

impl Packer {
    fn pack<Row: Serialize>(&self, rows: &[Row], out: &mut Vec<u8>) -> Result<()> {
        let mut text = String::new();
        let packed = rows.iter().try_for_each(|row| {
            each_field(
                row,
                &self.columns,
                #[inline(always)]
                |column, value| {
                    column.admit(
                        value,
                        &mut text,
                        #[inline(always)]
                        |value| self.put(column, value, out),
                    )
                },
            )
        });
        packed.map_err(|cause| format!("cannot write to {}: {cause}", self.table).into())
    }

    #[inline(always)]
    fn put(&self, column: &Column, value: Value<'_>, out: &mut Vec<u8>) -> Result<(), String> {
        if value.size() > LARGEST_VALUE || self.refuses_nul && column.has_nul(value) {
            return Err(refusal(column, value));
        }
        Ok(value.pack(out))
    }
}

#[cold]
fn refusal(Column { name, .. }: &Column, value: Value<'_>) -> String {
    match value.size() > LARGEST_VALUE {
        true => format!("the value for {name:?} is over the limit of 512 MiB"),
        false => format!("the column {name:?} cannot hold the NUL character in {}", value.describe()),
    }
}

impl SqlSink {
    pub(super) fn insert(backend: impl Backend + 'static) -> Self {
        Self {
            backend: Box::new(backend),
            key: None,
            packer: Packer::default(),
            claim: None,
            buffer: Vec::new(),
        }
    }

    pub(super) fn upsert(
        backend: impl Backend + 'static,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self { key: Some(key.into_iter().map(Into::into).collect()), ..Self::insert(backend) }
    }

    fn check_table(&mut self, fields: &[&str]) -> Result<Description> {
        let table = self.backend.describe()?;
        let (mut columns, quoted) = (table.pick(fields)?, &table.quoted);
        let place_of = |column: &Column| columns.iter().position(|written| written.name == column.name);
        if let Some(Column { name, .. }) = columns.iter().find(|column| column.is_generated) {
            Err(format!("{quoted} generates its column {name:?}; drop that field with `project`"))?;
        }
        if let Some(Column { name, .. }) =
            table.columns.iter().find(|c| c.is_required && place_of(c).is_none())
        {
            Err(format!(
                "{quoted} needs a value for its column {name:?}, but the fields are {}",
                fields.join(", ")
            ))?;
        }
        let key = table.pick(self.key.as_deref().unwrap_or_default())?;
        let key = key.iter().map(|column| {
            place_of(column).ok_or_else(|| {
                format!(
                    "the upsert's key {:?} is not among the fields, which are {}",
                    column.name,
                    fields.join(", ")
                )
            })
        });
        let key = key.collect::<Result<Vec<_>, _>>()?;
        if fields.is_empty() || self.key.is_some() && key.is_empty() {
            Err(format!(
                "a sink for {quoted} needs at least one field, and an upsert at least one in its key"
            ))?;
        }
        // No NULL equals another, so such a row would be added each time.
        key.iter().for_each(|&place| columns[place].takes_null = false);
        self.backend.prepare_writes(&columns, &key)?;
        self.packer = Packer { table: quoted.clone(), columns, refuses_nul: table.refuses_nul };
        Ok(table)
    }
}

impl<Row: Serialize> Sink<Row> for SqlSink {
    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<Row>> {
        let Some(owner) = context.checkpoint() else { return Ok(Resume::at_least_once()) };
        let table = self.check_table(context.fields())?;
        let claim = self.claim.insert(Claim::find(&mut *self.backend, table, owner.clone())?);
        let (packer, fields) = (self.packer.clone(), context.fields().join(", "));
        Ok(Resume::packed(claim.batch, move |rows: &[Row], out: &mut Vec<u8>| {
            Value::Text(&fields).pack(out);
            packer.pack(rows, out)
        }))
    }

    fn open(&mut self, context: &SinkContext<'_>) -> Result<()> {
        match &self.claim {
            Some(claim) => claim.take(&mut *self.backend),
            None => self.check_table(context.fields()).map(drop),
        }
    }

    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<()> {
        if self.backend.was_committed()? {
            return Ok(());
        }
        self.buffer.clear();
        self.packer.pack(rows, &mut self.buffer)?;
        transaction(&mut *self.backend, |backend| {
            // To repeat an upsert changes nothing.
            if self.key.is_none() {
                backend.watch_commit()?;
            }
            backend.write(&[&self.buffer])
        })
    }

    fn write_packed(&mut self, batches: &[Packed<'_>], context: &SinkContext<'_>) -> Result<()> {
        let claim = self.claim.as_mut().ok_or("the sink has not resumed")?;
        let (Some(last), fields) = (batches.last(), context.fields().join(", ")) else { return Ok(()) };
        claim.batch = transaction(&mut *self.backend, |backend| {
            let written = claim.advance(backend, last.batch)?;
            let due = batches.iter().filter(|packed| packed.batch > written);
            let due = due.map(|packed| rows_of(packed, &fields)).collect::<Result<Vec<_>>>()?;
            backend.write(&due).map(|()| written.max(last.batch))
        })?;
        Ok(())
    }

    fn is_distributed(&self) -> bool {
        self.backend.is_shared()
    }

    fn close(&mut self) -> Result<()> {
        Ok(self.backend.disconnect())
    }
}

/// A stored batch starts with the names of its fields, since another program may have packed it.
fn rows_of<'a>(packed: &Packed<'a>, fields: &str) -> Result<&'a [u8]> {
    let mut values = Unpacker(packed.bytes);
    match values.value()? {
        Value::Text(stored) if stored == fields => Ok(values.0),
        stored => Err(format!(
            "the checkpoint has undelivered rows with other fields than {fields} ({}); run the old program once more",
            stored.describe()
        )
        .into()),
    }
}
