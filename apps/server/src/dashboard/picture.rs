//! Serves a picture of the evidence.

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caf_domain::{EvidenceTable, Picture, RunId, UniqueId};
use serde::Deserialize;

use super::{Params, Problem, Shared};

#[derive(Deserialize)]
pub(super) struct Wanted {
    id: RunId,
    picture: String,
}

pub(super) async fn show(
    State(dashboard): Shared,
    Params(wanted): Params<Wanted>,
) -> Result<impl IntoResponse, Problem> {
    let gone = || Problem(StatusCode::NOT_FOUND, "The run has no such picture any more.".into());
    let page = dashboard.monitor.page(&wanted.id).await?.ok_or_else(Problem::no_such_run)?;
    let id = find(page.evidence.as_ref(), &wanted.picture).ok_or_else(gone)?;

    let _turn = dashboard.transcript_reads.acquire().await;
    let encoded = dashboard.monitor.transcripts.read(id, 0, 1).await?.pop().ok_or_else(gone)?;
    let picture = STANDARD.decode(encoded).ok().and_then(|bytes| Picture::new("", bytes)).ok_or_else(gone)?;
    Ok(([(CONTENT_TYPE, format!("image/{}", picture.format))], picture.bytes.to_vec()))
}

fn find(evidence: Option<&EvidenceTable>, id: &str) -> Option<UniqueId> {
    let pictures = evidence?.pictures.iter().flat_map(|pair| pair.before.iter().chain(&pair.after));
    pictures.map(|picture| picture.id).find(|known| known.to_string() == id)
}
