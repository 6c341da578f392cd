//! User code of every kind, which fails at the one place that a [`Trap`] is set for.

use trident::prelude::*;

use crate::support::{Census, Tracked};

/// The rows are 0 to 59, in batches of 10, so this one is in batch 3.
pub const BAD_ROW: u32 = 25;

#[derive(Clone, Copy, Debug)]
pub struct Trap {
    pub place: &'static str,
    pub panics: bool,
}

impl Trap {
    /// Fails if this is the place.
    pub fn at(self, place: &str) -> Result<(), BoxError> {
        match (self.place == place, self.panics) {
            (false, _) => Ok(()),
            (true, false) => Err("trapped".into()),
            (true, true) => panic!("trapped"),
        }
    }

    /// Gives `n` back, unless this is the place and the row.
    pub fn row(self, place: &str, n: u32) -> Result<u32, BoxError> {
        if n == BAD_ROW { self.at(place).map(|()| n) } else { Ok(n) }
    }

    /// A spout, bolt, aggregator or sink whose places are `name` and the method, as in "late execute".
    pub fn part(self, name: &'static str, census: &Census) -> Part {
        Part { trap: self, name, census: census.clone(), next_row: 0, _owned: census.track() }
    }
}

#[derive(Clone)]
pub struct Part {
    trap: Trap,
    name: &'static str,
    census: Census,
    next_row: u32,
    _owned: Tracked,
}

impl Part {
    fn at(&self, method: &str) -> Result<(), BoxError> {
        self.trap.at(&format!("{}: {method}", self.name))
    }

    fn row(&self, method: &str, n: u32) -> Result<(), BoxError> {
        if n == BAD_ROW { self.at(method) } else { Ok(()) }
    }
}

impl Spout for Part {
    type Row = (u32, Tracked);
    type Emits = Batches;

    fn open(&mut self) -> Result<(), BoxError> {
        self.at("open")
    }
    fn next(&mut self, out: &mut Emitter<Self::Row>) -> Result<Next, BoxError> {
        for n in self.next_row..self.next_row + 10 {
            self.row("next", n)?;
            out.emit((n, self.census.track()));
        }
        self.next_row += 10;
        Ok(if self.next_row < 60 { Next::More } else { Next::End })
    }
    fn ack(&mut self, rows: &[Self::Row]) -> Result<(), BoxError> {
        rows.iter().try_for_each(|&(n, _)| self.row("ack", n))
    }
    fn close(&mut self) -> Result<(), BoxError> {
        self.at("close")
    }
}

impl Bolt<u32> for Part {
    type Output = Tracked;

    fn prepare(&mut self, _: &Context) -> Result<(), BoxError> {
        self.at("prepare")
    }
    fn execute(&mut self, n: u32, out: &mut Emitter<Tracked>) -> Result<(), BoxError> {
        out.emit(self.census.track());
        self.row("execute", n)
    }
    fn cleanup(&mut self) -> Result<(), BoxError> {
        self.at("cleanup")
    }
}

impl Sink<(u32, Tracked)> for Part {
    fn open(&mut self, _: &SinkContext<'_>) -> Result<(), BoxError> {
        self.at("open")
    }
    fn write(&mut self, rows: &mut Vec<(u32, Tracked)>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        rows.iter().try_for_each(|&(n, _)| self.row("write", n))
    }
    fn close(&mut self) -> Result<(), BoxError> {
        self.at("close")
    }
}

impl Aggregator<u32> for Part {
    type State = Vec<(u32, Tracked)>;
    type Output = Tracked;

    fn init(&self) -> Self::State {
        Vec::new()
    }
    fn aggregate(&self, rows: &mut Self::State, n: u32) -> Result<(), BoxError> {
        rows.push((n, self.census.track()));
        self.row("aggregate", n)
    }
    fn complete(&self, rows: Self::State, out: &mut Emitter<Tracked>) -> Result<(), BoxError> {
        out.emit(self.census.track());
        rows.iter().try_for_each(|&(n, _)| self.row("complete", n))
    }
}

pub struct Combining(pub Part);

impl Combiner<u32> for Combining {
    type Value = Vec<(u32, Tracked)>;

    fn zero(&self) -> Self::Value {
        Vec::new()
    }
    fn init(&self, n: u32) -> Self::Value {
        self.0.row("init", n).unwrap();
        vec![(n, self.0.census.track())]
    }
    fn combine(&self, earlier: Self::Value, later: Self::Value) -> Self::Value {
        later.iter().for_each(|&(n, _)| self.0.row("combine", n).unwrap());
        [earlier, later].concat()
    }
}

pub struct Reducing(pub Part);

impl Reducer<u32> for Reducing {
    type Value = Tracked;

    fn init(&self) -> Tracked {
        self.0.census.track()
    }
    fn reduce(&self, value: Tracked, n: u32) -> Tracked {
        self.0.row("reduce", n).unwrap();
        value
    }
}
