//! A core Storm topology: spouts that give a record at a time and hear its ack, and a bolt with a life cycle.
//!
//! `cargo run --example core_storm`

use std::sync::mpsc::{Sender, channel};

use trident::Result;
use trident::prelude::*;

#[derive(Debug, PartialEq)]
enum Event {
    Prepared { task: usize },
    Executed { id: u32, number: u8 },
    Acked { id: u32 },
    CleanedUp { task: usize },
}

/// Gives a random number for each of its ids.
struct RandomNumbers {
    ids: std::ops::Range<u32>,
    log: Sender<Event>,
}

impl Spout for RandomNumbers {
    type Row = (u32, u8);
    type Emits = Records;

    fn next(&mut self, out: &mut Emitter<Self::Row>) -> Result<Next, BoxError> {
        let Some(id) = self.ids.next() else { return Ok(Next::End) };
        out.emit((id, fastrand::u8(..100)));
        Ok(Next::More)
    }

    fn ack(&mut self, rows: &[Self::Row]) -> Result<(), BoxError> {
        Ok(rows.iter().try_for_each(|&(id, _)| self.log.send(Event::Acked { id }))?)
    }
}

#[derive(Clone)]
struct Logger {
    task: usize,
    log: Sender<Event>,
}

impl Bolt<(u32, u8)> for Logger {
    type Output = ();

    fn prepare(&mut self, context: &Context) -> Result<(), BoxError> {
        self.task = context.partition();
        Ok(self.log.send(Event::Prepared { task: self.task })?)
    }

    fn execute(&mut self, (id, number): (u32, u8), _: &mut Emitter<()>) -> Result<(), BoxError> {
        Ok(self.log.send(Event::Executed { id, number })?)
    }

    fn cleanup(&mut self) -> Result<(), BoxError> {
        Ok(self.log.send(Event::CleanedUp { task: self.task })?)
    }
}

/// Three spouts of four records each, and three tasks of the bolt.
fn log_numbers() -> Result<Vec<Event>> {
    let (log, events) = channel();
    let spouts = [0..4, 4..8, 8..12].map(|ids| RandomNumbers { ids, log: log.clone() });
    let logger = Logger { task: 0, log };
    trident! {
        spout numbers(id: u32, number: u8) = partitions(spouts);

        numbers.parallelism_hint(3).shuffle().bolt(logger(id, number)).parallelism_hint(3);
    }
    .run()?;
    Ok(events.try_iter().collect())
}

fn main() -> Result<()> {
    for event in log_numbers()? {
        println!("{event:?}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_record_is_executed_once_and_then_acked() {
        let events = log_numbers().unwrap();
        assert_eq!(events.len(), 3 + 12 + 12 + 3);
        for task in 0..3 {
            assert!(events[..3].contains(&Event::Prepared { task }));
            assert!(events[27..].contains(&Event::CleanedUp { task }));
        }
        for id in 0..12 {
            let executed =
                events.iter().position(|event| matches!(event, Event::Executed { id: it, .. } if *it == id));
            let acked = events.iter().position(|event| *event == Event::Acked { id });
            assert!(executed.unwrap() < acked.unwrap(), "{events:?}");
        }
    }
}
