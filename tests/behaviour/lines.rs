//! The `Lines` spout, on files and on pipes.

use std::io::Write;

use tempfile::NamedTempFile;
use trident::prelude::*;

use crate::support::Finish;

fn file_of(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn read<'a>(file: &NamedTempFile, into: &'a mut Vec<String>) -> Topology<'a> {
    trident! {
        spout lines(line: String) = Lines::open(file).unwrap();
        lines.sink(into);
    }
}

fn lines_of(text: &str, tasks: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let report = read(&file_of(text), &mut lines).parallelism(tasks).succeeds();
    assert_eq!(report.rows, lines.len() as u64);
    lines
}

#[test]
fn line_ends_and_a_leading_byte_order_mark_are_dropped() {
    let cases: [(&str, &[&str]); 8] = [
        ("", &[]),
        ("\n", &[""]),
        ("a\nb", &["a", "b"]),
        ("a\r\n\r\nb\r\n", &["a", "", "b"]),
        ("a\rb\n\n\n", &["a\rb", "", ""]),
        ("\u{feff}", &[]),
        ("\u{feff}東京", &["東京"]),
        ("\u{feff}a\n\u{feff}b\n", &["a", "\u{feff}b"]),
    ];
    for (text, expected) in cases {
        for tasks in [1, 2, 7] {
            assert_eq!(lines_of(text, tasks), expected, "{text:?} on {tasks} tasks");
        }
    }
}

#[test]
fn the_border_of_a_block_may_fall_on_any_byte() {
    let line = "é東😀\r\n";
    for padding in 0..line.len() {
        let text = "x".repeat(padding) + &line.repeat(20_000);
        assert!(lines_of(&text, 1 + padding % 4).iter().eq(text.lines()), "padding {padding}");
    }
}

#[test]
fn a_line_may_span_many_blocks() {
    let text = format!("a\n{}\nb\n{}", "é".repeat(700_000), "z".repeat(3_000_000));
    assert!(lines_of(&text, 3).iter().eq(text.lines()));
}

fn with_bad_lines() -> NamedTempFile {
    file_of([&b"good\n".repeat(50_000)[..], b"caf\xe9\r\n", b"good\n", b"\xff"].concat())
}

#[test]
fn the_first_line_that_is_not_utf8_stops_the_run_with_its_place() {
    let file = with_bad_lines();
    for tasks in [1, 3] {
        let error = read(&file, &mut Vec::new()).parallelism(tasks).fails();
        let place = format!("{}, line 50001, column 4", file.path().display());
        assert!(error.to_string().contains(&place), "{error}");
    }
}

#[test]
fn split_errors_gives_each_bad_line_with_its_number() {
    let (file, mut good, mut bad) = (with_bad_lines(), 0, Vec::new());
    trident! {
        spout lines(line: String) = Lines::open(&file).unwrap();
        let (text, other) = lines.split_errors();
        text.for_each(|line| good += usize::from(line == "good"));
        other.for_each(|raw, error| bad.push((raw.to_vec(), error.to_string())));
    }
    .parallelism(3)
    .succeeds();
    assert_eq!((good, bad.len()), (50_001, 2));
    assert!(bad[0].0 == b"caf\xe9" && bad[0].1.contains("line 50001,"), "{bad:?}");
    assert!(bad[1].0 == b"\xff" && bad[1].1.contains("line 50003,"), "{bad:?}");
}

#[test]
fn a_line_over_the_limit_is_an_error() {
    let (file, mut lines) = (file_of("short\n"), Vec::new());
    // The rest is a hole, which reads as zeros and takes no room.
    file.as_file().set_len(257 << 20).unwrap();
    let error = read(&file, &mut lines).fails();
    assert!(error.to_string().contains("line 2: the line is longer than 256 MiB"), "{error}");
    assert_eq!(lines, ["short"]);
}

#[test]
fn what_cannot_be_opened_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("missing.txt")] {
        let error = Lines::open(path).unwrap_err();
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
}

#[cfg(unix)]
mod pipes {
    use std::fs::File;

    use crossbeam_channel::{Receiver, unbounded};

    use super::*;
    use crate::support::deadline;

    /// A topology that reads a named pipe, the pipe's other end, and the lines.
    fn start() -> (Handle, File, Receiver<String>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        // Opening either end waits for the other.
        let (source, pipe) = std::thread::scope(|scope| {
            let pipe = scope.spawn(|| File::options().write(true).open(&path).unwrap());
            (Lines::open(&path).unwrap(), pipe.join().unwrap())
        });
        let (sender, lines) = unbounded();
        let topology = trident! {
            spout lines(line: String) = source;
            lines.sink(sender);
        };
        (topology.parallelism(2).spawn().unwrap(), pipe, lines)
    }

    #[test]
    fn each_line_is_passed_on_as_soon_as_it_is_whole() {
        let _deadline = deadline();
        let (handle, mut pipe, lines) = start();
        for (piece, line) in [(&b"one\ncaf\xc3"[..], "one"), (b"\xa9\ntwo\r", "café"), (b"\nlast", "two")] {
            pipe.write_all(piece).unwrap();
            assert_eq!(lines.recv().unwrap(), line);
        }
        drop(pipe);
        assert_eq!(handle.wait().unwrap().rows, 4);
        assert_eq!(Vec::from_iter(lines), ["last"]);
    }

    #[test]
    fn a_stop_does_not_wait_for_a_silent_pipe() {
        let _deadline = deadline();
        let (handle, mut pipe, lines) = start();
        pipe.write_all(b"one\n").unwrap();
        assert_eq!(lines.recv().unwrap(), "one");
        handle.stop();
        assert_eq!(handle.wait().unwrap().rows, 1);
    }
}
