//! What the ledgers of a cluster's processes tell each other. Only the leader's writes to the store.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Ledger, Mark, Marks};
use crate::checkpoint::log::Log;
use crate::checkpoint::manifest::{Manifest, Role, Signature};
use crate::fault::{Flow, OpId};
use crate::sync::lock;

/// Where one of a follower's exactly-once sinks stands.
#[derive(Serialize, Deserialize)]
pub(crate) struct SinkState {
    pub name: String,
    aspects: Vec<(String, String)>,
    pub delivered: u64,
    pub position: Option<String>,
}

impl Ledger {
    /// A manifest that opens as this run's.
    pub fn for_follower(&self) -> Vec<u8> {
        Manifest { epoch: self.found.epoch - 1, ..self.found.clone() }.write()
    }

    pub fn sink_name(&self, op: OpId) -> Option<String> {
        lock(&self.sink_names).get(&op).cloned()
    }

    pub fn state_logs(&self) -> Vec<Arc<Log>> {
        lock(&self.logs).iter().filter(|(role, _)| *role == Role::State).map(|(_, log)| log.clone()).collect()
    }

    pub fn sinks(&self) -> Vec<SinkState> {
        let (logs, items) = (self.logs(), &lock(&self.book).manifest.items);
        let sinks =
            logs.iter().map(|log| (log, &items[&log.name])).filter(|(_, item)| item.role == Role::Sink);
        let state = sinks.map(|(log, item)| SinkState {
            name: log.name.clone(),
            aspects: log.signature.aspects.clone(),
            delivered: item.count,
            position: item.positions.get("").cloned(),
        });
        state.collect()
    }

    /// Keeps the outbox of a follower's sink.
    pub fn claim_for_follower(&self, SinkState { name, aspects, delivered, .. }: &SinkState) -> Flow {
        let signature = Signature { aspects: aspects.clone(), rows: Vec::new() };
        let item = self.claim(name, Role::Sink, &signature)?;
        if !self.found.items.contains_key(name) {
            self.delivered(name, *delivered);
        }
        Ok(self.new_log(name, signature, &item).start(vec![0]))
    }
}

impl Marks {
    /// Spout, partition and position.
    pub fn positions(&self, batch: u64) -> Vec<(String, String, String)> {
        let position = |mark: &Mark| match mark {
            Mark::Position { spout, partition, position } => {
                Some((spout.clone(), partition.clone(), position.clone()))
            }
            _ => None,
        };
        lock(&self.0).get(&batch).into_iter().flatten().filter_map(position).collect()
    }

    pub fn add_positions(&self, batch: u64, positions: Vec<(String, String, String)>) {
        self.add(
            batch,
            positions.into_iter().map(|(spout, partition, position)| Mark::Position {
                spout,
                partition,
                position,
            }),
        );
    }
}
