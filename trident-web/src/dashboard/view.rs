//! What the page is sent each second. Only the page reads it, so it may change with the page.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use trident_runtime::observe::{Outline, RecentError};
use trident_runtime::source::Lag;
use trident_runtime::{Metrics, Operation};

use super::history::{History, Point, errors, rows_read};

pub(super) fn view(title: Option<&str>, outline: &Outline, history: &History) -> Value {
    let (metrics, recent) = (history.metrics(), history.last_seconds());
    let now = recent.point();
    let stages = outline.stages.iter().enumerate().map(
        |(index, stage)| json!({ "name": stage.name, "tasks": stage.tasks, "busy": recent.busy_share(index) }),
    );
    json!({
        "title": title.or_else(|| outline.nodes.first()?.operation.name.as_deref()),
        "status": status(metrics),
        "elapsed": metrics.elapsed.as_secs_f64(),
        "totals": {
            "rows": rows_read(metrics),
            "errors": errors(metrics),
            "batches": metrics.committed_batches,
            "retries": metrics.retries,
        },
        "now": point(&now, &now),
        "points": Value::from_iter(history.points.iter().map(|it| point(it, &now))),
        "bottleneck": recent.bottleneck(),
        "stages": Value::from_iter(stages),
        "nodes": Value::from_iter((0..outline.nodes.len()).map(|index| node(outline, history, index))),
        "errors": Value::from_iter(metrics.recent_errors.iter().map(error)),
    })
}

fn status(metrics: &Metrics) -> &'static str {
    match (metrics.is_running, metrics.elapsed.is_zero()) {
        (true, _) => "running",
        (false, true) => "not started",
        (false, false) => "ended",
    }
}

fn point(point: &Point, now: &Point) -> Value {
    json!({
        "age": (now.at - point.at).as_secs_f32(),
        "rows": point.rows_per_second,
        "errors": point.errors_per_second,
        "latency": point.commit_latency.as_ref().map(Duration::as_secs_f64),
        "pending": point.pending_batches,
    })
}

fn node(outline: &Outline, history: &History, index: usize) -> Value {
    let (node, metrics) = (&outline.nodes[index], &history.metrics().operations[index]);
    let inputs = node.inputs.iter().map(
        |edge| json!({ "from": edge.from, "branch": edge.branch, "routing": edge.routing, "fields": edge.fields }),
    );
    json!({
        "operation": operation(&node.operation),
        "stage": node.stage,
        "inputs": Value::from_iter(inputs),
        "rateIn": history.last_seconds().rate(|it| it.operations[index].rows_in as f64),
        "rateOut": history.last_seconds().rate(|it| it.operations[index].rows_out as f64),
        "rowsIn": metrics.rows_in,
        "rowsOut": metrics.rows_out,
        "errors": metrics.errors,
        "late": metrics.late,
        "entries": metrics.entries,
        "eventTime": metrics.event_time.map(milliseconds),
        "lag": metrics.lag.map(|lag| match lag {
            Lag::Bytes { left, .. } => json!({ "bytes": left }),
            Lag::Records(left) => json!({ "records": left }),
        }),
    })
}

fn operation(Operation { kind, name, file, line, .. }: &Operation) -> Value {
    json!({ "kind": kind, "name": name, "place": format!("{file}:{line}") })
}

fn error(RecentError { at, operation: place, message, .. }: &RecentError) -> Value {
    json!({ "at": milliseconds(*at), "operation": place.as_ref().map(operation), "message": message })
}

/// As JavaScript's `Date` takes it.
fn milliseconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH)
        .map_or_else(|before| -before.duration().as_secs_f64(), |it| it.as_secs_f64())
        * 1e3
}
