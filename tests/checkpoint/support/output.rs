//! An exactly-once sink that keeps each batch's id with its rows, as a database would.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;
use trident::prelude::*;

#[derive(Clone)]
pub struct Output<Row> {
    batches: Arc<Mutex<Vec<(u64, Vec<Row>)>>>,
    is_down: bool,
}

impl<Row> Default for Output<Row> {
    fn default() -> Self {
        Self { batches: Arc::default(), is_down: false }
    }
}

impl<Row: Clone> Output<Row> {
    pub const DOWN: &str = "the sink is down";

    pub fn rows(&self) -> Vec<Row> {
        self.batches.lock().unwrap().iter().flat_map(|(_, rows)| rows.clone()).collect()
    }

    /// A clone whose writes fail, so that its rows stay in the outbox.
    pub fn down(&self) -> Self {
        Self { is_down: true, ..self.clone() }
    }
}

impl<Row: Clone + Send + Serialize + DeserializeOwned + 'static> Sink<Row> for Output<Row> {
    fn resume(&mut self, _: &SinkContext<'_>) -> Result<Resume<Row>, BoxError> {
        Ok(Resume::after(self.batches.lock().unwrap().last().map_or(0, |&(batch, _)| batch)))
    }

    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        if self.is_down {
            return Err(Self::DOWN.into());
        }
        self.batches.lock().unwrap().push((context.batch(), std::mem::take(rows)));
        Ok(())
    }
}
