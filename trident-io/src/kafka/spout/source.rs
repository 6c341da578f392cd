//! One partition as a spout partition. It also reads the partitions that are added later and whose numbers
//! are its own modulo the number of sources.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::de::DeserializeOwned;
use trident_runtime::BoxError;
use trident_runtime::source::{Lag, Manner, Pump, Read, Reading, Source};

use super::block::{Fetched, KafkaBlock, Origin};
use super::lane::{Lane, fill};
use super::position::Position;
use super::session::Session;
use super::topic::Topic;
use crate::kafka::client::hear;

const BYTES_PER_TASK: usize = 1 << 20;
/// However many partitions share a batch, each gives a block that is worth its cost.
const FEWEST_BYTES: usize = 64 << 10;
/// How soon a source that waits for a fetch notices a stop.
const STOP_CHECK: Duration = Duration::from_millis(20);

pub struct KafkaSource<Row> {
    topic: Arc<Topic>,
    partition: usize,
    /// Where a checkpoint has it begin.
    resumed: Option<i64>,
    open: Option<Open>,
    row: PhantomData<fn() -> Row>,
}

struct Open {
    /// Its own partition first. Dropped before the session, since they hold its client.
    lanes: Vec<Lane>,
    session: Arc<Session>,
    origin: Arc<Origin>,
    bell: (Sender<()>, Receiver<()>),
    /// Whether it ends where the topic ended at the start.
    is_bounded: bool,
    /// Each lane's partition and next offset: after the last block, and after each that is not committed.
    given: Vec<(i32, i64)>,
    unacked: VecDeque<Vec<(i32, i64)>>,
    /// The last of the watcher's looks that the lanes have taken in.
    look: u64,
    /// Whether the runtime has been told that there is nothing to read.
    is_idle: bool,
    lag: u64,
}

impl<Row> KafkaSource<Row> {
    pub fn new(topic: Arc<Topic>, partition: usize) -> Self {
        Self { topic, partition, resumed: None, open: None, row: PhantomData }
    }

    fn name_of(&self, partition: impl std::fmt::Display) -> String {
        format!("{}/{partition}", self.topic.kafka.settings.topic)
    }

    fn positions(&self) -> impl Iterator<Item = (i32, String)> {
        let topic_id = self.topic.survey().ok().and_then(|survey| survey.id.as_deref());
        let given = self.open.iter().flat_map(|open| &open.given);
        given.map(move |&(partition, next)| (partition, Position { next, topic_id }.to_string()))
    }
}

impl Open {
    fn add_lane(&mut self, topic: &Topic, partition: usize, next: i64) -> Result<(), BoxError> {
        let limit = if self.is_bounded { Some(topic.survey()?.ends[partition]) } else { None };
        let start = (i32::try_from(partition)?, next, limit);
        self.lanes.push(Lane::open(topic, &self.session, start, self.bell.0.clone())?);
        Ok(self.given.push((start.0, next)))
    }

    /// Takes in what the watcher has seen.
    fn follow_watcher(&mut self, topic: &Topic) -> Result<(), BoxError> {
        let view = self.session.view();
        if let Some(failure) = &view.failure {
            return Err(failure.as_str().into());
        }
        let is_news = std::mem::replace(&mut self.look, view.looks) != view.looks || view.is_out_of_reach;
        let end = |lane: &Lane| view.ends.get(lane.progress.partition as usize).copied();
        let ends: Vec<_> =
            self.lanes.iter().map(|lane| end(lane).filter(|_| !view.is_out_of_reach)).collect();
        let partitions = if self.is_bounded { topic.survey()?.ends.len() } else { view.ends.len() };
        drop(view);

        if is_news {
            for (lane, end) in self.lanes.iter_mut().zip(ends) {
                lane.compare(end, topic, &self.session)?;
            }
        }
        let newest = self.lanes.last().map_or(0, |lane| lane.progress.partition as usize);
        let mut added = (newest..partitions).step_by(topic.sources).skip(1);
        added.try_for_each(|partition| self.add_lane(topic, partition, 0))
    }

    /// Fills `records`, and says whether any lane has moved on, which it may have without a record.
    fn advance(&mut self, topic: &Topic, records: &mut Fetched, bytes: usize) -> Result<bool, BoxError> {
        self.follow_watcher(topic)?;
        fill(&mut self.lanes, records, bytes)
            .map_err(|(lane, error)| self.lanes[lane].explain(error, topic, &self.session))?;
        let mut has_moved = false;
        for (lane, (_, given)) in self.lanes.iter().zip(&mut self.given) {
            has_moved |= std::mem::replace(given, lane.progress.next) != lane.progress.next;
        }
        if has_moved {
            // The client reports a new id before it fetches under it, so no record of another topic gets by.
            let fetched_from = hear(&self.session.fetcher).topic_id.clone();
            topic.check_id(fetched_from.as_deref())?;
        }
        self.measure_lag();
        Ok(has_moved)
    }

    fn measure_lag(&mut self) {
        let view = self.session.view();
        let left =
            |&(partition, next): &(i32, i64)| u64::try_from(view.ends.get(partition as usize)? - next).ok();
        self.lag = self.given.iter().filter_map(left).sum();
    }
}

impl<Row: DeserializeOwned> Source for KafkaSource<Row> {
    type Row = Row;
    type Block = KafkaBlock<Row>;

    fn manner(&self) -> Manner {
        let endless = !self.topic.kafka.range.until_end;
        Manner { live: true, acks: true, distributed: true, endless, ..Manner::default() }
    }

    fn check(&mut self, reading: &Reading<'_, Row>) -> Result<(), BoxError> {
        self.topic.check(reading.schema())
    }

    fn lag(&self) -> Option<Lag> {
        self.open.as_ref().map(|open| Lag::Records(open.lag))
    }

    fn name(&self) -> Option<String> {
        Some(self.name_of(self.partition))
    }

    fn resume(&mut self, position: Option<&str>, reading: &Reading<'_, Row>) -> Result<(), BoxError> {
        Ok(self.resumed = Some(self.topic.begin(self.partition, position, reading.has_history())?))
    }

    fn position(&self) -> Option<String> {
        self.positions().next().map(|(_, position)| position)
    }

    fn adopted_positions(&self) -> Vec<(String, String)> {
        self.positions().skip(1).map(|(partition, position)| (self.name_of(partition), position)).collect()
    }

    fn open<'a>(&mut self, reading: &Reading<'_, Row>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        let (topic, kafka) = (&self.topic, &self.topic.kafka);
        let next = self.resumed.map_or_else(|| topic.begin(self.partition, None, false), Ok)?;
        let origin = Origin {
            topic: kafka.settings.topic.clone(),
            layout: kafka.layout.clone(),
            schema: reading.schema(),
        };
        let mut open = Open {
            lanes: Vec::new(),
            session: topic.join()?,
            origin: Arc::new(origin),
            bell: bounded(1),
            is_bounded: kafka.range.until_end || reading.reads_available(),
            given: Vec::new(),
            unacked: VecDeque::new(),
            look: 0,
            is_idle: false,
            lag: 0,
        };
        open.add_lane(topic, self.partition, next)?;
        open.measure_lag();
        let mut view = open.session.view();
        view.bells.push(open.bell.0.clone());
        // An earlier run may have ended between its commit and the mirroring.
        view.to_mirror.extend(open.given.iter().copied());
        drop(view);
        self.open = Some(open);
        Ok(None)
    }

    fn read(&mut self, block: &mut KafkaBlock<Row>, reading: &Reading<'_, Row>) -> Result<Read, BoxError> {
        let open = self.open.as_mut().expect("a source is opened before it is read");
        let bytes = reading.portion(BYTES_PER_TASK).max(FEWEST_BYTES);
        loop {
            let has_moved = open.advance(&self.topic, &mut block.records, bytes)?;
            let is_caught_up = open.lanes.iter().all(Lane::is_caught_up);
            // Time goes on without an idle partition. Only a block, even an empty one, takes that back.
            if has_moved || open.is_idle && !is_caught_up {
                open.is_idle = false;
                open.unacked.push_back(open.given.clone());
                block.origin = Some(open.origin.clone());
                return Ok(Read::Block);
            } else if open.lanes.iter().all(|lane| lane.progress.is_done()) || reading.is_stopping() {
                return Ok(Read::End);
            } else if !is_caught_up {
                let _ = open.bell.1.recv_timeout(STOP_CHECK);
            } else if reading.receive(&open.bell.1).is_err() {
                open.is_idle = true;
                return Ok(Read::Idle);
            }
        }
    }

    fn ack(&mut self, _: &Reading<'_, Row>) -> Result<(), BoxError> {
        if let Some(open) = &mut self.open {
            open.session.view().to_mirror.extend(open.unacked.pop_front().into_iter().flatten());
        }
        Ok(())
    }

    fn close(&mut self, _: &Reading<'_, Row>) -> Result<(), BoxError> {
        let last = self.open.take().and_then(|open| Arc::into_inner(open.session));
        last.map_or(Ok(()), |mut session| session.end())
    }
}
