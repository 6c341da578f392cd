//! A resumable spout of listed batches, that lets a test watch it and make it fail.

use std::sync::Arc;

use trident::prelude::*;

/// Gets the number of the batch, from 1.
type Hook = Box<dyn Fn(usize) -> Result<(), BoxError> + Send>;

pub struct Script<Row> {
    batches: Arc<[Vec<Row>]>,
    read: usize,
    acked: usize,
    on_read: Hook,
    on_ack: Hook,
}

impl<Row> Script<Row> {
    pub fn new(batches: impl Into<Arc<[Vec<Row>]>>) -> Self {
        let (on_read, on_ack) = (Box::new(|_| Ok(())), Box::new(|_| Ok(())));
        Self { batches: batches.into(), read: 0, acked: 0, on_read, on_ack }
    }

    pub fn on_read(self, hook: impl Fn(usize) -> Result<(), BoxError> + Send + 'static) -> Self {
        Self { on_read: Box::new(hook), ..self }
    }

    pub fn on_ack(self, hook: impl Fn(usize) -> Result<(), BoxError> + Send + 'static) -> Self {
        Self { on_ack: Box::new(hook), ..self }
    }
}

impl<Row: Clone + Send + Sync> Spout for Script<Row> {
    type Row = Row;
    type Emits = Batches;

    fn resume(&mut self, position: Option<&str>) -> Result<(), BoxError> {
        self.read = position.map_or(Ok(0), str::parse)?;
        self.acked = self.read;
        Ok(())
    }

    fn position(&self) -> Option<String> {
        Some(self.read.to_string())
    }

    fn next(&mut self, out: &mut Emitter<Row>) -> Result<Next, BoxError> {
        (self.on_read)(self.read + 1)?;
        let Some(batch) = self.batches.get(self.read) else { return Ok(Next::End) };
        batch.iter().for_each(|row| out.emit(row.clone()));
        self.read += 1;
        Ok(Next::More)
    }

    fn ack(&mut self, _: &[Row]) -> Result<(), BoxError> {
        (self.on_ack)(self.acked + 1)?;
        self.acked += 1;
        Ok(())
    }
}
