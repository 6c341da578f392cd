//! The handle through which the application reads a state.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::Duration;

use super::Key;
use super::committed::Contents;
use super::shares::OtherShares;
use crate::driver::seat::Seat;
use crate::sync::{lock, unpoisoned};

/// A map from keys to values that `persistent_aggregate` or `scan` writes. `K` is the owned form of the
/// grouping fields: a tuple for several, `()` for none.
///
/// The handle is cheap to clone, and can be read during and after a run. It shows whole committed batches
/// only. It has one writer at a time, and a later run continues from its contents.
///
/// ```
/// use trident::prelude::*;
///
/// let sales = State::new("sales");
/// trident! {
///     spout orders(shop: String, day: u32, price: u32) = iter([("a", 1, 5), ("b", 1, 7), ("a", 1, 2)]);
///     orders.group_by(shop, day).persistent_aggregate(&sales, total = Sum(price));
/// }
/// .run()?;
///
/// assert_eq!(sales.get(("a", 1)), Some(7));
/// assert_eq!(sales.len(), 2);
/// assert_eq!(sales.snapshot().values().sum::<u64>(), 14);
/// # Ok::<(), trident::Error>(())
/// ```
///
/// # Panics
///
/// In a cluster no process holds all of a state. There `get`, `len`, `is_empty` and `snapshot` panic, except on
/// the handle that [`local`](Self::local) gives.
pub struct State<K, V>(pub(super) Arc<Shared<K, V>>, /** Whether it is `local`. */ pub(super) bool);

pub(super) struct Shared<K, V> {
    pub name: String,
    /// `None` until the first writer starts.
    pub contents: RwLock<Option<Box<dyn Contents<K, V>>>>,
    /// Those that found `contents` locked. The lock alone would keep them out through a whole run of commits.
    pub waiting_readers: AtomicUsize,
    pub has_writer: AtomicBool,
    pub ttl: Mutex<Option<Duration>>,
    /// Set once a cluster writes it.
    pub seat: OnceLock<Seat>,
    pub others: Mutex<Option<Arc<dyn OtherShares<K, V>>>>,
}

impl<K: 'static, V: 'static> State<K, V> {
    /// An empty state. Errors call it by this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self(
            Arc::new(Shared {
                name: name.into(),
                contents: RwLock::new(None),
                ttl: Mutex::new(None),
                waiting_readers: AtomicUsize::new(0),
                has_writer: AtomicBool::new(false),
                seat: OnceLock::new(),
                others: Mutex::new(None),
            }),
            false,
        )
    }

    /// Lets each key go when no row has come for it for `ttl`, by the topology's clock. It holds for runs that
    /// start afterwards. Keys expire only during a run. A checkpoint keeps when each was written; without one,
    /// those of an earlier run count as written at the start.
    ///
    /// ```
    /// use std::time::{Duration, UNIX_EPOCH};
    /// use trident::prelude::*;
    ///
    /// let (clock, feeder) = (ManualClock::new(UNIX_EPOCH), Feeder::new());
    /// let visits = State::new("visits").ttl(Duration::from_secs(60));
    /// let _running = trident! {
    ///     spout users(name: String) = &feeder;
    ///     users.group_by(name).persistent_aggregate(&visits, n = Count());
    /// }
    /// .clock(&clock)
    /// .spawn()?;
    ///
    /// feeder.feed(["ann"])?;
    /// clock.advance(Duration::from_secs(59));
    /// assert_eq!(visits.get("ann"), Some(1));
    /// clock.advance(Duration::from_secs(1));
    /// assert_eq!(visits.get("ann"), None);
    /// # Ok::<(), trident::Error>(())
    /// ```
    #[must_use]
    pub fn ttl(self, ttl: Duration) -> Self {
        *lock(&self.0.ttl) = Some(ttl);
        self
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn id(&self) -> StateId {
        StateId(Arc::as_ptr(&self.0).addr())
    }

    /// A handle that reads only this process's share, if the state is spread over a cluster; otherwise the same
    /// as a clone.
    ///
    /// ```
    /// let counts = trident::State::<String, u64>::new("counts");
    /// assert_eq!(counts.local().get("word"), None);
    /// ```
    #[must_use]
    pub fn local(&self) -> Self {
        Self(self.0.clone(), true)
    }

    /// A part must never pass for the whole.
    #[track_caller]
    fn assert_whole(&self) {
        assert!(
            self.1 || self.0.seat.get().is_none(),
            "the state {:?} is spread over a cluster; read it with `state_query`, or this process's share with `local()`",
            self.name()
        );
    }

    pub(super) fn fill(&self, contents: Box<dyn Contents<K, V>>) {
        *unpoisoned(self.0.contents.write()) = Some(contents);
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&dyn Contents<K, V>) -> T) -> Option<T> {
        let contents = self.0.contents.try_read().unwrap_or_else(|_| {
            self.0.waiting_readers.fetch_add(1, Ordering::Relaxed);
            let contents = unpoisoned(self.0.contents.read());
            self.0.waiting_readers.fetch_sub(1, Ordering::Relaxed);
            contents
        });
        contents.as_deref().map(read)
    }

    /// The value of `key`. `&str` serves for `String`, also inside a tuple.
    #[track_caller]
    pub fn get(&self, key: impl Key<K>) -> Option<V> {
        self.assert_whole();
        let key = key.into_key();
        self.read(|contents| contents.get(&key))?
    }

    /// The number of keys.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.assert_whole();
        self.read(|contents| contents.len()).unwrap_or(0)
    }

    /// Whether there are no keys.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of every key and value, as of one commit. Commits wait while it is copied.
    #[track_caller]
    pub fn snapshot(&self) -> HashMap<K, V>
    where
        K: Hash + Eq,
    {
        self.assert_whole();
        self.own_entries().into_iter().collect()
    }
}

/// Tells whether two handles are of one state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StateId(usize);

impl<K, V> Clone for State<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<K: 'static, V: 'static> fmt::Debug for State<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("name", &self.name()).field("len", &self.local().len()).finish()
    }
}

/// A state, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a state",
    label = "write `&counts` here, after `let counts = State::new(\"counts\");`"
)]
pub trait IntoState<K, V> {
    fn handle(&self) -> State<K, V>;
}

#[diagnostic::do_not_recommend]
impl<K, V> IntoState<K, V> for State<K, V> {
    fn handle(&self) -> Self {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<K, V, S: IntoState<K, V>> IntoState<K, V> for &S {
    fn handle(&self) -> State<K, V> {
        S::handle(self)
    }
}
