//! Follows a web server's access log, through rotations and restarts. A path with three or more server errors in a
//! minute is written to `alerts.jsonl`, and each line that cannot be used to `dead_letters.jsonl`, exactly once.
//!
//! `cargo run -p trident-io --example access_log -- access.log FOLDER`

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use trident::prelude::*;

const MINUTE: Duration = Duration::from_secs(60);
const MOST_ERRORS: u64 = 2;

/// The time, path and status of a line like `::1 - - [10/Oct/2024:13:55:36 +0000] "GET / HTTP/1.1" 200 512`.
fn parse(line: &str) -> Result<(Timestamp, String, u16), BoxError> {
    let (time, rest) = line.split_once('[').and_then(|(_, rest)| rest.split_once("] \"")).ok_or("no time")?;
    let (request, rest) = rest.split_once("\" ").ok_or("no request")?;
    let path = request.split([' ', '?']).nth(1).ok_or("no path")?;
    let status = rest.split(' ').next().unwrap_or(rest).parse()?;
    Ok((Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time)?, path.to_owned(), status))
}

fn watch(log: &Path, folder: &Path) -> trident::Result<Topology<'static>> {
    // A quiet log must not hold back the alert for its last minute.
    let lateness = Lateness::new(Duration::from_secs(5)).follow_clock();
    Ok(trident! {
        checkpoint Sqlite::open(folder.join("state.db"))?;
        spout log(line: String) = Lines::follow(log)?;

        let (lines, not_text) = log.split_errors();
        let (hits, malformed) = lines.with((at, path, status) = |line| parse(line)).split_errors();
        let (timely, late) = hits.event_time(at, lateness);

        timely
            .filter(|status| status >= 500)
            .tumbling_window(MINUTE)
            .name("errors per minute")
            .group_by(path)
            .aggregate(errors = Count())
            .filter(|errors| errors > MOST_ERRORS)
            .project(minute = window_start, path, errors)
            .sink(JsonLines::append(folder.join("alerts.jsonl")))
            .name("alerts");

        let not_text = not_text
            .map((line, cause) = |raw| (String::from_utf8_lossy(raw).into_owned(), "not UTF-8".to_owned()));
        let malformed = malformed.with(cause = |error| error.to_string()).project(line, cause);
        let late = late.with(cause = || "late".to_owned()).project(line, cause);
        not_text
            .merge(malformed)
            .merge(late)
            .sink(JsonLines::append(folder.join("dead_letters.jsonl")))
            .name("dead letters");
    })
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [log, folder] = &arguments[..] else { return Err("usage: access_log LOG FOLDER".into()) };
    watch(log.as_ref(), folder.as_ref())?.run()?;
    Ok(())
}

#[test]
fn an_alert_spans_a_rotation_and_a_restart() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let (folder, log) = (folder.path(), folder.path().join("access.log"));
    let hit = |time, path, status| {
        format!("::1 - - [10/Oct/2024:{time} +0000] \"GET {path} HTTP/1.1\" {status} 9\n")
    };
    std::fs::write(&log, hit("13:55:01", "/pay", 500) + &hit("13:55:02", "/", 500) + "oops\n")?;
    watch(&log, folder)?.run_available()?;

    std::fs::write(&log, std::fs::read_to_string(&log)? + &hit("13:55:20", "/pay?id=1", 503))?;
    std::fs::rename(&log, folder.join("access.log.1"))?;
    std::fs::write(&log, hit("13:55:59", "/pay", 502) + &hit("13:56:30", "/", 200))?;
    watch(&log, folder)?.run_available()?;

    let read = |name| std::fs::read_to_string(folder.join(name));
    assert_eq!(
        read("alerts.jsonl")?,
        "{\"minute\":\"2024-10-10T13:55:00Z\",\"path\":\"/pay\",\"errors\":3}\n"
    );
    assert_eq!(read("dead_letters.jsonl")?, "{\"line\":\"oops\",\"cause\":\"no time\"}\n");
    Ok(())
}
