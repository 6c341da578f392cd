//! `follow`, while it runs and across restarts.

use std::time::Duration;

use crossbeam_channel::{Receiver, unbounded};
use trident::Result;
use trident::prelude::*;

use crate::support::{Folder, assert_fails, copy, gzip};

impl Folder {
    fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// What the checkpoint's output holds after one more run.
    fn catch_up(&self) -> Result<String> {
        self.copy(Lines::follow(self.path("app.log"))?).run_available()?;
        Ok(self.read("out").replace('\n', " "))
    }
}

#[track_caller]
fn expect(lines: &Receiver<String>, expected: &[&str]) {
    for line in expected {
        assert_eq!(lines.recv_timeout(Duration::from_secs(60)).unwrap(), *line);
    }
}

#[test]
fn a_running_follower_goes_through_both_kinds_of_rotation() -> Result<()> {
    let (folder, (sender, lines)) = (Folder::new(), unbounded());
    let handle = copy(None, Lines::follow(folder.write("app.log", "one\ntw"))?, sender).spawn()?;
    expect(&lines, &["one"]);
    folder.append("app.log", "o\n");
    expect(&lines, &["two"]);

    folder.rename("app.log", "app.log.1");
    folder.write("app.log", "");
    folder.append("app.log.1", "late\nunfinished");
    folder.append("app.log", "three\n");
    expect(&lines, &["late", "unfinished", "three"]);

    folder.write("app.log.0", "three\nonly in the copy\n");
    folder.write("app.log", "longer than it was\n");
    expect(&lines, &["only in the copy", "longer than it was"]);

    folder.write("app.log", "x\n");
    expect(&lines, &["x"]);
    handle.stop();
    handle.wait()?;
    Ok(assert_eq!(lines.try_iter().count(), 0))
}

#[test]
fn a_restart_reads_every_version_that_it_has_missed() -> Result<()> {
    let folder = Folder::new();
    folder.write("app.log.4", "older\n");
    folder.write("app.log", "a\n");
    assert_eq!(folder.catch_up()?, "a ");
    folder.write("app.log.3.gz", gzip("a\nb\n"));
    folder.write("app.log.2.gz", gzip("c\n"));
    folder.write("app.log.1", "d");
    for other in ["app.log.bak", "app.log.output", "app2.log.1"] {
        folder.write(other, if other.ends_with("output") { "a\n" } else { "no version\n" });
    }
    folder.write("new", "e\nhalf");
    folder.rename("new", "app.log");
    assert_eq!(folder.catch_up()?, "a b c d e ");
    Ok(assert_eq!(folder.catch_up()?, "a b c d e "))
}

#[test]
#[cfg(unix)]
fn a_renamed_file_is_told_from_a_new_one_that_starts_alike() -> Result<()> {
    for start in ["", "started\n"] {
        let folder = Folder::new();
        folder.write("app.log", start);
        folder.catch_up()?;
        folder.append("app.log", "a\n");
        folder.rename("app.log", "app-2024-01-31.log");
        folder.write("app.log", format!("{start}b\n"));
        assert_eq!(folder.catch_up()?, format!("{start}a {start}b ").replace('\n', " "));
    }
    Ok(())
}

#[test]
fn a_restart_notices_truncation_with_or_without_a_copy() -> Result<()> {
    let folder = Folder::new();
    folder.write("app.log", "a\n");
    folder.catch_up()?;
    folder.write("app.log.1", "a\nb\n");
    folder.write("app.log", "");
    assert_eq!(folder.catch_up()?, "a b ");
    folder.append("app.log", "c\n");
    assert_eq!(folder.catch_up()?, "a b c ");
    folder.write("app.log", "d\ne\n");
    Ok(assert_eq!(folder.catch_up()?, "a b c d e "))
}

#[test]
#[cfg(unix)]
fn a_restart_is_refused_if_the_old_file_is_gone() -> Result<()> {
    let folder = Folder::new();
    folder.write("app.log", "a\n");
    folder.catch_up()?;
    folder.rename("app.log", "archived");
    folder.write("app.log", "b\n");
    Ok(assert_fails(folder.catch_up(), "may have unread lines"))
}

#[test]
fn a_compressed_file_is_followed_wherever_its_writer_pauses() -> Result<()> {
    let (folder, (sender, lines)) = (Folder::new(), unbounded());
    let member = gzip("line\n");
    let handle = copy(None, Lines::follow(folder.write("log.gz", &member))?, sender).spawn()?;
    for pause in 0..member.len() - 1 {
        // The line that is awaited comes from the write that ends in the pause.
        folder.append("log.gz", [&gzip("next\n"), &member[..pause]].concat());
        expect(&lines, &["line", "next"]);
        folder.append("log.gz", &member[pause..]);
    }
    expect(&lines, &["line"]);
    handle.stop();
    handle.wait().map(drop)
}

#[test]
#[cfg(unix)]
fn a_restart_stays_with_a_renamed_file_until_its_writer_has_moved() -> Result<()> {
    let folder = Folder::new();
    folder.write("app.log", "a\n");
    folder.catch_up()?;
    folder.rename("app.log", "app.log.1");
    folder.write("app.log", "");
    folder.append("app.log.1", "b\nha");
    assert_eq!(folder.catch_up()?, "a b ");
    folder.append("app.log.1", "lf\n");
    folder.append("app.log", "c\n");
    Ok(assert_eq!(folder.catch_up()?, "a b half c "))
}

#[test]
#[cfg(unix)]
fn an_older_version_that_is_being_compressed_is_not_read_again() -> Result<()> {
    let folder = Folder::new();
    folder.write("app.log.2", "older\n");
    folder.write("app.log", "a\n");
    folder.catch_up()?;
    folder.rename("app.log", "app.log.1");
    folder.write("app.log", "b\n");
    let unfinished = std::fs::File::open(folder.write("app.log.2.gz", gzip("older\n"))).unwrap();
    unfinished.set_modified(std::time::SystemTime::now() + Duration::from_secs(1)).unwrap();
    Ok(assert_eq!(folder.catch_up()?, "a b "))
}

#[test]
#[cfg(unix)]
fn a_compressed_version_that_starts_like_the_new_file_is_not_skipped() -> Result<()> {
    for start in ["", "started\n"] {
        let folder = Folder::new();
        folder.write("app.log", start);
        folder.catch_up()?;
        folder.write("app.log.1.gz", gzip(format!("{start}unread\n")));
        folder.write("new", format!("{start}b\n"));
        folder.rename("new", "app.log");
        assert_fails(folder.catch_up(), "app.log.1.gz, which may have unread lines");
    }
    Ok(())
}
