//! `earthquakes.jsonl`: the features of `earthquakes.json` in vega-datasets, one on each line, newest first.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use trident::prelude::*;

use crate::{check, top};

#[derive(Deserialize)]
struct Quake {
    time: Millis,
    mag: f64,
    net: String,
    felt: Option<u32>,
}

pub fn run(folder: &Path) -> trident::Result<()> {
    let (mut days, mut nets, mut totals) = (Vec::new(), Vec::new(), Vec::new());
    trident! {
        spout features(properties: Quake) = JsonLines::open(folder.join("earthquakes.jsonl"))?;
        let quakes = features.map(Quake { time, mag, net, felt } = |properties| properties);

        let (timely, _) = quakes.event_time(time, Duration::MAX);
        timely.tumbling_window(Duration::from_secs(86_400)).aggregate(n = Count()).project(n).sink(&mut days);
        quakes.whole_input().group_by(net).aggregate(n = Count()).sink(&mut nets);
        quakes
            .whole_input()
            .aggregate(n = Count(), reported = Count(felt), felt = Sum(felt), least = Min(mag), most = Max(mag))
            .sink(&mut totals);
    }
    .parallelism(2)
    .run()?;

    let (rows, reported, felt, least, most) = totals[0];
    check("Earthquakes: rows and magnitudes", (rows, least, most), (1_707, Some(-0.8), Some(6.4)));
    check("Earthquakes: per day", days, [198, 231, 242, 259, 301, 249, 213, 14]);
    check("Earthquakes: nets", nets.len(), 12);
    check("Earthquakes: busiest nets", top(nets), "ci 386, nc 370, ak 297");
    check("Earthquakes: rows without `felt`, and its sum", (rows - reported, felt), (1_580, 2_887));
    Ok(())
}
