//! One batch of one source: records as they came, end to end in one buffer. The stage's tasks decode them.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use rdkafka::Message;
use serde::de::DeserializeOwned;
use trident_runtime::source::{BadRecord, Block, Schema, Share};

use super::decode::{Decoder, Record};
use crate::kafka::layout::Layout;

/// Where records come from, and what they are to become.
pub struct Origin {
    pub topic: String,
    pub layout: Layout,
    pub schema: &'static Schema,
}

#[derive(Default)]
pub struct Fetched {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    key: Option<Range<usize>>,
    value: Option<Range<usize>>,
    partition: i32,
    offset: i64,
    timestamp: Option<i64>,
}

impl Fetched {
    #[inline]
    pub fn push(&mut self, message: &impl Message) {
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        self.entries.push(Entry {
            key: message.key().map(&mut keep),
            value: message.payload().map(&mut keep),
            partition: message.partition(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
        });
    }

    /// The memory in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(self.entries.as_slice())
    }

    #[inline]
    fn record(&self, entry: &Entry) -> Record<'_> {
        let bytes = |range: &Option<Range<usize>>| range.clone().map(|range| &self.bytes[range]);
        let &Entry { partition, offset, timestamp, .. } = entry;
        Record { key: bytes(&entry.key), value: bytes(&entry.value), partition, offset, timestamp }
    }
}

pub struct KafkaBlock<Row> {
    pub(super) records: Fetched,
    pub(super) origin: Option<Arc<Origin>>,
    row: PhantomData<fn() -> Row>,
}

impl<Row> Default for KafkaBlock<Row> {
    fn default() -> Self {
        Self { records: Fetched::default(), origin: None, row: PhantomData }
    }
}

impl<Row: DeserializeOwned> Block for KafkaBlock<Row> {
    type Row = Row;

    fn clear(&mut self) {
        self.records.bytes.clear();
        self.records.entries.clear();
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        mut take: impl FnMut(Result<&Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let Some(origin) = &self.origin else { return Ok(0) };
        let entries = &self.records.entries[share.of(self.records.entries.len())];
        let (mut decoder, mut row) = (Decoder::new(&origin.layout, origin.schema), None);
        for entry in entries {
            let record = self.records.record(entry);
            take(decoder.decode(record, &mut row).map_err(|cause| origin.bad_record(record, &cause)), &[])?;
        }
        Ok(entries.len())
    }
}

impl Origin {
    #[cold]
    fn bad_record(&self, Record { value, partition, offset, .. }: Record<'_>, cause: &str) -> BadRecord {
        let error = format!("Kafka topic {:?}, partition {partition}, offset {offset}: {cause}", self.topic);
        BadRecord { raw: value.unwrap_or_default().to_vec(), error }
    }
}
