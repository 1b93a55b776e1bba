//! Collects the review comments that a fix is to deal with: writers' words only, and only those still open.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::route::Exit;
use crate::machine::step::{Outcome, Step};
use crate::state::{DiffPosition, FixItem, Fixes, RunKind, RunView};
use crate::triage::Command;
use crate::{Comment, FixScope, PullThread, ReviewThread, Thread, Voice};

/// Each with the pull request's number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) enum CollectComments {
    InlineThreads(u64),
    Conversation(u64),
}

impl StageLogic for CollectComments {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        cx.run.kind.pull().map(Self::InlineThreads).ok_or_else(Verdict::bug)
    }

    fn next(&self, view: RunView) -> Effect {
        let pull = |number| PullThread::conversation(&view.project.repo, number);
        Effect::Step(match *self {
            Self::InlineThreads(number) => Step::ReadThreads { pull: pull(number) },
            Self::Conversation(number) => Step::ReadComments(Thread::Pull(pull(number))),
        })
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let RunKind::FixComments { pull, fixes } = &mut cx.run.kind else { return Some(Verdict::bug()) };
        let found: Vec<_> = match outcome {
            Outcome::Threads { threads, writers } => {
                let reviews: Vec<_> = match &fixes.scope {
                    FixScope::Global => {
                        cx.ticket.reviews.iter().filter(|(on, _)| on == pull).map(|(_, it)| it).collect()
                    }
                    FixScope::Scoped { reviews, .. } => reviews.iter().collect(),
                };
                let reviews = reviews.into_iter().filter(|review| !review.body.trim().is_empty());
                let threads = threads.into_iter().filter_map(|thread| inline_item(thread, &writers, &fixes.scope));
                reviews.cloned().map(general_item).chain(threads).collect()
            }
            Outcome::Comments { comments, writers } => {
                let is_remark = |comment: &Comment| writers.contains(&comment.author) && Command::of(comment).is_none();
                comments.into_iter().filter(is_remark).map(general_item).collect()
            }
            _ => return Some(Verdict::bug()),
        };
        let is_open = |comment: &Comment| comment.voice == Voice::Person && !cx.ticket.answered.contains(&comment.id);
        fixes.items.extend(found.into_iter().filter(|item| item.comments.iter().any(is_open)));
        if let Self::InlineThreads(number) = *self
            && fixes.scope.is_global()
        {
            *self = Self::Conversation(number);
            return None;
        }
        fixes.left_over = fixes.items.len().saturating_sub(Fixes::MAX_ITEMS);
        fixes.items.truncate(Fixes::MAX_ITEMS);
        Some(Verdict::Exit(if fixes.items.is_empty() { Exit::NothingToDo } else { Exit::Passed }))
    }
}

fn general_item(comment: Comment) -> FixItem {
    FixItem { id: comment.id.clone(), position: None, comments: vec![comment] }
}

fn inline_item(thread: ReviewThread, writers: &BTreeSet<String>, scope: &FixScope) -> Option<FixItem> {
    let ReviewThread { root, path, line, diff_hunk, resolved, mut comments } = thread;
    let in_scope = match scope {
        FixScope::Global => true,
        FixScope::Scoped { roots, reviews } => {
            let by_reviewer = |comment: &Comment| reviews.iter().any(|review| review.author == comment.author);
            roots.contains(&root) || comments.iter().any(by_reviewer)
        }
    };
    comments.retain(|comment| writers.contains(&comment.author));
    let position = Some(DiffPosition { path, line, diff_hunk });
    (in_scope && !resolved).then_some(FixItem { id: root, position, comments })
}
