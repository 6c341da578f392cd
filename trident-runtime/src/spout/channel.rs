//! A channel's receiver as a spout. It ends when the senders are gone; a stop still takes what is in it.

use crossbeam_channel::{Receiver, TryRecvError};

use super::common::{needs_no_position, one_partition};
use super::source::{Budget, Manner, Read, Reading, Records, Source};
use crate::error::BoxError;

pub struct Channel<T> {
    receiver: Receiver<T>,
    /// Once stopping, how many of the rows that were in the channel then are still to be taken.
    accepted: Option<usize>,
}

impl<T: Send + Sync> Source for Channel<T> {
    type Row = T;
    type Block = Vec<T>;

    needs_no_position!();

    fn manner(&self) -> Manner {
        Manner { live: true, drains: true, ..Manner::default() }
    }

    fn read(&mut self, block: &mut Vec<T>, reading: &Reading<'_, T>) -> Result<Read, BoxError> {
        if reading.is_stopping() || reading.reads_available() {
            self.accepted.get_or_insert(self.receiver.len());
        }
        let mut cost = 0;
        while cost < Budget::<T>::BYTES && self.accepted != Some(0) {
            let may_wait = block.is_empty() && self.accepted.is_none();
            match if may_wait { reading.receive(&self.receiver) } else { self.receiver.try_recv() } {
                Ok(row) => {
                    cost += reading.budget.cost(&row);
                    block.push(row);
                    self.accepted = self.accepted.map(|left| left - 1);
                }
                Err(TryRecvError::Empty) if may_wait => return Ok(Read::Idle),
                Err(_) => break,
            }
        }
        Ok(if block.is_empty() { Read::End } else { Read::Block })
    }
}

one_partition!([T: Send + Sync] Receiver<T> => Channel<T>, Records, |receiver| Channel { receiver, accepted: None });
one_partition!([T: Send + Sync] &Receiver<T> => Channel<T>, Records, |receiver| Channel { receiver: receiver.clone(), accepted: None });
