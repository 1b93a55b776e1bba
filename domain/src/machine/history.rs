//! The events that let people read a run afterwards: its links, spec, reports, evidence and result.

use std::mem;

use super::context::RunContext;
use crate::reports::{FixStatus, Question};
use crate::state::{Ending, FixAnswer, Fixes, RunKind, RunView, Stop, TicketData};
use crate::text::markdown::{cut, cut_visibly};
use crate::view::Parts;
use crate::{Artifact, EventKind, Job, Origin, ReviewResult, RunDetails, RunId, UniqueId, text};

const LONGEST_DOCUMENT: usize = 64 << 10;
const MOST_QUESTIONS: usize = 10;
const LONGEST_QUESTION: usize = 1000;

pub(super) fn run_started(RunView { project, ticket, run, .. }: RunView) -> EventKind {
    let job = run.kind.job();
    let origin = Origin {
        id: (job != Job::Pipeline).then(|| RunId::pull_job(run.id)),
        ticket_url: ticket.url.clone(),
        pull_number: ticket.pull_number(),
        pull_url: ticket.pull.as_ref().map(|pull| pull.url.clone()),
        scoped: run.kind.fixes().is_some_and(|fixes| !fixes.scope.is_global()),
        imported: None,
    };
    EventKind::RunStarted { job, title: ticket.title.clone(), repo: project.repo.clone(), origin }
}

/// Emits the task files, code and evidence that have changed since they were last emitted.
pub(super) fn record_changes(cx: &mut RunContext) {
    for file in Artifact::ALL.into_iter().filter(|file| !matches!(file, Artifact::Evidence | Artifact::State)) {
        let text = cx.run.files().text(file).ok().map(shortened);
        if has_changed(cx.ticket, file, text.as_deref()) {
            cx.emit(EventKind::FileChanged { file, text });
        }
    }
    let diff = (!cx.run.snapshot.changed.is_empty()).then(|| Parts::diff_id(&cx.run.snapshot.work));
    if mem::replace(&mut cx.ticket.diff_in_history, diff) != diff {
        cx.emit(EventKind::CodeChanged { diff });
        // The new code's evidence may read the same, and must still be recorded.
        cx.ticket.in_history.remove(&Artifact::Evidence);
    }
    if let Some(table) = text::evidence_table(cx.run)
        && has_changed(cx.ticket, Artifact::Evidence, serde_json::to_string(&table).ok().as_deref())
    {
        cx.emit(EventKind::Examined(table));
    }
}

pub(super) fn run_ended(view: RunView, ending: &Ending) -> EventKind {
    let questions = if let Some(Stop::Clarify(open)) = &ending.stop { &open[..] } else { &[] };
    let asked = |it: &Question| format!("{}: {}", cut(&it.id, 20), cut_visibly(&it.text, LONGEST_QUESTION));
    let more = questions.len().saturating_sub(MOST_QUESTIONS);
    let more = (more > 0).then(|| format!("And {more} more, in the spec."));
    let details = RunDetails {
        next_step: text::what_next(view, ending, text::Reader::History),
        questions: questions.iter().take(MOST_QUESTIONS).map(asked).chain(more).collect(),
        pull_number: view.ticket.pull_number(),
        unpublished: ending.error.is_some(),
        criteria: text::criteria_count(view.run),
        review: match &view.run.kind {
            RunKind::FixComments { fixes, .. } if ending.succeeded() => Some(fix_result(fixes)),
            RunKind::Review { posted, .. } => *posted,
            _ => None,
        },
        commit: view.run.remote.as_ref().filter(|_| ending.stop == Some(Stop::Approval)).map(|tip| tip.commit.clone()),
        ticket_url: view.ticket.url.clone(),
    };
    EventKind::RunEnded {
        result: ending.result(),
        reason: text::headline(view, ending),
        gate: ending.stop.as_ref().and_then(Stop::gate),
        pull_url: view.ticket.pull.as_ref().map(|pull| pull.url.clone()),
        details,
    }
}

fn fix_result(fixes: &Fixes) -> ReviewResult {
    let count = |status| {
        let has_it =
            |(_, answer): &(_, FixAnswer)| matches!(answer, FixAnswer::Logged(entry) if entry.status == status);
        fixes.answers().filter(has_it).count() as u32
    };
    let (fixed, not_applicable) = (count(FixStatus::Fixed), count(FixStatus::NotApplicable));
    ReviewResult::Fix { fixed, skipped: fixes.items.len() as u32 - fixed - not_applicable, not_applicable }
}

/// Also remembers `text` for the next comparison.
fn has_changed(ticket: &mut TicketData, file: Artifact, text: Option<&str>) -> bool {
    match text.map(UniqueId::derive) {
        Some(digest) => ticket.in_history.insert(file, digest) != Some(digest),
        None => ticket.in_history.remove(&file).is_some(),
    }
}

fn shortened(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(LONGEST_DOCUMENT)) {
        (all, "") => all.into(),
        (start, rest) => format!("{start}\n\n[{} more bytes are on the branch]\n", rest.len()),
    }
}
