//! GitLab's comments, which it calls notes, and what they trigger.

use caf_domain::triage::Command;
use caf_domain::{Comment, CommentId, CommitId, RepoName, Timestamp, Trigger, Voice};
use serde::Deserialize;

use super::quick_actions;
use super::wire::{Issue, Time, User};
use crate::web::mark;

#[derive(Deserialize)]
pub(super) struct Note {
    pub id: u64,
    #[serde(alias = "note")]
    pub body: String,
    pub author: User,
    pub created_at: Time,
    pub updated_at: Option<Time>,
    /// GitLab wrote it in the author's name, to record what they did.
    pub system: bool,
    /// Hidden from Guests. Older versions call this `confidential`.
    internal: Option<bool>,
    confidential: Option<bool>,
    #[serde(rename = "type")]
    kind: Option<String>,
    pub position: Option<Position>,
    pub resolved: Option<bool>,
}

/// The place in a diff that a note is about.
#[derive(Clone, Default, Deserialize)]
pub(super) struct Position {
    pub base_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
    pub new_path: Option<String>,
    #[serde(flatten)]
    pub line: Line,
    pub line_range: Option<LineRange>,
}

/// An added line has only a new number, and a removed one only an old number.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Line {
    pub new_line: Option<u64>,
    pub old_line: Option<u64>,
}

#[derive(Clone, Deserialize)]
pub(super) struct LineRange {
    pub start: Line,
}

/// A thread. A note that has no replies is one too.
#[derive(Deserialize)]
pub(super) struct Discussion {
    /// CAF knows an inline thread by this, since a reply's webhook does not name the thread's first note.
    pub id: CommentId,
    /// Oldest first.
    pub notes: Vec<Note>,
}

impl Discussion {
    pub fn is_inline(&self) -> bool {
        self.notes.first().is_some_and(Note::is_inline)
    }
}

impl Note {
    /// Whether agents may read it. What they read can end up in a merge request, which more people see.
    pub fn is_comment(&self) -> bool {
        !self.system && self.internal != Some(true) && self.confidential != Some(true)
    }

    pub fn is_inline(&self) -> bool {
        matches!(self.kind.as_deref(), Some("DiffNote" | "LegacyDiffNote"))
    }

    pub fn is_cafs(&self) -> bool {
        mark::read(&self.body, false).0 == Voice::Caf
    }

    pub fn is_command(&self) -> bool {
        !self.is_cafs() && Command::of(&self.to_comment(false)).is_some()
    }

    pub fn to_comment(&self, by_bot: bool) -> Comment {
        let (voice, text) = mark::read(&self.body, by_bot);
        let body = if voice == Voice::Caf { quick_actions::restore(text) } else { text.into() };
        let (id, author) = (CommentId(self.id.to_string()), self.author.id.to_string());
        Comment { id, author, voice, body, at: self.created_at.0 }
    }

    /// What it triggers on `issue`. On a confidential one a cancel works, other commands are refused, and the rest is
    /// not passed on.
    pub fn on_issue(&self, repo: &RepoName, issue: &Issue, by_bot: bool) -> Option<Trigger> {
        let comment = self.to_comment(by_bot);
        let command = Command::of(&comment).filter(|_| comment.voice == Voice::Person);
        if issue.confidential && command? != Command::Cancel {
            return Some(issue.refused(repo, &self.author, self.created_at));
        }
        let (target, issue) = issue.ticket(repo);
        Some(Trigger::IssueComment { target, issue, comment })
    }

    /// What it triggers in the thread `discussion` of a merge request.
    pub fn on_pull(&self, repo: &RepoName, number: u64, discussion: &CommentId, by_bot: bool) -> Trigger {
        let (repo, comment) = (repo.clone(), self.to_comment(by_bot));
        match self.is_inline() {
            true => Trigger::Reply { repo, number, root: discussion.clone(), comment },
            false => Trigger::PullComment { repo, number, comment },
        }
    }
}

/// GitLab has no review object, so a request has no text. Its `id` is that of the note that records it, where known.
pub(super) fn changes_requested(
    repo: &RepoName,
    number: u64,
    id: String,
    (by, by_bot): (&User, bool),
    at: Timestamp,
) -> Trigger {
    let (id, voice) = (CommentId(id), if by_bot { Voice::Bot } else { Voice::Person });
    let review = Comment { id, author: by.id.to_string(), voice, body: String::new(), at: at.whole_seconds() };
    Trigger::ChangesRequested { repo: repo.clone(), number, review }
}
