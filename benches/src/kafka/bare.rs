//! The jobs on rdkafka alone: one loop with borrowed records, and none of the pauses of its default settings.

use std::time::{Duration, Instant, SystemTime};

use foldhash::{HashMap, HashMapExt};
use rdkafka::config::FromClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::broker::PARTITIONS;
use super::{INPUT, OUTPUT, Order, Setup};

const WAIT: Duration = Duration::from_secs(60);
/// As in Kafka Streams under exactly-once.
const COMMIT_INTERVAL: Duration = Duration::from_millis(100);

/// Partition, key and value.
pub type Written = (i32, Vec<u8>, Vec<u8>);

fn client<C: FromClientConfig>(setup: &Setup, settings: &[(&str, &str)]) -> C {
    let common = [("bootstrap.servers", &*setup.broker.address), ("socket.nagle.disable", "true")];
    let all = common.iter().chain(settings).map(|&(name, value)| (name.into(), value.into()));
    all.collect::<ClientConfig>().create().expect("the settings are valid")
}

fn consumer(setup: &Setup, topic: &str, starts: &[i64]) -> BaseConsumer {
    let settings = [
        ("group.id", "bare"),
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("enable.partition.eof", "true"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.wait.max.ms", "100"),
    ];
    let (consumer, mut list): (BaseConsumer, _) = (client(setup, &settings), TopicPartitionList::new());
    for (partition, &start) in (0..).zip(starts) {
        list.add_partition_offset(topic, partition, Offset::Offset(start)).unwrap();
    }
    consumer.assign(&list).unwrap();
    consumer
}

fn input(setup: &Setup) -> BaseConsumer {
    consumer(setup, INPUT, &[0; PARTITIONS as usize])
}

/// The records of all the orders.
fn records<'a>(setup: &Setup, consumer: &'a BaseConsumer) -> impl Iterator<Item = BorrowedMessage<'a>> {
    let polled = std::iter::repeat_with(|| consumer.poll(WAIT).expect("a record is missing"));
    let records = polled.filter(|polled| !matches!(polled, Err(KafkaError::PartitionEOF(_))));
    records.map(Result::unwrap).take(setup.orders.len())
}

fn add(sums: &mut HashMap<String, u64>, key: &str, amount: u64) {
    match sums.get_mut(key) {
        Some(sum) => *sum += amount,
        None => drop(sums.insert(key.to_owned(), amount)),
    }
}

pub fn raw_in(setup: &Setup, _: usize) -> HashMap<String, u64> {
    let (consumer, mut sums) = (input(setup), HashMap::new());
    for record in records(setup, &consumer) {
        let [key, value] =
            [record.key_view::<str>(), record.payload_view()].map(|text| text.unwrap().unwrap());
        add(&mut sums, key, value.len() as u64);
    }
    sums
}

pub fn json_in(setup: &Setup, _: usize) -> HashMap<String, u64> {
    let (consumer, mut sums) = (input(setup), HashMap::new());
    for record in records(setup, &consumer) {
        let order: Order<'_> = serde_json::from_slice(record.payload().unwrap()).unwrap();
        add(&mut sums, order.user, order.cents);
    }
    sums
}

struct Writer {
    producer: BaseProducer,
    json: Vec<u8>,
}

impl Writer {
    fn new(setup: &Setup, more: &[(&str, &str)]) -> Self {
        let settings = [
            ("enable.idempotence", "true"),
            ("partitioner", "murmur2_random"),
            ("delivery.report.only.error", "true"),
        ];
        Self { producer: client(setup, &[&settings, more].concat()), json: Vec::new() }
    }

    fn send(&mut self, topic: &str, order: &Order<'_>) {
        self.json.clear();
        serde_json::to_writer(&mut self.json, order).unwrap();
        while let Err((error, _)) =
            self.producer.send(BaseRecord::to(topic).key(order.user).payload(&self.json))
        {
            assert_eq!(error.rdkafka_error_code(), Some(RDKafkaErrorCode::QueueFull));
            self.producer.poll(Duration::from_millis(1));
        }
    }

    /// rdkafka's own `flush` looks only every 100 ms.
    fn flush(&self) {
        while self.producer.in_flight_count() > 0 {
            self.producer.poll(Duration::from_millis(1));
        }
    }

    fn commit(&self, consumer: &BaseConsumer) {
        let (offsets, group) = (consumer.position().unwrap(), consumer.group_metadata().unwrap());
        self.producer.send_offsets_to_transaction(&offsets, &group, WAIT).unwrap();
        self.flush();
        self.producer.commit_transaction(WAIT).unwrap();
    }
}

pub fn write(setup: &Setup, topic: &str) {
    let mut writer = Writer::new(setup, &[]);
    setup
        .orders
        .iter()
        .for_each(|(user, item, cents)| writer.send(topic, &Order { user, item, cents: *cents }));
    writer.flush();
}

pub fn exactly_once(setup: &Setup) {
    let id = format!("{:?}", SystemTime::now());
    let (consumer, mut writer) = (input(setup), Writer::new(setup, &[("transactional.id", &id)]));
    writer.producer.init_transactions(WAIT).unwrap();
    writer.producer.begin_transaction().unwrap();
    let mut begun = Instant::now();
    for (index, record) in records(setup, &consumer).enumerate() {
        writer.send(OUTPUT, &serde_json::from_slice(record.payload().unwrap()).unwrap());
        if index % 1_024 == 0 && begun.elapsed() >= COMMIT_INTERVAL {
            writer.commit(&consumer);
            writer.producer.begin_transaction().unwrap();
            begun = Instant::now();
        }
    }
    writer.commit(&consumer);
}

/// What has been added to the output since the last call. A record too many shows in the next call's answer.
pub fn take_output(setup: &Setup) -> Vec<Written> {
    let mut checked = setup.broker.checked.lock().unwrap();
    let consumer = consumer(setup, OUTPUT, &checked);
    let take = |record: BorrowedMessage<'_>| {
        checked[record.partition() as usize] = record.offset() + 1;
        (record.partition(), record.key().unwrap().to_vec(), record.payload().unwrap().to_vec())
    };
    records(setup, &consumer).map(take).collect()
}
