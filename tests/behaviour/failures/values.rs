//! Panics in code that the runtime calls on a user's values: `Hash`, `Clone`, `Ord` and `Drop`.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{self, AtomicBool};

use trident::prelude::*;

use crate::support::Finish;

/// Panics once, in the method that it names.
#[derive(Debug)]
struct Touchy(&'static str, Arc<AtomicBool>);

impl Touchy {
    fn touch(&self, method: &str) {
        assert!(self.0 != method || self.1.swap(true, atomic::Ordering::SeqCst), "touched in {method}");
    }
}

impl Hash for Touchy {
    fn hash<H: Hasher>(&self, _: &mut H) {
        self.touch("hash");
    }
}

impl Clone for Touchy {
    fn clone(&self) -> Self {
        self.touch("clone");
        Self(self.0, self.1.clone())
    }
}

impl Ord for Touchy {
    fn cmp(&self, other: &Self) -> Ordering {
        [self, other].iter().for_each(|it| it.touch("cmp"));
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Touchy {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Touchy {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Touchy {}

impl Drop for Touchy {
    fn drop(&mut self) {
        self.touch("drop");
    }
}

#[test]
fn a_panic_in_a_method_of_a_field_ends_the_run_with_an_error() {
    for (method, tasks) in ["hash", "clone", "cmp", "drop"].into_iter().flat_map(|it| [(it, 1), (it, 3)]) {
        let values = ["a", "b", method, "c"].map(|name| Touchy(name, Arc::default()));
        let counts = State::new("counts");
        let error = trident! {
            spout values(value: Touchy) = FixedBatch::new(2, values);
            values.shuffle().sort_by(value).group_by(value).persistent_aggregate(&counts, count = Count());
        }
        .parallelism(tasks)
        .fails();
        assert!(error.is_panic() && error.to_string().contains(&format!("touched in {method}")), "{error}");
        assert_eq!(error.operation().map(|operation| operation.file), Some(file!()), "{error}");
        assert_eq!((error.batch(), counts.len()), (Some(2), 2), "{error}");
    }
}
