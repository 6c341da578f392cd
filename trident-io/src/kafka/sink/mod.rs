//! A topic as a sink. `encode` makes a `record` of each row, and `producer` sends it: at once without a
//! checkpoint, and under one from the outbox, by way of `transactions`.

mod encode;
mod producer;
mod record;
mod serializers;
mod transactions;

use serde::Serialize;
use trident_runtime::{BoxError, Packed, Resume, Sink, SinkContext};

use self::encode::{Encoder, Limits};
use self::producer::Producer;
use self::transactions::{Transactions, Writer};
use super::Kafka;
use super::client::patiently;
use super::probe::Probe;
use super::spout::Range;

pub enum Output {
    Plain(Box<(Encoder, Producer)>),
    Resumed(Box<Writer>),
    Exact(Transactions),
}

impl Kafka {
    /// Checks the fields and the options, and then that the topic is there.
    fn encoder(&self, context: &SinkContext<'_>) -> Result<Encoder, BoxError> {
        let settings = &self.settings;
        if self.range != Range::default() {
            return Err(settings.error("`since` and `until_end` are options of a spout, not of a sink"));
        }
        let roles = encode::roles(&self.layout, context.fields()).map_err(|cause| settings.error(cause))?;
        let partitions = Probe::new(settings, &[])?.connect()?;
        Ok(Encoder::new(roles, self.layout.format, Limits::new(settings, partitions)))
    }
}

impl<Row: Serialize> Sink<Row> for Kafka {
    fn is_distributed(&self) -> bool {
        true
    }

    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<Row>, BoxError> {
        let checkpoint = context.checkpoint().ok_or("a sink resumes only under a checkpoint")?;
        let (mut encoder, settings) = (self.encoder(context)?, self.settings.clone());
        let writer = Writer::resume(&settings, checkpoint, self.resends_if_unsure)?;
        let written = writer.written();
        self.output = Some(Output::Resumed(Box::new(writer)));
        Ok(Resume::packed(written, move |rows: &[Row], out| {
            rows.iter()
                .try_for_each(|row| Ok(encoder.encode(row).map_err(|cause| settings.error(cause))?.pack(out)))
        }))
    }

    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.output = Some(match self.output.take() {
            Some(Output::Resumed(writer)) => Output::Exact(Transactions::open(*writer)?),
            _ => {
                let (encoder, producer) = (self.encoder(context)?, Producer::new(&self.settings, None)?);
                patiently(&self.settings, |wait| producer.connect(wait))?;
                Output::Plain(Box::new((encoder, producer)))
            }
        });
        Ok(())
    }

    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        let Some(Output::Plain(plain)) = &mut self.output else { return Err("the sink is not open".into()) };
        let (encoder, producer) = &mut **plain;
        for row in rows.drain(..) {
            let record = encoder.encode(&row).map_err(|cause| self.settings.error(cause))?;
            producer.send(record).map_err(|setback| self.settings.error(setback))?;
        }
        // Spouts get their acks when this returns, so the brokers must have the rows by then.
        producer.flush().map_err(|setback| self.settings.error(setback))
    }

    fn write_packed(&mut self, batches: &[Packed<'_>], _: &SinkContext<'_>) -> Result<(), BoxError> {
        let Some(Output::Exact(transactions)) = &self.output else {
            return Err("the sink is not open".into());
        };
        transactions.write(batches)
    }

    fn position(&self) -> Option<String> {
        Some(transactions::position(&self.settings))
    }

    fn close(&mut self) -> Result<(), BoxError> {
        Ok(self.output = None)
    }
}
