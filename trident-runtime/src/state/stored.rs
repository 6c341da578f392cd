//! A state in a checkpoint. Its log has the changes that the commit gets anyway, with keys in place of buckets.

use super::Working;
use super::writer::Writer;
use crate::checkpoint::durable::{EXPIRY, Keeping, Restoring, unknown_record};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::manifest::Signature;
use crate::checkpoint::values::{Storable, StoredKind};
use crate::driver::part::Step;
use crate::fault::{Fault, Flow};
use crate::field::KeyKind;
use crate::sync::lock;
use crate::table::{Bucket, KeyedRows, StoredKey, Table};
use crate::time::Nanos;

/// A key and its accumulator.
const PUT: u8 = 0;
/// A key and what a batch has added to an accumulator that grows.
const GROW: u8 = 1;
/// A key.
const REMOVE: u8 = 2;
/// The clock when the keys that follow in this entry were last written. Only a state with a `ttl` has it.
const WRITTEN_AT: u8 = 3;

/// How many records a task gets at a time.
const BLOCK: usize = 256;

enum Change<Acc> {
    Put(Acc),
    Grow(Acc),
    Remove,
}

/// Records on their way into one task's table. One by one, each would wait for its bucket to come from memory.
struct Block<K: KeyKind, Acc> {
    keys: KeyedRows<K, ()>,
    changes: Vec<Change<Acc>>,
    grow: fn(&mut Acc, Acc),
}

impl<K: KeyKind, Acc> Block<K, Acc> {
    fn new(grow: fn(&mut Acc, Acc)) -> Self {
        Self { keys: KeyedRows::default(), changes: Vec::new(), grow }
    }

    fn apply(&mut self, table: &mut Table<K, Acc>) -> Flow {
        // This fetches all the buckets at once. Its answers are not used, since a change may outdate later ones.
        std::hint::black_box(table.find_all(&self.keys).last());
        for (row, change) in self.changes.drain(..).enumerate() {
            let key = self.keys.key(row).probe();
            match (change, table.find(key)) {
                (Change::Put(acc), Some(bucket)) => *table.value_mut(bucket) = acc,
                (Change::Put(acc), None) => drop(table.insert(key, acc)),
                (Change::Grow(more), Some(bucket)) => (self.grow)(table.value_mut(bucket), more),
                (Change::Grow(_), None) => return Err(unknown_record()),
                (Change::Remove, bucket) => drop(bucket.map(|bucket| table.remove(bucket))),
            }
        }
        Ok(self.keys.clear())
    }
}

impl<K: KeyKind + StoredKind, Acc: Clone + Send + Sync + 'static, V: 'static> Writer<K, Acc, V> {
    pub fn name(&self) -> &str {
        self.state.name()
    }

    /// A change of signature makes the next batch a snapshot. So once a state has gained a `ttl`, every key has
    /// the time of its last write, and does not count as written anew at each start.
    pub fn signature(&self, keeping: &Keeping, operation: &str, value: &str) -> Signature {
        let signature = keeping.signature::<K>(operation).with("value", value);
        if lock(&self.state.0.ttl).is_some() { signature.with(EXPIRY, "by ttl") } else { signature }
    }

    pub fn prepare_for_checkpoint(&mut self) -> Flow {
        self.is_stored = true;
        match self.state.local().is_empty() {
            true => Ok(()),
            false => Err(Fault::new(format!(
                "the state {:?} is filled from the checkpoint, so it must start empty; make a new `State` for each run",
                self.name()
            ))),
        }
    }

    pub fn restore<T>(
        &self,
        input: &mut Decoder<'_>,
        to: &mut Restoring<'_, T>,
        working: impl Fn(&mut T) -> &mut Working<K, Acc>,
        read: impl Fn(&mut Decoder<'_>) -> Flow<Acc>,
    ) -> Flow {
        let mut blocks: Vec<Block<K, Acc>> = to.tasks.iter().map(|_| Block::new(self.codec.apply)).collect();
        let mut written = to.step.now;
        while !input.is_empty() {
            let record = u8::read(input)?;
            if record == WRITTEN_AT {
                written = Nanos::read(input)?;
                continue;
            }
            let owned = K::read(input)?;
            let key = K::probe(K::lend(&owned), &[]);
            let task = to.owner::<K>(key);
            if !to.local.contains(&task) {
                (record != REMOVE).then(|| read(input)).transpose()?;
                continue;
            }
            let (Working { entries, ttl, .. }, block) = (working(&mut to.tasks[task]), &mut blocks[task]);
            block.keys.push(key, ());
            block.changes.push(match record {
                PUT => Change::Put(read(input)?),
                GROW => Change::Grow(read(input)?),
                REMOVE => Change::Remove,
                _ => return Err(unknown_record()),
            });
            if let Some(ttl) = ttl.as_mut().filter(|_| record != REMOVE) {
                ttl.write(key, || owned.clone(), written);
            }
            if block.changes.len() == BLOCK {
                block.apply(&mut entries.table)?;
            }
        }
        to.tasks
            .iter_mut()
            .zip(blocks)
            .try_for_each(|(task, mut rest)| rest.apply(&mut working(task).entries.table))
    }

    /// Has handles show what was restored, unless the start is refused after all.
    pub fn restored<'w>(&self, tasks: impl Iterator<Item = &'w mut Working<K, Acc>>, step: &Step<'_>) {
        let shards = tasks.map(|working| {
            (working.settled, working.moves) = (working.entries.table.len(), working.entries.table.moves());
            working.gone = Some(Vec::new());
            working.entries.table.clone()
        });
        let (state, committed) = (self.state.clone(), self.committed(shards.collect()));
        step.run.ledger.as_ref().expect("there is a checkpoint").at_start(move || state.fill(committed));
    }
}

impl<K: KeyKind + StoredKind, Acc: Clone> Working<K, Acc> {
    /// `write` is not called for an accumulator that `is_kept` refuses.
    pub fn log_changes(
        &mut self,
        step: &Step<'_>,
        out: &mut Encoder,
        grows: bool,
        is_kept: impl Fn(&Acc) -> bool,
        write: impl Fn(&Acc, &mut Encoder) -> Flow,
    ) -> Flow {
        for key in self.gone.iter_mut().flat_map(|gone| gone.drain(..)) {
            REMOVE.write(out)?;
            K::write(K::lend(&key), out)?;
        }
        // They are taken out, so that the commit of an earlier batch does not wait for this.
        let own = lock(&self.handover).pending.pop_back_if(|(batch, _)| *batch == step.context.batch);
        let Some((batch, changes)) = own else { return Ok(()) };
        if self.ttl.is_some() {
            WRITTEN_AT.write(out).and(step.now.write(out))?;
        }
        let mut record = |record: u8, key: StoredKey<'_, K>, acc| {
            record.write(out)?;
            K::write(key.view(), out)?;
            write(acc, out)
        };
        changes
            .added
            .iter()
            .filter(|(_, acc)| is_kept(acc))
            .try_for_each(|(key, acc)| record(PUT, key, acc))?;
        for (bucket, acc) in changes.updated.iter().filter(|(_, acc)| is_kept(acc)) {
            record(if grows { GROW } else { PUT }, self.entries.table.key(*bucket as Bucket), acc)?;
        }
        Ok(lock(&self.handover).pending.push_back((batch, changes)))
    }

    pub fn snapshot(&mut self, out: &mut Encoder, write: impl Fn(&Acc, &mut Encoder) -> Flow) -> Flow {
        self.gone.iter_mut().for_each(Vec::clear);
        let (table, mut last_written) = (&self.entries.table, None);
        for bucket in table.in_order() {
            let key = table.key(bucket);
            let written = self.ttl.as_ref().and_then(|ttl| ttl.written(key.probe()));
            if let Some(written) = written.filter(|&written| last_written.replace(written) != Some(written)) {
                WRITTEN_AT.write(out).and(written.write(out))?;
            }
            PUT.write(out)?;
            K::write(key.view(), out)?;
            write(table.value(bucket), out)?;
        }
        Ok(())
    }
}
