//! How an exactly-once sink starts: under which name, and with what work of processes that are gone.

use super::Sink;
use super::outbox::{Courier, Incoming, Outgoing};
use super::shared::SharedSink;
use crate::driver::part::Hooks;
use crate::driver::run::Run;
use crate::fault::{Flow, within};
use crate::sync::lock;

/// What stands between a distributed sink's name and its process, in every process but the first.
const PART: &str = " in process ";

pub(super) struct ExactlyOnce<S, Row> {
    /// Where the sink's rows go, to reach it once they are stored. `None` unless it is exactly-once.
    pub outgoing: Option<Outgoing<Row>>,
    /// The same sink under the names of processes that an earlier run had, and this one has not.
    orphans: Vec<Incoming<S, Row>>,
}

impl<S, Row> Default for ExactlyOnce<S, Row> {
    fn default() -> Self {
        Self { outgoing: None, orphans: Vec::new() }
    }
}

impl<S: Sink<Row>, Row> ExactlyOnce<S, Row> {
    pub fn resume<'a>(&mut self, sink: &mut SharedSink<S>, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        let (run, op) = (&hooks.run.clone(), sink.op);
        let Some(ledger) = &run.ledger else { return Ok(()) };
        let unnamed = || ledger.first_free(|number| format!("sink {number}"));
        let name = ledger.name_of(op).map_or_else(unnamed, str::to_owned);
        #[cfg(feature = "cluster")]
        let name = match run.cluster.as_ref().filter(|_| !run.seat.leads()) {
            Some(membership) => {
                format!("{}{PART}{}", membership.sink_name(op)?.unwrap_or(name), run.seat.process)
            }
            None => name,
        };
        let parts =
            ledger.found.items.keys().filter(|_| run.seat.leads() && lock(&sink.sink).is_distributed());
        let process_of = |part: &str| part.strip_prefix(&name)?.strip_prefix(PART)?.parse::<usize>().ok();
        for part in Vec::from_iter(parts.filter(|part| process_of(part) >= Some(run.seat.processes))) {
            let orphan = within(op, || sink.clone().resume(part, ledger, run))?;
            self.orphans.extend(orphan.map(|(_, incoming)| incoming));
        }
        if let Some((outgoing, incoming)) = within(op, || sink.resume(&name, ledger, run))? {
            self.outgoing = Some(outgoing);
            hooks.couriers.push(Box::new(incoming));
            lock(&ledger.sink_names).insert(op, name);
        }
        Ok(())
    }

    /// Finishes their work, before the sink opens under its own name.
    pub fn adopt_orphans(&mut self, sink: &SharedSink<S>, run: &Run) -> Flow {
        let has_orphans = !self.orphans.is_empty();
        for (mut orphan, ledger) in self.orphans.drain(..).zip(run.ledger.iter().cycle()) {
            // Opening it also keeps a paused process of the earlier run from writing under that name.
            orphan.sink.call(run, 0, S::resume).and_then(|_| orphan.sink.call(run, 0, S::open))?;
            let delivered = ledger
                .contain(|| ledger.commit(ledger.found.batch, run))
                .and_then(|()| orphan.deliver(ledger, run));
            delivered.and(orphan.sink.call(run, 0, |sink, _| sink.close()))?;
        }
        if has_orphans {
            drop(sink.call(run, 0, S::resume)?);
        }
        Ok(())
    }

    pub fn note_position(&self, sink: &SharedSink<S>, run: &Run) -> Flow {
        run.ledger
            .iter()
            .filter(|_| self.outgoing.is_some())
            .try_for_each(|ledger| sink.note_position(ledger, run))
    }
}
