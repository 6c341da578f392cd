//! This process's place in a running cluster. Whatever comes in is sorted onto desks, where threads wait for it.
//! When the run ends, for whatever reason, every desk is closed, so no wait outlasts it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use crossbeam_channel::{Receiver, Sender};

use super::message::{Desk, Message, Report, Totals, decode, encode, in_process};
use super::settings::Setting;
use super::wires::Chunks;
use super::{Link, Listener, Transport};
use crate::checkpoint::encoding::Decoder;
use crate::driver::control::Control;
use crate::driver::run::Run;
use crate::driver::schedule::Failure;
use crate::driver::seat::Seat;
use crate::error::{BoxError, Error};
use crate::fault::{Fault, Flow, OpId};
use crate::sync::{lock, unpoisoned};

pub(super) struct Letter {
    pub from: usize,
    /// The number of the question, if it is one.
    ticket: u64,
    pub message: Message,
}

pub(crate) struct Membership {
    pub(super) seat: Seat,
    /// `None` once this process has left.
    link: RwLock<Option<Box<dyn Link>>>,
    pub(super) inbound: Arc<Inbound>,
    /// Noted while the graph is built.
    pub(super) settings: Mutex<Vec<Setting>>,
    tickets: AtomicU64,
    farewells: Receiver<Result<Totals, Report>>,
}

pub(super) struct Inbound {
    /// The `cluster` statement.
    op: OpId,
    control: Arc<Control>,
    /// A desk loses its sender when the run ends.
    desks: Mutex<BTreeMap<Desk, (Option<Sender<Letter>>, Receiver<Letter>)>>,
    /// How the run has ended.
    outcome: OnceLock<Option<Report>>,
    /// Each other process's last word, and any loss.
    farewells: Sender<Result<Totals, Report>>,
    pub chunks: Chunks,
}

impl Inbound {
    fn desk(&self, desk: Desk) -> (Option<Sender<Letter>>, Receiver<Letter>) {
        let open = || {
            let (sender, receiver) = crossbeam_channel::unbounded();
            (self.outcome.get().is_none().then_some(sender), receiver)
        };
        lock(&self.desks).entry(desk).or_insert_with(open).clone()
    }

    fn put(&self, desk: Desk, letter: Letter) {
        if let (Some(sender), _) = self.desk(desk) {
            let _ = sender.send(letter);
        }
    }

    fn end(&self, outcome: Option<Report>) {
        let desks = &mut *lock(&self.desks);
        self.outcome.get_or_init(|| outcome);
        desks.values_mut().for_each(|(sender, _)| *sender = None);
        self.control.stop();
    }

    fn hear_farewell(&self, outcome: Result<Totals, Report>) {
        self.end(outcome.clone().err());
        let _ = self.farewells.send(outcome);
    }
}

impl Listener for Arc<Inbound> {
    fn told(&mut self, from: usize, message: Vec<u8>) {
        match decode(&mut Decoder(&message)) {
            (_, _, Message::End(outcome)) => self.hear_farewell(outcome),
            (_, _, Message::Stop(finish)) => self.control.end_input(finish),
            (desk, ticket, message) => self.put(desk, Letter { from, ticket, message }),
        }
    }

    fn received(&mut self, _lane: usize, batch: u64, _from: usize, chunk: Vec<u8>) {
        self.chunks.put(batch, chunk);
    }

    fn finished(&mut self, stage: usize, batch: u64) {
        self.put(Desk::Batches, Letter { from: 0, ticket: 0, message: Message::Finished { stage, batch } });
    }

    fn lost(&mut self, reason: String) {
        self.hear_farewell(Err(Report { op: Some(self.op), batch: None, reason, is_panic: false }));
    }
}

/// An answer that has yet to come.
pub(super) struct Question<'m> {
    membership: &'m Membership,
    ticket: u64,
    pub answer: Receiver<Letter>,
}

impl Question<'_> {
    pub fn wait(&self) -> Flow<Message> {
        self.take(self.answer.recv().ok())
    }

    /// `letter` is what `answer` has given.
    pub fn take(&self, letter: Option<Letter>) -> Flow<Message> {
        match letter.ok_or_else(|| self.membership.ended())?.message {
            Message::Refused(report) => Err(report.failure().fault),
            message => Ok(message),
        }
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        lock(&self.membership.inbound.desks).remove(&Desk::Answer(self.ticket));
    }
}

impl Membership {
    pub(super) fn connect(
        op: OpId,
        transport: Box<dyn Transport>,
        (topology, lanes): (&str, usize),
        control: &Arc<Control>,
    ) -> Result<Self, BoxError> {
        let seat = Seat { process: transport.process(), processes: transport.processes() };
        let (desks, outcome, chunks) = Default::default();
        let (farewells, heard) = crossbeam_channel::unbounded();
        let inbound = Arc::new(Inbound { op, control: control.clone(), desks, outcome, farewells, chunks });
        let link =
            transport.connect(topology, lanes, Box::new(inbound.clone()), &|| control.is_stopping())?;
        Ok(Self {
            seat,
            link: RwLock::new(Some(link)),
            inbound,
            settings: Mutex::default(),
            tickets: AtomicU64::new(1),
            farewells: heard,
        })
    }

    pub(super) fn with_link(&self, send: impl FnOnce(&dyn Link)) {
        unpoisoned(self.link.read()).as_deref().map(send);
    }

    pub(super) fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.seat.processes).filter(|&process| process != self.seat.process)
    }

    pub(super) fn desk(&self, desk: Desk) -> Receiver<Letter> {
        self.inbound.desk(desk).1
    }

    fn post(&self, to: usize, desk: Desk, ticket: u64, message: Message) {
        self.with_link(|link| link.tell(to, encode(&(desk, ticket, message))));
    }

    pub(super) fn tell(&self, to: usize, desk: Desk, message: Message) {
        self.post(to, desk, 0, message);
    }

    pub(super) fn tell_all(&self, message: Message) {
        let bytes = encode(&(Desk::Batches, 0u64, message));
        self.with_link(|link| self.others().for_each(|to| link.tell(to, bytes.clone())));
    }

    pub(super) fn ask(&self, to: usize, desk: Desk, message: Message) -> Question<'_> {
        let ticket = self.tickets.fetch_add(1, Ordering::Relaxed);
        let question = Question { membership: self, ticket, answer: self.desk(Desk::Answer(ticket)) };
        self.post(to, desk, ticket, message);
        question
    }

    /// Asks all others at once, and returns their answers in order.
    pub(super) fn ask_all(&self, desk: Desk, message: impl Fn() -> Message) -> Flow<Vec<Message>> {
        let questions: Vec<_> = self.others().map(|to| self.ask(to, desk, message())).collect();
        questions.iter().map(Question::wait).collect()
    }

    pub(super) fn answer(&self, question: &Letter, answer: Flow<Message>) {
        let refusal = |fault| Message::Refused(Report::of(&fault, None, self.seat.process));
        self.tell(question.from, Desk::Answer(question.ticket), answer.unwrap_or_else(refusal));
    }

    /// The failure that the run has ended with elsewhere, if it has.
    pub(super) fn failure(&self) -> Option<Report> {
        self.inbound.outcome.get().cloned().flatten()
    }

    /// Why a desk has been closed.
    pub(super) fn ended(&self) -> Fault {
        self.failure().map_or_else(|| Fault::new("the cluster has ended"), |report| report.failure().fault)
    }

    /// Ends the run in every process, once this one has closed its tasks. Returns the error that it is to report.
    /// A run succeeds only if all processes say so, and then `run` has the counts of all.
    pub fn leave(&self, error: Option<Error>, run: &Run) -> Option<Error> {
        let sketch = &run.gauges.sketch;
        let report = |error: &Error| Report {
            op: sketch.operations.iter().position(|operation| Some(operation) == error.operation()),
            batch: error.batch(),
            reason: in_process(error.reason(), self.seat.process),
            is_panic: error.is_panic(),
        };
        let failure =
            error.as_ref().map(report).or_else(|| self.failure()).or_else(|| self.add_up(run).err());
        match failure {
            Some(failure) => {
                self.fail(failure.clone());
                let Failure { fault, batch } = failure.failure();
                error.or_else(|| Some(sketch.error(fault, batch)))
            }
            None => {
                self.hang_up();
                None
            }
        }
    }

    fn add_up(&self, run: &Run) -> Result<(), Report> {
        let [rows, late] = [&run.rows, &run.late].map(|count| count.load(Ordering::Relaxed));
        self.tell_all(Message::End(Ok(Totals { rows, late })));
        self.farewells.iter().take(self.seat.processes - 1).try_for_each(|farewell| {
            let Totals { rows, late } = farewell?;
            run.rows.fetch_add(rows, Ordering::Relaxed);
            run.late.fetch_add(late, Ordering::Relaxed);
            Ok(())
        })
    }

    pub(super) fn fail(&self, failure: Report) {
        // One that has heard of a failure passes it on, for those that can no longer hear the one who failed.
        let failure = self.failure().unwrap_or(failure);
        self.tell_all(Message::End(Err(failure.clone())));
        self.inbound.end(Some(failure));
        self.hang_up();
    }

    fn hang_up(&self) {
        // Dropping waits for the others, so it happens outside the lock.
        let link = unpoisoned(self.link.write()).take();
        drop(link);
    }
}

/// A run that unwinds must not leave the others waiting.
impl Drop for Membership {
    fn drop(&mut self) {
        let reason = format!("process {} has left", self.seat.process);
        self.fail(Report { op: Some(self.inbound.op), batch: None, reason, is_panic: false });
    }
}
