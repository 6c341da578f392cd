use renoir::operator::source::ChannelSource;
use renoir::prelude::*;

use super::feed::{Row, Sender, Sink};

const CHANNEL_ROWS: usize = 1024;

/// Each row is a batch of its own, and the sink runs where the key's count is.
pub fn run(workers: usize, sink: Sink, sender: Sender<'_>) {
    let config = RuntimeConfig::local(workers as u64).expect("there is at least one worker");
    let context = StreamContext::new(config);
    let (rows, source) = ChannelSource::<Row>::new(CHANNEL_ROWS, Replication::One);
    let mut count = 0;
    context
        .stream(source)
        .batch_mode(BatchMode::single())
        .group_by(|&(key, _)| key)
        .rich_map(move |(_, row)| {
            count += 1;
            (row, count)
        })
        .for_each(move |(_, (row, count))| sink.take(row, count));
    let job = std::thread::spawn(|| context.execute_blocking());
    sender(&mut |row| rows.send(row).expect("the job runs"));
    drop(rows);
    job.join().expect("the job ends");
}
