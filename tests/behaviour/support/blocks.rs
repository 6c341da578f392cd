//! A resumable spout of listed blocks, which the runtime may take as the rounds of larger batches, as it takes a file's.

use trident::BoxError;
use trident::source::{Batches, IntoSpout, Manner, Read, Reading, Source};

pub struct Blocks<Row> {
    blocks: Vec<Vec<Row>>,
    read: usize,
    are_batches: bool,
}

impl<Row: Clone> Blocks<Row> {
    /// If they `are_batches`, each is one.
    pub fn new(blocks: &[Vec<Row>], are_batches: bool) -> Self {
        Self { blocks: blocks.to_vec(), read: 0, are_batches }
    }
}

impl<Row: Clone + Send + Sync> Source for Blocks<Row> {
    type Row = Row;
    type Block = Vec<Row>;

    fn manner(&self) -> Manner {
        Manner { chooses_batches: self.are_batches, ..Manner::default() }
    }

    fn resume(&mut self, position: Option<&str>, _: &Reading<'_, Row>) -> Result<(), BoxError> {
        Ok(self.read = position.map_or(Ok(0), str::parse)?)
    }

    fn position(&self) -> Option<String> {
        Some(self.read.to_string())
    }

    fn read(&mut self, block: &mut Vec<Row>, _: &Reading<'_, Row>) -> Result<Read, BoxError> {
        let Some(rows) = self.blocks.get(self.read) else { return Ok(Read::End) };
        block.clone_from(rows);
        self.read += 1;
        Ok(Read::Block)
    }
}

impl<Row: Clone + Send + Sync, Schema> IntoSpout<Schema> for Blocks<Row> {
    type Row = Row;
    type Emits = Batches;
    type Source = Self;

    fn into_sources(self) -> Vec<Self> {
        vec![self]
    }
}
