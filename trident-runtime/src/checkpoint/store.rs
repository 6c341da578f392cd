//! The interface to whatever keeps a checkpoint's bytes.

#[cfg(feature = "checkpoint")]
use super::{Summary, manifest::Manifest};
#[cfg(feature = "checkpoint")]
use crate::error::Error;
use crate::error::{BoxError, Result};

/// Where a checkpoint is kept: one manifest with a version, and numbered logs of segments. All are opaque bytes.
///
/// A store is only called from one thread at a time. It should connect on first use and not where it is made,
/// which may be inside an async runtime. Any method may return [`Transient`](crate::Transient) to be called again.
///
/// ```
/// use std::collections::BTreeMap;
/// use trident::checkpoint::{Store, Transaction};
/// use trident::BoxError;
///
/// #[derive(Default)]
/// struct InMemory {
///     version: u64,
///     manifest: Option<Vec<u8>>,
///     logs: BTreeMap<u64, Vec<Vec<u8>>>,
/// }
///
/// impl Store for InMemory {
///     fn lock(&mut self) -> Result<(), BoxError> {
///         Ok(())
///     }
///     fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
///         Ok(self.manifest.clone())
///     }
///     fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
///         Ok(self.logs.get(&log).and_then(|log| log.get(index as usize)).cloned())
///     }
///     fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
///         if change.version != self.version + 1 {
///             return Err("another process has taken the checkpoint over".into());
///         }
///         self.logs.retain(|log, _| !change.clear.contains(log));
///         for segment in change.append {
///             self.logs.entry(segment.log).or_default().push(segment.bytes.to_vec());
///         }
///         (self.version, self.manifest) = (change.version, Some(change.manifest.to_vec()));
///         Ok(())
///     }
/// }
///
/// assert_eq!(InMemory::default().inspect()?.last_batch, 0);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Store: Send {
    /// Takes the right to write until the store is dropped, and changes nothing that is stored.
    ///
    /// # Errors
    ///
    /// If someone else has that right. Taking it twice through one value is no error.
    fn lock(&mut self) -> Result<(), BoxError>;

    /// The manifest of the last commit; `None` before the first. It is also called without the lock.
    ///
    /// # Errors
    ///
    /// If it cannot be read.
    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError>;

    /// One segment of a log, if it is there.
    ///
    /// # Errors
    ///
    /// If it cannot be read.
    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError>;

    /// Makes the whole change durable, or none of it.
    ///
    /// # Errors
    ///
    /// If the stored version is not the one before `change.version`, which keeps a paused process from writing
    /// after another has taken over. A store that returns `Transient` when it does not know whether a commit
    /// went through must accept the repeat, which it knows by the same version and manifest.
    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError>;

    /// What is stored, read without the pipeline. It works while a topology runs.
    ///
    /// # Errors
    ///
    /// If the manifest cannot be read, is damaged, or is of a newer format.
    #[cfg(feature = "checkpoint")]
    fn inspect(&mut self) -> Result<Summary> {
        let manifest = self.manifest().and_then(|bytes| Manifest::read(bytes.as_deref()));
        manifest.map(Summary::of).map_err(Error::new)
    }

    /// Deletes, at once and for good, what is stored under `name`: a state, a window, a join, a sink's
    /// undelivered output, or a spout's positions (`"spout lines"`). Returns whether there was anything.
    ///
    /// # Errors
    ///
    /// If the store is in use, or cannot be read or written.
    #[cfg(feature = "checkpoint")]
    fn forget(&mut self, name: &str) -> Result<bool> {
        let mut forget = || -> Result<bool, BoxError> {
            self.lock()?;
            let mut manifest = Manifest::read(self.manifest()?.as_deref())?;
            let Some(item) = manifest.items.remove(name) else { return Ok(false) };
            manifest.version += 1;
            let (version, manifest) = (manifest.version, &manifest.write());
            self.commit(&Transaction { version, manifest, clear: &[item.log], append: &[] })?;
            Ok(true)
        };
        forget().map_err(Error::new)
    }
}

impl<S: Store + ?Sized> Store for Box<S> {
    fn lock(&mut self) -> Result<(), BoxError> {
        S::lock(self)
    }
    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        S::manifest(self)
    }
    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        S::segment(self, log, index)
    }
    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        S::commit(self, change)
    }
}

/// One atomic change to a [`Store`]; see there for an example.
#[derive(Clone, Copy, Debug)]
pub struct Transaction<'a> {
    /// The version that it makes. An empty store has version 0.
    pub version: u64,
    /// Replaces the manifest.
    pub manifest: &'a [u8],
    /// The logs whose segments are deleted, before any is appended.
    pub clear: &'a [u64],
    /// New segments, in order.
    pub append: &'a [Segment<'a>],
}

/// A piece of a log, of at most 8 MiB. See [`Store`] for an example.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    /// Its log.
    pub log: u64,
    /// Its place there: 0 after the log was cleared, and then one more each time.
    pub index: u64,
    /// Its contents.
    pub bytes: &'a [u8],
}
