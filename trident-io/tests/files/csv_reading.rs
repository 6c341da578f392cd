//! The shape of a CSV file: header, separators, quotes and bad records.

use serde::Deserialize;
use trident::Result;
use trident::prelude::*;

use crate::support::{Folder, assert_fails, awkward_text, gzip, names_and_numbers};

fn read(
    bytes: impl AsRef<[u8]>,
    options: fn(Csv) -> Csv,
) -> Result<(Vec<(String, Option<f64>)>, Vec<String>)> {
    names_and_numbers(options(Csv::open(Folder::new().write("t.csv", bytes))?), 2)
}

#[track_caller]
fn assert_ordinary(bytes: impl AsRef<[u8]>, options: fn(Csv) -> Csv) {
    let expected = (vec![("é".to_owned(), Some(1.5)), ("b".to_owned(), None)], vec![]);
    assert_eq!(read(&bytes, options).unwrap(), expected, "{:?}", String::from_utf8_lossy(bytes.as_ref()));
}

#[test]
fn ordinary_files_need_no_option() {
    for text in [
        "name,n\né,1.5\nb,\n",
        "\u{feff}name,n\r\né,1.5\r\nb,NA",
        "name,n\ré,1.5\rb,\r",
        "\nname,n\n\né,1.5\n  \n,\nb,\n,,,\n\n",
        "x;N;Name\n1,2;1.5;é\n;;b\n",
        "name\tn\né\t1.5\nb\t\n",
        "sep=~\nname~n\né~1.5\nb~\n",
        "Names, and numbers, 2024\n\nname,n\né,1.5\nb,\n",
        "By,me\nname,n\né,1.5\nb,\n",
        "Report,\nname,n\né,1.5\nb,\n",
        " Name , N. \n é , 1.5 \n \"b\",  \n",
        "\"name\",\"n\"\n\"é\",\" 1.5\"\n\"\",\"\"\n\"b\",\"\"\n",
        "name,n,\né,1.5\nb,,,\n",
        "name,\"x\ny\",n\né,5\" nails,1.5\nb,\"\n\"\",\",\n",
        "Name,name,n\n,é,1.5\n,b,\n",
    ] {
        assert_ordinary(text, |csv| csv);
        assert_ordinary(gzip(text), |csv| csv);
    }
    assert_ordinary(
        Vec::from_iter("\u{feff}name\tn\r\né\t1.5\r\nb\t".encode_utf16().flat_map(u16::to_le_bytes)),
        |csv| csv,
    );
    for nothing in ["", "\n", "name,n", "name,n\n"] {
        assert_eq!(read(nothing, |csv| csv).unwrap(), (vec![], vec![]));
    }
}

#[test]
fn options_settle_the_rest() {
    assert_ordinary("é,1.5\nb,\n", Csv::no_header);
    assert_ordinary("é;1,5\nb;\n", |csv| csv.no_header().decimal_comma());
    assert_ordinary("a,b\né,1.5,x\nb,,y\n", |csv| csv.no_header().skip_lines(1));
    assert_ordinary("name:Price ($)\né:1.5\nb:-\n", |csv| {
        csv.delimiter(':').column("n", "Price ($)").null("-")
    });
    assert_ordinary(b"name,n\n\xe9,1.5\nb,\n", |csv| csv.encoding("latin1").unwrap());
    assert_ordinary("name,n\né,1.5\nTotal,1.5\nb,\nTotal,1.5\n", Csv::skip_totals);
    assert!(read("name;n\na;1.400\n", |csv| csv).unwrap().1[0].contains("is ambiguous"));
    assert_eq!(read("name;n\na;1.400\n", Csv::decimal_point).unwrap().0, [("a".into(), Some(1.4))]);
    assert_eq!(read("name,n\nTotal,1\n", Csv::keep_totals).unwrap().0, [("Total".into(), Some(1.0))]);
    assert_eq!(read("name,n\n a ,1\n", Csv::verbatim).unwrap().0, [(" a ".into(), Some(1.0))]);
}

#[test]
fn a_header_that_does_not_fit_refuses_the_start() {
    for (text, message) in [
        (
            "id,nmae,n\n1,a,2\n",
            r#"t.csv, line 1: there is no column "name" (the nearest is "nmae"); the columns are "id", "nmae", "n""#,
        ),
        ("Title\n\nname;m\na;1\n", r#"line 3: there is no column "n""#),
        ("a,b\nname,2\nx,1\n", "line 1: there is no column \"name\""),
        ("name,n,n\na,1,2\n", r#"columns 2 ("n") and 3 ("n") both fit"#),
    ] {
        assert_fails(read(text, |csv| csv), message);
    }
    assert_fails(read("name,n\n", |csv| csv.column("nome", "x")), r#"there is no field "nome""#);
}

#[test]
fn each_bad_record_is_named_and_the_others_are_kept() {
    let text = b"Title\nname,n\n\"a\nb\",x\nc\nd,1,2\n\"e\"f,1\n\"g\n\xff\",1\nok,1\n\"open,1\nlost,2\n";
    let (rows, errors) = read(text, |csv| csv).unwrap();
    let expected = [
        r#"line 4, column 2 ("n"): "x" is not a number"#,
        "line 5: the table has 2 columns, and this row has 1",
        "line 6: the table has 2 columns, and this row has 3",
        "line 7, column 1",
        "line 9, column 1: byte 0xFF is not UTF-8; name the encoding",
        "line 11: a quote is opened and never closed",
    ];
    assert_eq!((rows, errors.len()), (vec![("ok".into(), Some(1.0))], expected.len()), "{errors:?}");
    errors.iter().zip(expected).for_each(|(error, part)| assert!(error.contains(part), "{error}"));
    assert!(
        read("name,n\na,1\nTotal,1\n\n", |csv| csv).unwrap().1[0]
            .contains("line 3: the last row looks like totals")
    );
}

#[test]
fn what_the_csv_crate_writes_is_read_in_order_on_any_number_of_tasks() -> Result<()> {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(7));
    let rows: Vec<_> = (0..30_000).map(|n| (awkward_text(&mut rng), Some(f64::from(n)))).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["name", "n"]).unwrap();
    rows.iter().for_each(|row| writer.serialize(row).unwrap());
    let path = folder.write("t.csv", writer.into_inner().unwrap());
    for tasks in [1, 2, 7] {
        let (read, errors) = names_and_numbers(Csv::open(&path)?.verbatim().keep_totals(), tasks)?;
        assert_eq!(errors, [""; 0]);
        assert!(read == rows, "{:?}", read.iter().zip(&rows).find(|(a, b)| a != b));
    }
    Ok(())
}

#[test]
fn any_bytes_give_the_same_answer_on_any_number_of_tasks() -> Result<()> {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(8));
    for _ in 0..100 {
        let noise: Vec<u8> = (0..1_500).map(|_| rng.choice(*b"a1\",,\n\n\r \xff").unwrap()).collect();
        let path = folder.write("t.csv", [b"name,n\n", &noise[..]].concat());
        assert_eq!(names_and_numbers(Csv::open(&path)?, 1)?, names_and_numbers(Csv::open(&path)?, 5)?);
    }
    Ok(())
}

#[test]
fn a_quote_that_stays_open_is_refused_at_the_size_limit() -> Result<()> {
    let folder = Folder::new();
    let path = folder.write("t.csv", "name,n\na,1\n\"b");
    std::fs::File::options().write(true).open(&path).unwrap().set_len(1 << 32).unwrap();
    Ok(assert_fails(names_and_numbers(Csv::open(&path)?, 1), "line 3: the record is longer than 256 MiB"))
}

#[test]
fn a_struct_is_read_by_the_names_that_serde_gives() -> Result<()> {
    #[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
    enum Region {
        NA,
        EU,
    }
    #[derive(Deserialize)]
    struct Trade {
        #[serde(alias = "ticker", alias = "code")]
        symbol: String,
        #[serde(rename = "Px")]
        price: Option<u32>,
        region: Option<Region>,
        #[serde(skip)]
        _note: u8,
    }
    let read = |text| {
        let (folder, mut rows) = (Folder::new(), Vec::new());
        trident! {
            spout trades(Trade { symbol, price, region, .. }) = Csv::open(folder.write("t.csv", text))?;
            trades.sink(&mut rows);
        }
        .run()?;
        Ok(rows)
    };
    let expected = [("A".to_owned(), None, Some(Region::NA)), ("B".to_owned(), Some(2), Some(Region::EU))];
    assert_eq!(read("region,px,Ticker\nNA,NA,A\nEU,2,B\n")?, expected);
    Ok(assert_fails(read("region,price,symbol\n"), r#"there is no column "Px""#))
}

#[test]
fn a_field_that_nothing_reads_is_not_parsed() -> Result<()> {
    let (folder, mut rows) = (Folder::new(), Vec::new());
    trident! {
        spout table(a: u32, b: u32, c: std::net::IpAddr) = Csv::open(folder.write("t.csv", "a,b,c\n1,x,::1\n2,y,::1"))?;
        table.project(a).sink(&mut rows);
    }
    .run()?;
    Ok(assert_eq!(rows, [1, 2]))
}

#[test]
fn a_rerun_goes_on_under_the_header_that_it_has_passed() -> Result<()> {
    let folder = Folder::new();
    for more in ["Title\nn;na", "me\n", "1;\"a\n", "b\"\n2;c", "\n"] {
        folder.append("in.csv", more);
        trident! {
            checkpoint Sqlite::open(folder.path("db"))?;
            spout table(name: String, n: u8) = Csv::open(folder.path("in.csv"))?;
            table.sink(Csv::create(folder.path("out.csv")));
        }
        .run_available()?;
    }
    Ok(assert_eq!(folder.read("out.csv"), "name,n\n\"a\nb\",1\nc,2\n"))
}

#[test]
fn text_is_read_into_the_same_buffer_row_after_row() -> Result<()> {
    let (folder, mut addresses) = (Folder::new(), Vec::new());
    trident! {
        spout table(name: String, n: u8) = Csv::open(folder.write("t.csv", "name,n\nabc,1\nd,2\n\"e\"\"\",3\n"))?;
        table.map(address = |name| name.as_ptr().addr()).sink(&mut addresses);
    }
    .run()?;
    // A new string would be made while the old one is alive, and so lie elsewhere.
    Ok(assert_eq!(addresses, [addresses[0]; 3]))
}

#[test]
fn a_line_end_inside_the_headers_quotes_is_not_taken_for_the_files() {
    let folder = Folder::new();
    for (inner, end) in [("\r", "\n"), ("\r", "\r\n"), ("\n", "\r"), ("\r\n", "\r")] {
        let text = format!("name,n,5\" nails,\"a \"\"b\"\"{inner}c\"{end}x,1,,{end}y,2,,{end}");
        let found = names_and_numbers(Csv::open(folder.write("t.csv", &text)).unwrap(), 1).unwrap();
        assert_eq!(found, (vec![("x".into(), Some(1.0)), ("y".into(), Some(2.0))], vec![]), "{text:?}");
    }
}
