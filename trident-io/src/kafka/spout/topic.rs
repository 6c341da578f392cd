//! What the sources of one spout know of their topic at the start, and where each partition is to begin.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use rdkafka::Offset;
use trident_runtime::BoxError;
use trident_runtime::source::Schema;

use super::Range;
use super::position::Position;
use super::session::Session;
use crate::kafka::Kafka;
use crate::kafka::client::{REPORT_IDS, lock, patiently};
use crate::kafka::layout::Format;
use crate::kafka::probe::{Probe, RECREATED, check_same_topic};

pub struct Topic {
    pub kafka: Kafka,
    /// As many as there were partitions when the spout was made; one if that is not known.
    pub sources: usize,
    probe: Result<Arc<Probe>, String>,
    survey: OnceLock<Survey>,
    session: Mutex<Weak<Session>>,
}

/// The topic at the start of the run. Each list has an offset for each partition.
pub struct Survey {
    pub id: Option<String>,
    starts: Vec<i64>,
    /// Where a first run begins.
    firsts: Vec<i64>,
    /// An open transaction counts as the end.
    pub ends: Vec<i64>,
}

impl Topic {
    pub fn find(kafka: Kafka) -> Self {
        let found =
            Probe::new(&kafka.settings, &[REPORT_IDS]).and_then(|probe| Ok((probe.connect()?, probe)));
        Self {
            kafka,
            sources: found.as_ref().map_or(1, |&(partitions, _)| partitions.max(1)),
            probe: found.map(|(_, probe)| Arc::new(probe)).map_err(|error| error.to_string()),
            survey: OnceLock::new(),
            session: Mutex::default(),
        }
    }

    pub fn probe(&self) -> Result<&Arc<Probe>, BoxError> {
        self.probe.as_ref().map_err(|error| error.as_str().into())
    }

    /// Refuses fields and options that a spout can do nothing with.
    pub fn check(&self, schema: &Schema) -> Result<(), BoxError> {
        let Kafka { settings, layout, resends_if_unsure, .. } = &self.kafka;
        if layout.key.is_some() || *resends_if_unsure {
            return Err(settings.error("`key` and `resend_if_unsure` are options of a sink, not of a spout"));
        }
        // A struct has members that its pattern leaves out, and serde may call them otherwise.
        if !schema.is_struct {
            layout.check(schema.names).map_err(|cause| settings.error(cause))?;
            let unknown = schema.names.iter().find(|name| layout.part(name).is_none());
            if let (Format::Raw, Some(name)) = (layout.format, unknown) {
                return Err(settings.error(format!(
                    "a record has no `{name}`; the fields of `Kafka::raw` are key, value, partition, offset and timestamp"
                )));
            }
        }
        self.survey().map(drop)
    }

    pub fn survey(&self) -> Result<&Survey, BoxError> {
        if let Some(survey) = self.survey.get() {
            return Ok(survey);
        }
        let (probe, Range { since, .. }) = (self.probe()?, self.kafka.range);
        let survey = patiently(&probe.settings, |wait| {
            let partitions = probe.partitions(wait)?;
            let starts = probe.edges(partitions, Offset::Beginning, wait)?;
            // The ends come first, so that a record that arrives between the questions is not passed over.
            let ends = probe.edges(partitions, Offset::End, wait)?;
            let firsts = match since {
                Some(time) => {
                    let found = probe.offsets(partitions, Offset::Offset(time), wait)?;
                    found.into_iter().zip(&ends).map(|(found, &end)| found.unwrap_or(end)).collect()
                }
                None => starts.clone(),
            };
            Ok(Survey { id: probe.topic_id(), starts, firsts, ends })
        })?;
        if survey.ends.len() < self.sources {
            return Err(probe.settings.error(RECREATED));
        }
        Ok(self.survey.get_or_init(|| survey))
    }

    /// The offset at which a partition begins, given what a checkpoint has stored for it. If an earlier run has read
    /// the topic, a partition without a position is a new one.
    pub fn begin(&self, partition: usize, stored: Option<&str>, has_history: bool) -> Result<i64, BoxError> {
        let (survey, settings) = (self.survey()?, &self.kafka.settings);
        let next = match stored.map(Position::parse) {
            Some(None) => return Err("the checkpoint has a position from another kind of spout".into()),
            Some(Some(Position { next, topic_id })) => {
                self.check_id(topic_id)?;
                next
            }
            None if has_history => 0,
            None => return Ok(survey.firsts[partition]),
        };
        let (start, end) = (survey.starts[partition], survey.ends[partition]);
        if (start..=end).contains(&next) {
            Ok(next)
        } else {
            Err(settings.error(out_of_range(partition, next, start, end)))
        }
    }

    /// Refuses an id other than the one that the topic had at the start.
    pub fn check_id(&self, other: Option<&str>) -> Result<(), BoxError> {
        check_same_topic(other, self.survey()?.id.as_deref())
            .map_err(|cause| self.kafka.settings.error(cause))
    }

    /// The session of the sources that are open. The first starts it.
    pub fn join(self: &Arc<Self>) -> Result<Arc<Session>, BoxError> {
        let mut slot = lock(&self.session);
        let session = slot.upgrade().map_or_else(|| Session::start(self).map(Arc::new), Ok)?;
        *slot = Arc::downgrade(&session);
        Ok(session)
    }
}

/// Why a partition that goes from `start` to `end` cannot be read from `next`.
pub fn out_of_range(partition: usize, next: i64, start: i64, end: i64) -> String {
    if next < start {
        let last = start - 1;
        format!("offsets {next} to {last} of partition {partition} were deleted before they were read")
    } else {
        format!(
            "partition {partition} ends at offset {end}, but has been read up to {next}; the brokers have lost records, or the topic was created again"
        )
    }
}
