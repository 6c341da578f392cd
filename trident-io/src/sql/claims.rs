//! The table `trident_sinks`, which makes a sink exactly-once.
//!
//! It has a *claim* for each table, checkpoint and sink: the newest run's epoch, and the last batch written. A
//! claim changes in the transaction that writes the rows, and only from the epoch and batch that the writer expects.

use trident_runtime::SinkCheckpoint;

use super::Result;
use super::backend::{Backend, Description, transaction};
use super::values::Value;

pub(super) const CLAIMS: &str = "trident_sinks";

#[derive(Debug)]
pub(super) struct Claim {
    table: Description,
    owner: SinkCheckpoint,
    /// The last batch that the table is known to have.
    pub batch: u64,
}

impl Claim {
    /// Reads the sink's claim, and changes nothing.
    pub fn find(backend: &mut dyn Backend, table: Description, owner: SinkCheckpoint) -> Result<Self> {
        let mut claim = Self { table, owner, batch: 0 };
        if backend.has_claims()? {
            claim.refuse_foreign(backend)?;
            claim.batch = claim.stored_batch(backend)?.unwrap_or(0);
        }
        Ok(claim)
    }

    /// Stores this run's epoch, after which no earlier run can write.
    pub fn take(&self, backend: &mut dyn Backend) -> Result<()> {
        let claims = &self.table.claims;
        let [target, id, sink, epoch] = self.identity();
        transaction(backend, |backend| {
            backend.lock_claims()?;
            // `IF NOT EXISTS` would need the right to create tables even where this one is there.
            if !backend.has_claims()? {
                let create = format!(
                    "CREATE TABLE {claims} (target TEXT NOT NULL, checkpoint TEXT NOT NULL, sink TEXT NOT NULL,
                     epoch BIGINT NOT NULL, batch BIGINT NOT NULL, PRIMARY KEY (target, checkpoint, sink))"
                );
                has_rows(backend, &create, &[])?;
            }
            // An update waits for another checkpoint's write that is under way, so that its rows are seen.
            let foreign = "WHERE target = $1 AND checkpoint <> $2";
            has_rows(backend, &format!("UPDATE {claims} SET batch = batch {foreign}"), &[target, id])?;
            self.refuse_foreign(backend)?;
            has_rows(backend, &format!("DELETE FROM {claims} {foreign}"), &[target, id])?;
            let raise = format!(
                "INSERT INTO {claims} AS old VALUES ($1, $2, $3, $4, 0) ON CONFLICT (target, checkpoint, sink)
                 DO UPDATE SET epoch = excluded.epoch WHERE old.epoch < excluded.epoch"
            );
            has_rows(backend, &raise, &[target, id, sink, epoch])?;
            self.stored_batch(backend).map(drop)
        })
    }

    /// Records, in the open transaction, that the table has everything up to `last`. Returns the last batch that
    /// it had before, which is above the known one if a commit went through unseen.
    pub fn advance(&self, backend: &mut dyn Backend, last: u64) -> Result<u64> {
        let Description { claims, quoted, .. } = &self.table;
        let advance = format!(
            "UPDATE {claims} SET batch = $1
             WHERE target = $2 AND checkpoint = $3 AND sink = $4 AND epoch = $5 AND batch = $6 RETURNING batch"
        );
        let [target, id, sink, epoch] = self.identity();
        let mut known = self.batch;
        loop {
            let (old, new) = (Value::Int(known.into()), Value::Int(last.max(known).into()));
            if has_rows(backend, &advance, &[new, target, id, sink, epoch, old])? {
                return Ok(known);
            }
            known = match self.stored_batch(backend)? {
                Some(stored) if stored > known => stored,
                Some(_) => {
                    Err(format!("{quoted} has lost commits: {claims} was set back while this run wrote"))?
                }
                None => Err(format!("{quoted} was taken from this checkpoint: its row in {claims} is gone"))?,
            };
        }
    }

    fn identity(&self) -> [Value<'_>; 4] {
        let SinkCheckpoint { id, name, epoch, .. } = &self.owner;
        [Value::Text(&self.table.name), Value::Text(id), Value::Text(name), Value::Int((*epoch).into())]
    }

    /// Fails if a later run has the claim.
    fn stored_batch(&self, backend: &mut dyn Backend) -> Result<Option<u64>> {
        let Description { claims, quoted, .. } = &self.table;
        let read =
            format!("SELECT epoch, batch FROM {claims} WHERE target = $1 AND checkpoint = $2 AND sink = $3");
        let (mut found, ours) = (None, self.owner.epoch);
        backend.query(&read, &self.identity()[..3], &mut |row| match *row {
            [Value::Int(epoch), _] if epoch > ours.into() => Err(format!(
                "a later run has taken {quoted} over (start {epoch} of the checkpoint, and this is start {ours})"
            )
            .into()),
            [Value::Int(_), Value::Int(batch)] => Ok(found = Some(batch.try_into()?)),
            _ => Err(format!("{claims} is damaged").into()),
        })?;
        Ok(found)
    }

    /// An empty table belongs to nobody, so emptying it is enough to start over.
    fn refuse_foreign(&self, backend: &mut dyn Backend) -> Result<()> {
        let Description { claims, quoted, name, .. } = &self.table;
        let read =
            format!("SELECT checkpoint FROM {claims} WHERE target = $1 AND checkpoint <> $2 AND batch > 0");
        let mut other = None;
        backend.query(&read, &self.identity()[..2], &mut |row| Ok(other = Some(row[0].to_string())))?;
        match other {
            Some(other) if has_rows(backend, &format!("SELECT 1 FROM {quoted} LIMIT 1"), &[])? => Err(format!(
                "{quoted} belongs to another checkpoint ({other}); use that checkpoint, or empty the table, or \
                 to keep its rows and add to them run: DELETE FROM {claims} WHERE target = '{}'",
                name.replace('\'', "''")
            )
            .into()),
            _ => Ok(()),
        }
    }
}

fn has_rows(backend: &mut dyn Backend, sql: &str, parameters: &[Value<'_>]) -> Result<bool> {
    let mut has_rows = false;
    backend.query(sql, parameters, &mut |_| Ok(has_rows = true))?;
    Ok(has_rows)
}
