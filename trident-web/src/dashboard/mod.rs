//! The dashboard: `history` keeps samples of the metrics, `view` makes JSON of them, and `page/` draws that.
//!
//! There is one route, and the page asks for its parts by query, as in `?data`. So it works under any prefix and
//! behind any proxy, without being told its own path.

mod history;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use trident_runtime::{Monitor, Result};

use self::history::Recorder;
use crate::Server;
use crate::response::respond;

/// With trusted types, the browser itself refuses to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'";

const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/charts.js"),
    include_str!("page/graph.js"),
    include_str!("page/main.js"),
);

/// A read-only page that shows one topology live: its graph, rates, bottleneck, states and recent errors.
///
/// ```
/// use trident::prelude::*;
/// use trident::web::Dashboard;
///
/// let topology = trident! {
///     spout numbers(n: u32) = iter(0..10);
///     numbers.for_each(|n| println!("{n}"));
/// };
/// let server = Dashboard::new(topology.monitor()).serve(0)?;
/// println!("see http://{}", server.address());
/// topology.run()?;
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Dashboard {
    monitor: Monitor,
    title: Option<String>,
}

struct Page {
    title: Option<String>,
    recorder: Recorder,
}

impl Dashboard {
    /// A dashboard for a topology, which need not have started.
    pub fn new(monitor: Monitor) -> Self {
        Self { monitor, title: None }
    }

    /// Sets the page's heading, by default the name of the first spout.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Serves it on this port of 127.0.0.1.
    ///
    /// # Errors
    ///
    /// As [`Server::bind`].
    pub fn serve(self, port: u16) -> Result<Server> {
        Server::local(port, self.router())
    }

    /// The page at `/`, to `nest` in your router under any prefix. From now until the router is dropped, a thread
    /// samples the metrics once a second.
    ///
    /// # Panics
    ///
    /// If the system cannot start a thread.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let page = Page { title: self.title, recorder: Recorder::start(self.monitor) };
        Router::new().route("/", get(part)).with_state(Arc::new(page))
    }
}

async fn part(State(page): State<Arc<Page>>, uri: Uri) -> Response {
    let response = match uri.query() {
        Some("data") => {
            let view =
                page.recorder.read(|outline, history| view::view(page.title.as_deref(), outline, history));
            respond("application/json", view.to_string())
        }
        Some("script") => respond("text/javascript; charset=utf-8", SCRIPT),
        Some("style") => respond("text/css; charset=utf-8", include_str!("page/style.css")),
        Some("icon") => respond("image/svg+xml", include_str!("page/icon.svg")),
        _ => respond("text/html; charset=utf-8", include_str!("page/index.html")),
    };
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], response).into_response()
}
