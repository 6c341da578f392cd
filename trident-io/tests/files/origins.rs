//! Several files, gzip and encodings.

use trident::Result;
use trident::prelude::*;

use crate::support::{Folder, assert_fails, gzip, names_and_numbers};

#[test]
fn each_of_several_files_has_its_own_header() -> Result<()> {
    let folder = Folder::new();
    let paths = [folder.write("a.csv", "name,n\na,1"), folder.write("b.csv.gz", gzip("N;Name\n2;b\n"))];
    assert_eq!(
        names_and_numbers(Csv::open_all(paths)?, 1)?.0,
        [("a".into(), Some(1.0)), ("b".into(), Some(2.0))]
    );
    Ok(assert_fails(Csv::open_all([""; 0]), "empty"))
}

#[test]
fn several_files_resume_by_name_wherever_they_are() -> Result<()> {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    folder.copy(Lines::open_all([folder.write("b", "b1\n")])?).run()?;
    let moved = [elsewhere.write("a", "a1\n"), elsewhere.write("b", "b1\nb2\n")];
    folder.copy(Lines::open_all(&moved)?).run()?;
    assert_eq!(folder.read("out"), "b1\na1\nb2\n");
    Ok(assert_fails(folder.copy(Lines::open_all(&moved[1..])?).run(), r#""a", which is gone"#))
}

#[test]
fn gzip_resumes_and_may_be_cut_short_only_while_it_grows() -> Result<()> {
    let (folder, text) = (Folder::new(), String::from_iter((0..50_000).map(|n| format!("{n}\n"))));
    let whole = [gzip(&text), gzip("last\n")].concat();
    let path = folder.write("in.gz", &whole[..whole.len() / 2]);
    assert!(folder.copy(Lines::open(&path)?).run_available()?.rows > 0);
    assert_fails(folder.copy(Lines::open(&path)?).run(), "cut short");
    folder.copy(Lines::open(folder.write("in.gz", whole))?).run()?;
    Ok(assert!(folder.read("out") == text + "last\n"))
}

#[test]
fn another_encoding_resumes_inside_a_character_and_names_a_bad_one() -> Result<()> {
    let folder = Folder::new();
    let run = |more: &[u8]| {
        folder.append("in", more);
        folder.copy(Lines::open(folder.path("in"))?.encoding("shift_jis")?).run_available()
    };
    run(b"\x93\x8c\n\x8b")?;
    run(b"\x9e\n")?;
    assert_eq!(folder.read("out"), "東\n京\n");
    assert_fails(run(b"a\x8b\n"), "line 3, column 2: the bytes here are not Shift_JIS");
    Ok(assert_fails(Lines::stdin().encoding("klingon"), "is not an encoding"))
}
