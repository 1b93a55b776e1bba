use crate::{Comment, FixScope, PullRequest, PullThread, RepoName, Request, Thread};

/// A slash command. It must be the comment's whole first word, in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Retry,
    Approve,
    Review,
    Fix,
    Cancel,
}

impl Command {
    pub fn word(self) -> &'static str {
        match self {
            Self::Retry => "/caf-retry-pipeline",
            Self::Approve => "/caf-approve-spec",
            Self::Review => "/caf-review",
            Self::Fix => "/caf-fix-review",
            Self::Cancel => "/caf-cancel",
        }
    }

    pub fn of(comment: &Comment) -> Option<Self> {
        let first = comment.body.split_whitespace().next()?;
        let all = [Self::Retry, Self::Approve, Self::Review, Self::Fix, Self::Cancel];
        all.into_iter().find(|command| first.eq_ignore_ascii_case(command.word()))
    }

    pub(super) fn on(self, repo: &RepoName, pull: &PullRequest) -> Request {
        let number = pull.number;
        match self {
            Self::Retry => Request::Retry { pull: Some(number) },
            Self::Approve => Request::Approve { pull: number, commit: pull.head_commit.clone() },
            Self::Review => Request::Review { pull: number },
            Self::Fix => Request::Fix { pull: number, scope: FixScope::default() },
            Self::Cancel => Request::Cancel { from: Some(Thread::Pull(PullThread::conversation(repo, number))) },
        }
    }
}
