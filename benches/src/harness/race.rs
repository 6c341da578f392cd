//! Runs the contenders of one workload against each other.

use anyhow::{Result, ensure};

use super::contender::Label;
use super::{Contender, Options};

/// A contender's best run.
pub struct Measurement {
    pub(super) label: Label,
    pub(super) rows_per_second: f64,
}

/// Times each selected contender on `input`, which holds `rows` rows. Fails if answers differ.
pub fn race<Input: ?Sized, Row>(
    options: &Options,
    input: &'static Input,
    rows: usize,
    mut contenders: Vec<Contender<Input, Row>>,
) -> Result<Vec<Measurement>> {
    contenders.retain(|contender| options.selects_engine(contender.label.engine));
    let mut measurements: Vec<_> = contenders
        .iter()
        .map(|contender| Measurement { label: contender.label, rows_per_second: 0.0 })
        .collect();
    let mut first_answer = None;

    // Taking turns spreads a slow spell of the machine over all contenders.
    for _ in 0..options.runs.get() {
        for (contender, best) in contenders.iter().zip(&mut measurements) {
            let label = contender.label;
            let (elapsed, digest) = (contender.run)(input, options.workers.get());
            eprintln!("  {label}: {elapsed:.1?}");

            let (first, expected) = *first_answer.get_or_insert((label, digest));
            ensure!(digest == expected, "answers differ: {label} gave {digest}, but {first} gave {expected}");
            let rows_per_second = rows as f64 / elapsed.as_secs_f64();
            best.rows_per_second = best.rows_per_second.max(rows_per_second);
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
}
