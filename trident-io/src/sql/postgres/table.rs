//! A table of PostgreSQL, for a sink or a lookup.

use tokio_postgres::types::ToSql;

use super::Postgres;
use super::catalog::{self, Relation};
use super::session::Session;
use super::writes::Writes;
use super::{lookup, wire};
use crate::sql::Result;
use crate::sql::backend::{Backend, Description, OnRow};
use crate::sql::columns::Column;
use crate::sql::values::Value;

/// Orders the making of Trident's own tables, which fails if two do it at once.
pub(super) const LOCK_TABLES: &str = "SELECT pg_advisory_xact_lock(x'74726964'::int, 0)";

/// It changes when the server recovers from a crash, and differs between servers.
const INCARNATION: &str = "coalesce(extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())::text, '')";

/// Whether the id was beyond those that the server had after a crash: recovery ends with a checkpoint, which has the
/// next id. A standby that has taken over may have only an older one, of another timeline.
const WAS_WIPED_OUT: &str = "
    SELECT $1 >= (split_part(next_xid, ':', 1)::bigint << 32) + split_part(next_xid, ':', 2)::bigint
           AND left(redo_wal_file, 8) = left(pg_walfile_name(pg_current_wal_lsn()), 8)
    FROM pg_control_checkpoint()";

#[derive(Debug)]
pub(super) struct PostgresTable {
    session: Session,
    name: String,
    relation: Relation,
    writes: Writes,
    /// The open transaction, if it is watched.
    watched: Option<Watched>,
    /// A watched transaction whose commit got no answer.
    in_doubt: Option<Watched>,
}

#[derive(Clone, Debug)]
struct Watched {
    id: i64,
    incarnation: String,
}

impl PostgresTable {
    pub fn new(server: &Postgres, name: String) -> Self {
        let (session, relation, writes) = (Session::new(server), Relation::default(), Writes::default());
        Self { session, name, relation, writes, watched: None, in_doubt: None }
    }

    fn outcome(&mut self, Watched { id, incarnation }: &Watched) -> Result<bool> {
        // An id that the server lost in a crash may lie in its future, which `txid_status` refuses.
        let ask =
            format!("SELECT CASE WHEN $1 < txid_current() THEN txid_status($1) END, {INCARNATION} = $2");
        let answer = self.session.query(&ask, &[id, incarnation])?.remove(0);
        match (answer.get(0), answer.get(1)) {
            (Some("committed"), true) => Ok(true),
            // After a crash the id may have been given out again, even to another writer of this table.
            (Some("committed"), false) if self.session.query(WAS_WIPED_OUT, &[id])?[0].get(0) => Ok(false),
            // There may have been a later checkpoint, so the rows have the last word.
            (Some("committed"), false) => {
                let look = format!("SELECT FROM {} WHERE xmin::text = $1 LIMIT 1", self.relation.quoted);
                Ok(!self.session.query(&look, &[&(*id as u32).to_string()])?.is_empty())
            }
            // The old connection has ended, so a transaction that is in progress is another's.
            _ => Ok(false),
        }
    }
}

impl Backend for PostgresTable {
    fn duplicate(&self) -> Box<dyn Backend> {
        Box::new(Self::new(&self.session.server, self.name.clone()))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn describe(&mut self) -> Result<Description> {
        let (relation, description) = catalog::describe(&mut self.session, &self.name)?;
        self.relation = relation;
        Ok(description)
    }

    fn prepare_writes(&mut self, columns: &[Column], key: &[usize]) -> Result<()> {
        Ok(self.writes = Writes::prepare(&mut self.session, &self.relation, columns, key)?)
    }

    fn write(&mut self, batches: &[&[u8]]) -> Result<()> {
        self.writes.write(&mut self.session, batches)
    }

    fn find(&mut self, key: &[Column], wanted: &[Column], keys: &[u8], found: OnRow<'_>) -> Result<()> {
        lookup::find(&mut self.session, &self.relation, key, wanted, keys, found)
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>], on_row: OnRow<'_>) -> Result<()> {
        let owned = parameters.iter().map(|&value| match value {
            Value::Int(n) => Box::new(n as i64) as Box<dyn ToSql + Sync>,
            other => Box::new(other.to_string()),
        });
        let owned: Vec<_> = owned.collect();
        wire::each_row(
            &self.session.query(sql, &owned.iter().map(|value| &**value).collect::<Vec<_>>())?,
            on_row,
        )
    }

    fn has_claims(&mut self) -> Result<bool> {
        // Unlike `to_regclass`, a query sees a table that was made while this transaction waited for its lock.
        let ask = "SELECT FROM pg_tables WHERE ARRAY[schemaname, tablename]::text[] = parse_ident($1)";
        Ok(!self.session.query(ask, &[&self.relation.claims])?.is_empty())
    }

    fn lock_claims(&mut self) -> Result<()> {
        self.session.execute(LOCK_TABLES)
    }

    fn begin(&mut self) -> Result<()> {
        self.watched = None;
        self.session.execute("BEGIN")
    }

    fn commit(&mut self) -> Result<()> {
        self.session.execute("COMMIT").inspect_err(|_| self.in_doubt = self.watched.take())
    }

    fn roll_back(&mut self) {
        self.session.roll_back();
    }

    fn watch_commit(&mut self) -> Result<()> {
        let answer = self.session.query(&format!("SELECT txid_current(), {INCARNATION}"), &[])?.remove(0);
        Ok(self.watched = Some(Watched { id: answer.get(0), incarnation: answer.get(1) }))
    }

    fn was_committed(&mut self) -> Result<bool> {
        let Some(watched) = self.in_doubt.clone() else { return Ok(false) };
        self.outcome(&watched).inspect(|_| self.in_doubt = None)
    }

    fn disconnect(&mut self) {
        self.session.disconnect();
    }
}
