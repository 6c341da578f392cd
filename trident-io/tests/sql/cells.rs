//! For tests of one value in one column.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trident::prelude::*;

use crate::fixture::Fixture;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: i32,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mood {
    Calm,
}

/// Writes `value` to a new column of the type `declared`: once alone, and in a batch that is large enough for a
/// bulk write.
pub fn write_value<T>(fixture: &Fixture, declared: &str, value: T) -> trident::Result<Report>
where
    T: Clone + Serialize + Send + Sync + 'static,
{
    fixture.sql(&format!("DROP TABLE IF EXISTS cells; CREATE TABLE cells (id INTEGER, value {declared})"));
    write_cells(AnySink(Box::new(Cells(fixture.db.insert("cells"), value))))
}

/// Puts the value beside each id, so that one pipeline serves all types.
struct Cells<T>(SqlSink, T);

impl<T: Clone + Serialize + Send> Sink<(u32, ())> for Cells<T> {
    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        Sink::<(u32, T)>::open(&mut self.0, context)
    }
    fn write(&mut self, rows: &mut Vec<(u32, ())>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.0.write(&mut rows.iter().map(|&(id, ())| (id, self.1.clone())).collect(), context)
    }
}

struct AnySink(Box<dyn Sink<(u32, ())>>);

impl Sink<(u32, ())> for AnySink {
    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.0.open(context)
    }
    fn write(&mut self, rows: &mut Vec<(u32, ())>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.0.write(rows, context)
    }
}

fn write_cells(sink: AnySink) -> trident::Result<Report> {
    trident! {
        spout cells(id: u32, value: ()) = FixedBatch::new(500, (0..=500).map(|id| (id, ())));
        cells.sink(sink);
    }
    .run()
}

/// The database shows the value as `shown`, and a lookup gives it back.
#[track_caller]
pub fn assert_round_trip<T>(fixture: &Fixture, declared: &str, value: T, shown: &str)
where
    T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    write_value(fixture, declared, value.clone()).unwrap();
    assert_eq!(fixture.sql("SELECT value FROM cells WHERE id IN (0, 500)"), [shown, shown], "{declared}");
    let found = fixture.db.table::<T>("cells", ["id"], ["value"]).multi_get(&[0, 500]).unwrap();
    assert_eq!(found, [Some(value.clone()), Some(value)], "{declared}");
}
