use trident::prelude::*;

use super::{INPUT, OUTPUT, Setup};

pub fn raw_in(setup: &Setup, workers: usize) -> impl IntoIterator<Item = (String, u64)> + use<> {
    let sums = State::new("sums");
    trident! {
        spout records(key: String, value: String) = Kafka::raw(&setup.broker.address, INPUT).until_end();
        records.with(len = |value| value.len() as u64).group_by(key).persistent_aggregate(&sums, sum = Sum(len));
    }
    .parallelism(workers)
    .run()
    .unwrap();
    sums.snapshot()
}

pub fn json_in(setup: &Setup, workers: usize) -> impl IntoIterator<Item = (String, u64)> + use<> {
    let sums = State::new("sums");
    trident! {
        spout orders(user: String, cents: u64) = Kafka::json(&setup.broker.address, INPUT).until_end();
        orders.group_by(user).persistent_aggregate(&sums, sum = Sum(cents));
    }
    .parallelism(workers)
    .run()
    .unwrap();
    sums.snapshot()
}

pub fn json_out(setup: &Setup, workers: usize) {
    trident! {
        spout orders(user: String, item: String, cents: u64) = setup.orders.as_slice();
        orders.sink(Kafka::json(&setup.broker.address, OUTPUT).key("user"));
    }
    .parallelism(workers)
    .run()
    .unwrap();
}

pub fn exactly_once(setup: &Setup, workers: usize) {
    let folder = tempfile::tempdir().unwrap();
    trident! {
        checkpoint Sqlite::open(folder.path().join("checkpoint.db")).unwrap();
        spout orders(user: String, item: String, cents: u64) = Kafka::json(&setup.broker.address, INPUT);
        orders.sink(Kafka::json(&setup.broker.address, OUTPUT).key("user"));
    }
    .parallelism(workers)
    .run_available()
    .unwrap();
}
