//! The dashboard and the Agent Floor: their pages, their API, and the login in front of both.

mod api;
mod assets;
mod guard;
mod login;
mod markdown;
mod parts;
mod picture;
mod restarts;
mod run_page;
mod session;
mod stream;
mod throttle;
mod totals;
mod transcript;

use std::error::Error;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use caf_domain::Failure;
use caf_ports::Monitor;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Semaphore;

use self::restarts::Restarts;
use self::session::Sessions;
use self::stream::Feed;
use self::throttle::Throttle;
use crate::body::BodyReader;

/// Who may log in, and what they see first.
#[derive(Debug, Clone)]
pub struct DashboardSettings {
    pub user: String,
    pub password: SecretString,
    /// `/dashboard` shows the Agent Floor, not the runs.
    pub floor_first: bool,
}

struct Dashboard {
    monitor: Monitor,
    floor_first: bool,
    sessions: Sessions,
    throttle: Throttle,
    bodies: BodyReader,
    feed: Feed,
    transcript_reads: Semaphore,
    restarts: Restarts,
}

type Shared = axum::extract::State<Arc<Dashboard>>;

/// Every route under `/dashboard`, `/api/pipelines` and `/api/events`.
pub fn dashboard(monitor: Monitor, settings: DashboardSettings) -> Router {
    let dashboard = Arc::new(Dashboard {
        floor_first: settings.floor_first,
        sessions: Sessions::new(&monitor, &settings),
        throttle: Throttle::default(),
        bodies: BodyReader::default(),
        feed: Feed::default(),
        transcript_reads: Semaphore::new(transcript::READS_AT_ONCE),
        restarts: Restarts::default(),
        monitor,
    });
    let private = Router::new()
        .route("/dashboard", get(assets::default_view))
        .route("/dashboard/", get(assets::default_view))
        .route("/dashboard/runs", get(assets::app))
        .route("/dashboard/runs/{*id}", get(assets::app))
        .route("/dashboard/totals", get(assets::app))
        .route("/dashboard/floor", get(async || Redirect::to("/dashboard/floor/")))
        .route("/dashboard/floor/", get(assets::floor))
        .route("/dashboard/floor/{*path}", get(assets::of_floor))
        .route("/api/pipelines", get(api::list))
        .route("/api/pipelines/board", get(api::board))
        .route("/api/pipelines/totals", get(totals::show))
        .route("/api/pipelines/run", get(run_page::show).post(api::act))
        .route("/api/pipelines/diff", get(parts::diff))
        .route("/api/pipelines/tests", get(parts::tests))
        .route("/api/pipelines/picture", get(picture::show))
        .route("/api/pipelines/transcript", get(transcript::part))
        .route("/api/pipelines/transcript.txt", get(transcript::whole))
        .route("/api/pipelines/{*path}", get(api::by_path))
        .route("/api/events/stream", get(stream::open))
        .route_layer(from_fn_with_state(dashboard.clone(), login::require));
    Router::new()
        .route("/dashboard/login", get(login::page).post(login::log_in))
        .route("/dashboard/login/", get(without_slash))
        .route("/dashboard/runs/", get(without_slash))
        .route("/dashboard/totals/", get(without_slash))
        .route("/dashboard/logout", post(login::log_out))
        .route("/dashboard/assets/{*path}", get(assets::public))
        .merge(private)
        .route_layer(from_fn(guard::same_origin_only))
        .with_state(dashboard)
}

async fn without_slash(uri: Uri) -> Redirect {
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Redirect::to(&format!("{}{query}", uri.path().trim_end_matches('/')))
}

/// An error response, sent as `{"error": …}`.
struct Problem(StatusCode, String);

impl Problem {
    fn no_such_run() -> Self {
        Self(StatusCode::NOT_FOUND, "No such run is in the history.".into())
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        tracing::warn!(%failure, "the dashboard cannot reach its storage");
        Self(StatusCode::SERVICE_UNAVAILABLE, "CAF cannot reach its storage. The server's log says why.".into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

/// Extracts the query string, and rejects an invalid one with a [`Problem`].
struct Params<T>(T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(params)| Self(params)).map_err(|wrong| {
            let cause = wrong.source().map(ToString::to_string).unwrap_or_default();
            Problem(StatusCode::BAD_REQUEST, format!("The address has a wrong parameter ({cause})."))
        })
    }
}
