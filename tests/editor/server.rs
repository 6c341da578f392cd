//! A rust-analyzer with one open file, and as much of the Language Server Protocol as the tests need.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use crossbeam_channel::Receiver;
use serde_json::{Value, json};

/// The first answer waits for a build of the macro.
const PATIENCE: Duration = Duration::from_secs(300);
const CONTENT_MODIFIED: i64 = -32801;

/// The server ends when this process does, since its input closes. It logs to `target/tmp/editor/server.log`.
pub struct Server {
    process: Child,
    messages: Receiver<Value>,
    uri: String,
    /// Numbers both requests and versions of the file.
    counter: u64,
}

impl Server {
    pub fn start() -> Self {
        let setting = |name| env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/editor"));
        let (program, std_source) = (setting("RUST_ANALYZER"), setting("RUST_SRC_PATH"));
        let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor");
        write_project(&project);
        let mut process = Command::new(program)
            .current_dir(&project)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(fs::File::create(project.join("server.log")).unwrap())
            .spawn()
            .expect("RUST_ANALYZER names a program");
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, messages) = crossbeam_channel::unbounded();
        thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });

        let root = format!("file://{}", project.display());
        let mut server = Self { process, messages, uri: format!("{root}/src/main.rs"), counter: 0 };
        // Without `sysrootSrc` it would add `rust-src` to the toolchain.
        let options = json!({"checkOnSave": false, "cachePriming": {"enable": false}, "cargo": {"sysrootSrc": std_source}});
        let capabilities = json!({"experimental": {"serverStatusNotification": true}});
        server.request(
            "initialize",
            &json!({"rootUri": root, "capabilities": capabilities, "initializationOptions": options}),
        );
        server.send(json!({"method": "initialized", "params": {}}));
        let status = server.wait_for(|message| message["params"]["quiescent"] == true);
        assert_eq!(status["params"]["health"], "ok", "{status}");
        let file = json!({"uri": server.uri, "languageId": "rust", "version": 0, "text": ""});
        server.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": file}}));
        server
    }

    /// Replaces the file with `text`, which is ASCII, and asks about the place that is marked `^`.
    pub fn ask(&mut self, text: &str, method: &str, mut parameters: Value) -> Value {
        self.counter += 1;
        let file = json!({"uri": self.uri, "version": self.counter});
        let change = json!({"textDocument": file, "contentChanges": [{"text": text.replace('^', "")}]});
        self.send(json!({"method": "textDocument/didChange", "params": change}));
        let before: Vec<_> = text.split_once('^').expect("a marked place").0.split('\n').collect();
        parameters["position"] =
            json!({"line": before.len() - 1, "character": before[before.len() - 1].len()});
        parameters["textDocument"] = json!({"uri": self.uri});
        self.request(&format!("textDocument/{method}"), &parameters)
    }

    fn request(&mut self, method: &str, parameters: &Value) -> Value {
        loop {
            self.counter += 1;
            let id = self.counter;
            self.send(json!({"id": id, "method": method, "params": parameters}));
            let answer = self.wait_for(|message| message["id"] == id && message["method"].is_null());
            if answer["error"]["code"] != CONTENT_MODIFIED {
                assert!(answer["error"].is_null(), "{answer}");
                return answer["result"].clone();
            }
        }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let (body, input) = (message.to_string(), self.process.stdin.as_mut().unwrap());
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).expect("the server is running");
    }

    fn wait_for(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let next = || self.messages.recv_timeout(PATIENCE).expect("the server answers");
        std::iter::repeat_with(next).find(is_wanted).unwrap()
    }
}

fn write_project(project: &Path) {
    let root = env!("CARGO_MANIFEST_DIR");
    let manifest = format!(
        "package = {{ name = 'editor', edition = '2024' }}\ndependencies.trident-dsl.path = '{root}'\n[workspace]\n"
    );
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::write(project.join("src/main.rs"), "fn main() {}").unwrap();
    fs::copy(Path::new(root).join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
}

fn read_message(output: &mut BufReader<ChildStdout>) -> Option<Value> {
    let headers: Vec<_> = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: "))?;
    let mut body = vec![0; length.parse().ok()?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
