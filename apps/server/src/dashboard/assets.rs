//! The pages' files, which are part of the binary.

use axum::extract::{Path, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

use super::{Problem, Shared};

struct Asset {
    path: &'static str,
    tag: &'static str,
    bytes: &'static [u8],
}

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub(super) async fn default_view(State(dashboard): Shared, headers: HeaderMap) -> Response {
    if dashboard.floor_first { floor(headers).await } else { app(headers).await }
}

pub(super) async fn app(headers: HeaderMap) -> Response {
    serve("app/index.html", &headers)
}

pub(super) async fn floor(headers: HeaderMap) -> Response {
    serve("floor/index.html", &headers)
}

pub(super) async fn of_floor(Path(path): Path<String>, headers: HeaderMap) -> Response {
    serve(&format!("floor/{path}"), &headers)
}

/// Styles and scripts. They need no login, since they hold no data and the login page uses some.
pub(super) async fn public(Path(path): Path<String>, headers: HeaderMap) -> Response {
    if path.starts_with("floor/") || path.ends_with(".html") { not_found() } else { serve(&path, &headers) }
}

pub(super) fn serve(path: &str, headers: &HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.path == path) else { return not_found() };
    let caching = [(ETAG, asset.tag), (CACHE_CONTROL, "private, no-cache")];
    // Match by suffix, since a compressing proxy turns the ETag into a weak one (`W/`).
    if headers.get(IF_NONE_MATCH).is_some_and(|tag| tag.as_bytes().ends_with(asset.tag.as_bytes())) {
        return (StatusCode::NOT_MODIFIED, caching).into_response();
    }
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    (caching, [(CONTENT_TYPE, kind)], asset.bytes).into_response()
}

fn not_found() -> Response {
    Problem(StatusCode::NOT_FOUND, "No such file.".into()).into_response()
}
