use std::sync::Mutex;
use std::sync::mpsc::{TryRecvError, channel};

use foldhash::HashMap;
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::Operator;

use super::feed::{Row, Sender, Sink};

/// The first worker takes the rows from a channel, and is unparked for each. The count and the sink are one
/// operator, which does not wait for a timestamp to complete. Workers poll for 10 µs before they park, by default.
pub fn run(workers: usize, sink: Sink, sender: Sender<'_>) {
    let (rows, received) = channel::<Row>();
    let received = Mutex::new(Some(received));
    let guards = timely::execute(timely::Config::process(workers), move |worker| {
        let (mut input, sink, mut counts) = (InputHandleVec::new(), sink.clone(), HashMap::default());
        worker.dataflow::<u64, _, _>(|scope| {
            let by_key = Exchange::new(|&(key, _): &Row| key.into());
            input.to_stream(scope).sink(by_key, "Count", move |(input, _)| {
                input.for_each(|_, rows| {
                    for row in rows.drain(..) {
                        sink.take(row, *counts.entry(row.0).and_modify(|count| *count += 1).or_insert(1));
                    }
                });
            });
        });
        let Some(received) = received.lock().expect("no worker panics").take_if(|_| worker.index() == 0)
        else {
            return;
        };
        loop {
            match received.try_recv() {
                Ok(row) => {
                    input.send(row);
                    // Only this makes the exchange send what it holds.
                    input.advance_to(input.time() + 1);
                    worker.step();
                }
                Err(TryRecvError::Empty) => _ = worker.step_or_park(None),
                Err(TryRecvError::Disconnected) => return,
            }
        }
    });
    let guards = guards.expect("timely starts");
    let reader = guards.guards()[0].thread();
    sender(&mut |row| {
        rows.send(row).expect("the worker runs");
        reader.unpark();
    });
    drop(rows);
    reader.unpark();
}
