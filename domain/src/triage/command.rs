use super::Misplaced;
use crate::{Comment, FixScope, Note, PullRequest, Request, Thread};

/// A slash command. It must be the comment's whole first word, in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    Retry,
    Approve,
    Review,
    Fix,
    Cancel,
    Steer,
}

impl Command {
    /// What every command starts with.
    pub const PREFIX: &str = "/caf-";

    pub fn word(self) -> &'static str {
        match self {
            Self::Retry => "/caf-retry-pipeline",
            Self::Approve => "/caf-approve-spec",
            Self::Review => "/caf-review",
            Self::Fix => "/caf-fix-review",
            Self::Cancel => "/caf-cancel",
            Self::Steer => "/caf-steer",
        }
    }

    pub fn of(comment: &Comment) -> Option<Self> {
        let first = comment.body.split_whitespace().next()?;
        let all = [Self::Retry, Self::Approve, Self::Review, Self::Fix, Self::Cancel, Self::Steer];
        all.into_iter().find(|command| first.eq_ignore_ascii_case(command.word()))
    }

    /// The comment's text without its command, if it has one.
    pub(crate) fn words_of(comment: &Comment) -> &str {
        comment.body.trim()[Self::of(comment).map_or(0, |command| command.word().len())..].trim_start()
    }

    /// What `comment` asks in `thread`. `pull` is the pull request there, or `None` on a ticket.
    pub(super) fn request(
        self,
        comment: &Comment,
        thread: Thread,
        pull: Option<&PullRequest>,
    ) -> Result<Request, Misplaced> {
        let Comment { id, author, at, .. } = comment.clone();
        let note = Note { id, author, text: Self::words_of(comment).into(), at, from: Some(thread) };
        Ok(match (self, pull) {
            (Self::Cancel, _) => Request::Cancel { from: note.from },
            (Self::Steer, _) if note.text.is_empty() => return Err(Misplaced::NoWords),
            (Self::Steer, _) => Request::Steer(note),
            (Self::Retry, _) => Request::Resume(note),
            (_, None) => return Err(Misplaced::OnIssue),
            (Self::Approve, Some(pull)) => Request::Approve { pull: pull.number, commit: pull.head_commit.clone() },
            (Self::Review, Some(pull)) => Request::Review { pull: pull.number },
            (Self::Fix, Some(pull)) => Request::Fix { pull: pull.number, scope: FixScope::default() },
        })
    }
}
