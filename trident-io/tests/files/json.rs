//! JSON Lines.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use trident::Result;
use trident::prelude::*;

use crate::support::{Folder, assert_fails};

fn read(text: &str) -> Result<(Vec<(u32, Option<String>)>, Vec<String>)> {
    let (folder, mut rows, mut errors) = (Folder::new(), Vec::new(), Vec::new());
    trident! {
        spout users(user_id: u32, name: Option<String>) = JsonLines::open(folder.write("u.jsonl", text))?;
        let (good, bad) = users.split_errors();
        good.sink(&mut rows);
        bad.project(error).sink(&mut errors);
    }
    .parallelism(2)
    .run()?;
    Ok((rows, errors))
}

#[test]
fn fields_pick_their_keys() -> Result<()> {
    let text = "\u{feff}{\"name\":\"\\u00e9\",\"x\":[{\"user_id\":9}],\"user_id\":1}\r\n \n{\"userId\":2.0}\n\
                {\"UserID\":8,\"userId\":9,\"user_id\":3,\"name\":null}";
    Ok(assert_eq!(read(text)?, (vec![(1, Some("é".into())), (2, None), (3, None)], vec![])))
}

#[test]
fn each_bad_line_is_named() -> Result<()> {
    let cases = [
        (r#"{"usr_id":1,"a":2}"#, r#"line 1: there is no key "user_id" (the nearest is "usr_id")"#),
        (r#"{"user_id":"7"}"#, r#"line 2, column 14 ("user_id"): invalid type: string "7", expected u32"#),
        (r#"{"user_id":1"#, "whole on one line"),
        (r#"{"user_id":1} x"#, "line 4, column 15: trailing characters"),
        (r#"[{"user_id":1}]"#, "is not a JSON object"),
        (r#"{"user_id":1.5}"#, "floating point `1.5`, expected u32"),
        (r#"{"user_id":1,"user_id":2}"#, "duplicate field"),
        (r#"{"userId":1,"UserId":2}"#, "two keys fit"),
    ];
    let (rows, errors) = read(&cases.map(|case| case.0).join("\n"))?;
    assert_eq!((rows.len(), errors.len()), (0, cases.len()));
    errors.iter().zip(cases).for_each(|(error, case)| assert!(error.contains(case.1), "{error}"));
    Ok(assert_fails(read("\n{\"id\":1}\n{\"id\":2}\n"), r#"u.jsonl, line 2: there is no key "user_id""#))
}

#[test]
fn a_struct_takes_times_at_any_depth_and_is_written_back() -> Result<()> {
    #[derive(Clone, Deserialize, Serialize)]
    struct Stop {
        at: Option<Millis>,
    }
    #[derive(Deserialize)]
    struct Trip {
        start: SystemTime,
        stops: Vec<Stop>,
    }
    let (folder, mut starts) = (Folder::new(), Vec::new());
    let text = r#"{"start":"02/01/1970","stops":[{"at":5},{"at":"1970-01-01 00:01"},{}]}
                  {"start":{"secs_since_epoch":1,"nanos_since_epoch":5},"stops":[]}"#;
    trident! {
        spout trips(Trip { start, stops }) = JsonLines::open(folder.write("in", text))?.day_first();
        trips.project(start).sink(&mut starts);
        trips.project(start).sink(JsonLines::create(folder.path("named")));
        trips.project(stops).sink(JsonLines::create(folder.path("bare")).bare());
    }
    .run()?;
    assert_eq!(starts, [Duration::from_secs(86_400), Duration::new(1, 5)].map(|since| UNIX_EPOCH + since));
    assert_eq!(
        folder.read("named"),
        "{\"start\":\"1970-01-02T00:00:00Z\"}\n{\"start\":\"1970-01-01T00:00:01.000000005Z\"}\n"
    );
    Ok(assert_eq!(folder.read("bare"), "[{\"at\":5},{\"at\":60000},{\"at\":null}]\n[]\n"))
}

#[test]
fn a_key_that_a_long_file_lacks_refuses_the_start() {
    assert_fails(read(&"{\"id\":1}\n".repeat(20_000)), "line 1: there is no key");
}

#[test]
fn a_lone_carriage_return_is_white_space() -> Result<()> {
    let (rows, errors) = read("{\"user_id\":\r1}\n{\"user_id\":2}\r{\"user_id\":3}")?;
    assert_eq!((rows, errors.len()), (vec![(1, None)], 1));
    Ok(assert!(errors[0].contains("line 2, column 15: trailing characters"), "{errors:?}"))
}

#[test]
fn a_float_that_json_lacks_is_refused_at_any_depth() -> Result<()> {
    #[derive(Clone, Serialize)]
    enum Shape {
        Circle { radii: Vec<Option<f32>> },
    }
    let folder = Folder::new();
    let write = |x: f64, radius: f32| {
        trident! {
            spout rows(x: f64, shape: Shape) = iter([(x, Shape::Circle { radii: vec![None, Some(radius)] })]);
            rows.sink(JsonLines::create(folder.path("out")));
        }
        .run()
    };
    assert_fails(write(f64::NAN, 1.0), "the field `x`: JSON has no NaN");
    assert_fails(write(1.0, f32::NEG_INFINITY), "the field `shape`: JSON has no -inf");
    write(0.5, 1.5)?;
    Ok(assert_eq!(folder.read("out"), "{\"x\":0.5,\"shape\":{\"Circle\":{\"radii\":[null,1.5]}}}\n"))
}
