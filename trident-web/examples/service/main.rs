//! A web service around a topology. It takes purchases over HTTP, keeps each user's totals in SQLite, answers
//! queries and shows a dashboard. What it has acknowledged is counted, however the process ends.
//!
//! ```text
//! cargo run -p trident-web --example service       # ADDRESS=127.0.0.1:8080 DATABASE=purchases.db
//! curl localhost:8080/events --json '[{"user": "ann", "cents": 250}]'
//! curl localhost:8080/users/ann                    # {"purchases":1,"cents":250}
//! curl localhost:8080/drpc/spent/ann,bob           # [[250]]
//! ```
//!
//! The dashboard is at <http://localhost:8080/dashboard>. A client that got no answer cannot know whether its
//! events were counted; if it sends them again, they may be counted twice.

#[cfg(all(test, target_os = "linux"))]
mod load_test;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{self, DefaultBodyLimit, Path};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use trident::prelude::*;
use trident::web::{Dashboard, Functions, loopback_only};

const MAX_BODY_BYTES: usize = 64 << 10;
const MAX_USER_BYTES: usize = 64;
/// More requests than this are refused, so a slow disk cannot make them pile up in memory.
const MAX_WAITING_REQUESTS: usize = 1024;
/// How long a shutdown waits for the requests that are under way.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Event {
    user: String,
    cents: u32,
}

#[derive(Serialize)]
struct Totals {
    purchases: u64,
    cents: u64,
}

/// The topology's ends, as the handlers hold them.
#[derive(Clone)]
struct Shop {
    events: Feeder<(String, u64)>,
    totals: State<String, (u64, u64)>,
    spent: Drpc<u64>,
    places: Arc<Semaphore>,
}

fn topology(shop: &Shop, store: Sqlite) -> Topology<'static> {
    trident! {
        checkpoint store;

        spout events(user: String, cents: u64) = &shop.events;
        events.group_by(user).persistent_aggregate(&shop.totals, purchases = Count(), cents = Sum(cents));

        spout requests(users: String) = &shop.spent;
        requests
            .each(user = |users| users.split(','))
            .state_query(&shop.totals, (purchases, cents) = Get(user))
            .with(spent = |cents| cents.unwrap_or(0))
            .aggregate(total = Sum(spent))
            .reply(total);
    }
    // Each request is a batch. Those that arrive while the disk syncs are stored together, in the next
    // transaction; this leaves room for many of them.
    .max_pending(32)
}

async fn record(
    extract::State(shop): extract::State<Shop>,
    Json(events): Json<Vec<Event>>,
) -> Result<StatusCode, (StatusCode, String)> {
    if let Some(at) = events.iter().position(|event| !(1..=MAX_USER_BYTES).contains(&event.user.len())) {
        let cause = format!("[{at}].user must have 1 to {MAX_USER_BYTES} bytes");
        return Err((StatusCode::UNPROCESSABLE_ENTITY, cause));
    }
    let unavailable = |cause: String| (StatusCode::SERVICE_UNAVAILABLE, cause);
    let _place =
        shop.places.try_acquire().map_err(|_| unavailable("too many requests are waiting".into()))?;
    let rows = events.into_iter().map(|event| (event.user, event.cents.into()));
    // This returns once the rows are on disk. If the client hangs up first, all of them count or none.
    shop.events.feed_async(rows).await.map_err(|error| unavailable(error.to_string()))?;
    Ok(StatusCode::NO_CONTENT)
}

async fn user(
    extract::State(shop): extract::State<Shop>,
    Path(user): Path<String>,
) -> Result<Json<Totals>, StatusCode> {
    let (purchases, cents) = shop.totals.get(user).ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(Totals { purchases, cents }))
}

fn routes(shop: Shop, running: &Handle) -> Router {
    Router::new()
        .route("/events", post(record).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .route("/users/{user}", get(user))
        .merge(Functions::new().with(&shop.spent).router())
        .nest_service("/dashboard", Dashboard::new(running.monitor()).title("Purchases").router())
        .with_state(shop)
}

/// Listens for SIGTERM and Ctrl-C from now on; the future is done when either has come.
#[cfg(unix)]
fn termination() -> std::io::Result<impl Future<Output = Option<()>>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            signal = terminate.recv() => signal,
            signal = interrupt.recv() => signal,
        }
    })
}

#[cfg(windows)]
fn termination() -> std::io::Result<impl Future<Output = Option<()>>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await })
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let address = std::env::var("ADDRESS").unwrap_or("127.0.0.1:8080".into());
    let database = std::env::var_os("DATABASE").unwrap_or("purchases.db".into());
    let terminated = termination()?;

    let shop = Shop {
        events: Feeder::new(),
        totals: State::new("totals"),
        spent: Drpc::new("spent").timeout(Duration::from_secs(5)),
        places: Arc::new(Semaphore::new(MAX_WAITING_REQUESTS)),
    };
    // This recovers the state, so the port opens only when queries can be answered.
    let mut running = topology(&shop, Sqlite::open(database)?).spawn()?;

    let listener = TcpListener::bind(&address).await;
    let listener = listener.map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let address: SocketAddr = listener.local_addr()?;
    let app = routes(shop, &running);
    let app = if address.ip().is_loopback() { loopback_only(app) } else { app };
    let (close, closing) = oneshot::channel::<()>();
    let server = axum::serve(listener, app).with_graceful_shutdown(async { _ = closing.await });
    let server = tokio::spawn(server.into_future());
    eprintln!("listening on http://{address}");

    let failure = tokio::select! {
        _ = terminated => None,
        ended = &mut running => Some(ended),
    };
    // The server ends first, so that the requests under way still find the topology running.
    drop(close);
    if tokio::time::timeout(GRACE, server).await.is_err() {
        eprintln!("giving up on the requests that are still open");
    }
    running.stop();
    let report = match failure {
        Some(ended) => ended?,
        None => running.await?,
    };
    eprintln!("stopped after {} events", report.rows);
    Ok(())
}
