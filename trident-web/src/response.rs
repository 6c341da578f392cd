//! What all responses have in common.

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// Every answer is live, and holds users' text that no browser may take for markup.
const HEADERS: [(HeaderName, &str); 2] =
    [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];

pub(crate) fn respond(content_type: &'static str, body: impl IntoResponse) -> Response {
    (HEADERS, [(header::CONTENT_TYPE, content_type)], body).into_response()
}

pub(crate) fn refuse(status: StatusCode, cause: impl Display) -> Response {
    (status, HEADERS, Json(json!({ "error": cause.to_string() }))).into_response()
}
