//! Serves an agent's transcript in parts of bounded size.

use std::ops::Range;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use caf_domain::{Failure, RunId, UniqueId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Dashboard, Params, Problem, Shared};

/// A chunk can hold 1 MiB, so these two bound the memory that readers take.
pub(super) const READS_AT_ONCE: usize = 2;
pub(super) const CHUNKS_PER_READ: usize = 4;

/// A part ends with the chunk that reaches either of these limits.
const PART_BYTES: usize = 128 << 10;
const PART_CHUNKS: usize = 400;

/// Selects a part of a transcript. With neither `from` nor `before`, it selects the last part.
#[derive(Deserialize)]
pub(super) struct Wanted {
    id: RunId,
    /// The index of the agent turn in the run, from 0.
    turn: usize,
    from: Option<usize>,
    before: Option<usize>,
}

/// The transcript of one start of an agent.
struct Found {
    conversation: UniqueId,
    chunks: Range<usize>,
    /// It holds other starts too, which could not be told apart.
    is_shared: bool,
    file_name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
}

/// In the response, `from..to` is the part's range of chunks, and `start..length` is the whole transcript's.
pub(super) async fn part(State(dashboard): Shared, Params(wanted): Params<Wanted>) -> Result<Json<Value>, Problem> {
    let Found { conversation, chunks, is_shared, .. } = dashboard.find_transcript(&wanted).await?;
    let (start, length) = (chunks.start, chunks.end);
    let (within, end) = match wanted.from {
        Some(from) => (from.clamp(start, length)..length, End::First),
        None => (start..wanted.before.unwrap_or(length).clamp(start, length), End::Last),
    };
    let (chunks, text) = dashboard.read_part(conversation, within, end).await?;
    Ok(Json(json!({
        "from": chunks.start, "to": chunks.end, "start": start, "length": length, "isShared": is_shared, "text": text,
    })))
}

pub(super) async fn whole(
    State(dashboard): Shared,
    Params(wanted): Params<Wanted>,
) -> Result<impl IntoResponse, Problem> {
    let Found { conversation, chunks, file_name, .. } = dashboard.find_transcript(&wanted).await?;
    let length = chunks.end;
    let parts = futures_util::stream::try_unfold(chunks.start, move |from| {
        let dashboard = dashboard.clone();
        async move {
            let (chunks, text) = dashboard.read_part(conversation, from..length, End::First).await?;
            Ok::<_, Failure>((!chunks.is_empty()).then_some((text, chunks.end)))
        }
    });
    let disposition = format!("attachment; filename=\"{file_name}\"");
    Ok(([(CONTENT_TYPE, "text/plain; charset=utf-8")], [(CONTENT_DISPOSITION, disposition)], Body::from_stream(parts)))
}

impl Dashboard {
    async fn find_transcript(&self, wanted: &Wanted) -> Result<Found, Problem> {
        let page = self.monitor.page(&wanted.id).await?.ok_or_else(Problem::no_such_run)?;
        let no_turn = || Problem(StatusCode::NOT_FOUND, "The run has not started that many agents.".into());
        let turn = page.turns().nth(wanted.turn).ok_or_else(no_turn)?;
        let (store, conversation) = (&*self.monitor.transcripts, turn.conversation);
        let length = store.length(conversation).await?;
        let sharing_among = |turns| page.turns().take(turns).filter(|it| it.conversation == conversation).count();
        let (earlier, all) = (sharing_among(wanted.turn), sharing_among(usize::MAX));
        let openings = if all > 1 { self.restarts.find(store, conversation, length).await? } else { vec![0] };
        let is_shared = openings.len() != all;
        let chunks =
            if is_shared { 0..length } else { openings[earlier]..openings.get(earlier + 1).copied().unwrap_or(length) };
        // The time tells a ticket's runs apart.
        let time: String = turn.started_at.to_string().chars().filter(char::is_ascii_digit).take(14).collect();
        let file_name = format!("{}-{time}-{}-{}.txt", page.run.key, wanted.turn + 1, turn.agent);
        Ok(Found { conversation, chunks, is_shared, file_name })
    }

    /// Reads a part from one end of `within`. Returns its range of chunks and its text.
    async fn read_part(
        &self,
        conversation: UniqueId,
        within: Range<usize>,
        end: End,
    ) -> Result<(Range<usize>, String), Failure> {
        let _turn = self.transcript_reads.acquire().await;
        let (mut taken, mut bytes) = (Vec::new(), 0);
        while taken.len() < within.len().min(PART_CHUNKS) && bytes < PART_BYTES {
            // Read only one chunk at first, since it may fill the part.
            let count = (within.len() - taken.len()).min(if taken.is_empty() { 1 } else { CHUNKS_PER_READ });
            let skip = if end == End::First { within.start + taken.len() } else { within.end - taken.len() - count };
            let mut chunks = self.monitor.transcripts.read(conversation, skip, count).await?;
            // The transcript was pruned during the read.
            if chunks.len() < count {
                break;
            }
            if end == End::Last {
                chunks.reverse();
            }
            for chunk in chunks {
                if bytes < PART_BYTES {
                    bytes += chunk.len();
                    taken.push(chunk);
                }
            }
        }
        if end == End::First {
            return Ok((within.start..within.start + taken.len(), taken.concat()));
        }
        taken.reverse();
        Ok((within.end - taken.len()..within.end, taken.concat()))
    }
}
