//! A sink with what each call of it needs.

use std::sync::{Arc, Mutex};

use super::{SinkCheckpoint, SinkContext};
use crate::driver::run::Run;
use crate::error::BoxError;
use crate::fault::{Fault, Flow, OpId, within};
use crate::sync::lock;

/// A sink that the last stage opens and closes, and that the store's thread may write.
pub(super) struct SharedSink<S> {
    pub sink: Arc<Mutex<S>>,
    pub op: OpId,
    pub fields: &'static [&'static str],
    pub checkpoint: Option<SinkCheckpoint>,
}

impl<S> Clone for SharedSink<S> {
    fn clone(&self) -> Self {
        Self { sink: self.sink.clone(), checkpoint: self.checkpoint.clone(), ..*self }
    }
}

impl<S> SharedSink<S> {
    pub fn call<T>(
        &self,
        run: &Run,
        batch: u64,
        mut call: impl FnMut(&mut S, &SinkContext<'_>) -> Result<T, BoxError>,
    ) -> Flow<T> {
        let checkpoint = self.checkpoint.as_ref();
        let context = SinkContext { batch, fields: self.fields, control: &run.control, checkpoint };
        within(self.op, || {
            run.retrying_in(self.op, || call(&mut lock(&self.sink), &context)).map_err(Fault::new)
        })
    }
}
