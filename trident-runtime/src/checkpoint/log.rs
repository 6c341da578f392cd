//! One operation's log, on its way from the tasks to the store and back.
//!
//! For each batch a task adds an *entry*: what that batch changed. Now and then all tasks write a *snapshot* in
//! its place, which starts the log anew. Changes earn the snapshots: no more bytes go into snapshots than have gone
//! into changes. So a commit costs what changed, on average, and a log stays near twice its state's size.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::encoding::Encoder;
use super::manifest::{Item, Signature};
use crate::sync::lock;

/// An entry starts with its checksum, its length, its batch and its task.
const HEADER: usize = 4 + 8 + 8 + 4;
/// What a snapshot counts as at least, so that a small state does not write one all the time.
const SMALLEST_SNAPSHOT: u64 = 64 << 10;
/// What a store spends on a segment besides its bytes, roughly.
const OVERHEAD: u64 = 64;

/// An entry with its header.
pub(crate) struct Entry(pub Vec<u8>);

impl Entry {
    /// An encoder with room for the header.
    pub fn begin(capacity: usize) -> Encoder {
        let mut bytes = Vec::with_capacity(HEADER + capacity);
        bytes.resize(HEADER, 0);
        Encoder(bytes)
    }

    pub fn seal(Encoder(mut bytes): Encoder, batch: u64, task: usize) -> Self {
        let len = bytes.len() as u64;
        bytes[4..12].copy_from_slice(&len.to_le_bytes());
        bytes[12..20].copy_from_slice(&batch.to_le_bytes());
        bytes[20..HEADER].copy_from_slice(&(task as u32).to_le_bytes());
        let checksum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&checksum.to_le_bytes());
        Self(bytes)
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        self.0[at..at + N].try_into().expect("the slice has that length")
    }

    /// Whether as many bytes are there as its header says.
    pub fn is_complete(&self) -> bool {
        self.0.len() >= HEADER && self.0.len() as u64 >= u64::from_le_bytes(self.field(4))
    }

    pub fn matches_checksum(&self) -> bool {
        crc32fast::hash(&self.0[4..]) == u32::from_le_bytes(self.field(0))
    }

    pub fn batch(&self) -> u64 {
        u64::from_le_bytes(self.field(12))
    }

    /// Whether anything has been written after [`Entry::begin`].
    pub fn has_records(out: &Encoder) -> bool {
        out.0.len() > HEADER
    }

    pub fn task(&self) -> usize {
        u32::from_le_bytes(self.field(20)) as usize
    }

    pub fn body(&self) -> &[u8] {
        &self.0[HEADER..]
    }
}

pub(crate) struct Log {
    pub name: String,
    /// That of the running code. The store gets it with the next snapshot.
    pub signature: Signature,
    inner: Mutex<Inner>,
    /// The bytes that wait for the store, in all logs.
    backlog: Arc<AtomicUsize>,
}

#[derive(Default)]
struct Inner {
    /// By batch and task, each with the number of entries that its task holds after it.
    waiting: BTreeMap<(u64, usize), (Entry, u64)>,
    /// For each task, that number as of the last batch that was taken.
    counts: Vec<u64>,
    /// The last batch of which it is settled whether it is a snapshot.
    decided: u64,
    /// The batches that are, until they are taken.
    snapshots: BTreeSet<u64>,
    /// The tasks that have yet to write their part of one.
    writers_left: usize,
    snapshot_bytes: u64,
    /// The bytes of changes that no snapshot has been paid from yet.
    credit: u64,
    is_outdated: bool,
}

impl Inner {
    fn begin_snapshot(&mut self, batch: u64) {
        if self.snapshots.insert(batch) {
            self.credit = self.credit.saturating_sub(self.snapshot_bytes.max(SMALLEST_SNAPSHOT));
            (self.snapshot_bytes, self.is_outdated) = (0, false);
            self.writers_left += self.counts.len();
        }
    }
}

/// What one commit writes to a log.
pub(crate) struct Taken {
    pub entries: Vec<Entry>,
    /// The batch whose snapshot they start with, if they do.
    pub snapshot: Option<u64>,
    pub count: u64,
}

impl Log {
    pub fn new(name: String, signature: Signature, stored: &Item, backlog: Arc<AtomicUsize>) -> Self {
        let inner = Inner {
            snapshot_bytes: stored.snapshot_bytes,
            credit: stored.bytes - stored.snapshot_bytes + stored.segments * OVERHEAD,
            is_outdated: signature != stored.signature,
            ..Inner::default()
        };
        Self { name, signature, inner: Mutex::new(inner), backlog }
    }

    /// How many entries each task starts with.
    pub fn start(&self, counts: Vec<u64>) {
        lock(&self.inner).counts = counts;
    }

    /// Whether this batch is written as a snapshot. Every task gets the answer that the first got, since all
    /// agree on whether one `is_needed`.
    pub fn is_snapshot(&self, batch: u64, is_needed: bool) -> bool {
        let inner = &mut *lock(&self.inner);
        let is_open = inner.decided < batch;
        inner.decided = inner.decided.max(batch);
        let is_earned =
            inner.writers_left == 0 && inner.credit >= inner.snapshot_bytes.max(SMALLEST_SNAPSHOT);
        if is_needed || is_open && (inner.is_outdated || is_earned) {
            inner.begin_snapshot(batch);
        }
        inner.snapshots.contains(&batch)
    }

    /// Takes a task's entry for a batch, and the number of entries that the task holds now.
    pub fn add(&self, entry: Entry, count: u64) {
        let (inner, bytes) = (&mut *lock(&self.inner), entry.0.len());
        if inner.snapshots.contains(&entry.batch()) {
            inner.snapshot_bytes += bytes as u64;
            inner.writers_left -= 1;
        } else {
            inner.credit += bytes as u64 + OVERHEAD;
        }
        self.backlog.fetch_add(bytes, Ordering::Relaxed);
        inner.waiting.insert((entry.batch(), entry.task()), (entry, count));
    }

    /// What the batches up to `batch`, which every task has finished, have left to store.
    pub fn take(&self, batch: u64) -> Taken {
        let inner = &mut *lock(&self.inner);
        let snapshot = inner.snapshots.extract_if(..=batch, |_| true).last();
        let mut entries = Vec::new();
        for ((of, task), (entry, count)) in inner.waiting.extract_if(..(batch + 1, 0), |_, _| true) {
            self.backlog.fetch_sub(entry.0.len(), Ordering::Relaxed);
            inner.counts[task] = count;
            entries.extend(snapshot.is_none_or(|snapshot| of >= snapshot).then_some(entry));
        }
        Taken { entries, snapshot, count: inner.counts.iter().sum() }
    }
}

/// In a cluster, the leader's log has the entries of all tasks. A follower's has those of its own.
#[cfg(feature = "cluster")]
impl Log {
    /// Takes the leader's word on whether this batch is a snapshot.
    pub fn follow(&self, batch: u64, is_snapshot: bool) {
        let inner = &mut *lock(&self.inner);
        inner.decided = batch;
        is_snapshot.then(|| inner.begin_snapshot(batch));
    }

    /// Each task's count and entry for a batch. For batch 0, the counts that tasks start with.
    pub fn copy(&self, batch: u64) -> Vec<(usize, u64, Option<Vec<u8>>)> {
        let inner = lock(&self.inner);
        let starts = inner.counts.iter().enumerate().filter(|&(_, &count)| batch == 0 && count > 0);
        let entries = inner.waiting.range((batch, 0)..(batch + 1, 0));
        let entries = entries.map(|(&(_, task), (entry, count))| (task, *count, Some(entry.0.clone())));
        starts.map(|(task, &count)| (task, count, None)).chain(entries).collect()
    }

    pub fn add_copy(&self, task: usize, count: u64, entry: Option<Vec<u8>>) {
        match entry {
            Some(entry) => self.add(Entry(entry), count),
            None => lock(&self.inner).counts[task] = count,
        }
    }
}
