//! What takes a real process: this executable, started again to run [`child`].

use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, io, panic, thread};

use trident_cluster::Cluster;

use crate::process::Process;
use crate::support::*;

const SILENCE: Duration = Duration::from_secs(2);

#[test]
#[ignore = "the other tests run it, as a process"]
fn child() {
    let Ok(role) = env::var("ROLE") else { return };
    // As under `panic = "abort"`.
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        process::abort()
    }));
    let threads = || fs::read_dir("/proc/self/task").unwrap().count();
    let threads_before = threads();
    let joined = Cluster::from_env().map_err(|error| error.to_string()).and_then(|cluster| {
        match cluster.processes() {
            1 => Err("alone".into()),
            _ => join(cluster.silence_timeout(SILENCE)),
        }
    });
    let member = match joined {
        Ok(member) => member,
        Err(error) => return println!("> {error}"),
    };
    member.link.finish(0, if role == "flood" { 3 } else { 9 });
    loop {
        match member.next() {
            Heard::Told(_, message) if role == "flood" => member.link.send(1, 5, 0, message.repeat(8 << 20)),
            Heard::Told(from, message) => member.link.tell(from, message),
            Heard::Finished { batch, .. } => println!("> finished {batch}"),
            Heard::Lost(reason) => break println!("> {reason}"),
            Heard::Chunk { .. } => unreachable!(),
        }
    }
    assert_eq!(member.leave(), []);
    // The kernel lists a joined thread for a moment longer.
    let has_settled = (0..1000).any(|_| {
        thread::sleep(Duration::from_millis(5));
        threads() == threads_before
    });
    assert!(has_settled, "threads are left");
}

fn start_with(executable: &Path, variables: &[(&str, &str)]) -> Process {
    let mut command = Command::new(executable);
    command.args(["--exact", "processes::child", "--ignored", "--nocapture"]);
    Process::start(command.env_clear().env("ROLE", "echo").envs(variables.iter().copied()))
}

fn start(role: &str, hosts: &[String], process: usize) -> Process {
    let (hosts, process) = (hosts.join(", "), process.to_string());
    let variables = [("ROLE", role), ("TRIDENT_HOSTS", &hosts), ("TRIDENT_PROCESS", &process)];
    start_with(&env::current_exe().unwrap(), &variables)
}

impl Process {
    fn last_words(mut self) -> String {
        assert!(self.wait());
        let output = self.output();
        Vec::from_iter(output.lines().filter_map(|line| Some(line.split_once("> ")?.1))).join("; ")
    }

    /// How often its threads have gone to sleep, and the clock ticks that they have run for.
    fn activity(&self) -> io::Result<[u64; 2]> {
        let mut sleeps = 0;
        for task in fs::read_dir(format!("/proc/{}/task", self.id()))? {
            let status = fs::read_to_string(task?.path().join("status"))?;
            let count = status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"));
            sleeps += count.unwrap().trim().parse::<u64>().unwrap();
        }
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id()))?;
        let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        Ok([sleeps, times.map(|ticks| ticks.parse::<u64>().unwrap()).sum()])
    }
}

fn ping(member: &Member, to: usize) {
    member.link.tell(to, vec![1]);
    assert_eq!(member.next(), Heard::Told(to, vec![1]));
}

#[test]
fn the_environment_is_checked() {
    let (hosts, process) = ("TRIDENT_HOSTS", "TRIDENT_PROCESS");
    for (variables, expected) in [
        (&[][..], "alone"),
        (&[(hosts, "a:1"), (process, "0")], "alone"),
        (&[(hosts, "a:1")], "TRIDENT_HOSTS is set, but TRIDENT_PROCESS is not"),
        (&[(process, "1")], "TRIDENT_PROCESS is set, but TRIDENT_HOSTS is not"),
        (
            &[(hosts, "a:1"), (process, "-1")],
            "TRIDENT_PROCESS is \"-1\", not an index into TRIDENT_HOSTS such as 0",
        ),
        (
            &[(hosts, "a:1,"), (process, "0")],
            "TRIDENT_HOSTS: the address of process 1, \"\", is not of the form host:port",
        ),
        (&[("TRIDENT_SECRET", "")], "TRIDENT_SECRET is set, but empty"),
    ] {
        assert_eq!(start_with(&env::current_exe().unwrap(), variables).last_words(), expected);
    }
}

#[test]
fn another_build_is_refused_on_both_sides() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let other = folder.path().join("other");
    // A file that this process had open for writing could be inherited by another test's child, and be "busy".
    let mut copy = Command::new("sh");
    copy.args(["-c", r#"cp "$0" "$1" && echo >> "$1""#]).arg(env::current_exe().unwrap()).arg(&other);
    assert!(copy.status().unwrap().success());
    let hosts = free_hosts(2);
    let variables =
        [("TRIDENT_HOSTS", &*hosts.join(",")), ("TRIDENT_PROCESS", "1"), ("TRIDENT_SECRET", "same")];
    let child = start_with(&other, &variables);
    assert_fails(
        join(cluster(&hosts, 0).secret("same")),
        &format!("process 1 ({}) is another build", hosts[1]),
    );
    assert!(child.last_words().starts_with(&format!("process 0 ({}) is another build", hosts[0])));
}

#[test]
fn a_death_in_mid_chunk_is_named_and_finishes_nothing() {
    for chunks in 1..=3 {
        let hosts = free_hosts(3);
        let (witness, victim) = (start("echo", &hosts, 1), start("flood", &hosts, 2));
        let member = join(cluster(&hosts, 0)).unwrap();
        member.link.finish(0, 9);
        assert_eq!(member.next(), Heard::Finished { lane: 0, batch: 3 });
        ping(&member, 1);
        (0..12).for_each(|_| member.link.tell(2, vec![7]));
        let whole = Heard::Chunk { lane: 1, batch: 5, from: 2, bytes: vec![7; 8 << 20] };
        (0..chunks).for_each(|_| assert!(member.next() == whole));
        drop(victim);
        let expected = format!("process 2 ({}) has died or dropped the connection", hosts[2]);
        assert_lost(
            std::iter::repeat_with(|| member.next()).find(|heard| *heard != whole).unwrap(),
            &expected,
        );
        assert_eq!(witness.last_words(), format!("finished 3; {expected}"));
        assert!(member.leave().iter().all(|heard| *heard == whole));
    }
}

#[test]
fn a_paused_process_is_named_and_wakes_cut_off() {
    let hosts = free_hosts(2);
    let child = start("echo", &hosts, 1);
    let member = join(cluster(&hosts, 0)).unwrap();
    ping(&member, 1);
    child.signal("STOP");
    thread::sleep(SILENCE / 4);
    // It must not hear of this when it wakes. The chunk is more than the socket takes, so a thread is stuck on it.
    member.link.finish(0, 9);
    member.link.send(1, 1, 1, vec![0; 32 << 20]);
    assert_eq!(member.next(), Heard::Finished { lane: 0, batch: 9 });
    assert_lost(member.next(), &format!("process 1 ({}) has been silent for 2s", hosts[1]));
    assert_eq!(member.leave(), []);
    child.signal("CONT");
    let words = child.last_words();
    assert!(words.starts_with(&format!("this process, process 1 ({}), was paused", hosts[1])), "{words}");
}

#[test]
fn leaving_does_not_wait_for_a_paused_process() {
    let hosts = free_hosts(2);
    let child = start("echo", &hosts, 1);
    let member = join(cluster(&hosts, 0)).unwrap();
    ping(&member, 1);
    child.signal("STOP");
    member.link.tell(1, vec![0; 32 << 20]);
    assert_eq!(member.leave(), []);
}

#[test]
fn an_idle_process_sleeps() {
    let hosts = free_hosts(2);
    let child = start("echo", &hosts, 1);
    let member = join(cluster(&hosts, 0)).unwrap();
    ping(&member, 1);
    let before = child.activity().unwrap();
    thread::sleep(SILENCE);
    let after = child.activity().unwrap();
    // Five heartbeats go each way, and each wakes two threads.
    assert!(after[0] - before[0] < 100 && after[1] - before[1] < 10, "from {before:?} to {after:?}");
    ping(&member, 1);
}
