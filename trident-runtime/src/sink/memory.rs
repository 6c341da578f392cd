//! Vectors and channels as sinks.

use std::sync::mpsc;
use std::time::Duration;

use crossbeam_channel::SendTimeoutError;

use super::{Sink, SinkContext};
use crate::error::BoxError;

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for &mut Vec<Row> {
    fn takes_pieces(&self) -> bool {
        true
    }

    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        crate::memory::append(self, rows);
        Ok(())
    }
}

/// Going on would lose rows without a word, and ending quietly would leave other results short.
const NO_RECEIVER: &str = "the channel's receiver was dropped";
/// How long a full channel is waited for once the topology's handle has been dropped.
pub(crate) const PATIENCE: Duration = Duration::from_secs(1);
pub(crate) const ABANDONED: &str = "the handle was dropped, and nobody reads the channel";

/// A full channel holds the topology back.
#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for crossbeam_channel::Sender<Row> {
    fn takes_pieces(&self) -> bool {
        true
    }

    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        for row in rows.drain(..) {
            let mut sent = self.try_send(row).map_err(|full| SendTimeoutError::Timeout(full.into_inner()));
            while let Err(SendTimeoutError::Timeout(row)) = sent {
                // The thread that drops the handle may be the one that holds the receiver.
                let abandoned = context.is_abandoned();
                sent = self.send_timeout(row, PATIENCE);
                if abandoned && sent.is_err() {
                    return Err(ABANDONED.into());
                }
            }
            sent.map_err(|_| NO_RECEIVER)?;
        }
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for mpsc::Sender<Row> {
    fn takes_pieces(&self) -> bool {
        true
    }

    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(rows.drain(..).try_for_each(|row| self.send(row)).map_err(|_| NO_RECEIVER)?)
    }
}
