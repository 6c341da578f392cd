//! Counts values as they are made and dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Debug, Default)]
struct Counts {
    made: AtomicUsize,
    dropped: AtomicUsize,
}

/// Makes [`Tracked`] values.
#[derive(Clone, Debug, Default)]
pub struct Census(Arc<Counts>);

impl Census {
    pub fn track(&self) -> Tracked {
        self.0.made.fetch_add(1, Ordering::SeqCst);
        Tracked(self.clone())
    }

    #[track_caller]
    pub fn assert_all_dropped(&self) {
        let (made, dropped) = (self.0.made.load(Ordering::SeqCst), self.0.dropped.load(Ordering::SeqCst));
        assert!(made > 0, "no value was tracked");
        assert_eq!(dropped, made, "values dropped, and values made");
    }
}

/// A value that is counted, as each of its clones is.
#[derive(Debug)]
pub struct Tracked(Census);

impl Clone for Tracked {
    fn clone(&self) -> Self {
        self.0.track()
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.0.0.dropped.fetch_add(1, Ordering::SeqCst);
    }
}
