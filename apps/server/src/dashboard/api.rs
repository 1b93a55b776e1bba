//! Lists of runs, one run's events, and what can be asked of a run.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderName, StatusCode};
use axum::response::{AppendHeaders, IntoResponse};
use caf_domain::view::{Act, Action, Count, Group, RunFilter, RunList, RunSummary};
use caf_domain::{CommitId, FailureKind, RunId};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde_json::{Value, json};

use super::{Params, Problem, Shared};

const MOST_ROWS: usize = 200;
const NEXT_PAGE: HeaderName = HeaderName::from_static("x-next-after");

/// The query parameters of a list. An unknown kind, state or group is ignored.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Listing {
    repo_id: String,
    kind: String,
    state: String,
    group: String,
    q: String,
    after: Option<i64>,
    limit: Option<usize>,
}

impl From<Listing> for RunFilter {
    fn from(listing: Listing) -> Self {
        fn word<'a, T: Deserialize<'a>>(word: &'a str) -> Option<T> {
            T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(word)).ok()
        }
        Self {
            kind: word(&listing.kind),
            status: word(&listing.state),
            group: word(&listing.group),
            repo: Some(listing.repo_id).filter(|repo| !repo.is_empty()),
            search: listing.q,
            after: listing.after,
            limit: listing.limit.map_or(Self::default().limit, |limit| limit.clamp(1, MOST_ROWS)),
        }
    }
}

/// The body is a bare array, so the next page's `after` is in a header.
pub(super) async fn list(
    State(dashboard): Shared,
    Params(listing): Params<Listing>,
) -> Result<impl IntoResponse, Problem> {
    let list = dashboard.monitor.list(&listing.into()).await?;
    Ok((AppendHeaders(list.next.map(|next| (NEXT_PAGE, next))), Json(rows(&list))))
}

/// Each group's first page or, with `group`, one page of that group.
pub(super) async fn board(State(dashboard): Shared, Params(listing): Params<Listing>) -> Result<Json<Value>, Problem> {
    let (monitor, filter) = (&dashboard.monitor, RunFilter::from(listing));
    let lists = match filter.group {
        Some(group) => vec![(group, monitor.list(&filter).await?)],
        None => {
            let board = monitor.board(&filter).await?;
            vec![(Group::Attention, board.attention), (Group::Active, board.active), (Group::Finished, board.finished)]
        }
    };
    let tally = monitor.tally(1).await?;
    let totals = tally.totals(filter.repo.as_deref());
    // The stored counts are per repository and group, so they don't apply under other filters.
    let is_counted = filter.kind.is_none() && filter.status.is_none() && filter.search.trim().is_empty();
    let groups = lists.iter().map(|(group, list)| {
        let is_whole = list.next.is_none() && filter.after.is_none();
        let count =
            if is_whole { Some(list.runs.len() as u64) } else { is_counted.then(|| totals.get(Count::In(*group))) };
        json!({"group": group, "runs": rows(list), "next": list.next.map(|next| next.to_string()), "count": count})
    });
    let now = monitor.clock.now();
    Ok(Json(json!({
        "groups": groups.collect::<Value>(), "repos": tally.repos(), "now": now.to_string(),
        "spentTodayUsd": totals.spent_on(now.day()).dollars(), "successRate": totals.success_rate(),
    })))
}

fn rows(list: &RunList) -> Value {
    list.runs.iter().map(RunSummary::to_json).collect()
}

#[derive(Deserialize)]
pub(super) struct After {
    after: Option<String>,
}

/// Serves `<repo>/<ticket>` or `by-run/<id>`, each optionally followed by `/floor-events`. Some proxies decode the
/// `%2F` in a repository's name, so the path is parsed from its ends.
pub(super) async fn by_path(
    State(dashboard): Shared,
    Path(path): Path<String>,
    Params(After { after }): Params<After>,
) -> Result<Json<Value>, Problem> {
    let of_floor = path.strip_suffix("/floor-events");
    let after = after.filter(|after| !after.is_empty() && of_floor.is_some()).map(|after| after.parse()).transpose();
    let after = after.map_err(|wrong| Problem(StatusCode::BAD_REQUEST, format!("{wrong}.")))?;
    let path = of_floor.unwrap_or(&path);
    let of_ticket = || path.rsplit_once('/').map(|(repo, ticket)| format!("{repo}:{ticket}"));
    let id = path.strip_prefix("by-run/").map(String::from).or_else(of_ticket).ok_or_else(Problem::no_such_run)?;
    let page = dashboard.monitor.page(&RunId(id)).await?.ok_or_else(Problem::no_such_run)?;
    Ok(Json(if of_floor.is_some() { page.floor_json(after) } else { page.to_json() }))
}

#[derive(Deserialize)]
pub(super) struct Asked {
    id: RunId,
    action: Action,
}

/// The body of an act. One that needs no field may have none.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    text: String,
    commit: Option<CommitId>,
    /// The one that was shown.
    attempt: Option<u32>,
}

pub(super) async fn act(
    State(dashboard): Shared,
    Params(asked): Params<Asked>,
    body: Body,
) -> Result<impl IntoResponse, Problem> {
    let wrong = |why| Problem(StatusCode::BAD_REQUEST, why);
    let body = dashboard.bodies.read(body).await.map_err(|refusal| Problem(refusal.status, refusal.message))?;
    let form = if body.is_empty() { Ok(Form::default()) } else { serde_json::from_slice(&body) };
    let Form { text, commit, attempt } = form.map_err(|cause| wrong(format!("The body cannot be read ({cause}).")))?;
    let act = Act::new(asked.action, &text, commit, dashboard.monitor.clock.now()).map_err(wrong)?;

    let run = dashboard.monitor.run(&asked.id).await?.ok_or_else(Problem::no_such_run)?;
    run.is_as_shown(asked.action, attempt.unwrap_or(run.attempt)).map_err(|why| Problem(StatusCode::CONFLICT, why))?;
    match dashboard.monitor.ask(&run, act).await {
        Err(failure) if failure.kind == FailureKind::Refused => Err(Problem(StatusCode::CONFLICT, failure.message)),
        Err(failure) => Err(failure.into()),
        Ok(()) => {
            tracing::info!(ticket = %run.key, action = ?asked.action, "asked for on the dashboard");
            Ok((StatusCode::ACCEPTED, Json(json!({"ok": true}))))
        }
    }
}
