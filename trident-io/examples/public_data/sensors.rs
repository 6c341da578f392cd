//! `traffic-speed.csv` and `machine-temperature.csv`: `speed_t4013.csv` and
//! `machine_temperature_system_failure.csv` of the Numenta Anomaly Benchmark.

use std::path::Path;
use std::time::Duration;

use jiff::civil::{DateTime, date};
use trident::prelude::*;

use crate::check;

const HOUR: Duration = Duration::from_secs(3600);

/// The start, count and maximum of each hour, in order.
fn hours(path: &Path, max_delay: Duration) -> trident::Result<(Vec<(DateTime, u64, f64)>, Report)> {
    let mut hours = Vec::new();
    let report = trident! {
        spout readings(timestamp: DateTime, value: f64) = Csv::open(path)?;
        let (timely, _) = readings.event_time(timestamp, max_delay);
        timely
            .tumbling_window(HOUR)
            .aggregate(n = Count(), max = Max(value))
            .project(window_start, n, max)
            .sink(&mut hours);
    }
    .run()?;
    Ok((hours, report))
}

fn sessions(path: &Path, gap: Duration) -> trident::Result<usize> {
    let mut sizes = Vec::new();
    trident! {
        spout readings(timestamp: DateTime) = Csv::open(path)?;
        let (timely, _) = readings.event_time(timestamp, Duration::ZERO);
        timely.session_window(gap).aggregate(n = Count()).project(n).sink(&mut sizes);
    }
    .run()?;
    Ok(sizes.len())
}

pub fn run(folder: &Path) -> trident::Result<()> {
    let traffic = folder.join("traffic-speed.csv");
    let (speeds, report) = hours(&traffic, Duration::ZERO)?;
    check("Traffic: rows and hours", (report.rows, speeds.len()), (2_495, 300));
    check("Traffic: sum of the maxima", speeds.iter().map(|hour| hour.2).sum::<f64>(), 20_181.0);
    check("Traffic: last hour", speeds.last(), Some(&(date(2015, 9, 17).at(16, 0, 0, 0), 4, 66.0)));
    check(
        "Traffic: sessions, split after 30 minutes",
        sessions(&traffic, HOUR / 2 + Duration::from_secs(1))?,
        38,
    );
    check("Traffic: sessions, split at 30 minutes", sessions(&traffic, HOUR / 2)?, 45);

    let machine = folder.join("machine-temperature.csv");
    let (temperatures, report) = hours(&machine, HOUR)?;
    let repeated = date(2014, 1, 7).at(2, 0, 0, 0);
    check("Machine: rows and hours", (report.rows, temperatures.len()), (22_695, 1_891));
    let found = temperatures.iter().find(|hour| hour.0 == repeated);
    check("Machine: the repeated hour", found, Some(&(repeated, 24, 95.33282414)));
    check("Machine: rows out of order", hours(&machine, Duration::ZERO)?.1.late, 11);
    Ok(())
}
