//! Protects logged-in users from other sites: cross-site requests, reads and framing.

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Problem;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// Rejects cross-origin requests, except those that only open a page, and adds the security headers.
pub(super) async fn same_origin_only(request: Request, next: Next) -> Response {
    let is_page = request.method().is_safe() && !request.uri().path().starts_with("/api/");
    let mut response = if is_page || is_from_here(request.headers()) {
        next.run(request).await
    } else {
        let why = "This request came from another site. Behind a proxy, pass on Host or X-Forwarded-Host.";
        Problem(StatusCode::FORBIDDEN, why.into()).into_response()
    };
    let headers = response.headers_mut();
    headers.extend(HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

/// Checks `Sec-Fetch-Site`, or else `Origin`. A client that sends neither is not a browser, so it cannot be using
/// someone else's cookie.
fn is_from_here(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    let Some(origin) = headers.get(ORIGIN) else { return true };
    let asked_by = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
    let hosts = [first_value(headers, HOST.as_str()), first_value(headers, "x-forwarded-host")];
    asked_by.is_some_and(|asker| hosts.into_iter().flatten().any(|host| host.eq_ignore_ascii_case(asker)))
}

/// In a chain of proxies, the first value is what the browser saw.
pub(super) fn first_value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()?.split(',').next().map(str::trim)
}
