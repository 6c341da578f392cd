//! Windows by their definitions, with no regard for cost. A window keeps the order of its rows.

use std::collections::BTreeMap;

use super::{Case, Event};

pub type Span = (i64, i64);
pub type Windows<'a> = Vec<(Span, Vec<&'a Event>)>;

/// The windows that hold `time`.
pub fn spans(time: i64, size: i64, slide: i64) -> impl Iterator<Item = Span> {
    (time - size + 1..=time).filter(move |start| start % slide == 0).map(move |start| (start, start + size))
}

pub fn grouped<K: Ord, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups.into_iter().collect()
}

pub fn by_key<'a>(rows: &[&'a Event]) -> Vec<(String, Vec<&'a Event>)> {
    grouped(rows.iter().map(|&row| (row.key.clone(), row)))
}

fn by_time<'a>(rows: &[&'a Event], size: i64, slide: i64) -> Windows<'a> {
    grouped(rows.iter().flat_map(|&row| spans(row.at.0, size, slide).map(move |span| (span, row))))
}

pub fn tumbling<'a>(case: &Case, rows: &[&'a Event]) -> Windows<'a> {
    by_time(rows, case.size, case.size)
}

pub fn sliding<'a>(case: &Case, rows: &[&'a Event]) -> Windows<'a> {
    by_time(rows, case.size, case.slide)
}

pub fn sessions<'a>(case: &Case, rows: &[&'a Event]) -> Windows<'a> {
    let mut times = Vec::from_iter(rows.iter().map(|row| row.at.0));
    times.sort();
    let session = |times: &[i64]| {
        let (start, end) = (times[0], times[times.len() - 1] + case.size);
        ((start, end), rows.iter().copied().filter(|row| (start..end).contains(&row.at.0)).collect())
    };
    times.chunk_by(|earlier, later| later - earlier < case.size).map(session).collect()
}

pub fn tumbling_rows<'a>(case: &Case, rows: &[&'a Event]) -> Windows<'a> {
    let chunks = rows.chunks(case.size as usize).zip((0..).step_by(case.size as usize));
    chunks.map(|(rows, start)| ((start, start + rows.len() as i64), rows.to_vec())).collect()
}

pub fn sliding_rows<'a>(case: &Case, rows: &[&'a Event]) -> Windows<'a> {
    if case.size == case.slide {
        return tumbling_rows(case, rows);
    }
    let len = rows.len() as i64;
    let ends = (1..=len).filter(|&end| end % case.slide == 0 || end == len);
    let spans = ends.map(|end| ((end - case.size).max(0), end));
    spans.map(|(start, end)| ((start, end), rows[start as usize..end as usize].to_vec())).collect()
}

pub fn ids(rows: &[&Event]) -> Vec<u32> {
    rows.iter().map(|row| row.id).collect()
}

pub fn sum(rows: &[&Event]) -> i64 {
    rows.iter().map(|row| row.n).sum()
}
