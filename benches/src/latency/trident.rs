use std::time::Duration;

use trident::prelude::*;

use super::feed::{Row, Sender, Sink};

fn count(rows: impl SpoutOf<Row> + 'static, tasks: usize, sink: Sink) -> Handle {
    trident!(move {
        spout rows(key: u32, sent: Duration) = rows;
        rows.group_by(key)
            .scan(&State::new("counts"), count = |slot| [*slot.insert(slot.unwrap_or(0u32) + 1)])
            .for_each(|key, sent, count| sink.take((key, sent), count));
    })
    .parallelism(tasks)
    .spawn()
    .expect("the topology starts")
}

pub fn with_inbox(tasks: usize, sink: Sink, sender: Sender<'_>) {
    let inbox = Inbox::new();
    let running = count(inbox.clone(), tasks, sink);
    sender(&mut |row| inbox.send(row).expect("the topology runs"));
    drop(inbox);
    running.wait().expect("the topology ends");
}

pub fn with_feeder(tasks: usize, sink: Sink, sender: Sender<'_>) {
    let feeder = Feeder::new();
    let running = count(feeder.clone(), tasks, sink);
    sender(&mut |row| feeder.feed([row]).expect("the topology runs"));
    drop(feeder);
    running.wait().expect("the topology ends");
}
