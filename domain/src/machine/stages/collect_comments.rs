//! Collects the review comments that a fix is to deal with: trusted words only, and only those still open.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::listen;
use crate::machine::route::Exit;
use crate::machine::step::{Outcome, Step};
use crate::state::{DiffPosition, FixItem, Fixes, RunKind, RunView};
use crate::triage::Command;
use crate::{Comment, FixScope, Listing, PullThread, ReviewThread, Thread, Voice};

const SUMMARY_WITHIN: Duration = Duration::from_mins(2);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct CollectComments {
    pull: u64,
}

impl CollectComments {
    fn thread(&self, view: RunView) -> Thread {
        Thread::Pull(PullThread::conversation(&view.project.repo, self.pull))
    }
}

impl StageLogic for CollectComments {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        cx.run.kind.pull().map(|pull| Self { pull }).ok_or_else(Verdict::bug)
    }

    fn next(&self, view: RunView) -> Effect {
        Effect::Step(Step::ReadComments(self.thread(view)))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Outcome::Comments(listing) = outcome else { return Some(Verdict::bug()) };
        listen::take(self.thread(cx.view()), &listing, cx);
        let RunKind::FixComments { fixes, .. } = &mut cx.run.kind else { return Some(Verdict::bug()) };
        let is_open = |comment: &Comment| comment.voice == Voice::Person && !cx.ticket.answered.contains(&comment.id);
        fixes.items = items(&listing, &fixes.scope);
        fixes.items.retain(|item| item.comments.iter().any(is_open));
        fixes.left_over = fixes.items.len().saturating_sub(Fixes::MAX_ITEMS);
        fixes.items.truncate(Fixes::MAX_ITEMS);
        Some(Verdict::Exit(if fixes.items.is_empty() { Exit::NothingToDo } else { Exit::Passed }))
    }
}

fn items(listing: &Listing, scope: &FixScope) -> Vec<FixItem> {
    let (reviews, comments): (Vec<_>, Vec<_>) = match scope {
        FixScope::Global => {
            // The words after another command were for that command's run.
            let is_for_fix = |comment: &&Comment| matches!(Command::of(comment), None | Some(Command::Fix));
            (listing.trusted_reviews().collect(), listing.trusted_comments().filter(is_for_fix).collect())
        }
        FixScope::Scoped { reviews, .. } => {
            let is_summary = |comment: &&Comment| reviews.iter().any(|review| summarises(comment, review));
            (reviews.iter().collect(), listing.trusted_comments().filter(is_summary).collect())
        }
    };
    let threads = listing.trusted_threads().filter(|thread| is_in_scope(thread, scope)).map(inline_item);
    let general = |comments: Vec<&Comment>| comments.into_iter().filter_map(general_item).collect::<Vec<_>>();
    general(reviews).into_iter().chain(threads).chain(general(comments)).collect()
}

/// A review with no text may have it in a comment of its own, which is how GitLab stores it.
fn summarises(comment: &Comment, review: &Comment) -> bool {
    review.body.trim().is_empty()
        && comment.author == review.author
        && (review.at.earlier_by(SUMMARY_WITHIN)..=review.at + SUMMARY_WITHIN).contains(&comment.at)
        && Command::of(comment).is_none()
}

/// `None` if it says nothing.
fn general_item(comment: &Comment) -> Option<FixItem> {
    let body = Some(Command::words_of(comment)).filter(|words| !words.is_empty())?.into();
    Some(FixItem { id: comment.id.clone(), position: None, comments: vec![Comment { body, ..comment.clone() }] })
}

fn inline_item(thread: ReviewThread) -> FixItem {
    FixItem { position: Some(DiffPosition::of(&thread)), id: thread.root, comments: thread.comments }
}

fn is_in_scope(thread: &ReviewThread, scope: &FixScope) -> bool {
    let FixScope::Scoped { roots, reviews } = scope else { return true };
    let by_reviewer = |comment: &Comment| reviews.iter().any(|review| review.author == comment.author);
    roots.contains(&thread.root) || thread.comments.iter().any(by_reviewer)
}
