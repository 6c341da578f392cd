//! The dashboard and DRPC, as an HTTP client on loopback sees them.

mod dashboard;
mod drpc;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use trident::web::Server;
use ureq::Body;
use ureq::http::Response;

use support::client;

fn url(server: &Server, path: &str) -> String {
    format!("http://{}{path}", server.address())
}

fn read(mut response: Response<Body>) -> (u16, Value) {
    (response.status().as_u16(), response.body_mut().read_json().unwrap_or_default())
}

fn get(server: &Server, path: &str) -> (u16, Value) {
    read(client().get(url(server, path)).call().unwrap())
}

fn post(server: &Server, path: &str, body: impl AsRef<[u8]>) -> (u16, Value) {
    read(client().post(url(server, path)).send(body.as_ref()).unwrap())
}
