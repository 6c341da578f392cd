//! Spout partitions that a follower reads. The leader's schedule sees a stand-in for each, which passes its orders
//! on. Blocks stay in the process that has read them.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::select;

use super::Membership;
use super::message::{Desk, Message, Supplied, unexpected};
use crate::driver::readers::Supply;
use crate::driver::run::Run;
use crate::driver::threads::{Line, Reader, Shared};
use crate::fault::{Flow, OpId, contain, within};
use crate::spout::source::{Manner, Pump};
use crate::sync::lock;

struct StandIn {
    membership: Arc<Membership>,
    index: usize,
    host: usize,
    op: OpId,
    manner: Manner,
    name: String,
}

/// Puts a stand-in in the place of each reader of another process.
pub(crate) fn stand_ins<'a>(readers: &mut [(usize, Box<dyn Reader<'a> + 'a>)], run: &Run) {
    let Some(membership) = &run.cluster else { return };
    for (index, (_, reader)) in
        readers.iter_mut().enumerate().filter(|(_, it)| it.1.host() != run.seat.process)
    {
        let (host, op, manner, name) = (reader.host(), reader.op(), reader.manner(), reader.name());
        reader.cede();
        *reader = Box::new(StandIn { membership: membership.clone(), index, host, op, manner, name });
    }
}

impl StandIn {
    fn ask(&self, order: Message) -> Flow<Message> {
        self.membership.ask(self.host, Desk::Reader(self.index), order).wait()
    }
}

impl<'a> Reader<'a> for StandIn {
    fn op(&self) -> OpId {
        self.op
    }
    fn manner(&self) -> Manner {
        self.manner
    }
    fn name(&self) -> String {
        self.name.clone()
    }
    fn host(&self) -> usize {
        self.host
    }

    // Its host does these three by itself.
    fn check(&mut self, _: &Line<'_>) -> Flow {
        Ok(())
    }
    fn resume(&mut self, _: &str, _: Option<&str>, _: &Line<'_>) -> Flow {
        Ok(())
    }
    fn open(&mut self, _: &Line<'_>) -> Flow<Option<Pump<'a>>> {
        Ok(None)
    }

    fn read(&mut self, line: &Line<'_>) -> Flow<Supply<'a>> {
        let question = self.membership.ask(self.host, Desk::Reader(self.index), Message::Read);
        let answer = loop {
            select! {
                recv(question.answer) -> letter => break question.take(letter.ok())?,
                recv(line.ringing) -> _ => self.membership.tell(self.host, Desk::Batches, Message::Ring(self.index)),
            }
        };
        match answer {
            // The cut names the readers, and so tells the host to deliver.
            Message::Supplied(Supplied::Block) => Ok(Supply::Offered(Box::new(drop))),
            Message::Supplied(Supplied::Idle) => Ok(Supply::Idle(Instant::now())),
            Message::Supplied(Supplied::End(finish)) => Ok(Supply::Ending(finish)),
            _ => Err(unexpected()),
        }
    }

    fn ack(&mut self, _: &Line<'_>) -> Flow {
        self.ask(Message::Ack).map(drop)
    }

    fn close(&mut self, _: &Line<'_>) -> Flow {
        self.ask(Message::Close).map(drop)
    }
}

impl<'a> Shared<'_, 'a> {
    /// A follower's reader thread: does what the leader says. `started` is whether the reader's pump has.
    pub(crate) fn serve_reader(
        &self,
        membership: &Membership,
        index: usize,
        mut reader: Box<dyn Reader<'a> + 'a>,
        started: Flow,
    ) {
        let (op, line, mut started) = (reader.op(), &self.lines[index], Some(started));
        let mut close = None;
        for letter in membership.desk(Desk::Reader(index)) {
            let obey = || match letter.message {
                Message::Read => Ok(Message::Supplied(
                    match started.take().unwrap_or(Ok(())).and_then(|()| reader.read(line))? {
                        Supply::Offered(offer) => {
                            lock(&self.jobs.peering.offers).entry(index).or_default().push_back(offer);
                            Supplied::Block
                        }
                        Supply::Ending(finish) => Supplied::End(finish),
                        _ => Supplied::Idle,
                    },
                )),
                Message::Ack => reader.ack(line).map(|()| Message::Done),
                _ => Err(unexpected()),
            };
            if matches!(letter.message, Message::Close) {
                close = Some(letter);
                break;
            }
            let answer = contain(|| within(op, obey));
            membership.answer(&letter, answer);
        }
        let closed =
            contain(|| within(op, || reader.close(line))).and(contain(|| within(op, || Ok(drop(reader)))));
        close.inspect(|letter| membership.answer(letter, closed.map(|()| Message::Done)));
    }
}
