//! Reports delays by carrier and aircraft maker, from the `flights` and `planes` tables of nycflights13.
//!
//! `cargo run -p trident-io --example flights_report -- flights.csv planes.csv report.csv`

use std::path::Path;

use trident::prelude::*;

fn report(flights: &Path, planes: &Path, output: &Path) -> trident::Result<Report> {
    trident! {
        spout flights(carrier: String, tailnum: Option<String>, dep_delay: Option<i32>) =
            Csv::open(flights)?.null("NA");
        spout planes(tailnum: String, manufacturer: String) = Csv::open(planes)?;

        flights
            .parallelism_hint(2)
            .lookup(planes, tailnum)
            .whole_input()
            .group_by(carrier, manufacturer)
            .aggregate(flights = Count(), mean_delay = Mean(dep_delay), worst_delay = Max(dep_delay))
            .sort_by(desc(flights), carrier, manufacturer)
            .sink(Csv::create(output));
    }
    .run()
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [flights, planes, output] = &arguments[..] else {
        return Err("usage: flights_report FLIGHTS PLANES OUTPUT".into());
    };
    let report = report(flights.as_ref(), planes.as_ref(), output.as_ref())?;
    println!("read {} rows", report.rows);
    Ok(())
}

#[test]
fn each_carrier_and_maker_gets_a_row() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let [flights, planes, output] = ["flights", "planes", "report"].map(|name| folder.path().join(name));
    std::fs::write(&flights, "carrier,tailnum,dep_delay\nUA,N1,2\nUA,N1,-7\nUA,N1,NA\nB6,N2,NA\nB6,NA,4\n")?;
    std::fs::write(&planes, "tailnum,manufacturer\nN1,BOEING\nN2,AIRBUS\n")?;
    report(&flights, &planes, &output)?;
    let expected = "carrier,manufacturer,flights,mean_delay,worst_delay\n\
                    UA,BOEING,3,-2.5,2\nB6,AIRBUS,1,,\nB6,,1,4.0,4\n";
    assert_eq!(std::fs::read_to_string(output)?, expected);
    Ok(())
}
