use std::collections::BTreeMap;
use std::time::Duration;

use axum::Router;
use crossbeam_channel::bounded;
use serde_json::json;
use trident::prelude::*;
use trident::web::{Functions, Server};

use crate::support::{DEADLINE, client};
use crate::{get, post, url};

fn echo() -> (Drpc<String>, Handle) {
    let echo = Drpc::new("echo");
    let topology = trident! {
        spout requests(args: String) = &echo;
        requests.peek(|args| assert!(args != "panic", "on purpose")).reply(args);
    };
    (echo, topology.spawn().unwrap())
}

#[test]
fn storms_routes_pass_the_arguments_as_they_are() {
    let (echo, _running) = echo();
    let functions = Functions::new().with(&echo);
    let app = Router::new().nest("/{tenant}/v1", functions.clone().router()).merge(functions.router());
    let server = Server::local(0, app).unwrap();
    for (path, args) in [
        ("/drpc/echo/cat%20dog", "cat dog"),
        ("/drpc/echo/a/b%2Fc+%C3%A9", "a/b/c+é"),
        ("/drpc/echo/", ""),
        ("/drpc/echo", ""),
        ("/shop/v1/drpc/echo/x", "x"),
    ] {
        assert_eq!(get(&server, path), (200, json!([[args]])), "{path}");
    }
    for path in ["/drpc/echo", "/drpc/echo/", "/shop/v1/drpc/echo"] {
        assert_eq!(post(&server, path, "<b>\"é\"%20\n"), (200, json!([["<b>\"é\"%20\n"]])), "{path}");
    }
    let response = client().get(url(&server, "/drpc/echo/x")).call().unwrap();
    let header = |name| &response.headers()[name];
    assert_eq!([header("content-type"), header("x-content-type-options")], ["application/json", "nosniff"]);
}

#[test]
fn each_row_is_an_array_of_its_fields_whatever_those_hold() {
    let (two, pair, none, map) = (Drpc::new("two"), Drpc::new("pair"), Drpc::new("none"), Drpc::new("map"));
    let _running = trident! {
        spout twos(n: u32) = &two;
        twos.each(i = |n| 0..n).reply();
        spout pairs(n: u32) = &pair;
        pairs.with(both = |n| (n, n + 1)).reply(both);
        spout nones(n: u32) = &none;
        nones.each(i = |n| 0..n).project().reply();
        spout maps(n: u32) = &map;
        maps.with(map = |n| BTreeMap::from([([n], n)])).reply(map);
    }
    .spawn()
    .unwrap();
    let server = Functions::new().with(&two).with(&pair).with(&none).with(&map).serve(0).unwrap();
    assert_eq!(get(&server, "/drpc/two/2"), (200, json!([[2, 0], [2, 1]])));
    assert_eq!(get(&server, "/drpc/two/0"), (200, json!([])));
    assert_eq!(get(&server, "/drpc/pair/2"), (200, json!([[[2, 3]]])));
    assert_eq!(get(&server, "/drpc/none/2"), (200, json!([[], []])));
    assert_eq!(get(&server, "/drpc/map/2").0, 500);
    let cause = format!("the arguments do not parse: {}", "x".parse::<u32>().unwrap_err());
    assert_eq!(get(&server, "/drpc/two/x"), (400, json!({ "error": cause })));
}

#[test]
fn each_failure_has_its_status() {
    let (echo, running) = echo();
    let server = Functions::new().with(&echo).max_request_bytes(8).serve(0).unwrap();
    assert_eq!(get(&server, "/drpc/ech/x"), (404, json!({ "error": "there is no function \"ech\"" })));
    let too_long = json!({ "error": "the arguments are longer than 8 bytes" });
    assert_eq!(post(&server, "/drpc/echo", "123456789"), (413, too_long.clone()));
    assert_eq!(get(&server, "/drpc/echo/123456789"), (414, too_long));
    assert_eq!([post(&server, "/drpc/echo", [0xff]).0, get(&server, "/drpc/echo/%FF").0], [400, 400]);
    assert_eq!(post(&server, "/drpc/echo/x", "").0, 405);
    let (status, body) = get(&server, "/drpc/echo/panic");
    assert!(status == 500 && body["error"].as_str().unwrap().ends_with("on purpose"), "{status} {body}");
    assert_eq!(
        [post(&server, "/drpc/echo", "12345678").0, get(&server, "/drpc/echo/12345678").0],
        [200, 200]
    );
    drop(running);
    assert_eq!(get(&server, "/drpc/echo/x").0, 503);
}

#[test]
fn a_stuck_function_times_out_and_refuses_calls_beyond_the_limit_while_others_answer() {
    let ((echo, _echoing), gate) = (echo(), Drpc::new("gate"));
    let ((arrive, has_arrived), (release, released)) = (bounded(8), bounded::<()>(0));
    let _running = trident!(move {
        spout requests(args: String) = &gate;
        requests.peek(|| _ = (arrive.send(()), released.recv_timeout(DEADLINE))).reply(args);
    })
    .spawn()
    .unwrap();
    let server = Functions::new().with(&gate).with(&echo).max_concurrent_calls(1).serve(0).unwrap();
    let hasty = Functions::new().with(&gate.clone().timeout(Duration::from_millis(20))).serve(0).unwrap();
    std::thread::scope(|scope| {
        let first = scope.spawn(|| get(&server, "/drpc/gate/first"));
        has_arrived.recv_timeout(DEADLINE).unwrap();
        let refused = client().get(url(&server, "/drpc/gate/second")).call().unwrap();
        assert_eq!(
            (refused.status().as_u16(), refused.headers()["retry-after"].as_bytes()),
            (503, &b"1"[..])
        );
        assert_eq!([get(&server, "/drpc/echo/x").0, get(&hasty, "/drpc/gate/x").0], [200, 504]);
        drop(release);
        assert_eq!(first.join().unwrap(), (200, json!([["first"]])));
    });
    assert_eq!(get(&server, "/drpc/gate/third").0, 200);
}

#[test]
#[should_panic = "two DRPC functions are named \"same\""]
fn a_name_is_taken_once() {
    let _ = Functions::new().with(&Drpc::<u8>::new("same")).with(&Drpc::<u16>::new("same"));
}
