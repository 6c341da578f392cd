//! A stored checkpoint as people read it.

use std::collections::BTreeMap;
use std::fmt;

use super::manifest::{FORMAT, Manifest, Role};

/// What [`Store::inspect`](super::Store::inspect) finds; see there for an example. It prints as a short report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The version of the format.
    pub format: u32,
    /// What tells this checkpoint from others. Empty if nothing is stored.
    pub id: String,
    /// How often a topology has started on it.
    pub epoch: u64,
    /// The last batch that it holds.
    pub last_batch: u64,
    /// States, windows, joins and lookups, by the names that `forget` takes.
    pub states: BTreeMap<String, StateSummary>,
    /// Spouts, likewise.
    pub spouts: BTreeMap<String, SpoutSummary>,
    /// Exactly-once sinks, likewise.
    pub sinks: BTreeMap<String, SinkSummary>,
}

/// One stateful operation in a [`Summary`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateSummary {
    /// What it is, such as `("key", "word: text")`. Of these, a restart may change only `"expiry"`.
    pub signature: Vec<(String, String)>,
    /// Its keys; for a window, those of each open one; for a join, its keys or rows.
    pub entries: u64,
    /// The size of its log.
    pub bytes: u64,
}

/// One spout in a [`Summary`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpoutSummary {
    /// For each partition, where it goes on, in the spout's own words.
    pub positions: BTreeMap<String, String>,
}

/// One exactly-once sink in a [`Summary`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SinkSummary {
    /// The last batch that it is known to have written.
    pub delivered: u64,
    /// The size of the output that it may not have written yet.
    pub undelivered_bytes: u64,
}

impl Summary {
    pub(super) fn of(Manifest { id, epoch, batch, items, .. }: Manifest) -> Self {
        let mut summary = Self { format: FORMAT, id, epoch, last_batch: batch, ..Self::default() };
        for (name, item) in items {
            match item.role {
                Role::State => {
                    let (signature, entries, bytes) = (item.signature.aspects, item.count, item.bytes);
                    summary.states.insert(name, StateSummary { signature, entries, bytes });
                }
                Role::Spout => drop(summary.spouts.insert(name, SpoutSummary { positions: item.positions })),
                Role::Sink => {
                    summary
                        .sinks
                        .insert(name, SinkSummary { delivered: item.count, undelivered_bytes: item.bytes });
                }
            }
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, id, epoch, last_batch, .. } = self;
        if id.is_empty() {
            return writeln!(f, "no checkpoint is stored");
        }
        writeln!(f, "checkpoint {id}, format {format}, start {epoch}, last batch {last_batch}")?;
        for (name, StateSummary { signature, entries, bytes }) in &self.states {
            writeln!(f, "{name:?}: {entries} entries in {bytes} bytes")?;
            signature.iter().try_for_each(|(aspect, value)| writeln!(f, "    {aspect}: {value}"))?;
        }
        for (name, SpoutSummary { positions }) in &self.spouts {
            writeln!(f, "{name:?}")?;
            positions
                .iter()
                .try_for_each(|(partition, at)| writeln!(f, "    partition {partition}: {at}"))?;
        }
        self.sinks.iter().try_for_each(|(name, SinkSummary { delivered, undelivered_bytes })| {
            writeln!(f, "{name:?}: written up to batch {delivered}; {undelivered_bytes} bytes in its outbox")
        })
    }
}
