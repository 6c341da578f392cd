//! Runs the service as a child process, under load from loopback. The child is this test binary, and runs `main`
//! in place of the test that started it. Expected totals are what the clients have had acknowledged.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;

const IS_CHILD: &str = "TRIDENT_TEST_CHILD";
const USERS: usize = 200;
const EVENTS_PER_REQUEST: usize = 20;
/// The usual load.
const CLIENTS: usize = 4;
const REQUESTS_PER_CLIENT: usize = 100;

/// Each user's purchases and cents.
type Ledger = Mutex<Vec<[u64; 2]>>;

struct Service {
    process: Child,
    log: Lines<BufReader<ChildStderr>>,
    url: String,
}

fn client() -> Agent {
    Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(60))).build().into()
}

impl Service {
    fn start(folder: &Path) -> Self {
        let mut process = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
            .envs([(IS_CHILD, "1"), ("ADDRESS", "127.0.0.1:0")])
            .env("DATABASE", folder.join("purchases.db"))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let first = log.next().unwrap().unwrap();
        let url = first.strip_prefix("listening on ").unwrap_or_else(|| panic!("{first}")).to_owned();
        Self { process, log, url }
    }

    fn get(&self, path: &str) -> Value {
        client().get(format!("{}{path}", self.url)).call().unwrap().body_mut().read_json().unwrap()
    }

    fn totals(&self) -> Vec<[u64; 2]> {
        let totals = (0..USERS).map(|user| self.get(&format!("/users/u{user}")));
        totals.map(|it| ["purchases", "cents"].map(|name| it[name].as_u64().unwrap())).collect()
    }

    /// Sends from each client until it has sent `requests` or one has failed. Calls `on_ack` with the number of
    /// acknowledgements so far, and returns their number.
    fn load(&self, clients: usize, requests: usize, ledger: &Ledger, on_ack: impl Fn(usize) + Sync) -> usize {
        let (next, acks) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let send = || {
            let client = client();
            for _ in 0..requests {
                let first = next.fetch_add(EVENTS_PER_REQUEST, SeqCst);
                let events = (first..first + EVENTS_PER_REQUEST).map(|n| (n % USERS, n as u64 % 997));
                let event = |(user, cents)| json!({ "user": format!("u{user}"), "cents": cents });
                let body = Value::from_iter(events.clone().map(event));
                if client.post(format!("{}/events", self.url)).send_json(body).is_err() {
                    return;
                }
                for (user, cents) in events {
                    let totals = &mut ledger.lock().unwrap()[user];
                    *totals = [totals[0] + 1, totals[1] + cents];
                }
                on_ack(acks.fetch_add(1, SeqCst) + 1);
            }
        };
        std::thread::scope(|scope| (0..clients).for_each(|_| drop(scope.spawn(send))));
        acks.into_inner()
    }

    /// Sends the signal while clients are at work.
    fn interrupt_load(&self, signal: &str, ledger: &Ledger) {
        let command = format!("kill -{signal} {}", self.process.id());
        let acks = self.load(CLIENTS * 10, REQUESTS_PER_CLIENT, ledger, |acks| {
            assert!(acks != 500 || Command::new("sh").args(["-c", &command]).status().unwrap().success());
        });
        assert!((500..CLIENTS * 10 * REQUESTS_PER_CLIENT).contains(&acks), "{acks}");
    }

    /// The most memory that it has held so far.
    fn peak_kilobytes(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// In the child, runs the service and exits.
fn prepare() -> (tempfile::TempDir, Ledger) {
    if std::env::var_os(IS_CHILD).is_some() {
        super::main().unwrap();
        std::process::exit(0);
    }
    (tempfile::tempdir().unwrap(), Mutex::new(vec![[0; 2]; USERS]))
}

#[test]
fn after_sigterm_exactly_the_acknowledged_events_are_counted() {
    let (folder, ledger) = prepare();
    for _ in 0..2 {
        let mut service = Service::start(folder.path());
        service.interrupt_load("TERM", &ledger);
        let log: Vec<_> = service.log.by_ref().collect();
        assert!(service.process.wait().unwrap().success(), "{log:?}");
    }
    let (service, ledger) = (Service::start(folder.path()), ledger.into_inner().unwrap());
    assert_eq!(service.totals(), ledger);
    assert_eq!(service.get("/drpc/spent/u1,nobody,u7"), json!([[ledger[1][1] + ledger[7][1]]]));
    assert_eq!(service.get("/dashboard?data")["title"], "Purchases");
}

#[test]
fn after_sigkill_no_acknowledged_event_is_missing() {
    let (folder, ledger) = prepare();
    Service::start(folder.path()).interrupt_load("KILL", &ledger);
    let (totals, ledger) = (Service::start(folder.path()).totals(), ledger.into_inner().unwrap());
    let unacknowledged = totals.iter().zip(ledger).map(|(kept, acked)| kept[0].checked_sub(acked[0]));
    let unacknowledged = unacknowledged.sum::<Option<u64>>().expect("nothing is lost") as usize;
    // Each client may have had one request under way, which counts whole or not at all.
    assert!(unacknowledged <= CLIENTS * 10 * EVENTS_PER_REQUEST, "{unacknowledged}");
    assert_eq!(unacknowledged % EVENTS_PER_REQUEST, 0);
}

#[test]
fn memory_is_flat_at_ten_times_the_usual_load() {
    let (folder, ledger) = prepare();
    let service = Service::start(folder.path());
    let peaks = [CLIENTS, CLIENTS * 10, CLIENTS * 10, CLIENTS * 10].map(|clients| {
        assert_eq!(service.load(clients, REQUESTS_PER_CLIENT, &ledger, drop), clients * REQUESTS_PER_CLIENT);
        service.peak_kilobytes()
    });
    println!("peak kB after each round: {peaks:?}");
    assert_eq!(service.totals(), ledger.into_inner().unwrap());
    // More connections have more buffers. But keeping even 16 bytes of each event would add 2,500 kB in the last
    // two rounds.
    assert!(peaks[1] < peaks[0] * 3 / 2 && peaks[3] < peaks[1] + 2000, "{peaks:?}");
}

#[test]
fn a_request_with_a_bad_event_counts_nothing() {
    let (folder, _) = prepare();
    let service = Service::start(folder.path());
    let post = |body: Value| client().post(format!("{}/events", service.url)).send_json(body);
    let good = json!({ "user": "ann", "cents": 5 });
    for bad in [json!({ "user": "", "cents": 1 }), json!({ "user": "bob", "cents": -1 })] {
        assert!(matches!(post(json!([good, bad])), Err(ureq::Error::StatusCode(422))));
    }
    post(json!([good])).unwrap();
    assert_eq!(service.get("/users/ann"), json!({ "purchases": 1, "cents": 5 }));
}
