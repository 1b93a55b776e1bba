//! Serves a run's diff and its tests' results, a part at a time.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use caf_domain::view::{Parts, RunPage, TestLine};
use caf_domain::{RunId, UniqueId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dashboard, Params, Problem, Shared};

#[derive(Deserialize)]
pub(super) struct Wanted {
    id: RunId,
    #[serde(default)]
    part: usize,
}

pub(super) async fn diff(State(dashboard): Shared, Params(wanted): Params<Wanted>) -> Result<Json<Value>, Problem> {
    let (text, has_more) = read(&dashboard, wanted, |page| page.diff).await?;
    Ok(Json(json!({"text": text, "hasMore": has_more})))
}

pub(super) async fn tests(State(dashboard): Shared, Params(wanted): Params<Wanted>) -> Result<Json<Value>, Problem> {
    let (text, has_more) = read(&dashboard, wanted, |page| Some(page.evidence.as_ref()?.tests?.id)).await?;
    let tests: Vec<TestLine> = serde_json::from_str(&text).map_err(|_| gone())?;
    let line = |TestLine { name, on_change, on_base }| {
        let [on_change, on_base] = [on_change, on_base].map(|side| side.map(|it| format!("{it:?}").to_lowercase()));
        json!({"name": name, "onChange": on_change, "onBase": on_base})
    };
    Ok(Json(json!({"tests": tests.into_iter().map(line).collect::<Value>(), "hasMore": has_more})))
}

/// The part's text, and whether another follows.
async fn read(
    dashboard: &Dashboard,
    Wanted { id, part }: Wanted,
    find: fn(&RunPage) -> Option<UniqueId>,
) -> Result<(String, bool), Problem> {
    let page = dashboard.monitor.page(&id).await?.ok_or_else(Problem::no_such_run)?;
    let (id, transcripts) = (find(&page).ok_or_else(gone)?, &dashboard.monitor.transcripts);

    let _turn = dashboard.transcript_reads.acquire().await;
    let text = transcripts.read(Parts::part_id(id, part), 0, 1).await?.pop().ok_or_else(gone)?;
    Ok((text, transcripts.length(Parts::part_id(id, part.saturating_add(1))).await? > 0))
}

fn gone() -> Problem {
    Problem(StatusCode::NOT_FOUND, "This is not in the history. It is kept only as long as transcripts are.".into())
}
