//! Headless Chromium, through as much of WebDriver as the tests need.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::client;

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Chromium {
    driver: Child,
    /// The URL of the session, once there is one.
    url: String,
}

impl Chromium {
    /// Needs `chromedriver` on the path. That finds the browser, and gives it an empty profile.
    pub fn start() -> Self {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.expect("chromedriver is installed; `.ci/browser` does that");
        let lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines();
        let port = lines.map(Result::unwrap).find_map(|line| {
            line.split_once("successfully on port ")?.1.trim_end_matches('.').parse::<u16>().ok()
        });
        let mut chromium = Self { driver, url: format!("http://127.0.0.1:{}/session", port.unwrap()) };
        // Chromium does not start as root with its sandbox.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        let args = Vec::from_iter(FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")));
        let wanted =
            json!({ "goog:chromeOptions": { "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = chromium.command("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        chromium.url = format!("{}/{}", chromium.url, session["sessionId"].as_str().unwrap());
        chromium
    }

    fn command(&self, path: &str, parameters: Value) -> Value {
        let mut response = client().post(format!("{}{path}", self.url)).send_json(parameters).unwrap();
        let mut body: Value = response.body_mut().read_json().unwrap();
        assert!(response.status().is_success(), "{path}: {body}");
        body["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.command("/url", json!({ "url": url }));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// The text of each element that `selector` matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let expression =
            format!("[...document.querySelectorAll({})].map(it => it.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&expression)).unwrap()
    }

    /// The console's messages since the last call, with uncaught errors and what the page's policy has blocked.
    pub fn console(&self) -> Value {
        self.command("/se/log", json!({ "type": "browser" }))
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    pub fn emulate(&self, width: u32, scheme: &str) {
        let screen = json!({ "width": width, "height": 600, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools("Emulation.setScrollbarsHidden", json!({ "hidden": true }));
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.devtools("Emulation.setEmulatedMedia", features);
    }

    /// The whole page, as PNG.
    pub fn screenshot(&self) -> Vec<u8> {
        let shot = self.devtools("Page.captureScreenshot", json!({ "captureBeyondViewport": true }));
        data_encoding::BASE64.decode(shot["data"].as_str().unwrap().as_bytes()).unwrap()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // This ends the browser, which would outlive its driver.
        let _ = client().delete(&self.url).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
