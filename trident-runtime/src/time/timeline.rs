//! How far time has come, for all the streams that meet.
//!
//! The *watermark* of a round promises that no timely row after that round is earlier. It is worked out once, when
//! first needed, which is after every spout stage that reports here has finished the round.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::{Lateness, Nanos, before};
#[cfg(feature = "checkpoint")]
use crate::checkpoint::ledger::{Ledger, Mark, Marks};
#[cfg(feature = "checkpoint")]
use crate::checkpoint::manifest::EventTimes;
use crate::driver::keeper::{Keeper, Silence, Wishes};
use crate::driver::part::Step;
use crate::driver::rounds::Round;
use crate::sync::lock;

/// One partition of the spout before one `event_time`, and one task's share of a block of it: the input, the
/// partition and the task's rank.
pub(crate) type Slice = (usize, usize, usize);

struct Partition {
    input: usize,
    /// Its index in its spout, and among all readers.
    index: usize,
    reader: usize,
    lateness: Lateness,
    newest: Nanos,
    /// How far the last round that moved it did.
    stride: Nanos,
    /// The clock at its last row with a time. Rows that are dropped before `event_time` break no silence.
    last_spoke: Nanos,
    /// The same as earlier runs have left it, until it has such a row in this one.
    silent_since: Option<Nanos>,
    /// Its spout's name in the checkpoint, and its own.
    #[cfg(feature = "checkpoint")]
    stored_as: Option<(String, String)>,
}

impl Partition {
    /// When it turns idle, if it is caught up then.
    fn idle_at(&self) -> Nanos {
        self.last_spoke.saturating_add(self.lateness.idle_after)
    }
}

struct Pending {
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code))]
    batch: u64,
    now: Nanos,
    silences: Vec<Silence>,
    /// Until the round is settled, the newest time in each slice; afterwards, the newest before each.
    newest: BTreeMap<Slice, Nanos>,
    /// The watermarks before and after it, once it is settled.
    watermarks: Option<(Nanos, Nanos)>,
}

struct Inner {
    /// For each `event_time`, its spout's stage and its limits.
    inputs: Vec<(usize, Lateness)>,
    partitions: Vec<Partition>,
    has_clock_time: bool,
    /// The clock at the last batch.
    now: Nanos,
    watermark: Nanos,
    /// The last round that every stage has finished.
    ended: u64,
    pending: VecDeque<Pending>,
    #[cfg(feature = "checkpoint")]
    marks: Option<Marks>,
}

pub struct Timeline {
    inner: Mutex<Inner>,
    /// The watermarks at which operators have something to do.
    pub(crate) wishes: Wishes,
    /// Its place among the topology's timelines.
    #[cfg(feature = "cluster")]
    pub(crate) number: std::sync::OnceLock<usize>,
}

impl Timeline {
    pub fn new(has_clock_time: bool) -> Arc<Self> {
        let (inputs, partitions, pending) = Default::default();
        let inner = Inner {
            inputs,
            partitions,
            has_clock_time,
            now: Nanos::MIN,
            watermark: Nanos::MIN,
            ended: 0,
            pending,
            #[cfg(feature = "checkpoint")]
            marks: None,
        };
        Arc::new(Self {
            inner: Mutex::new(inner),
            wishes: Wishes::default(),
            #[cfg(feature = "cluster")]
            number: Default::default(),
        })
    }

    pub(super) fn add_input(&self, spout_stage: usize, lateness: Lateness) -> usize {
        let inputs = &mut lock(&self.inner).inputs;
        inputs.push((spout_stage, lateness));
        inputs.len() - 1
    }

    /// An operator has fired up to `watermark` in an earlier run, so time cannot start before that.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn resume_from(&self, watermark: Nanos) {
        let inner = &mut *lock(&self.inner);
        inner.watermark = inner.watermark.max(watermark);
    }

    pub(super) fn report(&self, step: &Step<'_>, slice: Slice, newest: Nanos) {
        #[cfg(feature = "cluster")]
        if let Some((membership, &number)) = step.run.cluster.as_ref().zip(self.number.get()) {
            membership.report_time(step, number, slice, newest);
        }
        self.note(step.round.number, slice, newest);
    }

    pub(crate) fn note(&self, round: u64, slice: Slice, newest: Nanos) {
        lock(&self.inner).round(round).newest.insert(slice, newest);
    }

    /// The newest time before a slice in its partition, and the time that windows have been given.
    pub(super) fn before(&self, step: &Step<'_>, slice: Slice) -> (Nanos, Nanos) {
        let mut inner = lock(&self.inner);
        let (given, _) = inner.settle(step.round.number);
        (inner.round(step.round.number).newest[&slice], given)
    }

    /// The furthest that time has come, by any row or by the clock.
    pub(crate) fn newest(&self, step: &Step<'_>) -> Nanos {
        let mut inner = lock(&self.inner);
        let (_, watermark) = inner.settle(step.round.number);
        inner.partitions.iter().map(|partition| partition.newest).fold(watermark, Nanos::max)
    }

    /// Everything that ends by this time is complete with this round.
    pub(crate) fn watermark(&self, step: &Step<'_>) -> Nanos {
        if step.ending { Nanos::MAX } else { self.passed(step) }
    }

    /// The same if the input went on.
    pub(crate) fn passed(&self, step: &Step<'_>) -> Nanos {
        lock(&self.inner).settle(step.round.number).1
    }

    /// The same, unless a spout's stage may still be at the round.
    pub(crate) fn passed_if_settled(&self, step: &Step<'_>) -> Option<Nanos> {
        lock(&self.inner).round(step.round.number).watermarks.map(|(_, after)| after)
    }
}

impl Inner {
    fn round(&mut self, id: u64) -> &mut Pending {
        &mut self.pending[(id - self.ended - 1) as usize]
    }

    /// Settles the rounds up to `id`, and returns its watermarks.
    fn settle(&mut self, id: u64) -> (Nanos, Nanos) {
        let last = (id - self.ended - 1) as usize;
        let first =
            (0..=last).rfind(|&index| self.pending[index].watermarks.is_some()).map_or(0, |done| done + 1);
        for index in first..=last {
            let now = self.pending[index].now;
            // The partition of the last slice, and where the round found it. A partition's slices come together.
            let mut moving = None;
            for (&(input, number, _), newest) in &mut self.pending[index].newest {
                let found = self.partitions.binary_search_by_key(&(input, number), |it| (it.input, it.index));
                let partition = &mut self.partitions[found.expect("every partition is listed")];
                let earlier = partition.newest;
                if *newest > Nanos::MIN {
                    (partition.last_spoke, partition.silent_since) = (now, None);
                }
                partition.newest = earlier.max(std::mem::replace(newest, earlier));
                let start = moving.filter(|&(it, _)| it == found).map_or(earlier, |(_, start)| start);
                moving = Some((found, start));
                if partition.newest > start {
                    partition.stride = partition.newest.saturating_sub(start);
                }
            }
            let given = self.watermark;
            self.watermark = self.watermark_at(now, &self.pending[index].silences);
            self.pending[index].watermarks = Some((given, self.watermark));
            #[cfg(feature = "checkpoint")]
            self.mark(self.pending[index].batch, now);
        }
        self.pending[last].watermarks.expect("the round is settled")
    }

    /// Tells the checkpoint how far a round of this batch, which has just been settled, has brought time.
    #[cfg(feature = "checkpoint")]
    fn mark(&self, batch: u64, now: Nanos) {
        let Some(marks) = &self.marks else { return };
        let times = self.partitions.iter().filter_map(|it| {
            let ((spout, partition), last_spoke) =
                (it.stored_as.clone()?, it.silent_since.unwrap_or(it.last_spoke));
            let times = EventTimes { newest: it.newest, last_spoke, watermark: self.watermark };
            Some(Mark::Time { spout, partition, times })
        });
        marks.add(batch, times.chain(self.has_clock_time.then_some(Mark::Clock(now))));
    }

    /// It never falls as `now` grows.
    fn watermark_at(&self, now: Nanos, silences: &[Silence]) -> Nanos {
        let passed = |partition: &Partition| before(partition.newest, partition.lateness.max_delay);
        let holds_back = |partition: &&Partition| match silences[partition.reader] {
            Silence::No => true,
            Silence::CaughtUp => now < partition.idle_at(),
            Silence::UntilNextRun => partition
                .silent_since
                .is_none_or(|since| now < since.saturating_add(partition.lateness.idle_after)),
            Silence::Ended => false,
        };
        let held =
            self.partitions.iter().filter(holds_back).map(passed).chain(self.has_clock_time.then_some(now));
        let all_idle = || {
            let open =
                || self.partitions.iter().filter(|partition| silences[partition.reader] != Silence::Ended);
            let clock = |it: &Partition| {
                if it.lateness.follows_clock { before(now, it.lateness.max_delay) } else { Nanos::MIN }
            };
            self.partitions.iter().map(passed).chain(open().map(clock).min()).max()
        };
        self.watermark.max(held.min().or_else(all_idle).unwrap_or(Nanos::MIN))
    }
}

impl Keeper for Timeline {
    #[cfg(feature = "cluster")]
    fn wishes(&self) -> &Wishes {
        &self.wishes
    }

    fn start(&self, now: Nanos, stage_of_reader: &[usize]) {
        let Inner { inputs, partitions, .. } = &mut *lock(&self.inner);
        for (input, &(stage, lateness)) in inputs.iter().enumerate() {
            let readers =
                (0..stage_of_reader.len()).filter(|&reader| stage_of_reader[reader] == stage).enumerate();
            partitions.extend(readers.map(|(index, reader)| Partition {
                input,
                index,
                reader,
                lateness,
                newest: Nanos::MIN,
                stride: Nanos::MAX,
                last_spoke: now,
                silent_since: Some(now),
                #[cfg(feature = "checkpoint")]
                stored_as: None,
            }));
        }
    }

    #[cfg(feature = "checkpoint")]
    fn resume(&self, ledger: &Ledger, names: &mut dyn FnMut(usize) -> (String, String)) {
        let inner = &mut *lock(&self.inner);
        (inner.ended, inner.marks) = (ledger.found.batch, Some(ledger.marks.clone()));
        for it in &mut inner.partitions {
            let (spout, partition) = it.stored_as.insert(names(it.reader));
            if let Some(times) = ledger.found.items.get(spout).and_then(|item| item.times.get(partition)) {
                (it.newest, it.silent_since) = (times.newest, Some(times.last_spoke));
                inner.watermark = inner.watermark.max(times.watermark);
            }
        }
    }

    fn begin(&self, Round { batch, .. }: Round, now: Nanos, silences: &[Silence]) {
        let round =
            Pending { batch, now, silences: silences.to_vec(), newest: BTreeMap::new(), watermarks: None };
        let mut inner = lock(&self.inner);
        inner.now = now;
        inner.pending.push_back(round);
    }

    fn settle(&self, round: u64) {
        lock(&self.inner).settle(round);
    }

    fn end(&self) {
        let mut inner = lock(&self.inner);
        inner.pending.pop_front();
        inner.ended += 1;
    }

    fn due(&self, now: Nanos, silences: &[Silence]) -> Option<Nanos> {
        let (wanted, inner) = (self.wishes.earliest()?, lock(&self.inner));
        // The watermark moves only when a partition turns idle, or along with the clock.
        let mut moments = vec![now, wanted];
        for partition in &inner.partitions {
            moments.extend([partition.idle_at(), wanted.saturating_add(partition.lateness.max_delay)]);
        }
        moments.retain(|&moment| now <= moment && moment < Nanos::MAX);
        moments.sort_unstable();
        moments.get(moments.partition_point(|&moment| inner.watermark_at(moment, silences) < wanted)).copied()
    }

    fn rivals(&self, reader: usize, is_sparse: &dyn Fn(usize) -> bool, rival: &mut dyn FnMut(usize, bool)) {
        let Inner { partitions, now, .. } = &*lock(&self.inner);
        // Of two that meet, one's rows have to wait for the other's. So a sparse one is kept a block ahead, and
        // up to another for its delay. To gain more it would take many turns in a row, and no longer count as sparse.
        let stride = partitions.iter().map(|it| it.stride).min().filter(|&stride| stride < Nanos::MAX);
        let lead = stride.map_or(0, |stride| stride.saturating_add(stride / 4));
        // A tie is broken by position, so that the order of reading is the same in every run.
        let place = |it: &Partition| match is_sparse(it.reader) {
            true => (before(it.newest, lead.saturating_add(it.lateness.max_delay.min(lead))), it.reader),
            false => (it.newest, it.reader),
        };
        // With no limit to the delay, nothing fires before the end, so keeping in step would save nothing.
        for own in partitions.iter().filter(|own| own.reader == reader && own.lateness.max_delay < Nanos::MAX)
        {
            for other in partitions.iter().filter(|other| other.reader != reader && *now < other.idle_at()) {
                rival(other.reader, place(other) < place(own));
            }
        }
    }
}
