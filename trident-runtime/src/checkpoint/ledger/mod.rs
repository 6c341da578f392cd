//! One run's checkpoint: who has claimed what in it, and the transactions that move it on.
//!
//! Nothing is written before [`Ledger::begin`], so a start that is refused leaves the store as it was.

#[cfg(feature = "cluster")]
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

#[cfg(feature = "cluster")]
pub(crate) use self::shared::SinkState;
use super::log::{Entry, Log};
use super::manifest::{EventTimes, Item, Manifest, Role, Signature, damaged};
use super::{Segment, Store, Transaction};
use crate::driver::run::Run;
use crate::fault::{Fault, Flow, OpId, contain, within};
use crate::sync::lock;
use crate::time::Nanos;

const LARGEST_SEGMENT: usize = 8 << 20;

/// Something small that a batch changes, and that is kept in the manifest itself.
pub(crate) enum Mark {
    Position { spout: String, partition: String, position: String },
    Time { spout: String, partition: String, times: EventTimes },
    Clock(Nanos),
}

/// The marks of the batches that are not stored yet.
#[derive(Clone, Default)]
pub(crate) struct Marks(Arc<Mutex<BTreeMap<u64, Vec<Mark>>>>);

impl Marks {
    pub fn add(&self, batch: u64, marks: impl IntoIterator<Item = Mark>) {
        lock(&self.0).entry(batch).or_default().extend(marks);
    }
}

pub(crate) struct Ledger {
    /// The `checkpoint` statement.
    op: OpId,
    /// What `name` called each operation.
    names: Vec<Option<String>>,
    /// The manifest as this run found it, with this run's id and epoch.
    pub found: Manifest,
    pub marks: Marks,
    /// The bytes that wait for the store.
    pub backlog: Arc<AtomicUsize>,
    /// The name of each exactly-once sink that has resumed.
    pub sink_names: Mutex<BTreeMap<OpId, String>>,
    /// They are not in the book, which a commit holds for long, since batches go on beside it.
    logs: Mutex<Vec<(Role, Arc<Log>)>>,
    book: Mutex<Book>,
}

struct Book {
    store: Box<dyn Store>,
    /// What the next commit starts from.
    manifest: Manifest,
    claimed: BTreeSet<String>,
    /// The outboxes whose contents have been delivered.
    to_clear: Vec<u64>,
    /// For each sink, what is stored and has not been handed to it.
    to_deliver: BTreeMap<String, Vec<Entry>>,
    at_start: Vec<Box<dyn FnOnce() + Send>>,
}

/// The way out of every refusal that is about one name.
pub(crate) fn or_forget(name: &str) -> String {
    format!("or let what is stored go with `store.forget({name:?})`")
}

impl Ledger {
    pub fn open(op: OpId, mut store: Box<dyn Store>, names: Vec<Option<String>>, run: &Run) -> Flow<Self> {
        let bytes = run.retrying(|| store.lock().and_then(|()| store.manifest()));
        let mut found = bytes.and_then(|bytes| Manifest::read(bytes.as_deref())).map_err(Fault::new)?;
        if found.id.is_empty() {
            let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
            found.id = format!("{high:016x}{low:016x}");
        }
        found.epoch += 1;
        let (claimed, to_clear, to_deliver, at_start) = Default::default();
        let book = Book { store, manifest: found.clone(), claimed, to_clear, to_deliver, at_start };
        Ok(Self {
            op,
            names,
            found,
            marks: Marks::default(),
            backlog: Arc::default(),
            sink_names: Mutex::default(),
            logs: Mutex::default(),
            book: Mutex::new(book),
        })
    }

    /// Runs `work`, and blames its failure or panic on the `checkpoint` statement unless another has it.
    pub fn contain(&self, work: impl FnOnce() -> Flow) -> Flow {
        contain(|| within(self.op, work))
    }

    pub fn name_of(&self, op: OpId) -> Option<&str> {
        self.names[op].as_deref()
    }

    /// What a spout is stored as.
    pub fn spout_name(&self, op: OpId) -> String {
        format!("spout {}", self.name_of(op).expect("a spout has its stream's name"))
    }

    pub fn has_positions(&self, spout: OpId) -> bool {
        self.found.items.get(&self.spout_name(spout)).is_some_and(|item| !item.positions.is_empty())
    }

    /// The first of `spell(1)`, `spell(2)`, … that nothing has claimed.
    pub fn first_free(&self, spell: impl Fn(usize) -> String) -> String {
        let claimed = &lock(&self.book).claimed;
        (1..).map(spell).find(|name| !claimed.contains(name)).expect("there are more numbers than names")
    }

    /// Reserves `name` for one operation. What is new starts empty.
    pub fn claim(&self, name: &str, role: Role, signature: &Signature) -> Flow<Item> {
        let Book { manifest, claimed, .. } = &mut *lock(&self.book);
        if !claimed.insert(name.to_owned()) {
            return Err(Fault::new(format!("two things in one checkpoint are called {name:?}; rename one")));
        }
        let item = manifest.items.entry(name.to_owned()).or_insert_with(|| {
            manifest.logs += u64::from(role != Role::Spout);
            let log = if role == Role::Spout { 0 } else { manifest.logs };
            Item { role, signature: signature.clone(), log, ..Item::default() }
        });
        if item.role != role {
            let (stored, way_out) = (format!("{:?}", item.role).to_lowercase(), or_forget(name));
            return Err(Fault::new(format!(
                "{name:?} is a {stored} in the checkpoint; use another name, {way_out}"
            )));
        }
        Ok(item.clone())
    }

    pub fn logs(&self) -> Vec<Arc<Log>> {
        lock(&self.logs).iter().map(|(_, log)| log.clone()).collect()
    }

    pub fn new_log(&self, name: &str, signature: Signature, stored: &Item) -> Arc<Log> {
        let log = Arc::new(Log::new(name.to_owned(), signature, stored, self.backlog.clone()));
        lock(&self.logs).push((stored.role, log.clone()));
        log
    }

    pub fn segment(&self, log: u64, index: u64, run: &Run) -> Flow<Option<Vec<u8>>> {
        within(self.op, || run.retrying(|| lock(&self.book).store.segment(log, index)).map_err(Fault::new))
    }

    /// Gives `visit` each entry that is stored for `name`, in order.
    pub fn replay(&self, name: &str, item: &Item, run: &Run, mut visit: impl FnMut(Entry) -> Flow) -> Flow {
        let damage = |what: &str| Fault::new(damaged(&format!("the log of {name:?} {what}"))).within(self.op);
        let (mut entry, mut bytes, mut last) = (Entry(Vec::new()), 0, (0, 0));
        for index in 0..item.segments {
            let segment = self.segment(item.log, index, run)?;
            let mut segment = segment.ok_or_else(|| damage("lacks a segment"))?;
            bytes += segment.len() as u64;
            if entry.0.is_empty() {
                entry.0 = segment
            } else {
                entry.0.append(&mut segment)
            }
            if entry.is_complete() {
                if !entry.matches_checksum() {
                    return Err(damage("does not match its checksum"));
                }
                let place = (entry.batch(), entry.task());
                if std::mem::replace(&mut last, place) >= place || entry.batch() > self.found.batch {
                    return Err(damage("is out of order"));
                }
                visit(std::mem::replace(&mut entry, Entry(Vec::new())))?;
            }
        }
        if entry.0.is_empty() && bytes == item.bytes { Ok(()) } else { Err(damage("has the wrong length")) }
    }

    /// Has `work` done once nothing can refuse the start any more.
    pub fn at_start(&self, work: impl FnOnce() + Send + 'static) {
        lock(&self.book).at_start.push(Box::new(work));
    }

    /// Refuses to leave anything behind, and then takes the checkpoint over: from here on, no earlier run can
    /// write to it.
    pub fn begin(&self, run: &Run) -> Flow {
        {
            let Book { manifest, claimed, .. } = &mut *lock(&self.book);
            let has_contents = |item: &Item| item.role != Role::Spout || !item.positions.is_empty();
            manifest.items.retain(|name, item| claimed.contains(name) || has_contents(item));
            if let Some(name) = manifest.items.keys().find(|name| !claimed.contains(*name)) {
                let way_out = or_forget(name);
                let reason = format!(
                    "the checkpoint holds {name:?}, and nothing in this pipeline has that name; give it back its name, {way_out}"
                );
                return Err(Fault::new(reason));
            }
        }
        self.commit(self.found.batch, run)
    }

    /// Stores where spouts and sinks have opened. It also shows that no later run has begun meanwhile, which a
    /// sink that has just fenced others out needs to know before it writes.
    pub fn start(&self, run: &Run) -> Flow {
        self.commit(self.found.batch, run)?;
        let work = std::mem::take(&mut lock(&self.book).at_start);
        Ok(work.into_iter().for_each(|work| work()))
    }

    /// Stores that the last outboxes have been delivered.
    pub fn finish(&self, run: &Run) -> Flow {
        let book = lock(&self.book);
        let (is_needed, batch) = (!book.to_clear.is_empty(), book.manifest.batch);
        drop(book);
        if is_needed { self.commit(batch, run) } else { Ok(()) }
    }

    /// Stores everything up to `batch` in one transaction. After a failure the ledger is of no more use.
    pub fn commit(&self, batch: u64, run: &Run) -> Flow {
        let logs = self.logs();
        let Book { store, manifest, to_clear, to_deliver, .. } = &mut *lock(&self.book);
        (manifest.batch, manifest.version) = (batch, manifest.version + 1);
        let marks: Vec<_> = lock(&self.marks.0).extract_if(..=batch, |_, _| true).collect();
        marks.into_iter().flat_map(|(_, marks)| marks).for_each(|mark| mark.apply(manifest));

        let taken: Vec<_> = logs.iter().map(|log| log.take(batch)).collect();
        let (mut clear, mut append) = (std::mem::take(to_clear), Vec::new());
        for (log, taken) in logs.iter().zip(&taken) {
            let item = manifest.item(&log.name);
            if taken.snapshot.is_some() {
                clear.push(item.log);
                (item.segments, item.bytes, item.snapshot_bytes) = (0, 0, 0);
            }
            if item.bytes == 0 {
                item.signature.clone_from(&log.signature);
            }
            if item.role == Role::State {
                item.count = taken.count;
            }
            for entry in &taken.entries {
                item.bytes += entry.0.len() as u64;
                item.snapshot_bytes +=
                    if taken.snapshot == Some(entry.batch()) { entry.0.len() as u64 } else { 0 };
                for bytes in entry.0.chunks(LARGEST_SEGMENT) {
                    append.push(Segment { log: item.log, index: item.segments, bytes });
                    item.segments += 1;
                }
            }
        }
        let bytes = manifest.write();
        let change =
            Transaction { version: manifest.version, manifest: &bytes, clear: &clear, append: &append };
        run.retrying_in(self.op, || store.commit(&change)).map_err(Fault::new)?;

        for (log, taken) in logs.iter().zip(taken) {
            if let Some(undelivered) = to_deliver.get_mut(&log.name) {
                undelivered.extend(taken.entries);
            }
        }
        Ok(())
    }

    /// Makes `name` a sink's outbox, which starts with these stored entries.
    pub fn keep_for_delivery(&self, name: &str, entries: Vec<Entry>) {
        lock(&self.book).to_deliver.insert(name.to_owned(), entries);
    }

    pub fn take_undelivered(&self, name: &str) -> Vec<Entry> {
        lock(&self.book).to_deliver.get_mut(name).map(std::mem::take).unwrap_or_default()
    }

    /// The sink has everything that is stored for it, up to `batch`. The next commit empties its outbox.
    pub fn delivered(&self, name: &str, batch: u64) {
        let Book { manifest, to_clear, .. } = &mut *lock(&self.book);
        let item = manifest.item(name);
        to_clear.extend((item.segments > 0).then_some(item.log));
        (item.count, item.segments, item.bytes) = (batch, 0, 0);
    }

    pub fn set_sink_position(&self, name: &str, position: Option<String>) {
        lock(&self.book).manifest.item(name).positions =
            position.map(|at| (String::new(), at)).into_iter().collect();
    }
}

impl Manifest {
    fn item(&mut self, name: &str) -> &mut Item {
        self.items.get_mut(name).expect("what is claimed is in the manifest")
    }
}

impl Mark {
    fn apply(self, manifest: &mut Manifest) {
        match self {
            Self::Position { spout, partition, position } => {
                manifest.item(&spout).positions.insert(partition, position);
            }
            Self::Time { spout, partition, times } => {
                manifest.item(&spout).times.insert(partition, times);
            }
            Self::Clock(now) => manifest.clock = now,
        }
    }
}
