//! One program for one workload.

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::rc::Rc;
use std::time::{Duration, Instant};

use clap::ValueEnum;

use super::digest::Digest;
use super::memory::Growth;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    Trident,
    Timely,
    Renoir,
    Dfir,
    /// Safe Rust with no framework
    Hand,
    Storm,
    Flink,
}

impl Engine {
    pub const ON_JVM: [Self; 2] = [Self::Storm, Self::Flink];

    pub fn is_peer(self) -> bool {
        matches!(self, Self::Timely | Self::Renoir | Self::Dfir)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trident => "Trident",
            Self::Timely => "timely",
            Self::Renoir => "Renoir",
            Self::Dfir => "DFIR",
            Self::Hand => "Rust",
            Self::Storm => "Storm",
            Self::Flink => "Flink",
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// The engine's own operators, as its documentation teaches.
    Plain,
    /// A hand-written hot loop, with borrowed input and local pre-aggregation.
    Tuned,
}

#[derive(Clone, Copy)]
pub struct Label {
    pub engine: Engine,
    pub style: Style,
    pub note: Option<&'static str>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = match (self.engine, self.style) {
            (Engine::Trident, Style::Plain) => "",
            (Engine::Hand, Style::Tuned) => "hand-tuned ",
            (_, Style::Plain) => "plain ",
            (_, Style::Tuned) => "tuned ",
        };
        write!(f, "{style}{}", self.engine)?;
        self.note.map_or(Ok(()), |note| write!(f, " ({note})"))
    }
}

/// What one run came to.
pub struct Outcome {
    pub elapsed: Duration,
    /// Unknown without Linux's `/proc`.
    pub peak_bytes: Option<u64>,
    pub digest: Digest,
}

pub type TimedRun<Input> = dyn Fn(&'static Input, usize) -> Outcome;

/// A program that turns `Input` into an answer made of `Row`s, on a given number of workers.
///
/// The call is timed, start-up and shut-down of threads included. Iterating over and dropping what
/// it returns are not, so an answer may stay in whatever tables the engine built, but must be
/// complete: a lazy iterator may only read it out.
///
/// Inputs are leaked, because timely and Renoir accept only `'static` operators.
pub struct Contender<Input: ?Sized + 'static, Row> {
    pub(super) label: Label,
    pub(super) run: Rc<TimedRun<Input>>,
    /// Makes all contenders of a workload answer in one type, so that equal rows hash alike.
    row: PhantomData<Row>,
}

impl<Input: ?Sized, Row: Hash> Contender<Input, Row> {
    pub fn plain<Answer: IntoIterator<Item = Row>>(
        engine: Engine,
        program: impl Fn(&'static Input, usize) -> Answer + 'static,
    ) -> Self {
        Self {
            label: Label { engine, style: Style::Plain, note: None },
            run: Rc::new(move |input, workers| {
                let growth = Growth::start();
                let start = Instant::now();
                let answer = program(input, workers);
                let elapsed = start.elapsed();
                let peak_bytes = growth.and_then(Growth::peak);
                Outcome { elapsed, peak_bytes, digest: Digest::of(answer) }
            }),
            row: PhantomData,
        }
    }

    pub fn tuned<Answer: IntoIterator<Item = Row>>(
        engine: Engine,
        program: impl Fn(&'static Input, usize) -> Answer + 'static,
    ) -> Self {
        let mut contender = Self::plain(engine, program);
        contender.label.style = Style::Tuned;
        contender
    }

    /// Adds a remark to the name, such as what sets two programs for one engine apart.
    pub fn note(mut self, note: &'static str) -> Self {
        self.label.note = Some(note);
        self
    }
}
