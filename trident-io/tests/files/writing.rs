//! The file sinks.

use std::io::Read;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use trident::Result;
use trident::prelude::*;

use crate::support::{Folder, assert_fails, awkward_text, copy};

type Row = (Option<String>, String, Option<f64>, Option<SystemTime>);

fn write(rows: &[Row], sink: impl Sink<Row>) -> Result<Report> {
    trident! {
        spout rows(a: Option<String>, b: String, x: Option<f64>, at: Option<SystemTime>) = rows;
        rows.sink(sink);
    }
    .run()
}

#[test]
fn csv_is_read_back_unchanged_and_has_no_formula() -> Result<()> {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(3));
    let mut row = || -> Row {
        let x = Some(f64::from_bits(rng.u64(..))).filter(|x| !x.is_nan() && rng.bool());
        let at = rng.bool().then(|| UNIX_EPOCH + Duration::from_nanos(rng.u64(..1 << 61)));
        (rng.bool().then(|| awkward_text(&mut rng)), awkward_text(&mut rng), x, at)
    };
    let rows: Vec<_> = (0..20_000)
        .map(|_| row())
        .chain([(Some("Total".into()), String::new(), Some(1.234), None)])
        .collect();
    for delimiter in [',', ';', '\t'] {
        let (path, mut read) = (folder.path("t.csv"), Vec::new());
        write(&rows, Csv::create(&path).delimiter(delimiter))?;
        trident! {
            spout rows(a: Option<String>, b: String, x: Option<f64>, at: Option<SystemTime>) = Csv::open(&path)?;
            rows.sink(&mut read);
        }
        .parallelism(3)
        .run()?;
        assert!(read == rows, "{:?}", read.iter().zip(&rows).find(|(a, b)| a != b));

        let other = csv::ReaderBuilder::new().delimiter(delimiter as u8).from_path(&path).unwrap();
        let records: Vec<_> = other.into_records().map(|record| record.unwrap()).collect();
        assert_eq!(records.len(), rows.len());
        for text in records.iter().flat_map(|record| record.iter().take(2)) {
            assert!(
                !text.starts_with(['=', '+', '-', '@', '\t', '\r']) || text.parse::<f64>().is_ok(),
                "{text:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn appending_csv_needs_the_same_header() -> Result<()> {
    let (folder, rows) = (Folder::new(), [(None, "=1+1".to_owned(), Some(-2.0), None)]);
    write(&rows, Csv::append(folder.path("t.csv")))?;
    write(&rows, Csv::append(folder.path("t.csv")).verbatim())?;
    assert_eq!(folder.read("t.csv"), "a,b,x,at\n,\"'=1+1\",-2.0,\n,=1+1,-2.0,\n");
    assert_fails(
        write(&rows, Csv::append(folder.write("other", "b,a\n"))),
        r#"it starts with "b,a", not with"#,
    );
    Ok(assert_eq!(folder.read("other"), "b,a\n"))
}

#[test]
fn a_refused_run_leaves_the_output_alone() -> Result<()> {
    let folder = Folder::new();
    let (input, output) = (folder.write("in.csv", "a\n1\n"), folder.write("out", "precious"));
    let result = trident! {
        spout table(b: String) = Csv::open(&input)?;
        table.sink(Lines::create(&output));
    }
    .run();
    assert_fails(result, "there is no column");
    Ok(assert_eq!(folder.read("out"), "precious"))
}

#[test]
#[cfg(unix)]
fn a_file_is_not_both_read_and_written_nor_written_twice() -> Result<()> {
    let folder = Folder::new();
    let (input, link) = (folder.write("in", "a\n"), folder.path("link"));
    std::fs::hard_link(&input, &link).unwrap();
    for sink in [Lines::create(&input), Lines::append(&link)] {
        assert_fails(copy(None, Lines::open(&input)?, sink).run(), "also reads that file");
        assert_eq!(folder.read("in"), "a\n");
    }
    let result = trident! {
        spout numbers(n: u8) = iter([1]);
        numbers.sink(Lines::create(folder.path("new")));
        numbers.sink(Lines::append(folder.path("./new")));
    }
    .run();
    Ok(assert_fails(result, "another sink"))
}

#[test]
fn gzip_output_is_whole_after_each_run() -> Result<()> {
    let (folder, mut expected) = (Folder::new(), String::new());
    for more in ["", "a\n", &"b\n".repeat(100_000)] {
        expected += more;
        let lines = Lines::open(folder.write("in", &expected))?;
        copy(Some(&folder.path("db")), lines, Lines::create(folder.path("out.gz"))).run()?;
        let (file, mut text) = (std::fs::File::open(folder.path("out.gz")).unwrap(), String::new());
        flate2::read::MultiGzDecoder::new(file).read_to_string(&mut text).unwrap();
        assert!(text == expected);
    }
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_pipe_that_is_closed_ends_an_endless_run_quietly() -> Result<()> {
    let folder = Folder::new();
    let path = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let sink = Lines::create(&path);
    let reader =
        std::thread::spawn(move || std::fs::File::open(path).unwrap().read_exact(&mut [0; 10]).unwrap());
    trident! {
        spout numbers(n: u64) = iter(0..);
        numbers.sink(sink);
    }
    .run()?;
    Ok(reader.join().unwrap())
}
