//! Which spout partitions wait for the backlog of a lookup's table.

use super::readers::ReaderState;

/// Has the readers of each lookup's stream wait for those of its table, unless that wait could not end.
pub(super) fn order_lookups(readers: &mut [ReaderState<'_>], lookups: &[(&[usize], &[usize])]) {
    fn waits_for(readers: &[ReaderState<'_>], reader: usize, other: usize) -> bool {
        reader == other || readers[reader].tables.iter().any(|&table| waits_for(readers, table, other))
    }
    for (table_stages, stream_stages) in lookups {
        let of = |stages: &[usize]| {
            (0..readers.len()).filter(|&it| stages.contains(&readers[it].stage)).collect::<Vec<_>>()
        };
        let (tables, streams) = (of(table_stages), of(stream_stages));
        for &table in tables.iter().filter(|table| !streams.contains(table)) {
            for &stream in &streams {
                if !readers[table].manner.endless && !waits_for(readers, table, stream) {
                    readers[stream].tables.push(table);
                }
            }
        }
    }
    // Batch n holds the nth batch of each spout that chooses its batches, so if one of them waits, all do.
    let is_table = |it: &usize| readers.iter().any(|reader| reader.tables.contains(it));
    let goes_in_step = |&it: &usize| readers[it].manner.chooses_batches && !readers[it].manner.live;
    let in_step = Vec::from_iter((0..readers.len()).filter(goes_in_step).filter(|it| !is_table(it)));
    let tables = Vec::from_iter(in_step.iter().flat_map(|&it| readers[it].tables.clone()));
    in_step.into_iter().for_each(|it| readers[it].tables.clone_from(&tables));
}
