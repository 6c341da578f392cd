//! The dashboard in a real browser. `.ci/browser` runs this, and it leaves screenshots in `target/tmp`.

mod chromium;
mod shop;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use axum::Router;
use serde_json::json;
use trident::prelude::*;
use trident::web::{Dashboard, Server};

use chromium::Chromium;
use support::eventually;

fn open(server: &Server, path: &str) -> Chromium {
    let browser = Chromium::start();
    browser.open(&format!("http://{}{path}", server.address()));
    browser
}

#[track_caller]
fn shows(browser: &Chromium, selector: &str, expected: &[&str]) {
    eventually(|| browser.texts(selector), |texts| texts == expected);
}

#[test]
fn the_numbers_move_and_the_slow_stage_is_marked_on_any_screen() {
    let running = shop::start();
    let dashboard = Dashboard::new(running.monitor()).title("Orders").router();
    let server = Server::local(0, Router::new().nest("/admin/topology", dashboard)).unwrap();
    let browser = open(&server, "/admin/topology");

    let number = |selector| {
        let text = browser.texts(selector).concat();
        text.replace(|it: char| !it.is_ascii_digit(), "").parse::<u64>().unwrap_or(0)
    };
    let mut rows = 0;
    for _ in 0..3 {
        rows = eventually(|| number(".chart.rows .note"), |&now| now > rows);
    }
    assert!(rows <= running.metrics().operation("orders").unwrap().rows_in);
    eventually(|| number(".chart.rows .value"), |&rate| rate > 0);
    shows(&browser, ".bottleneck h3", &["fraud check"]);
    shows(&browser, "#states .name", &["spent by user", "revenue"]);
    let progress = browser.texts("#progress dd");
    assert!(progress[0].ends_with(" records behind") && progress[1].ends_with(" UTC"), "{progress:?}");
    assert!(browser.texts(".routing").contains(&"by user".into()));
    let edges: usize = running.monitor().outline().nodes.iter().map(|node| node.inputs.len()).sum();
    assert_eq!(browser.texts("#edges path").len(), edges);

    // For the screenshots, the charts are to be full.
    eventually(|| number(".chart.rows .axis :first-child"), |&seconds| seconds > 15);
    for (scheme, background) in [("light", "rgb(243, 245, 247)"), ("dark", "rgb(14, 19, 24)")] {
        for width in [1200, 360] {
            browser.emulate(width, scheme);
            let page =
                "[document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor]";
            eventually(|| browser.evaluate(page), |page| *page == json!([width, background]));
            let name = format!("dashboard-{scheme}-{width}.png");
            std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), browser.screenshot()).unwrap();
        }
    }
    assert_eq!(browser.console(), json!([]));
}

#[test]
fn markup_stays_text_and_an_idle_topology_has_no_bottleneck() {
    const MARKUP: &str = "<img src=x onerror=\"document.title='run'\"></script><b>&amp;";
    let lines = Feeder::new();
    let running = trident! {
        spout lines(line: String) = &lines;
        let (good, _) = lines
            .shuffle()
            .with(n = |line| line.parse::<u8>().map_err(|_| line.to_owned()))
            .name(MARKUP)
            .split_errors();
        good.group_by(n).persistent_aggregate(&State::new(MARKUP), count = Count());
    }
    .spawn()
    .unwrap();
    let server = Dashboard::new(running.monitor()).title(MARKUP).serve(0).unwrap();
    let browser = open(&server, "/");
    lines.feed(["1", MARKUP, "2"]).unwrap();

    shows(&browser, "#errors .message", &[MARKUP]);
    shows(&browser, "#states dd", &["2 entries"]);
    for selector in
        ["h1", "#errors .name", "#states .name", ".stage:nth-child(2) .name", ".stage:nth-child(2) h3"]
    {
        assert_eq!(browser.texts(selector), [MARKUP], "{selector}");
    }
    assert_eq!(browser.evaluate("document.title"), format!("{MARKUP} · Trident"));
    assert_eq!(browser.texts("b, img[onerror], body script").len(), 0);

    shows(&browser, ".chart.rows .value", &["0"]);
    assert_eq!(
        (browser.texts("#status").concat(), browser.texts(".bottleneck").len()),
        ("running".into(), 0)
    );
    assert_eq!(browser.console(), json!([]));

    drop(running);
    shows(&browser, "#status", &["ended"]);
    drop(server);
    shows(&browser, "#status", &["no connection"]);
}
