//! Keeps the processes' schedules in step: what one does is told to the others, and what they tell is applied.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use crossbeam_channel::select;

use super::Membership;
use super::membership::Letter;
use super::message::{Bytes, Desk, Message, Progress, Report, decode, encode, unexpected};
use super::states::Responder;
use super::wires::{Chunks, Slot, Unpacker};
use crate::driver::graph::Graph;
use crate::driver::keeper::{Keeper, Wish};
use crate::driver::part::Step;
use crate::driver::readers::Offer;
use crate::driver::rounds::Round;
use crate::driver::run::Run;
use crate::driver::schedule::{Failure, News, Schedule};
use crate::driver::threads::{Crew, Shared};
use crate::fault::{Fault, Flow, OpId, contain, within};
use crate::sync::lock;
use crate::time::Nanos;
use crate::time::timeline::{Slice, Timeline};

/// What a graph keeps for the sake of other processes.
#[derive(Default)]
pub(crate) struct Peering<'a> {
    pub membership: Option<Arc<Membership>>,
    /// Each with its stage.
    pub(super) unpackers: Vec<(usize, Unpacker<'a>)>,
    pub(super) responders: BTreeMap<OpId, Responder>,
    /// A follower's blocks that no batch has taken yet, by reader.
    pub(super) offers: Mutex<BTreeMap<usize, VecDeque<Offer<'a>>>>,
    pub timelines: Vec<Arc<Timeline>>,
    keepers: Vec<Arc<dyn Keeper>>,
    /// For each process and keeper, what stands for that process's wishes in the leader.
    wishes: Vec<Vec<Wish>>,
}

impl Graph<'_> {
    /// All processes count a partition's silence from the same moment.
    pub(crate) fn with_peers(mut self, timelines: &[&Arc<Timeline>], leaders_time: Option<Nanos>) -> Self {
        self.peering.membership = self.run.cluster.clone();
        self.peering.timelines = timelines.iter().map(|&timeline| timeline.clone()).collect();
        self.peering
            .timelines
            .iter()
            .enumerate()
            .for_each(|(number, timeline)| _ = timeline.number.set(number));
        self.now = leaders_time.unwrap_or(self.now);
        self
    }

    pub(crate) fn with_peers_of(mut self, data: &Self) -> Self {
        self.peering.membership = data.peering.membership.clone();
        self
    }
}

impl Peering<'_> {
    /// A DRPC function runs in the leader, but every process answers its queries.
    pub fn answer_for(&mut self, function: &mut Self) {
        self.responders.append(&mut function.responders);
    }

    pub fn start(&mut self, keepers: &[Arc<dyn Keeper>]) {
        let processes = self.membership.as_ref().map_or(0, |membership| membership.seat.processes);
        self.wishes =
            (0..processes).map(|_| keepers.iter().map(|keeper| keeper.wishes().add()).collect()).collect();
        self.keepers = keepers.to_vec();
    }

    pub fn before_job(&self, step: &Step<'_>) -> Flow {
        let Some(membership) = &step.run.cluster else { return Ok(()) };
        self.unpackers
            .iter()
            .filter(|(stage, _)| *stage == step.stage)
            .try_for_each(|(_, unpack)| unpack(membership, step))
    }

    /// A follower's last stage has finished a batch.
    pub fn after_batch(&self, step: &Step<'_>) {
        if let Some(membership) = step.run.cluster.as_ref().filter(|it| !it.seat.leads()) {
            let mut out = Chunks::begin(Slot::Progress, 0..1);
            out.0.extend(encode(&(membership.seat.process, self.progress(step.run, step.context.batch))));
            membership.with_link(|link| link.send(step.stage, step.context.batch, 0, out.0));
        }
    }

    /// That of batch 0 is from before the first.
    pub(super) fn progress(&self, run: &Run, batch: u64) -> Progress {
        let wishes = self.keepers.iter().map(|keeper| keeper.wishes().earliest()).collect();
        let Some(ledger) = &run.ledger else { return Progress { wishes, ..Progress::default() } };
        let logs = ledger.logs().into_iter().flat_map(|log| {
            log.copy(batch)
                .into_iter()
                .map(move |(task, count, entry)| (log.name.clone(), task, count, entry.map(Bytes)))
        });
        Progress { wishes, positions: ledger.marks.positions(batch), logs: logs.collect() }
    }

    pub(super) fn apply(
        &self,
        run: &Run,
        from: usize,
        batch: u64,
        Progress { wishes, positions, logs }: Progress,
    ) {
        self.wishes[from].iter().zip(wishes).for_each(|(wish, time)| wish.set(time));
        let Some(ledger) = &run.ledger else { return };
        ledger.marks.add_positions(batch, positions);
        let own = ledger.logs();
        for (name, task, count, entry) in logs {
            let log = own.iter().find(|log| log.name == name).expect("the leader has claimed every log");
            log.add_copy(task, count, entry.map(|bytes| bytes.0));
        }
    }
}

impl Membership {
    /// Tells the others the newest time in a slice of a spout partition. Every process has each timeline whole.
    pub fn report_time(&self, step: &Step<'_>, timeline: usize, slice: Slice, newest: Nanos) {
        let mut out = Chunks::begin(Slot::Times(step.stage), 0..1);
        out.0.extend(encode(&(timeline, slice, newest)));
        self.with_link(|link| {
            self.others().for_each(|to| link.send(step.stage, step.context.batch, to, out.0.clone()))
        });
    }

    /// Called under the schedule's lock, so the others hear things in their order.
    pub fn spread(&self, news: News, schedule: &Schedule<'_>, run: &Run) {
        match news {
            News::Cut(cut) => {
                let logs = run.ledger.iter().flat_map(|ledger| ledger.state_logs());
                let snapshots = logs
                    .filter(|log| log.is_snapshot(cut.batch, false))
                    .map(|log| log.name.clone())
                    .collect();
                self.tell_all(Message::Cut { cut, snapshots });
            }
            News::Finished { stage, batch } => self.with_link(|link| link.finish(stage, batch)),
            News::Shown(count) => self.tell_all(Message::Shown(count)),
            News::Failed => {
                let (at, Failure { fault, batch }) = schedule.failure().expect("it has failed");
                self.tell(
                    0,
                    Desk::Batches,
                    Message::Failed(*at, Report::of(fault, *batch, self.seat.process)),
                );
            }
        }
    }

    /// Called once the schedule is over. If a follower's has failed, the run ends everywhere.
    pub fn call_off(&self, schedule: &Schedule<'_>) {
        if let Some((_, Failure { fault, batch })) = schedule.failure().filter(|_| !self.seat.leads()) {
            self.fail(Report::of(fault, *batch, self.seat.process));
        }
    }
}

impl<'a> Shared<'_, 'a> {
    /// The thread that applies what the others tell, until the run is over.
    pub(crate) fn listen<'s>(&'s self, membership: &Membership, crew: &mut Crew<'s, '_>) {
        let (desk, mut has_told_stop) = (membership.desk(Desk::Batches), false);
        let mut finished = vec![lock(&self.pool).schedule.committed(); self.jobs.places.len()];
        while !lock(&self.pool).schedule.is_over() {
            if let Some(&finish) =
                self.run.control.request().filter(|_| !std::mem::replace(&mut has_told_stop, true))
            {
                membership.tell_all(Message::Stop(finish));
            }
            let letter = select! {
                recv(desk) -> letter => letter,
                recv(self.link_line().ringing) -> _ => continue,
            };
            let Ok(letter) = letter else {
                return self.update(crew, |schedule| schedule.end(membership.failure().map(Report::failure)));
            };
            if let Err(fault) = contain(|| self.hear(membership, letter, &mut finished, crew)) {
                self.update(crew, |schedule| schedule.abort(Failure::outside_batches(fault)));
            }
        }
    }

    /// `finished` has the last batch that each stage has finished in every process.
    fn hear<'s>(
        &'s self,
        membership: &Membership,
        letter: Letter,
        finished: &mut [u64],
        crew: &mut Crew<'s, '_>,
    ) -> Flow {
        let peering = &self.jobs.peering;
        match letter.message {
            Message::Cut { cut, snapshots } => {
                for log in self.run.ledger.iter().flat_map(|ledger| ledger.state_logs()) {
                    log.follow(cut.batch, snapshots.contains(&log.name));
                }
                for reader in &cut.readers {
                    let offer = lock(&peering.offers).get_mut(reader).and_then(VecDeque::pop_front);
                    offer.into_iter().for_each(|deliver| deliver(Round::whole(cut.batch)));
                }
                self.update(crew, |schedule| schedule.adopt(cut));
            }
            Message::Finished { stage, batch: last } => {
                for batch in finished[stage] + 1..=last {
                    self.gather(membership, stage, batch)?;
                    self.update(crew, |schedule| schedule.complete(batch, stage));
                    finished[stage] = batch;
                }
            }
            Message::Failed(at, report) => self.update(crew, |schedule| schedule.fail(at, report.failure())),
            Message::Shown(count) => self.update(crew, |schedule| schedule.stored(count)),
            Message::Ring(reader) => self.lines[reader].alarm.ring(),
            Message::Query { op, ref keys } => {
                let respond = || peering.responders[&op](keys.as_ref().map(|keys| &keys.0[..]));
                membership.answer(
                    &letter,
                    contain(|| within(op, respond)).map(|bytes| Message::Bytes(Some(Bytes(bytes)))),
                );
            }
            _ => return Err(unexpected()),
        }
        Ok(())
    }

    /// Takes in what has come besides rows, once a stage has finished a batch everywhere.
    fn gather(&self, membership: &Membership, stage: usize, batch: u64) -> Flow {
        let (peering, chunks) = (&self.jobs.peering, &membership.inbound.chunks);
        chunks.take((batch, Slot::Times(stage), 0), |input| {
            let (timeline, slice, newest): (usize, Slice, Nanos) = decode(input);
            Ok(peering.timelines[timeline].note(batch, slice, newest))
        })?;
        if stage + 1 < self.jobs.places.len() || !membership.seat.leads() {
            return Ok(());
        }
        let heard = chunks.take((batch, Slot::Progress, 0), |input| {
            let (from, progress) = decode(input);
            Ok(peering.apply(self.run, from, batch, progress))
        })?;
        if heard + 1 == membership.seat.processes {
            Ok(())
        } else {
            Err(Fault::new("a process has left a batch unfinished"))
        }
    }
}
