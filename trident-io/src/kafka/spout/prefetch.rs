//! How far the client fetches ahead. librdkafka's limits hold for each partition, so they shrink as partitions grow
//! in number.

use crate::kafka::settings::Settings;

/// What all partitions together may hold, and the least and the most for each.
const KIB: usize = 256 << 10;
const KIB_EACH: (usize, usize) = (1 << 10, 64 << 10);
/// librdkafka counts only the bytes of values, although it keeps about this much more for each record.
const RECORD_OVERHEAD: usize = 256;
/// Fewer would slow a busy partition. The most is librdkafka's default.
const RECORDS_EACH: (usize, usize) = (8_192, 100_000);
/// A partition with any room gets one more whole fetch, whose records may take ten times its size.
const FETCHES_PER_SHARE: usize = 8;
const LARGEST_FETCH: usize = 1 << 20;
/// A partition whose queue was full waits for the fetch of the quiet ones to end. Its records should last that long,
/// at this rate.
const RECORDS_PER_MS: usize = 800;
const WAIT_MS: (usize, usize) = (20, 100);

pub fn defaults(settings: &Settings, partitions: usize) -> [(&'static str, String); 5] {
    let within = |value: usize, (least, most)| value.clamp(least, most);
    let kib = settings.number("queued.max.messages.kbytes").unwrap_or(within(KIB / partitions, KIB_EACH));
    let share = kib.max(1).saturating_mul(1 << 10);
    let records = within(share / RECORD_OVERHEAD, RECORDS_EACH);
    [
        ("queued.max.messages.kbytes", kib),
        ("queued.min.messages", records),
        ("max.partition.fetch.bytes", (share / FETCHES_PER_SHARE).min(LARGEST_FETCH)),
        ("fetch.wait.max.ms", within(records / RECORDS_PER_MS, WAIT_MS)),
        // A partition whose queue was full is otherwise left out for a second.
        ("fetch.queue.backoff.ms", 10),
    ]
    .map(|(name, value)| (name, value.to_string()))
}
