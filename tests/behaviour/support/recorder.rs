//! A sink that keeps each batch apart.

use std::fmt::Debug;

use trident::{BoxError, Sink, SinkContext};

/// `&mut Recorder` is a sink. It fails the run if batches come out of order.
pub struct Recorder<Row> {
    /// Batch n is at n - 1. It ends with the last batch that had rows.
    batches: Vec<Vec<Row>>,
}

impl<Row: Send> Sink<Row> for &mut Recorder<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        let earlier = context.batch() as usize - 1;
        assert!(self.batches.len() <= earlier, "batch {} came out of order", context.batch());
        self.batches.resize_with(earlier, Vec::new);
        self.batches.push(std::mem::take(rows));
        Ok(())
    }
}

impl<Row> Recorder<Row> {
    pub fn new() -> Self {
        Self { batches: Vec::new() }
    }

    /// The batches, up to the last that had rows.
    pub fn into_batches(self) -> Vec<Vec<Row>> {
        self.batches
    }
}

impl<Row: Debug> Recorder<Row> {
    /// Compares with text such as `(a,1) (b,2) | - | (c,3)`: `|` parts the batches, `-` is one with no rows,
    /// and a row is its `Debug` form without spaces and quotes.
    #[track_caller]
    pub fn assert_in_order(&self, expected: &str) {
        assert_eq!(self.shown(), parse(expected));
    }

    /// As [`Self::assert_in_order`], with any order within a batch.
    #[track_caller]
    pub fn assert_any_order(&self, expected: &str) {
        let (mut shown, mut expected) = (self.shown(), parse(expected));
        shown.iter_mut().chain(&mut expected).for_each(|batch| batch.sort());
        assert_eq!(shown, expected);
    }

    fn shown(&self) -> Vec<Vec<String>> {
        let show = |row| format!("{row:?}").replace([' ', '"'], "");
        self.batches.iter().map(|batch| batch.iter().map(show).collect()).collect()
    }
}

fn parse(text: &str) -> Vec<Vec<String>> {
    let rows = |batch: &str| batch.split_whitespace().filter(|row| *row != "-").map(String::from).collect();
    let mut batches: Vec<Vec<String>> = text.split('|').map(rows).collect();
    while batches.pop_if(|batch| batch.is_empty()).is_some() {}
    batches
}
