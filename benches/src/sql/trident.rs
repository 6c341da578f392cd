use anyhow::Result;
use trident::prelude::*;

use super::{BATCH, Row};

pub fn write(rows: &[Row], sink: SqlSink, store: Option<Box<dyn Store>>) -> Result<()> {
    let rows = rows.iter().map(|(id, name, amount)| (*id, name.as_str(), *amount));
    trident! {
        checkpoint store;
        spout orders(id: i64, name: String, amount: i64) = FixedBatch::new(BATCH, rows).resumable();
        orders.sink(sink);
    }
    .run()?;
    Ok(())
}

pub fn look_up(ids: &[i64], table: SqlTable<String>) -> Result<Vec<Option<String>>> {
    let mut names = Vec::new();
    trident! {
        spout ids(id: i64) = FixedBatch::new(BATCH, ids.iter().copied());
        ids.state_query(table, name = Get(id)).project(name).sink(&mut names);
    }
    .run()?;
    Ok(names)
}
