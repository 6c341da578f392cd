//! Prints what a SQLite checkpoint holds, without its pipeline. It may be in use.
//!
//! `cargo run --features sqlite --example inspect_checkpoint FILE`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use trident::prelude::*;

fn describe(path: &Path) -> Result<String, BoxError> {
    // To a store, a file that is not there is one that has yet to be written.
    path.metadata().map_err(|error| format!("cannot open {}: {error}", path.display()))?;
    Ok(Sqlite::open(path)?.inspect()?.to_string())
}

fn main() -> ExitCode {
    let result = match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
        [path] => describe(path),
        _ => Err("usage: inspect_checkpoint FILE".into()),
    };
    let result = result.map(|summary| print!("{summary}"));
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_is_described_and_a_missing_file_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        assert!(describe(&path).unwrap_err().to_string().starts_with("cannot open"));
        trident! {
            checkpoint Sqlite::open(&path).unwrap();
            spout words(word: String) = iter(["to", "be", "to"]).resumable();
            words.group_by(word).persistent_aggregate(State::new("counts"), n = Count());
        }
        .run()
        .unwrap();
        let summary = describe(&path).unwrap();
        assert!(
            summary.contains("\"counts\": 2 entries") && summary.contains("partition 0: 3 rows"),
            "{summary}"
        );
    }
}
