use std::net::TcpStream;
use std::time::Duration;

use axum::Router;
use serde_json::{Value, json};
use trident::prelude::*;
use trident::web::{Dashboard, Server};

use crate::support::{client, eventually};
use crate::{get, post, url};

/// Of 5 lines, 1 is no number and 1 is late. The other 3 have 2 keys.
fn topology() -> Topology<'static> {
    trident! {
        spout lines(line: String) = FixedBatch::new(2, ["1", "x", "4", "3", "5"]);
        let (numbers, _) = lines.with(n = |line| line.parse::<i64>()).name("parse").split_errors();
        let (timely, _) = numbers.with(at = |n| Millis(n - 1000)).event_time(at, Duration::ZERO);
        timely.with(parity = |n| n % 2).group_by(parity).persistent_aggregate(&State::new("counts"), n = Count());
    }
}

#[test]
fn it_follows_a_topology_from_before_its_start_to_after_its_end() {
    let topology = topology();
    let server = Dashboard::new(topology.monitor()).serve(0).unwrap();
    let data = || get(&server, "/?data").1;
    assert_eq!([&data()["status"], &data()["title"]], ["not started", "lines"]);
    topology.run().unwrap();
    let data = eventually(data, |data| data["status"] == "ended");
    let of_nodes =
        |key: &str| Value::from_iter(data["nodes"].as_array().unwrap().iter().map(|it| it[key].clone()));
    assert_eq!(of_nodes("rowsIn"), json!([5, 5, 4, 4, 3, 3]));
    assert_eq!(
        [of_nodes("errors"), of_nodes("late")],
        [json!([0, 1, 0, 0, 0, 0]), json!([0, 0, 0, 1, 0, 0])]
    );
    assert_eq!([&data["nodes"][5]["entries"], &data["nodes"][3]["eventTime"]], [2.0, -995.0]);
    assert_eq!(data["nodes"][5]["inputs"][0]["routing"], "by parity");
    assert_eq!(data["errors"][0]["message"], "x".parse::<i64>().unwrap_err().to_string());
    assert_eq!((&data["totals"]["rows"], &data["bottleneck"]), (&json!(5), &Value::Null));
}

#[test]
fn it_is_read_only_and_has_its_policy_under_any_prefix() {
    let dashboard = Dashboard::new(topology().monitor()).router();
    let app = Router::new().nest("/a/{b}/c", dashboard.clone()).nest_service("/ui", dashboard);
    let server = Server::local(0, app).unwrap();
    for page in ["/a/b/c", "/ui", "/ui/"] {
        for (query, kind) in
            [("", "text/html"), ("?script", "text/javascript"), ("?data", "application/json")]
        {
            let response = client().get(url(&server, &format!("{page}{query}"))).call().unwrap();
            let header = |name| response.headers()[name].to_str().unwrap();
            assert!(header("content-type").starts_with(kind), "{page}{query}");
            assert!(header("content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
        }
        assert_eq!(post(&server, page, "").0, 405);
    }
}

#[test]
fn on_loopback_it_answers_only_to_loopbacks_names() {
    let server = Dashboard::new(topology().monitor()).serve(0).unwrap();
    assert!(server.address().ip().is_loopback());
    let status = |host| client().get(url(&server, "/?data")).header("host", host).call().unwrap().status();
    for host in ["localhost", "LocalHost:9000", "127.0.0.1:1", "[::1]:80"] {
        assert_eq!(status(host), 200, "{host}");
    }
    for host in ["shop.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1"] {
        assert_eq!(status(host), 403, "{host}");
    }
}

#[tokio::test]
async fn a_server_holds_its_port_until_it_is_dropped_also_in_async_code() {
    let dashboard = Dashboard::new(topology().monitor());
    let server = dashboard.clone().serve(0).unwrap();
    let address = server.address();
    let error = dashboard.serve(address.port()).unwrap_err().to_string();
    assert!(error.starts_with(&format!("cannot serve on {address}: ")), "{error}");
    let silent_client = TcpStream::connect(address).unwrap();
    assert_eq!(get(&server, "/?data").0, 200);
    drop(server);
    assert_eq!(silent_client.peek(&mut [0]).unwrap(), 0);
}
