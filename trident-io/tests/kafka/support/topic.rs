//! A topic as other programs see it: through bare rdkafka, and through Kafka's Java consumer.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::FromClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use trident::Kafka;

use super::{PATIENCE, Server, eventually, shared};

pub struct Topic<'a> {
    pub broker: &'a Server,
    pub name: &'a str,
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => return value,
            Poll::Pending => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

impl<'a> Topic<'a> {
    pub fn new(name: &'a str, partitions: i32) -> Self {
        Self::on(shared(), name, partitions, &[])
    }

    pub fn on(broker: &'a Server, name: &'a str, partitions: i32, settings: &[(&str, &str)]) -> Self {
        let (topic, mut new) =
            (Self { broker, name }, NewTopic::new(name, partitions, TopicReplication::Fixed(1)));
        new.config.extend(settings);
        block_on(topic.admin().create_topics([&new], &AdminOptions::new())).unwrap().remove(0).unwrap();
        topic.await_partition(partitions - 1);
        topic
    }

    pub fn json(&self) -> Kafka {
        Kafka::json(&self.broker.address, self.name)
    }

    pub fn raw(&self) -> Kafka {
        Kafka::raw(&self.broker.address, self.name)
    }

    pub fn client<C: FromClientConfig>(&self, settings: &[(&str, &str)]) -> C {
        let common = [("bootstrap.servers", &*self.broker.address), ("allow.auto.create.topics", "false")];
        let all = common.iter().chain(settings).map(|&(name, value)| (name.into(), value.into()));
        all.collect::<ClientConfig>().create().unwrap()
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client(&[])
    }

    fn await_partition(&self, partition: i32) {
        let is_there = || {
            self.client::<BaseConsumer>(&[])
                .fetch_watermarks(self.name, partition, Duration::from_secs(1))
                .is_ok()
        };
        eventually("the partition has a leader", is_there);
    }

    pub fn grow(&self, partitions: i32) {
        let more = NewPartitions::new(self.name, partitions as usize);
        block_on(self.admin().create_partitions([&more], &AdminOptions::new())).unwrap().remove(0).unwrap();
        self.await_partition(partitions - 1);
    }

    pub fn delete(&self) {
        block_on(self.admin().delete_topics(&[self.name], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }

    /// Does what retention does.
    pub fn delete_before(&self, partition: i32, offset: i64) {
        let offsets = self.list(partition, Offset::Offset(offset));
        let deleted = block_on(self.admin().delete_records(&offsets, &AdminOptions::new())).unwrap();
        assert_eq!(deleted.elements()[0].offset(), Offset::Offset(offset));
    }

    fn list(&self, partition: i32, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(self.name, partition, offset).unwrap();
        list
    }

    pub fn record<'r>(&'r self, partition: i32) -> BaseRecord<'r, [u8], [u8]> {
        BaseRecord::to(self.name).partition(partition)
    }

    pub fn send<'r>(&self, records: impl IntoIterator<Item = BaseRecord<'r, [u8], [u8]>>) {
        let producer: BaseProducer = self.client(&[("queue.buffering.max.messages", "0")]);
        records.into_iter().for_each(|record| producer.send(record).map_err(|(error, _)| error).unwrap());
        producer.flush(PATIENCE).unwrap();
    }

    pub fn append(&self, partition: i32, values: &[impl AsRef<[u8]>]) {
        self.send(values.iter().map(|value| self.record(partition).payload(value.as_ref())));
    }

    /// Writes to partition 0 in a transaction that is left open.
    pub fn begin(&self, id: &str, values: &[&str]) -> BaseProducer {
        let producer: BaseProducer = self.client(&[("transactional.id", id)]);
        producer.init_transactions(PATIENCE).unwrap();
        producer.begin_transaction().unwrap();
        for value in values {
            producer.send(self.record(0).payload(value.as_bytes())).map_err(|(error, _)| error).unwrap();
        }
        producer.flush(PATIENCE).unwrap();
        producer
    }

    /// Where a reader of committed records finds the partition to end.
    pub fn end(&self, partition: i32) -> i64 {
        self.client::<BaseConsumer>(&[]).fetch_watermarks(self.name, partition, PATIENCE).unwrap().1
    }

    pub fn group_offset(&self, group: &str, partition: i32) -> Option<i64> {
        let consumer: BaseConsumer = self.client(&[("group.id", group)]);
        let offsets = consumer.committed_offsets(self.list(partition, Offset::Invalid), PATIENCE).unwrap();
        offsets.elements()[0].offset().to_raw().filter(|&offset| offset >= 0)
    }

    /// One partition's committed records, once no transaction is open in it.
    pub fn records(&self, partition: i32) -> Vec<OwnedMessage> {
        let all: BaseConsumer = self.client(&[("isolation.level", "read_uncommitted")]);
        let last = || all.fetch_watermarks(self.name, partition, PATIENCE).unwrap().1;
        eventually("all transactions have ended", || self.end(partition) == last());
        let settings = [("group.id", "test"), ("enable.partition.eof", "true"), ("fetch.wait.max.ms", "10")];
        let consumer: BaseConsumer =
            self.client(&[&settings[..], &[("enable.auto.commit", "false")]].concat());
        consumer.assign(&self.list(partition, Offset::Beginning)).unwrap();
        let polled = consumer.iter().take_while(|polled| !matches!(polled, Err(KafkaError::PartitionEOF(_))));
        polled.map(|message| message.unwrap().detach()).collect()
    }

    pub fn values(&self, partition: i32) -> Vec<String> {
        let text = |record: &OwnedMessage| record.payload_view::<str>().unwrap().unwrap().to_owned();
        self.records(partition).iter().map(text).collect()
    }

    /// The first `count` committed records, as Kafka's own consumer prints them with the `print.…` properties.
    pub fn read_with_java(&self, count: usize, printed: &[&str]) -> Vec<String> {
        let (name, wait) = (self.name, PATIENCE.as_millis());
        let properties: String =
            printed.iter().map(|it| format!(" --formatter-property print.{it}=true")).collect();
        let arguments = format!(
            "--topic {name} --from-beginning --isolation-level read_committed --max-messages {count} --timeout-ms {wait}{properties}"
        );
        self.broker.tool("consumer.ConsoleConsumer", &arguments, "").lines().map(str::to_owned).collect()
    }
}
