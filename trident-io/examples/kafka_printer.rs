//! Kafka to a printing bolt, with three tasks each. It prints each record of a topic until it is interrupted.
//!
//! ```text
//! servers/kafka start /tmp/broker
//! seq 9 | servers/kafka tool ConsoleProducer --bootstrap-server 127.0.0.1:9092 --topic numbers
//! cargo run -p trident-io --features kafka --example kafka_printer 127.0.0.1:9092 numbers
//! ```

use std::io::Write;

use trident::prelude::*;

#[derive(Clone, Default)]
struct Printer {
    task: usize,
}

impl Bolt<(i32, i64, &str)> for Printer {
    type Output = ();

    fn prepare(&mut self, context: &Context) -> Result<(), BoxError> {
        self.task = context.partition();
        Ok(())
    }

    fn execute(
        &mut self,
        (partition, offset, value): (i32, i64, &str),
        _: &mut Emitter<()>,
    ) -> Result<(), BoxError> {
        Ok(writeln!(std::io::stdout(), "task {}: {partition}/{offset} {value}", self.task)?)
    }
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [brokers, topic] = arguments.as_slice() else {
        return Err("usage: kafka_printer BROKERS TOPIC".into());
    };
    let printer = Printer::default();
    trident! {
        spout records(partition: i32, offset: i64, value: String) = Kafka::raw(brokers, topic).group("printer");

        records.parallelism_hint(3).shuffle().bolt(printer(partition, offset, value)).parallelism_hint(3);
    }
    .run()?;
    Ok(())
}
