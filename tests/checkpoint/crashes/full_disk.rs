//! A real file system that fills up: a small tmpfs, in a mount namespace of the test's own.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use trident::prelude::*;

use super::shop::{Input, States};
use crate::support::deadline;

const FOLDER: &str = "TRIDENT_TEST_SMALL_DISK";

fn mount(folder: &Path, options: &str) {
    let status = Command::new("mount").args(["-t", "tmpfs", "-o", options, "tmpfs"]).arg(folder).status();
    assert!(status.unwrap().success());
}

/// The disk holds the store, the output or both, and grows a little after each failure.
fn fill_up(small: &Path, store: &Path, output: &Path) {
    let (input, mut random) = (Input::new(300), Rng::with_seed(1));
    mount(small, "size=4k");
    for failures in 0.. {
        let (_deadline, states) = (deadline(), States::new());
        let store = Box::new(Sqlite::open(store).unwrap());
        match input.plain_pipeline(Some(store), output, &states, &mut random).run() {
            Ok(_) => {
                assert!(failures >= 5, "the disk was full only {failures} times");
                return assert_eq!(states.outcome(output).compare(&input.model()), Ok(()));
            }
            // SQLite reports a full disk as an I/O error while it sets up the index of its log.
            Err(error) => {
                let causes = ["disk is full", "No space left", "disk I/O error"];
                assert!(causes.iter().any(|cause| error.to_string().contains(cause)), "{error}");
            }
        }
        mount(small, &format!("remount,size={}k", 28 * (failures + 1)));
    }
}

#[test]
#[ignore = "needs `unshare`, `mount` and user namespaces"]
fn a_full_disk_loses_nothing() {
    if let Ok(folder) = std::env::var(FOLDER) {
        let folder = Path::new(&folder);
        for (small, store, output) in
            [("a", "a/state.db", "a.txt"), ("b", "b.db", "b/out.txt"), ("c", "c/state.db", "c/out.txt")]
        {
            std::fs::create_dir(folder.join(small)).unwrap();
            fill_up(&folder.join(small), &folder.join(store), &folder.join(output));
        }
        return std::fs::write(folder.join("done"), "").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let status = Command::new("unshare")
        .arg("-Urm")
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--ignored"])
        .env(FOLDER, folder.path())
        .status();
    assert!(status.unwrap().success() && folder.path().join("done").exists());
}
