//! Runs the contenders of one workload against each other.

use anyhow::{Context, Result, ensure};

use super::{Contender, Digest, Label, Options, Outcome, Style};
use crate::jvm;

/// A contender's best speed, and the most memory that it took.
pub struct Measurement {
    pub(super) label: Label,
    pub(super) rows_per_second: f64,
    pub(super) peak_bytes: Option<u64>,
}

/// A contender together with its input.
pub struct Entrant {
    pub label: Label,
    pub rows: usize,
    /// The right answer and who gave it, if the entrant has an input of its own.
    pub expected: Option<(Label, Digest)>,
    pub run: Box<dyn FnMut() -> Result<Outcome>>,
}

/// Times each selected contender on `input`, which holds `rows` rows. Fails if answers differ.
///
/// Storm and Flink join in if they are selected, and have programs for the workload.
pub fn race<Input: ?Sized, Row>(
    options: &Options,
    input: &'static Input,
    rows: usize,
    contenders: Vec<Contender<Input, Row>>,
) -> Result<Vec<Measurement>> {
    // Any contender could judge the JVM's answers, but a tuned one is quick.
    let on_jvm = match contenders.iter().max_by_key(|contender| contender.label.style == Style::Tuned) {
        Some(judge) => {
            jvm::entrants(options, &jvm::Field { input, rows, judge: judge.label, run: judge.run.clone() })?
        }
        None => Vec::new(),
    };
    let workers = options.workers.get();
    let entrants = contenders.into_iter().filter(|it| options.selects_engine(it.label.engine)).map(
        |Contender { label, run, .. }| Entrant {
            label,
            rows,
            expected: None,
            run: Box::new(move || Ok(run(input, workers))),
        },
    );
    take_turns(options.runs.get(), entrants.chain(on_jvm).collect())
}

/// Taking turns spreads a slow spell of the machine over all entrants.
fn take_turns(runs: usize, mut entrants: Vec<Entrant>) -> Result<Vec<Measurement>> {
    let mut measurements: Vec<_> = entrants
        .iter()
        .map(|entrant| Measurement { label: entrant.label, rows_per_second: 0.0, peak_bytes: None })
        .collect();
    let mut first_answer = None;

    for _ in 0..runs {
        for (entrant, best) in entrants.iter_mut().zip(&mut measurements) {
            let label = entrant.label;
            let Outcome { elapsed, peak_bytes, digest } =
                (entrant.run)().with_context(|| format!("{label} failed"))?;
            eprintln!("  {label}: {elapsed:.1?}");

            let (judge, expected) =
                entrant.expected.unwrap_or_else(|| *first_answer.get_or_insert((label, digest)));
            ensure!(digest == expected, "answers differ: {label} gave {digest}, but {judge} gave {expected}");
            best.rows_per_second = best.rows_per_second.max(entrant.rows as f64 / elapsed.as_secs_f64());
            best.peak_bytes = best.peak_bytes.max(peak_bytes);
        }
    }
    Ok(measurements)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::harness::Engine;

    fn agrees_with_1_2_3(answer: &'static [u8]) -> bool {
        let contenders = vec![
            Contender::plain(Engine::Timely, |_, _| &[1, 2, 3]),
            Contender::plain(Engine::Renoir, move |_, _| answer),
        ];
        race(&Options::parse_from(["bench"]), &(), 3, contenders).is_ok()
    }

    #[test]
    fn answers_must_hold_the_same_rows_in_any_order() {
        assert!(agrees_with_1_2_3(&[3, 1, 2]));
        assert!(!agrees_with_1_2_3(&[1, 2]));
        assert!(!agrees_with_1_2_3(&[2, 2, 2]));
        assert!(!agrees_with_1_2_3(&[1, 2, 3, 3, 3]));
    }

    #[test]
    fn an_entrant_with_its_own_input_is_held_to_its_own_answer() {
        let entrant = |answer: u8, expected: Option<u8>| {
            let label = Label { engine: Engine::Storm, style: Style::Plain, note: None };
            let (elapsed, digest) = (std::time::Duration::from_secs(1), Digest::of([answer]));
            Entrant {
                label,
                rows: 1,
                expected: expected.map(|row| (label, Digest::of([row]))),
                run: Box::new(move || Ok(Outcome { elapsed, peak_bytes: None, digest })),
            }
        };
        assert!(take_turns(1, vec![entrant(1, None), entrant(2, Some(2))]).is_ok());
        assert!(take_turns(1, vec![entrant(1, None), entrant(1, Some(2))]).is_err());
    }
}
