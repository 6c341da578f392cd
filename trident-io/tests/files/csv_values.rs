//! The spellings of numbers and times.

use std::fmt::Debug;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use trident::prelude::*;

use crate::support::Folder;

/// Each case is a cell, and its value or a part of its error.
#[track_caller]
fn check<T>(options: fn(Csv) -> Csv, cases: &[(&str, Result<T, &str>)])
where
    T: DeserializeOwned + Clone + Debug + PartialEq + Send + Sync + 'static,
{
    for (cell, expected) in cases {
        let (folder, mut values) = (Folder::new(), Vec::new());
        let csv = options(Csv::open(folder.write("t.csv", format!("v|other\n{cell}|12345678\n"))).unwrap());
        let result = trident! {
            spout table(v: T) = csv;
            table.sink(&mut values);
        }
        .run();
        match (result, expected) {
            (Ok(_), Ok(value)) => assert_eq!(values, std::slice::from_ref(value), "{cell}"),
            (Err(error), Err(part)) => assert!(error.to_string().contains(part), "{cell}: {error}"),
            (result, _) => panic!("{cell}: {result:?} {values:?}"),
        }
    }
}

#[test]
fn integers() {
    for digits in (1..=18).map(|len| &"918273645091827364"[..len]) {
        check::<i64>(|csv| csv, &[(digits, Ok(digits.parse().unwrap()))]);
    }
    let (ambiguous, fraction) = (Err("is ambiguous; say `.decimal_point()`"), Err("not a whole number"));
    check::<i64>(
        |csv| csv,
        &[
            ("007", Ok(7)),
            (" +7 ", Ok(7)),
            ("-7", Ok(-7)),
            ("−7", Ok(-7)),
            ("12.0", Ok(12)),
            ("1.4E+3", Ok(1400)),
            ("-120e-1", Ok(-12)),
            ("0e0", Ok(0)),
            ("1\u{a0}234", Ok(1234)),
            ("-9223372036854775808", Ok(i64::MIN)),
            ("1,234", ambiguous),
            ("1.000", ambiguous),
            ("1.5", fraction),
            ("5e-1", fraction),
            ("NaN", fraction),
            ("9223372036854775808", Err("outside the range of `i64`")),
            ("1 2", Err("not a number")),
            ("1:2", Err("not a number")),
            ("-", Err("not a number")),
            ("", Err("empty")),
            ("NA", Err("an `Option`")),
        ],
    );
    check::<i64>(
        Csv::decimal_comma,
        &[("1.234", Ok(1234)), ("1,000", Ok(1)), ("1.5", Err("only with `.decimal_point"))],
    );
    check::<u8>(|csv| csv, &[("255", Ok(255)), ("256", Err("range")), ("-1", Err("range"))]);
}

#[test]
fn floats_and_other_values() {
    let comma = Err("only with `.decimal_comma()`");
    check::<f64>(|csv| csv, &[("-.5", Ok(-0.5)), ("1,5", comma), ("0,125", comma), ("1e999", Err("range"))]);
    check::<f64>(Csv::decimal_point, &[("1,234,567.5", Ok(1_234_567.5)), ("12,34", comma)]);
    check::<f64>(
        Csv::decimal_comma,
        &[("-1.234,5", Ok(-1234.5)), ("1.234", Ok(1234.0)), ("1 234,5", Ok(1234.5))],
    );
    check(
        |csv| csv,
        &[("TRUE", Ok(Some(true))), ("no", Ok(Some(false))), ("NA", Ok(None)), ("2", Err("neither"))],
    );
    check(|csv| csv, &[("NA", Ok(Some("NA".to_owned()))), (" ", Ok(None)), ("\"\"", Ok(None))]);
    check::<Option<String>>(|csv| csv.null("NA"), &[("NA", Ok(None))]);
}

/// `date -ud '2024-01-31 14:05' +%s`
const AT: i64 = 1_706_709_900;

#[test]
fn spellings_of_a_time() {
    let (at, midnight) = (Ok(Millis(AT * 1000)), Ok(Millis(1_706_659_200_000)));
    check(
        |csv| csv,
        &[
            ("2024-01-31T14:05:00Z", at),
            ("2024-01-31 14:05", at),
            ("2024/1/31 2:05:00 PM", at),
            ("31.01.2024 14:05", at),
            ("31/01/2024 14:05", at),
            ("1/31/2024 14:05 UTC", at),
            ("31 Jan 2024 14:05", at),
            ("20240131T140500Z", at),
            ("January 31, 2024, 2:05pm", at),
            ("Wed, 31 Jan 2024 09:05:00 -0500", at),
            ("31/Jan/2024:19:35:00 +05:30", at),
            ("1706709900000", at),
            ("2024-01-31", midnight),
            ("31-JAN-2024 12:00 AM", midnight),
            ("2024-01-31 14:05:00.25", Ok(Millis(AT * 1000 + 250))),
            ("1969-12-31 23:59:59.9995", Ok(Millis(-1))),
            ("03/04/2024", Err("`.day_first()` or `.month_first()`")),
            ("2023-02-29", Err("does not exist")),
            ("31/01/24", Err("`.date_format(")),
            ("2024-01-31 14:05 EST", Err("known spelling")),
            ("45322.5", Err("a number")),
        ],
    );
    check(Csv::day_first, &[("02/01/1970", Ok(Millis(86_400_000))), ("01/31/2024", Err("does not exist"))]);
    check(Csv::month_first, &[("01/02/1970", Ok(Millis(86_400_000)))]);
    check(
        |csv| csv.date_format("%d.%m.%y %H:%M"),
        &[("31.01.24 14:05", at), ("1/31/2024", Err("in the format"))],
    );
    check(|csv| csv.date_format("%s"), &[("1706709900", at)]);
}

#[test]
fn each_time_type_takes_them() {
    let text = "31.01.2024 15:05 +01:00";
    let system = Ok(Some(UNIX_EPOCH + Duration::from_secs(AT as u64)));
    check::<Option<SystemTime>>(
        |csv| csv,
        &[(text, system), ("NA", Ok(None)), ("1960-01-01", Err("before 1970"))],
    );
    check(|csv| csv, &[(text, Ok(jiff::Timestamp::from_second(AT).unwrap()))]);
    check(|csv| csv, &[(text, Ok(jiff::civil::datetime(2024, 1, 31, 14, 5, 0, 0)))]);
    check(|csv| csv, &[("31 Jan 2024", Ok(jiff::civil::date(2024, 1, 31))), (text, Err("time of day"))]);
    let utc = chrono::DateTime::from_timestamp(AT, 0).unwrap();
    check(|csv| csv, &[(text, Ok(utc))]);
    check(|csv| csv, &[(text, Ok(utc.naive_utc()))]);
    check(|csv| csv, &[("31 Jan 2024", Ok(utc.date_naive()))]);
}
