use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::path::PathBuf;
use std::{env, fs};

use tempfile::TempDir;
pub use trident::prelude::*;

pub use crate::group::{cluster, leads, process, processes};

/// Sinks get all rows in process 0, and none elsewhere.
#[track_caller]
pub fn assert_sunk<T: PartialEq + Debug>(rows: Vec<T>, expected: impl IntoIterator<Item = T>) {
    let expected = Vec::from_iter(expected.into_iter().filter(|_| leads()));
    let at = rows.iter().zip(&expected).take_while(|(a, b)| a == b).count();
    assert_eq!(rows.get(at), expected.get(at), "row {at}");
}

pub fn sorted<T: Ord>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

/// The processes' shares of `state` make up `expected`, with each key in one of them. Returns the size of this one.
#[track_caller]
pub fn assert_shares<K, V>(state: &State<K, V>, expected: &HashMap<K, V>) -> usize
where
    K: Hash + Eq + Debug + 'static,
    V: PartialEq + Debug + 'static,
{
    let share = state.local().snapshot();
    share.iter().for_each(|(key, value)| assert_eq!(Some(value), expected.get(key), "{key:?}"));
    let held = gather(share.keys().map(|key| format!("{key:?}")).collect());
    assert_sunk(sorted(held), sorted(expected.keys().map(|key| format!("{key:?}"))));
    share.len()
}

/// Every process's texts, in process 0.
pub fn gather(texts: Vec<String>) -> Vec<String> {
    let mut all = Vec::new();
    trident! {
        cluster cluster();
        spout start(n: u8) = iter([0]);
        start.broadcast().flat_map(text = || &texts).sink(&mut all);
    }
    .run()
    .unwrap();
    all
}

/// Returns once every process has called it.
pub fn meet() {
    gather(Vec::new());
}

/// An empty folder that all processes share. It lasts as long as the guard, or the group.
pub fn folder(name: &str) -> (PathBuf, TempDir) {
    let own = tempfile::tempdir().unwrap();
    let path = env::var_os("GROUP_FOLDER").map_or(own.path().into(), PathBuf::from).join(name);
    fs::create_dir_all(&path).unwrap();
    (path, own)
}
