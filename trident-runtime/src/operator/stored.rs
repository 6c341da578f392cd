//! `persistent_aggregate`, `scan` and aggregates over the whole input, in a checkpoint.

use super::gather::Partials;
use super::persistent::{PersistentTask, commits_batches};
use super::scan::ScanTask;
use super::{Aggregate, Persistent, Scan};
use crate::aggregate::{Agg, Running};
use crate::checkpoint::durable::{Durable, Keeping, Restoring, fields, unknown_record};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::fired_early;
use crate::checkpoint::manifest::Signature;
use crate::checkpoint::values::{Storable, StoredAgg, StoredKind, type_name};
use crate::driver::part::Step;
use crate::exchange::Route;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};

impl<K: KeyKind + StoredKind, A: Running + StoredAgg> Durable for Persistent<K, A> {
    fn name(&self) -> Option<&str> {
        Some(self.writer.name())
    }
    fn signature(&self, keeping: &Keeping) -> Signature {
        self.writer.signature(keeping, "persistent_aggregate", &self.gather.agg.describe())
    }
    fn prepare(&mut self) -> Flow {
        self.writer.prepare_for_checkpoint()
    }
    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self::Task>) -> Flow {
        let rows = &to.rows[0];
        self.writer.restore(input, to, |task| &mut task.working, |input| self.gather.agg.read(input, rows))
    }
    fn restored(&self, tasks: &mut [Self::Task], step: &Step<'_>) -> Flow {
        Ok(self.writer.restored(tasks.iter_mut().map(|task| &mut task.working), step))
    }
    fn log_changes(task: &mut PersistentTask<K, A>, step: &Step<'_>, out: &mut Encoder) -> Flow {
        task.working.log_changes(step, out, commits_batches::<A>(), |_| true, A::write)
    }
    fn snapshot(task: &mut Self::Task, _: &Step<'_>, out: &mut Encoder) -> Flow {
        task.working.snapshot(out, A::write)
    }
    fn count(task: &Self::Task) -> usize {
        task.working.entries.table.len()
    }
}

fn write_slot<V: Storable>(slot: &Option<V>, out: &mut Encoder) -> Flow {
    slot.as_ref().expect("a key whose slot is empty is removed").write(out)
}

impl<K: KeyKind + StoredKind, R: Kind, V: Storable + Clone + Send + Sync + 'static> Durable
    for Scan<K, R, V>
{
    fn name(&self) -> Option<&str> {
        Some(self.writer.name())
    }
    fn signature(&self, keeping: &Keeping) -> Signature {
        self.writer.signature(keeping, "scan", type_name::<V>())
    }
    fn prepare(&mut self) -> Flow {
        self.writer.prepare_for_checkpoint()
    }
    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self::Task>) -> Flow {
        self.writer.restore(input, to, |task| &mut task.working, |input| V::read(input).map(Some))
    }
    fn restored(&self, tasks: &mut [Self::Task], step: &Step<'_>) -> Flow {
        Ok(self.writer.restored(tasks.iter_mut().map(|task| &mut task.working), step))
    }
    fn log_changes(task: &mut ScanTask<K, R, V>, step: &Step<'_>, out: &mut Encoder) -> Flow {
        task.working.log_changes(step, out, false, Option::is_some, write_slot)
    }
    fn snapshot(task: &mut Self::Task, _: &Step<'_>, out: &mut Encoder) -> Flow {
        task.working.snapshot(out, write_slot)
    }
    fn count(task: &Self::Task) -> usize {
        task.working.entries.table.len()
    }
}

/// A key and a row.
const ROW: u8 = 0;
/// A key and an accumulator, which follows the key's earlier one if there is one.
const ACC: u8 = 1;
/// The result has been given.
const FIRED: u8 = 2;

/// The signature of an aggregate or a selection in any scope.
pub(crate) fn scoped_signature<K: StoredKind, A: StoredAgg<In: StoredKind>>(
    keeping: &Keeping,
    agg: &A,
    route: Route,
    tasks: usize,
) -> Signature {
    let mut signature = keeping.signature::<K>("aggregate").with("value", agg.describe());
    // The log of one that merges has accumulators, which any other could not take.
    signature = signature.with("way of aggregating", if A::MERGES { "by merging" } else { "row by row" });
    signature.rows.extend(keeping.rows.iter().map(|names| fields::<A::In>(names)));
    if keeping.rows.is_empty() {
        signature = signature.with("input", A::In::types().join(", "));
    }
    // What `partition_aggregate` keeps belongs to a task, not to a key.
    if route == Route::Forward { signature.with("number of tasks", tasks) } else { signature }
}

impl<T> Restoring<'_, T> {
    /// The task that goes on with a key of an aggregate whose rows come by `route`.
    pub(crate) fn task<K: KeyKind>(&mut self, route: Route, key: K::Probe<'_>) -> &mut T {
        &mut self.tasks[if route == Route::Forward { self.writer } else { self.owner::<K>(key) }]
    }
}

impl<K: KeyKind + StoredKind, A: StoredAgg<In: StoredKind>> Durable for Aggregate<K, A> {
    fn signature(&self, keeping: &Keeping) -> Signature {
        let mailbox = &self.gather.mailbox;
        scoped_signature::<K, A>(keeping, &self.gather.agg, mailbox.route, mailbox.place.tasks)
            .with("window", "the whole input")
    }

    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self>) -> Flow {
        let (agg, rows) = (&*self.gather.agg, &to.rows[0]);
        while !input.is_empty() {
            let record = u8::read(input)?;
            if record == FIRED {
                to.tasks.iter_mut().for_each(|task| task.has_fired = true);
                continue;
            }
            let key = K::read(input)?;
            let key = K::probe(K::lend(&key), &[]);
            let table = &mut to.task::<K>(self.gather.mailbox.route, key).table;
            match (record, table.find(key)) {
                (ROW, _) => {
                    agg.add(table.entry(key, || agg.start()), A::In::lend(&rows.read::<A::In>(input)?))?
                }
                (ACC, Some(bucket)) => agg.merge(table.value_mut(bucket), agg.read(input, rows)?)?,
                (ACC, None) => drop(table.insert(key, agg.read(input, rows)?)),
                _ => return Err(unknown_record()),
            }
        }
        Ok(())
    }

    fn discard(&self, task: &mut Self) {
        task.table.clear();
    }

    fn restored(&self, _: &mut [Self], _: &Step<'_>) -> Flow {
        Ok(())
    }

    fn admit(task: &Self, step: &Step<'_>) -> Flow {
        let mailbox = &task.gather.mailbox;
        if task.has_fired { mailbox.peek(step, |_| Err(fired_early("a `whole_input`"))) } else { Ok(()) }
    }

    fn needs_snapshot(_: &Self, step: &Step<'_>) -> bool {
        step.ending
    }

    fn log_input(task: &mut Self, step: &Step<'_>, out: &mut Encoder) -> Flow {
        task.gather.mailbox.peek(step, |Partials { keys, accs, rows }| {
            for (index, acc) in accs.iter().enumerate() {
                ACC.write(out).and(K::write(keys.key(index).view(), out)).and(A::write(acc, out))?;
            }
            (0..rows.len()).try_for_each(|row| {
                ROW.write(out).and(K::write(rows.key(row).view(), out))?;
                <A as Agg>::In::write(rows.rest(row), out)
            })
        })
    }

    fn snapshot(task: &mut Self, _: &Step<'_>, out: &mut Encoder) -> Flow {
        for (key, acc) in task.table.iter() {
            ACC.write(out).and(K::write(key.view(), out)).and(A::write(acc, out))?;
        }
        if task.has_fired { FIRED.write(out) } else { Ok(()) }
    }

    fn count(task: &Self) -> usize {
        task.table.len()
    }
}
