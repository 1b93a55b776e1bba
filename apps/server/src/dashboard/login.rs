//! Logging in and out, and the check in front of everything else.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{RETRY_AFTER, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;

use super::{Problem, Shared, assets, throttle};
use crate::listen::Connection;

const LOGIN: &str = "/dashboard/login";

#[derive(Deserialize)]
struct Login {
    username: String,
    password: SecretString,
}

pub(super) async fn require(State(dashboard): Shared, mut request: Request, next: Next) -> Result<Response, Problem> {
    if let Some(session) = dashboard.sessions.of(request.headers()).await? {
        request.extensions_mut().insert(session);
        return Ok(next.run(request).await);
    }
    let wanted = request.uri().path_and_query().map_or("", |wanted| wanted.as_str());
    if wanted.starts_with("/api/") {
        return Err(Problem(StatusCode::UNAUTHORIZED, "Log in first.".into()));
    }
    // Remember a deep link, so that the login can redirect back to it.
    let is_link = wanted.trim_end_matches('/') != "/dashboard";
    let back = form_urlencoded::Serializer::new(String::new()).append_pair("next", wanted).finish();
    Ok(Redirect::to(&if is_link { format!("{LOGIN}?{back}") } else { LOGIN.into() }).into_response())
}

pub(super) async fn page(State(dashboard): Shared, headers: HeaderMap) -> Result<Response, Problem> {
    Ok(match dashboard.sessions.of(&headers).await? {
        Some(_) => Redirect::to("/dashboard").into_response(),
        None => assets::serve("login/index.html", &headers),
    })
}

pub(super) async fn log_in(
    State(dashboard): Shared,
    connection: Option<Extension<Connection>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let body = dashboard.bodies.read(body).await.map_err(|refusal| Problem(refusal.status, refusal.message))?;
    // The parser's own message could quote the password.
    let malformed = |_| Problem(StatusCode::BAD_REQUEST, "Send JSON with a username and a password.".into());
    let Login { username, password } = serde_json::from_slice(&body).map_err(malformed)?;
    let client = throttle::client(connection.map(|connection| connection.peer), &headers);
    let check = || dashboard.sessions.accepts(&username, password.expose_secret());
    match dashboard.throttle.attempt(client, dashboard.monitor.clock.now(), check) {
        Ok(true) => Ok(done(dashboard.sessions.begin(&headers).await?)),
        Ok(false) => {
            tracing::warn!(client = client.map(tracing::field::display), "a dashboard login failed");
            Err(Problem(StatusCode::UNAUTHORIZED, "The username or the password is wrong.".into()))
        }
        Err(wait) => {
            let seconds = wait.as_secs_f64().ceil() as u64;
            let why = format!("Too many failed logins. Try again in {} min.", seconds.div_ceil(60));
            Ok(([(RETRY_AFTER, seconds.to_string())], Problem(StatusCode::TOO_MANY_REQUESTS, why)).into_response())
        }
    }
}

pub(super) async fn log_out(State(dashboard): Shared, headers: HeaderMap) -> Result<Response, Problem> {
    Ok(done(dashboard.sessions.end(&headers).await?))
}

fn done(cookie: String) -> Response {
    ([(SET_COOKIE, cookie)], Json(json!({"ok": true}))).into_response()
}
