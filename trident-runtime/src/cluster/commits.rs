//! A commit across processes. The leader stores everything in one transaction. Only then do the followers show
//! the batches in their handles, and give them to their exactly-once sinks.

use crossbeam_channel::select;

use super::Membership;
use super::message::{Desk, Message, unexpected};
use crate::checkpoint::ledger::SinkState;
use crate::driver::storing::Storing;
use crate::driver::threads::Shared;
use crate::fault::Flow;
use crate::sync::lock;

impl<'a> Shared<'_, 'a> {
    fn sinks(&self) -> Vec<SinkState> {
        self.run.ledger.as_ref().map(|ledger| ledger.sinks()).unwrap_or_default()
    }

    /// [`Storing::start`] in every process: the leader's once all have opened, and then the others'.
    pub(crate) fn start_together(&self, membership: &Membership, storing: &mut Storing<'_, 'a>) -> Flow {
        if membership.seat.leads() {
            for (from, answer) in
                membership.others().zip(membership.ask_all(Desk::Commits, || Message::Open)?)
            {
                let Message::Progress(progress, sinks) = answer else { return Err(unexpected()) };
                self.jobs.peering.apply(self.run, from, 0, progress);
                for (ledger, sink) in
                    self.run.ledger.iter().flat_map(|ledger| sinks.iter().map(move |it| (ledger, it)))
                {
                    ledger.set_sink_position(&sink.name, sink.position.clone());
                }
            }
            storing.start()?;
            return self.have_followers_commit(membership, 0);
        }
        let desk = membership.desk(Desk::Commits);
        let open = desk.recv().map_err(|_| membership.ended())?;
        membership
            .answer(&open, Ok(Message::Progress(self.jobs.peering.progress(self.run, 0), self.sinks())));
        let commit = desk.recv().map_err(|_| membership.ended())?;
        storing.start()?;
        Ok(membership.answer(&commit, Ok(Message::Delivered(self.sinks()))))
    }

    pub(crate) fn have_followers_commit(&self, membership: &Membership, batch: u64) -> Flow {
        for answer in membership.ask_all(Desk::Commits, || Message::Commit(batch))? {
            let Message::Delivered(sinks) = answer else { return Err(unexpected()) };
            let Some(ledger) = &self.run.ledger else { continue };
            for SinkState { name, delivered, position, .. } in sinks {
                ledger.delivered(&name, delivered);
                ledger.set_sink_position(&name, position);
            }
        }
        Ok(())
    }

    /// A follower's commit thread.
    pub(crate) fn commit_when_told(&self, membership: &Membership, storing: &mut Storing<'_, 'a>) -> Flow {
        let (desk, mut done) = (membership.desk(Desk::Commits), lock(&self.pool).schedule.shown());
        let mut order = None;
        loop {
            let (committed, is_over) = {
                let schedule = &lock(&self.pool).schedule;
                (schedule.committed(), schedule.is_over())
            };
            match order.take() {
                _ if is_over => return Ok(()),
                // The leader may learn that a batch is finished before this process does.
                Some((batch, letter)) if batch <= committed => {
                    storing.store(std::mem::replace(&mut done, batch) + 1..=batch)?;
                    storing.deliver()?;
                    membership.answer(&letter, Ok(Message::Delivered(self.sinks())));
                }
                waiting => order = waiting,
            }
            select! {
                recv(desk) -> letter => match letter {
                    Ok(letter) => order = if let Message::Commit(batch) = letter.message { Some((batch, letter)) } else { None },
                    Err(_) => return Ok(()),
                },
                recv(self.store_line().ringing) -> _ => {}
            }
        }
    }
}
