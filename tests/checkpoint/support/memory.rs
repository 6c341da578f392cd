//! A store in memory, whose clones are like processes that share a disk and have no lock between them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use trident::checkpoint::Transaction;
use trident::prelude::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disk {
    pub version: u64,
    pub manifest: Option<Vec<u8>>,
    pub logs: BTreeMap<u64, Vec<Vec<u8>>>,
    /// How often each log has been started anew.
    pub clears: BTreeMap<u64, usize>,
    /// The bytes of all commits together.
    pub written: usize,
}

#[derive(Clone, Default)]
pub struct Memory {
    disk: Arc<Mutex<Disk>>,
    commits_left: Option<usize>,
}

impl Memory {
    pub const FULL: &str = "there is no room";

    pub fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.lock().unwrap()
    }

    /// A clone that takes this many commits, and fails all later ones.
    pub fn full_after(&self, commits: usize) -> Self {
        Self { commits_left: Some(commits), ..self.clone() }
    }

    pub fn summary(&self) -> trident::checkpoint::Summary {
        self.clone().inspect().unwrap()
    }
}

impl Store for Memory {
    fn lock(&mut self) -> Result<(), BoxError> {
        Ok(())
    }

    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        Ok(self.disk().manifest.clone())
    }

    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        Ok(self.disk().logs.get(&log).and_then(|log| log.get(index as usize)).cloned())
    }

    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        self.commits_left =
            self.commits_left.map(|left| left.checked_sub(1).ok_or(Self::FULL)).transpose()?;
        let disk = &mut *self.disk();
        if (change.version, Some(change.manifest)) == (disk.version, disk.manifest.as_deref()) {
            return Ok(());
        } else if change.version != disk.version + 1 {
            return Err("another run has taken the checkpoint over".into());
        }
        for &log in change.clear {
            disk.logs.remove(&log);
            *disk.clears.entry(log).or_default() += 1;
        }
        for segment in change.append {
            let log = disk.logs.entry(segment.log).or_default();
            assert!(segment.index == log.len() as u64 && segment.bytes.len() <= 8 << 20);
            log.push(segment.bytes.to_vec());
            disk.written += segment.bytes.len();
        }
        disk.written += change.manifest.len();
        (disk.version, disk.manifest) = (change.version, Some(change.manifest.to_vec()));
        Ok(())
    }
}
