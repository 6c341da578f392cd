//! Servers from the scripts in `servers`. They end with the test that has started them, however it ends.

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

pub const USER: &str = "alice";
pub const PASSWORD: &str = "correct-horse-battery";

pub struct Server {
    script: PathBuf,
    pub dir: PathBuf,
    pub port: u16,
    /// What `start` has printed: `host:port` or a URL.
    pub address: String,
    /// Ends the server and deletes its data once its input is closed, as it is when this process dies.
    undertaker: Child,
}

impl Server {
    pub fn kafka() -> Self {
        Self::start("kafka", "kill", |_, _| {})
    }

    pub fn postgres() -> Self {
        Self::start("postgres", "stop", |_, _| {})
    }

    fn start(name: &str, ending: &str, prepare: impl FnOnce(&Path, u16)) -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../servers").join(name);
        let (dir, port) = (tempfile::tempdir().unwrap().keep(), free_ports());
        let undertaker = Command::new("sh")
            .args(["-c", r#"trap '' INT TERM; read _; "$0" "$1" "$2"; rm -r "$2""#])
            .args([script.as_os_str(), ending.as_ref(), dir.as_os_str()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        prepare(&dir, port);
        let mut server = Self { script, dir, port, address: String::new(), undertaker };
        let mut start = Command::new(&server.script);
        start.arg("start").arg(&server.dir).arg(port.to_string());
        server.address = output(&mut start, "").trim().to_owned();
        server
    }

    /// `stop`, `start`, and so on.
    pub fn control(&self, command: &str) {
        output(Command::new(&self.script).arg(command).arg(&self.dir), "");
    }

    /// Runs one of Kafka's Java tools against this broker. No argument holds a space.
    pub fn tool(&self, class: &str, arguments: &str, input: &str) -> String {
        let mut tool = Command::new(&self.script);
        tool.args(["tool", class, "--bootstrap-server", &self.address]).args(arguments.split_whitespace());
        output(&mut tool, input)
    }

    pub fn psql(&self, statement: &str) -> String {
        output(
            Command::new("psql").args([&self.address, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement]),
            "",
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.undertaker.wait();
    }
}

/// The broker of all tests that do not stop it. At `port + 2` it also listens with TLS, for PLAIN and SCRAM.
pub fn shared() -> &'static Server {
    static BROKER: OnceLock<Server> = OnceLock::new();
    BROKER.get_or_init(|| {
        Server::start("kafka", "kill", |dir, port| {
            let certify = "req -x509 -nodes -newkey rsa:2048 -subj /CN=broker -addext subjectAltName=IP:127.0.0.1 \
                -keyout key.pem -out certificate.pem";
            output(Command::new("openssl").args(certify.split_whitespace()).current_dir(dir), "");
            let read = |name| std::fs::read_to_string(dir.join(name)).unwrap();
            std::fs::write(dir.join("store.pem"), read("key.pem") + &read("certificate.pem")).unwrap();
            let (controller, secure, dir) = (port + 1, port + 2, dir.display());
            let (jaas, security) = ("sasl.jaas.config", "org.apache.kafka.common.security");
            let settings = format!(
                "listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},SASL_SSL://127.0.0.1:{secure}
                ssl.keystore.type=PEM
                ssl.keystore.location={dir}/store.pem
                sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
                listener.name.sasl_ssl.plain.{jaas}={security}.plain.PlainLoginModule required user_{USER}=\"{PASSWORD}\";
                listener.name.sasl_ssl.scram-sha-512.{jaas}={security}.scram.ScramLoginModule required;
                log.cleaner.backoff.ms=200
                log.retention.ms=-1\n"
            );
            std::fs::write(format!("{dir}/extra.properties"), settings).unwrap();
        })
    })
}

/// The first of three free ports. They lie below those of outgoing connections, which could take one while its
/// server restarts.
fn free_ports() -> u16 {
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut candidates = std::iter::repeat_with(|| 3 * fastrand::u16(7_000..10_000));
    candidates.find(|&port| (port..port + 3).all(is_free)).unwrap()
}

#[track_caller]
fn output(command: &mut Command, input: &str) -> String {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [printed, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} has failed: {complaint}{printed}");
    printed.into_owned()
}
