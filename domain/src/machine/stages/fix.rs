//! The reviewer, in fix mode, acts on review comments and logs what it did about each.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Exit, Outcome, Rules, Task, Verdict};
use crate::reports::{FixEntry, FixLog, FixStatus};
use crate::{Agent, Artifact, Comment, CommentId, FixScope, Project, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fix {}

/// A fix job's comments, and what became of them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fixes {
    pub scope: FixScope,
    pub items: Vec<FixItem>,
    /// Open comments beyond [`Fixes::MAX_ITEMS`], which a later job takes.
    pub left_over: usize,
    pub proposals: Option<String>,
    pub changed_code: bool,
    /// Oldest first: a retry's entry beats the first attempt's.
    entries: Vec<FixEntry>,
}

/// An inline thread, named by its root, or one conversation comment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FixItem {
    pub id: CommentId,
    pub place: Option<Place>,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub path: String,
    pub line: Option<u64>,
    pub diff_hunk: String,
}

pub(crate) enum FixAnswer<'a> {
    Logged(&'a FixEntry),
    FixedWithNoChange,
    NotLogged,
}

impl FixAnswer<'_> {
    /// One that is not is offered to the next fix job again.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Logged(_))
    }
}

impl Fixes {
    pub const MAX_ITEMS: usize = 100;

    pub fn answers(&self) -> impl Iterator<Item = (&FixItem, FixAnswer<'_>)> {
        self.items.iter().map(|item| {
            let names_item = |id: &str| id == item.id.0 || item.comments.iter().any(|comment| id == comment.id.0);
            let answer = match self.entries.iter().rfind(|entry| names_item(&entry.id)) {
                Some(entry) if entry.status == FixStatus::Fixed && !self.changed_code => FixAnswer::FixedWithNoChange,
                Some(entry) => FixAnswer::Logged(entry),
                None => FixAnswer::NotLogged,
            };
            (item, answer)
        })
    }
}

impl Rules for Fix {
    fn agent(&self, _: &Case) -> Option<Agent> {
        Some(Agent::Reviewer)
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        Task::writing_code(text::prompt::fixer(case, project), Artifact::FixLog, case)
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        // A retry need only log what it changed.
        let why = case.files().text(Artifact::FixLog).err().filter(|_| case.fixes.entries.is_empty())?;
        Some(text::no_report(Agent::Reviewer, &why))
    }

    fn apply(&mut self, _: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let log = FixLog::read(case.files().text(Artifact::FixLog).unwrap_or_default());
        let changed = case.has_new_code();
        let fixes = &mut case.fixes;
        fixes.entries.extend(log.entries);
        fixes.proposals = log.proposals.or(fixes.proposals.take());
        fixes.changed_code = changed;
        Some(Verdict::Exit(if changed { Exit::Passed } else { Exit::Idle }))
    }
}
