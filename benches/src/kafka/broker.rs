//! A broker from `servers/kafka`, in a temporary folder.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Result, ensure};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../servers/kafka");
const PORT: &str = "19092";
pub const PARTITIONS: i32 = 4;

pub struct Broker {
    pub address: String,
    /// How far each partition of the output has been checked.
    pub checked: Mutex<Vec<i64>>,
    /// Removes the broker once its input is closed, as it also is if this process dies.
    remover: Mutex<Child>,
}

impl Broker {
    pub fn start(topics: &[&str]) -> Result<Self> {
        let dir: PathBuf = tempfile::tempdir()?.keep();
        let removal = r#"trap '' INT TERM; read _; "$0" kill "$1"; rm -r "$1""#;
        let remover =
            Command::new("sh").args(["-c", removal, SCRIPT]).arg(&dir).stdin(Stdio::piped()).spawn()?;
        let address = run(Command::new(SCRIPT).arg("start").arg(&dir).arg(PORT))?;
        for topic in topics {
            let create =
                format!("--bootstrap-server {address} --create --topic {topic} --partitions {PARTITIONS}");
            run(Command::new(SCRIPT).args(["tool", "TopicCommand"]).args(create.split(' ')))?;
        }
        Ok(Self { address, checked: Mutex::new(vec![0; PARTITIONS as usize]), remover: Mutex::new(remover) })
    }

    pub fn remove(&self) {
        self.remover.lock().unwrap().wait().expect("the remover was started");
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} has failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
