use serde::{Deserialize, Serialize};

use crate::reports::{FixEntry, FixStatus};
use crate::{Comment, CommentId, FixScope, ReviewThread};

/// The review comments that a run is to fix, and what became of each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixes {
    pub scope: FixScope,
    pub items: Vec<FixItem>,
    /// Open comments beyond [`Fixes::MAX_ITEMS`], which a later run takes.
    pub left_over: usize,
    pub proposals: Option<String>,
    pub changed_code: bool,
    /// The agent's log entries, oldest first. The last one for a comment counts.
    pub entries: Vec<FixEntry>,
}

/// An inline thread, named by its root, or one conversation comment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixItem {
    pub id: CommentId,
    /// `None` for a conversation comment.
    pub position: Option<DiffPosition>,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DiffPosition {
    pub path: String,
    /// The first of several lines. `line` is then the last.
    pub start_line: Option<u64>,
    pub line: Option<u64>,
    pub diff_hunk: String,
}

impl DiffPosition {
    pub fn of(thread: &ReviewThread) -> Self {
        let ReviewThread { path, start_line, line, diff_hunk, .. } = thread;
        Self { path: path.clone(), start_line: *start_line, line: *line, diff_hunk: diff_hunk.clone() }
    }
}

pub enum FixAnswer<'a> {
    Logged(&'a FixEntry),
    FixedWithNoChange,
    NotLogged,
}

impl FixAnswer<'_> {
    /// An unsettled comment is offered to the next fix again.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Logged(_))
    }
}

impl Fixes {
    pub const MAX_ITEMS: usize = 100;

    pub fn new(scope: FixScope) -> Self {
        Self { scope, ..Self::default() }
    }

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
