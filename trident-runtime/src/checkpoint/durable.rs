//! Stages whose head keeps something from batch to batch, under a checkpoint.
//!
//! The heads themselves know nothing of checkpoints. Each has a `stored` module beside it that implements
//! [`Durable`], and its task is wrapped in one that writes the log.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::encoding::{Decoder, Encoder};
use super::ledger::{Ledger, or_forget};
use super::log::{Entry, Log};
use super::manifest::{Role, Signature};
use super::values::{Projection, StoredKind};
use crate::driver::graph::{Graph, Place};
use crate::driver::part::{Assembled, Part, Step, Task, TaskPart};
use crate::driver::schedule::Tie;
use crate::fault::{Fault, Flow, OpId, within};
use crate::field::KeyKind;
use crate::hash::owner;

/// The one aspect of a signature that a restart may change.
pub(crate) const EXPIRY: &str = "expiry";

/// What the macro knows about a stateful operation.
pub struct Keeping {
    /// The operations that may name it: itself, then its windows or its `whole_input`.
    pub named_by: &'static [OpId],
    pub keys: &'static [&'static str],
    /// The fields that a selection compares, or that aggregators make.
    pub by: &'static [&'static str],
    /// The fields of each kind of whole row that it keeps.
    pub rows: &'static [&'static [&'static str]],
}

impl Keeping {
    pub(crate) fn signature<K: StoredKind>(&self, operation: &str) -> Signature {
        let key = if self.keys.is_empty() { "none".to_owned() } else { fields::<K>(self.keys).join(", ") };
        let signature = Signature::default().with("operation", operation).with("key", key);
        if self.by.is_empty() { signature } else { signature.with("list of fields", self.by.join(", ")) }
    }
}

/// Each field as `name: type`.
pub(crate) fn fields<R: StoredKind>(names: &[&str]) -> Vec<String> {
    names.iter().zip(R::types()).map(|(name, kind)| format!("{name}: {kind}")).collect()
}

impl Signature {
    pub(crate) fn with(mut self, aspect: &str, value: impl ToString) -> Self {
        self.aspects.push((aspect.to_owned(), value.to_string()));
        self
    }

    /// How code with this signature reads the rows of `stored`; or what keeps it from reading that log.
    fn reading(&self, stored: &Self) -> Result<[Projection; 2], String> {
        let value =
            |of: &Self, aspect: &str| of.aspects.iter().find(|it| it.0 == aspect).map(|it| it.1.clone());
        for (aspect, _) in self.aspects.iter().chain(&stored.aspects).filter(|it| it.0 != EXPIRY) {
            let [was, is] = [stored, self].map(|of| value(of, aspect).unwrap_or_else(|| "none".into()));
            if was != is {
                return Err(format!("its {aspect} was `{was}`, and is now `{is}`"));
            }
        }
        let mut projections = <[Projection; 2]>::default();
        for ((stored, wanted), projection) in stored.rows.iter().zip(&self.rows).zip(&mut projections) {
            *projection = Projection::between(stored, wanted).map_err(|field| {
                format!("the pipeline now reads `{field}` of its rows, and they have `{}`", stored.join(", "))
            })?;
        }
        Ok(projections)
    }
}

/// The tasks of a head, while its log is read back into them.
pub struct Restoring<'r, T> {
    pub(crate) tasks: &'r mut [T],
    /// The task that wrote the entry.
    pub(crate) writer: usize,
    pub(crate) rows: &'r [Projection; 2],
    /// The tasks that run in this process.
    pub(crate) local: &'r Range<usize>,
    pub(crate) step: &'r Step<'r>,
}

impl<T> Restoring<'_, T> {
    /// Keys are shared out anew, so the number of tasks may have changed.
    #[inline]
    pub(crate) fn owner<K: KeyKind>(&self, key: K::Probe<'_>) -> usize {
        owner::<K>(key, self.tasks.len())
    }
}

/// A head whose tasks can be written to a log and read back. A log is a run of *records*, each of which starts
/// with a number that says what it is.
pub trait Durable: Part {
    /// Its name, if it has one by nature.
    fn name(&self) -> Option<&str> {
        None
    }

    fn signature(&self, keeping: &Keeping) -> Signature;

    /// Called before it is registered.
    fn prepare(&mut self) -> Flow {
        Ok(())
    }

    /// Applies one entry's records.
    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self::Task>) -> Flow;

    /// Drops what an entry has brought for a task of another process, unless `restore` has passed over that.
    fn discard(&self, _task: &mut Self::Task) {}

    /// Called after the last entry.
    fn restored(&self, tasks: &mut [Self::Task], step: &Step<'_>) -> Flow;

    /// Refuses this batch's input if it is too late for what an earlier run's end has fired.
    fn admit(_task: &Self::Task, _step: &Step<'_>) -> Flow {
        Ok(())
    }

    /// Whether this batch does something that only a snapshot can record.
    fn needs_snapshot(_task: &Self::Task, _step: &Step<'_>) -> bool {
        false
    }

    /// Records a round before the task runs it.
    fn log_input(_task: &mut Self::Task, _step: &Step<'_>, _out: &mut Encoder) -> Flow {
        Ok(())
    }

    /// Records the batch after the task has run its last round.
    fn log_changes(_task: &mut Self::Task, _step: &Step<'_>, _out: &mut Encoder) -> Flow {
        Ok(())
    }

    /// Records everything, after the batch, in place of the two above.
    fn snapshot(task: &mut Self::Task, step: &Step<'_>, out: &mut Encoder) -> Flow;

    /// How many entries the task holds.
    fn count(task: &Self::Task) -> usize;
}

#[cold]
pub(crate) fn unknown_record() -> Fault {
    Fault::new("a record is of an unknown kind")
}

struct Logged<Head: Durable, Rest, Body> {
    task: Assembled<(Head::Task, Rest), Body>,
    log: Arc<Log>,
    op: OpId,
    /// The size of its last entry, which the next is likely to have too.
    last_size: usize,
    /// What the earlier rounds of this batch have recorded.
    open_entry: Option<Encoder>,
}

impl<Head: Durable, Rest: TaskPart, Body> Task for Logged<Head, Rest, Body>
where
    Body: FnMut(&mut (Head::Task, Rest), &Step<'_>) -> Flow + Send,
{
    fn run(&mut self, step: &Step<'_>) -> Flow {
        let (head, batch, closes) = (&mut self.task.parts.0, step.context.batch, step.round.closes);
        let is_snapshot = closes && self.log.is_snapshot(batch, Head::needs_snapshot(head, step));
        let open = self.open_entry.take().filter(|_| !is_snapshot);
        let mut out = open.unwrap_or_else(|| Entry::begin(self.last_size));
        within(self.op, || {
            Head::admit(head, step)?;
            if is_snapshot { Ok(()) } else { Head::log_input(head, step, &mut out) }
        })?;
        self.task.run(step)?;
        if !closes {
            return Ok(self.open_entry = Some(out));
        }
        let (head, write) =
            (&mut self.task.parts.0, if is_snapshot { Head::snapshot } else { Head::log_changes });
        within(self.op, || write(head, step, &mut out))?;
        if !is_snapshot {
            self.last_size = out.0.len();
        }
        if is_snapshot || Entry::has_records(&out) {
            self.log.add(Entry::seal(out, batch, step.context.task), step.entries());
        }
        Ok(())
    }

    fn close(&mut self, step: &Step<'_>) -> Flow {
        self.task.close(step)
    }
}

impl<'a> Graph<'a> {
    /// [`Graph::stage`] for a head that a checkpoint covers, if there is one.
    #[expect(
        clippy::too_many_arguments,
        reason = "the head stands alone so that errors about it lie on its token"
    )]
    pub fn durable_stage<Head: Durable<Task: 'a> + 'a, Rest: Part<Task: 'a> + 'a>(
        &mut self,
        keeping: &Keeping,
        place: Place,
        upstream: &[(usize, Tie)],
        rotates: bool,
        head: Head,
        rest: Rest,
        body: &'a (impl Fn(&mut (Head::Task, Rest::Task), &Step<'_>) -> Flow + Sync),
    ) {
        let (run, mut parts) = (self.run.clone(), (head, rest));
        let Some(ledger) = &run.ledger else { return self.stage(place, upstream, rotates, parts, body) };
        let hooks = self.register(&mut |hooks| {
            within(place.op, || parts.0.prepare())?;
            parts.register(hooks)
        });
        let (mut head, mut rest) = parts;
        // Also in a process that has none of the tasks, so that every process numbers names alike.
        let local = self.next_tasks(place);
        let mut restored = self.attempt(place, 0, |step| restore(&mut head, keeping, local, ledger, step));
        self.add(place, upstream.to_vec(), rotates, hooks, &mut |step| {
            let (heads, log) = restored.as_mut().expect("no task opens after a failure");
            let parts = (heads.pop_front().expect("each task has a head"), rest.open(step)?);
            step.note_entries(Head::count(&parts.0));
            let task = Assembled { parts, body };
            Ok(Box::new(Logged::<Head, _, _> {
                task,
                log: log.clone(),
                op: place.op,
                last_size: 0,
                open_entry: None,
            }))
        });
    }
}

/// Opens all of a head's tasks, and fills them from its log.
fn restore<Head: Durable>(
    head: &mut Head,
    keeping: &Keeping,
    local: Range<usize>,
    ledger: &Ledger,
    step: &Step<'_>,
) -> Flow<(VecDeque<Head::Task>, Arc<Log>)> {
    let name = &head.name().map_or_else(|| name_in_pipeline(keeping, ledger), str::to_owned);
    let signature = head.signature(keeping);
    let item = ledger.claim(name, Role::State, &signature)?;
    let refusal = |cause: &dyn std::fmt::Display| {
        let way_out = or_forget(name);
        Fault::new(format!(
            "{name:?} no longer fits what the checkpoint holds: {cause}; change it back, {way_out}"
        ))
    };
    let rows = signature.reading(&item.signature).map_err(|cause| refusal(&cause))?;

    let tasks = (0..step.context.tasks).map(|task| head.open(&step.of_task(task)));
    let mut tasks = tasks.collect::<Flow<Vec<_>>>()?;
    ledger.replay(name, &item, step.run, |entry| {
        let mut to = Restoring { tasks: &mut tasks, writer: entry.task(), rows: &rows, local: &local, step };
        head.restore(&mut Decoder(entry.body()), &mut to).map_err(|fault| refusal(&fault.into_parts().1))?;
        let elsewhere = tasks.iter_mut().enumerate().filter(|(index, _)| !local.contains(index));
        Ok(elsewhere.for_each(|(_, task)| head.discard(task)))
    })?;
    head.restored(&mut tasks, step)?;
    let log = ledger.new_log(name, signature, &item);
    log.start(tasks.iter().map(|task| Head::count(task) as u64).collect());
    Ok((tasks.drain(local).collect(), log))
}

/// Operations that go by the name of their scope are numbered from the second on.
fn name_in_pipeline(keeping: &Keeping, ledger: &Ledger) -> String {
    let (&own, scopes) = keeping.named_by.split_first().expect("an operation can name itself");
    let scope = scopes.iter().find_map(|&op| ledger.name_of(op)).unwrap_or("whole_input");
    let numbered = |number| if number == 1 { scope.to_owned() } else { format!("{scope} #{number}") };
    ledger.name_of(own).map_or_else(|| ledger.first_free(numbered), str::to_owned)
}
