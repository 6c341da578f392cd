//! Keeps other sites' pages away from a server on loopback.

use std::net::IpAddr;

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::Response;

use crate::response::refuse;

/// Answers 403 to each request whose `Host` is not `localhost` or a loopback address, with any port.
///
/// Binding to loopback is not enough: any site can point its own name at 127.0.0.1, and then read the server
/// through a visitor's browser. A [`Server`](crate::Server) on loopback adds this check by itself.
///
/// ```
/// use trident::web::{Functions, loopback_only};
///
/// let app: axum::Router = loopback_only(Functions::new().router());
/// ```
pub fn loopback_only<S: Clone + Send + Sync + 'static>(router: Router<S>) -> Router<S> {
    router.layer(from_fn(check_host))
}

async fn check_host(request: Request, next: Next) -> Response {
    let header = || Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok();
    // HTTP/2 has the host in the URI.
    match request.uri().authority().cloned().or_else(header) {
        Some(authority) if is_loopback(authority.host()) => next.run(request).await,
        _ => refuse(StatusCode::FORBIDDEN, "this server answers only to `localhost` and loopback addresses"),
    }
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
