//! A folder to work in, and the pipeline that most tests run.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use trident::prelude::*;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().append(true).create(true).open(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies `lines` to the file `out`, under the folder's checkpoint.
    pub fn copy(&self, lines: Lines) -> Topology<'static> {
        copy(Some(&self.path("state.db")), lines, Lines::create(self.path("out")))
    }
}

pub fn copy(store: Option<&Path>, lines: Lines, sink: impl Sink<String> + 'static) -> Topology<'static> {
    trident! {
        checkpoint store.map(|path| Sqlite::open(path).unwrap());
        spout lines(line: String) = lines;
        lines.sink(sink);
    }
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: trident::Result<T>, part: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(part), "{error}");
}

/// The two columns `name` and `n` of a CSV file, and the errors of its other records.
pub fn names_and_numbers(
    csv: Csv,
    tasks: usize,
) -> trident::Result<(Vec<(String, Option<f64>)>, Vec<String>)> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    trident! {
        spout table(name: String, n: Option<f64>) = csv;
        let (good, bad) = table.split_errors();
        good.sink(&mut rows);
        bad.project(error).sink(&mut errors);
    }
    .parallelism(tasks)
    .run()?;
    Ok((rows, errors))
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Text made of everything that means something in a CSV file.
pub fn awkward_text(rng: &mut fastrand::Rng) -> String {
    let parts =
        ["a", "é", "\"", ",", ";", "\n", "\r", " ", "\t", "'", "=", "-", "1", "@", "NA", "Total", "\u{feff}"];
    (0..rng.usize(0..5)).map(|_| parts[rng.usize(..parts.len())]).collect()
}
