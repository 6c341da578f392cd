//! What each engine adds to a user's build.
//!
//! The programs are this package's examples, so that they are compiled and linted with it.

mod project;

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::harness::{Engine, Options};
use project::{Project, repository};

const TRIDENT: &str = "trident-dsl";

/// Each engine, with its crate and a word count.
const WORD_COUNTS: [(Engine, &str, &str); 4] = [
    (Engine::Trident, TRIDENT, include_str!("../../examples/word_count_trident.rs")),
    (Engine::Timely, "timely", include_str!("../../examples/word_count_timely.rs")),
    (Engine::Renoir, "renoir", include_str!("../../examples/word_count_renoir.rs")),
    (Engine::Dfir, "dfir_rs", include_str!("../../examples/word_count_dfir.rs")),
];

const LONG_PIPELINE: &str = include_str!("../../examples/forty_operations.rs");

/// The text in the long pipeline that each edit changes.
const EDITED: &str = "quantity > 0";

struct CleanBuilds {
    engine: Engine,
    debug: Duration,
    release: Duration,
}

/// Clean builds are long, so each is timed once; `--runs` counts the edits.
pub fn report(options: &Options) -> Result<()> {
    let mut builds = Vec::new();
    for (engine, dependency, program) in WORD_COUNTS {
        if options.selects_engine(engine) {
            eprintln!("{engine}");
            let readme = if engine == Engine::Trident { readme_program()? } else { None };
            let project = Project::new(dependency, readme.as_deref().unwrap_or(program))?;
            let (debug, release) = (project.clean_build("dev")?, project.clean_build("release")?);
            eprintln!("  debug: {debug:.1?}, release: {release:.1?}");
            builds.push(CleanBuilds { engine, debug, release });
        }
    }
    ensure!(!builds.is_empty(), "the chosen engines have no build to measure");
    print_table(&builds);

    if options.selects_engine(Engine::Trident) {
        let (runs, seconds) = (options.runs, check_after_edit(options.runs.get())?.as_secs_f64());
        println!(
            "\n`cargo check` after an edit to a 40-operation Trident pipeline: {seconds:.2} s (best of {runs})."
        );
    }
    Ok(())
}

/// The first Rust block of the README, which is what a new user builds.
fn readme_program() -> Result<Option<String>> {
    let readme = match fs::read_to_string(repository().join("README.md")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        readme => readme.context("README.md cannot be read")?,
    };
    let block = readme.lines().skip_while(|line| !line.starts_with("```rust")).skip(1);
    let lines = Vec::from_iter(block.take_while(|line| !line.starts_with("```")));
    ensure!(!lines.is_empty(), "README.md has no rust code block");
    Ok(Some(lines.join("\n")))
}

fn check_after_edit(edits: usize) -> Result<Duration> {
    ensure!(LONG_PIPELINE.contains(EDITED), "the long pipeline has no `{EDITED}` to edit");
    let project = Project::new(TRIDENT, LONG_PIPELINE)?;
    project.check()?;
    (1..=edits).try_fold(Duration::MAX, |best, edit| {
        project.write(&LONG_PIPELINE.replace(EDITED, &format!("quantity > {edit}")))?;
        Ok(best.min(project.check()?))
    })
}

fn print_table(builds: &[CleanBuilds]) {
    println!("| Word count in | Clean debug build | vs best peer | Clean release build | vs best peer |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for build in builds {
        let cells = |time: fn(&CleanBuilds) -> Duration| {
            let best_peer = builds.iter().filter(|other| other.engine.is_peer()).map(time).min();
            let ratio =
                best_peer.map_or("-".into(), |best| format!("{:.2}x", time(build).div_duration_f64(best)));
            format!("{:.1} s | {ratio}", time(build).as_secs_f64())
        };
        println!("| {} | {} | {} |", build.engine, cells(|build| build.debug), cells(|build| build.release));
    }
}
