//! What the compiler says about each mistake in `tests/ui`.
//!
//! `TRYBUILD=overwrite cargo test --test compile_errors` writes the snapshots anew. Read every change.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The compiler that made the snapshots. Others word their notes differently.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each case's name, with its snapshot.
fn snapshots() -> BTreeMap<String, String> {
    let paths = fs::read_dir(Path::new(ROOT).join("tests/ui")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "stderr"));
    paths
        .map(|path| (path.file_stem().unwrap().display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn each_mistake_gives_its_error() {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let version = String::from_utf8(Command::new(rustc).arg("--version").output().unwrap().stdout).unwrap();
    if version.starts_with(SNAPSHOT_COMPILER) {
        trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
    } else {
        assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "the snapshots need {SNAPSHOT_COMPILER}x, not {version}"
        );
        let mut found = headlines_from_compiler();
        let mut changes = String::new();
        for (case, snapshot) in snapshots() {
            let (mut found, mut expected) = (found.remove(&case).unwrap_or_default(), headlines(&snapshot));
            found.sort();
            expected.sort();
            if found != expected {
                writeln!(changes, "tests/ui/{case}.rs gives {found:#?}, not {expected:#?}").unwrap();
            }
        }
        assert!(changes.is_empty(), "{changes}");
    }
}

/// Each error of a snapshot as `error[code]: first line at line:column`.
fn headlines(snapshot: &str) -> Vec<String> {
    let mut lines = snapshot.lines();
    let mut found = Vec::new();
    while let Some(headline) = lines.find(|line| line.starts_with("error")) {
        let (_, place) = lines.find_map(|line| line.split_once(".rs:")).unwrap();
        found.push(format!("{headline} at {place}"));
    }
    found
}

/// The same for each case, from one run of this compiler.
fn headlines_from_compiler() -> BTreeMap<String, Vec<String>> {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    let mut manifest = format!(
        "package = {{ name = 'ui', edition = '2024' }}\ndependencies.trident-dsl.path = '{ROOT}'\n[workspace]\n"
    );
    for case in snapshots().keys() {
        writeln!(manifest, "[[bin]]\nname = '{case}'\npath = '{ROOT}/tests/ui/{case}.rs'").unwrap();
    }
    fs::create_dir_all(&project).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(Path::new(ROOT).join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let arguments = ["check", "--offline", "--keep-going", "--message-format=json", "--target-dir=target"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(project).output().unwrap();

    let mut found = BTreeMap::<_, Vec<_>>::new();
    for record in
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map(Result::unwrap)
    {
        let error = &record["message"];
        let primary = error["spans"].as_array().into_iter().flatten().find(|span| span["is_primary"] == true);
        let Some(mut span) = primary.filter(|_| error["level"] == "error") else { continue };
        while span["file_name"].as_str().is_some_and(|file| !file.contains("tests/ui")) {
            span = &span["expansion"]["span"];
        }
        let code = error["code"]["code"].as_str().map(|code| format!("[{code}]")).unwrap_or_default();
        let message = error["message"].as_str().unwrap().lines().next().unwrap();
        let headline = format!("error{code}: {message} at {}:{}", span["line_start"], span["column_start"]);
        found.entry(record["target"]["name"].as_str().unwrap().to_owned()).or_default().push(headline);
    }
    assert!(!found.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    found
}

#[test]
fn no_error_shows_std_a_generated_name_or_a_panic() {
    for (case, snapshot) in snapshots() {
        // `$RUST` stands for std's source, which is only quoted where `rust-src` is installed.
        for unwanted in ["$RUST", "`__", "panicked"] {
            assert!(!snapshot.contains(unwanted), "{case}.stderr has {unwanted}");
        }
    }
}

/// Each `text` block of the page quotes the case that is linked last before it.
#[test]
fn the_docs_quote_real_errors() {
    let (page, snapshots) = (include_str!("../docs/errors.md"), snapshots());
    let parts: Vec<_> = page.split("```text\n").collect();
    assert!(parts.len() > 1);
    for pair in parts.windows(2) {
        let (case, _) = pair[0].rsplit_once("../tests/ui/").unwrap().1.split_once(".rs").unwrap();
        for line in pair[1].lines().take_while(|line| *line != "```") {
            assert!(
                snapshots[case].lines().any(|real| real.trim() == line.trim()),
                "{case} does not say: {line}"
            );
        }
    }
}

#[test]
fn the_readme_shows_a_real_error() {
    let error = &snapshots()["misspelt_field"];
    assert!(include_str!("../README.md").contains(&format!("```text\n{error}```")));
}
