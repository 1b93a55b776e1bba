//! `/metrics`, in Prometheus's text format. Every figure is read from the history, so all servers give the same.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use caf_domain::view::{Count, Group, QueueCounts, Status, Tally, Totals};
use caf_domain::{Agent, Usd};
use caf_ports::Monitor;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use crate::answer::Refusal;
use crate::secret::Secret;

/// `/metrics`, for callers who send `token` as a bearer token.
pub fn metrics(monitor: Monitor, token: &SecretString) -> Router {
    Router::new().route("/metrics", get(report)).with_state(Arc::new((monitor, Secret::of(&[token.expose_secret()]))))
}

async fn report(State(state): State<Arc<(Monitor, Secret)>>, headers: HeaderMap) -> Response {
    let (monitor, token) = &*state;
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    if !given.is_some_and(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && token.is(&[given.trim()])) {
        let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "Send METRICS_TOKEN as a bearer token");
        return ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    }
    match tokio::try_join!(monitor.tally(0), monitor.queue_counts()) {
        Ok((tally, queue)) => {
            ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], render(&tally, queue)).into_response()
        }
        Err(failure) => {
            tracing::warn!(%failure, "the metrics cannot be read");
            Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "The metrics cannot be read").into_response()
        }
    }
}

/// Labels, each with a leading comma, and a value.
type Sample = (String, f64);

fn render(tally: &Tally, queue: QueueCounts) -> String {
    let repos: Vec<_> = tally.repos().into_iter().map(|repo| (repo, tally.totals(Some(repo.as_str())))).collect();
    let by_repo = |samples: &dyn Fn(&Totals) -> Vec<Sample>| -> Vec<Sample> {
        let each =
            repos.iter().flat_map(|(repo, totals)| samples(totals).into_iter().map(move |sample| (repo, sample)));
        each.map(|(repo, (labels, value))| (label("repo", repo) + &labels, value)).collect()
    };
    let of = |totals: &Totals, labels: String, count| (labels, totals.get(count) as f64);
    let by_gate =
        |count: fn(_) -> Count| by_repo(&|all| all.gates().map(|it| of(all, label("gate", it), count(it))).into());
    let QueueCounts { waiting, active, delayed, failed } = queue;
    let jobs = [("waiting", waiting), ("active", active), ("delayed", delayed), ("failed", failed)];
    let spent = |all: &Totals, agent| (label("agent", agent), Usd(all.get(Count::Spent(agent))).dollars());
    let closed = [("merged", Count::Merged), ("unmerged", Count::ClosedUnmerged)];
    [
        family(
            "caf_queue_jobs",
            "Work by its place in the queue.",
            jobs.map(|(it, n)| (label("state", it), n as f64)).into(),
        ),
        family(
            "caf_runs",
            "Runs by their present state.",
            by_repo(&|all| Status::ALL[1..].iter().map(|it| of(all, label("state", it), Count::Runs(*it))).collect()),
        ),
        family(
            "caf_runs_waiting_on_a_person",
            "Runs that somebody must answer, approve or fix.",
            by_repo(&|all| vec![of(all, String::new(), Count::In(Group::Attention))]),
        ),
        family(
            "caf_spent_usd_total",
            "What agents have cost.",
            by_repo(&|all| Agent::ALL.map(|it| spent(all, it)).into()),
        ),
        family(
            "caf_pipeline_seconds_total",
            "Time taken by pipeline attempts that have ended.",
            by_repo(&|all| vec![(String::new(), all.get(Count::Millis) as f64 / 1e3)]),
        ),
        family("caf_gate_stops_total", "Runs that a gate stopped.", by_gate(Count::Stops)),
        family("caf_gate_retries_total", "Times that a gate sent work back.", by_gate(Count::Retries)),
        family(
            "caf_closed_pull_requests",
            "Tickets whose pull request is closed.",
            by_repo(&|all| closed.map(|(how, count)| of(all, label("how", how), count)).into()),
        ),
    ]
    .concat()
}

fn family(name: &str, help: &str, samples: Vec<Sample>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let lines = samples.into_iter().map(|(labels, value)| format!("{name}{{{}}} {value}\n", &labels[1..]));
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n") + &lines.collect::<String>()
}

/// Formats a label. JSON quoting is enough, since each value is a plain word or a repository's name.
fn label(name: &str, value: impl Serialize) -> String {
    format!(",{name}={}", serde_json::json!(value))
}
