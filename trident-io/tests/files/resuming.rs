//! Files under a checkpoint.

use std::path::Path;

use trident::prelude::*;
use trident::{Packed, Result};

use crate::support::{Folder, assert_fails, copy};

fn open(path: &Path) -> Lines {
    Lines::open(path).unwrap()
}

fn numbered(lines: std::ops::Range<u32>) -> String {
    lines.map(|n| format!("line {n}\n")).collect()
}

#[test]
fn a_rerun_reads_only_what_is_new_even_in_a_moved_file() -> Result<()> {
    let folder = Folder::new();
    folder.write("out", "stale\n");
    let path = folder.write("in", format!("\u{feff}{}", numbered(0..30_000)));
    assert_eq!(folder.copy(open(&path)).run()?.rows, 30_000);
    assert_eq!(folder.copy(open(&path)).run()?.rows, 0);
    let moved = folder.write("moved", folder.read("in") + &numbered(30_000..30_005));
    assert_eq!(folder.copy(open(&moved)).run()?.rows, 5);
    assert!(folder.read("out") == numbered(0..30_005));
    folder.append("moved", b"\xff\n");
    Ok(assert_fails(folder.copy(open(&moved)).run(), "line 30006, column 1"))
}

#[test]
fn run_available_leaves_a_half_written_line() -> Result<()> {
    let folder = Folder::new();
    let path = folder.write("in", "one\ntw");
    folder.copy(open(&path)).run_available()?;
    assert_eq!(folder.read("out"), "one\n");
    folder.append("in", "o\nthree");
    folder.copy(open(&path)).run()?;
    Ok(assert_eq!(folder.read("out"), "one\ntwo\nthree\n"))
}

#[test]
fn a_last_line_that_was_read_may_get_its_end_but_not_grow() -> Result<()> {
    for (more, expected) in
        [("\nb\n", Some("a\nb\n")), ("\r\nb", Some("a\nb\n")), ("\r", Some("a\n")), ("b\n", None)]
    {
        let folder = Folder::new();
        let path = folder.write("in", "a");
        folder.copy(open(&path)).run()?;
        folder.append("in", more);
        match (folder.copy(open(&path)).run(), expected) {
            (result, Some(expected)) => assert_eq!((result.is_ok(), &*folder.read("out")), (true, expected)),
            (result, None) => assert_fails(result, "line 1: an earlier run read this line"),
        }
    }
    Ok(())
}

#[test]
fn a_changed_input_or_output_is_refused_and_left_alone() -> Result<()> {
    let text = numbered(0..30_000);
    let changes = [
        (text[..100].to_owned(), "shortened"),
        (text.replacen("line 1\n", "line X\n", 1), "replaced"),
        (text.replace("line 29999", "line XXXXX"), "replaced"),
    ];
    let folder = Folder::new();
    let path = folder.write("in", &text);
    folder.copy(open(&path)).run()?;
    for name in ["in", "out"] {
        for (changed, cause) in &changes {
            folder.write(name, changed);
            assert_fails(folder.copy(open(&path)).run(), &format!("{name} has been {cause}"));
            assert!(folder.read(name) == *changed);
            folder.write(name, &text);
        }
    }
    folder.append("out", "more\n");
    Ok(assert_fails(folder.copy(open(&path)).run(), "ends with 5 bytes"))
}

/// A sink that fails after each write, as if the process had died before the checkpoint heard of it.
struct Dying<S>(S);

impl<S: Sink<String>> Sink<String> for Dying<S> {
    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<String>, BoxError> {
        self.0.resume(context)
    }
    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.0.open(context)
    }
    fn write(&mut self, _: &mut Vec<String>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        unreachable!("it is packed")
    }
    fn write_packed(&mut self, batches: &[Packed<'_>], context: &SinkContext<'_>) -> Result<(), BoxError> {
        self.0.write_packed(batches, context)?;
        Err("died".into())
    }
    fn position(&self) -> Option<String> {
        self.0.position()
    }
}

#[test]
fn a_write_that_was_torn_anywhere_is_completed() {
    let whole = "old\none\ntwo\n";
    let torn = (4..=whole.len()).map(|len| (&whole[..len], true));
    for (left, is_ours) in
        torn.chain([("old\no\0\0\0tw", true), ("old\nonx", false), ("old\none\ntwo\nx", false)])
    {
        let folder = Folder::new();
        let (path, out, store) =
            (folder.write("in", "one\ntwo\n"), folder.write("out", "old"), folder.path("db"));
        assert_fails(copy(Some(&store), open(&path), Dying(Lines::append(&out))).run(), "died");
        assert_eq!(folder.read("out"), whole);
        folder.write("out", left);
        let result = copy(Some(&store), open(&path), Lines::append(&out)).run();
        assert_eq!((result.is_ok(), &*folder.read("out")), (is_ours, if is_ours { whole } else { left }));
    }
}

/// The checksums are those of Python's `zlib.crc32`.
#[test]
fn positions_are_stored_as_the_manual_says() -> Result<()> {
    let folder = Folder::new();
    folder.copy(open(&folder.write("in", numbered(0..30_000)))).run()?;
    let stored = String::from_utf8_lossy(&std::fs::read(folder.path("state.db")).unwrap()).into_owned();
    for position in
        ["offset=318890 lines=30000 head=df805924 tail=237b267e", "offset=318890 head=df805924 tail=237b267e"]
    {
        assert!(stored.contains(position), "{position}");
    }
    Ok(())
}

#[test]
fn other_columns_are_not_written_under_the_old_header() -> Result<(), BoxError> {
    let folder = Folder::new();
    macro_rules! run {
        ($($field:ident),*) => {
            trident! {
                checkpoint Sqlite::open(folder.path("state.db"))?;
                spout rows(a: u32, b: u32) = Csv::open(folder.path("in"))?;
                rows.project($($field),*).sink(Csv::create(folder.path("out")));
            }
            .run()
        };
    }
    folder.write("in", "a,b\n1,2\n");
    run!(a, b)?;
    folder.append("in", "3,4\n");
    assert_fails(run!(b, a), r#"it starts with "a,b", not with the header "b,a""#);
    run!(a, b)?;
    Ok(assert_eq!(folder.read("out"), "a,b\n1,2\n3,4\n"))
}
