//! `flights-2013-01.csv` and `planes.csv`: the January flights, and the planes, of nycflights13.

use std::path::Path;

use trident::prelude::*;

use crate::{check, top};

pub fn run(folder: &Path) -> trident::Result<()> {
    let (mut delays, mut makers) = (Vec::new(), Vec::new());
    let (mut flight_gaps, mut plane_gaps, mut unmatched) = ([0; 4], [0; 3], [0; 2]);
    trident! {
        spout flights(carrier: String, tailnum: Option<String>, dep_delay: Option<i32>, arr_delay: Option<i32>) =
            Csv::open(folder.join("flights-2013-01.csv"))?.null("NA");
        spout planes(tailnum: String, manufacturer: String, year: Option<u16>, speed: Option<u16>) =
            Csv::open(folder.join("planes.csv"))?;

        flights.for_each(|dep_delay, arr_delay, tailnum| {
            tally(&mut flight_gaps, [true, dep_delay.is_none(), arr_delay.is_none(), tailnum.is_none()])
        });
        planes.for_each(|year, speed| tally(&mut plane_gaps, [true, year.is_none(), speed.is_none()]));

        flights
            .whole_input()
            .group_by(carrier)
            .aggregate(total = Sum(dep_delay), n = Count(dep_delay), mean = Mean(dep_delay))
            .sink(&mut delays);

        let planes = planes.whole_input();
        let joined = flights.whole_input().left_join(planes, tailnum);
        joined
            .filter(|manufacturer| manufacturer.is_none())
            .for_each(|tailnum| tally(&mut unmatched, [tailnum.is_some(), tailnum.is_none()]));
        joined.flat_map(maker = |manufacturer| manufacturer).group_by(maker).aggregate(n = Count()).sink(&mut makers);
    }
    .parallelism(2)
    .run()?;

    check("Flights: rows; without dep_delay, arr_delay, tailnum", flight_gaps, [27_004, 521, 606, 155]);
    check("Planes: rows; without year, speed", plane_gaps, [3_322, 70, 3_299]);
    check("Flights: carriers", delays.len(), 16);
    for (wanted, expected) in
        [("UA", "38342/4605 = 8.3262"), ("B6", "41942/4418 = 9.4934"), ("EV", "96649/3989 = 24.2289")]
    {
        let (_, total, n, mean) = delays.iter().find(|row| row.0 == wanted).expect("the carrier flies");
        check(
            &format!("Flights: mean delay of {wanted}"),
            format!("{total}/{n} = {:.4}", mean.unwrap_or(f64::NAN)),
            expected,
        );
    }
    check("Join: rows", makers.iter().map(|(_, n)| n).sum::<u64>(), 22_525);
    check("Join: unmatched flights with and without a tail number", unmatched, [4_324, 155]);
    check("Join: commonest makers", top(makers), "BOEING 6623, EMBRAER 5364, AIRBUS 3916");
    Ok(())
}

fn tally<const N: usize>(counts: &mut [u32; N], facts: [bool; N]) {
    counts.iter_mut().zip(facts).for_each(|(count, holds)| *count += u32::from(holds));
}
