//! What a sink and a lookup need of a database.

use std::fmt::Debug;

use super::Result;
use super::columns::Column;
use super::values::Value;

/// Is given each row of an answer.
pub(super) type OnRow<'a> = &'a mut (dyn FnMut(&[Value<'_>]) -> Result<()> + Send);

/// One table of a database, with a connection of its own that is made on first use. Rows are passed packed, as
/// [`Value::pack`] writes them. An error that another try may cure is `Transient`.
pub(super) trait Backend: Debug + Send {
    /// The same table, with no connection.
    fn duplicate(&self) -> Box<dyn Backend>;

    /// Whether all processes of a cluster reach the same table.
    fn is_shared(&self) -> bool;

    /// Looks the table up. It comes before the calls below, and changes nothing.
    fn describe(&mut self) -> Result<Description>;

    /// Makes ready to write `columns`. `key` has the places, among them, of an upsert's key.
    fn prepare_writes(&mut self, columns: &[Column], key: &[usize]) -> Result<()>;

    /// Writes rows, in their order, in the open transaction.
    fn write(&mut self, batches: &[&[u8]]) -> Result<()>;

    /// Finds the rows that have one of `keys`. Each comes as that key's place and then the `wanted` columns.
    fn find(&mut self, key: &[Column], wanted: &[Column], keys: &[u8], found: OnRow<'_>) -> Result<()>;

    /// Runs a statement whose parameters, `$1` and up in the order of first use, are text and 64-bit integers.
    fn query(&mut self, sql: &str, parameters: &[Value<'_>], on_row: OnRow<'_>) -> Result<()>;

    fn has_claims(&mut self) -> Result<bool>;

    /// Keeps others from making the table of claims, or a claim, until the transaction ends.
    fn lock_claims(&mut self) -> Result<()>;

    fn begin(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;

    /// Ends the open transaction, if there is one.
    fn roll_back(&mut self);

    /// Has [`Self::was_committed`] find out what became of the open transaction.
    fn watch_commit(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether a watched commit that returned an error has gone through nevertheless.
    fn was_committed(&mut self) -> Result<bool> {
        Ok(false)
    }

    fn disconnect(&mut self);
}

#[derive(Debug, Default)]
pub(super) struct Description {
    /// The table's name as the database spells it, without a schema.
    pub name: String,
    /// The same for use in a statement.
    pub quoted: String,
    /// The table of claims beside it, for use in a statement.
    pub claims: String,
    pub columns: Vec<Column>,
    /// Its text cannot hold the character NUL.
    pub refuses_nul: bool,
}

/// Commits what `work` does, or nothing if it fails.
pub(super) fn transaction<T>(
    backend: &mut dyn Backend,
    work: impl FnOnce(&mut dyn Backend) -> Result<T>,
) -> Result<T> {
    backend.begin()?;
    let result = work(backend).and_then(|value| backend.commit().map(|()| value));
    result.inspect_err(|_| backend.roll_back())
}

/// A name as an identifier, whatever is in it.
pub(super) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(super) fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    list(columns.into_iter().map(|column| quote(&column.name)))
}

/// What makes an insert an upsert, in both dialects. Nothing if there is no key.
pub(super) fn on_conflict(columns: &[Column], key: &[usize]) -> String {
    let target = names(key.iter().map(|&place| &columns[place]));
    let others = columns.iter().enumerate().filter(|(place, _)| !key.contains(place));
    match list(others.map(|(_, column)| format!("{0} = excluded.{0}", quote(&column.name)))) {
        _ if key.is_empty() => String::new(),
        changes if changes.is_empty() => format!("ON CONFLICT ({target}) DO NOTHING"),
        changes => format!("ON CONFLICT ({target}) DO UPDATE SET {changes}"),
    }
}

/// Why an upsert cannot work, and the way out.
pub(super) fn no_unique_index(table: &str, columns: &[Column], key: &[usize]) -> String {
    let key = names(key.iter().map(|&place| &columns[place]));
    format!("an upsert into {table} needs a primary key or a unique index on exactly ({key})")
}
