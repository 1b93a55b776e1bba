//! A tracker and git host in memory, for runs that have no service behind them.

mod comments;
mod file;
mod pulls;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use caf_domain::saved::{Migration, Saved};
use caf_domain::{
    Comment, CommitId, CommitStatus, Issue, PullRequest, Quotes, Start, Thread, TicketKey, TrackerDialect, TrackerName,
    Voice,
};
use caf_ports::Tracker;
use serde::{Deserialize, Serialize};

type HeadOf = dyn Fn(&str) -> Option<CommitId> + Send + Sync;

/// A [`Tracker`] and a [`GitHost`](caf_ports::GitHost) with one user: whoever runs the program.
///
/// A pull request's `url` is the name of its branch.
pub struct Local {
    head_of: Box<HeadOf>,
    state: Mutex<State>,
    file: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    comments: Vec<comments::Entry>,
    comments_made: u64,
    pulls: Vec<PullRequest>,
    status: Option<CommitStatus>,
}

impl Saved for State {
    const NAME: &str = "comments and pull requests";
    const MIGRATIONS: &[Migration] = &[];
}

impl Local {
    /// The [`Comment::author`] of the person, who is a writer.
    pub const PERSON: &str = "you";

    /// `head_of` gives the commit that a branch points at, if it exists.
    pub fn new(head_of: impl Fn(&str) -> Option<CommitId> + Send + Sync + 'static) -> Self {
        Self { head_of: Box::new(head_of), state: Mutex::default(), file: None }
    }

    /// A ticket's issue in this tracker.
    pub fn issue(key: &TicketKey) -> Issue {
        Issue { tracker: TrackerName::LOCAL, id: key.to_string() }
    }

    /// Adds a comment of the person's.
    pub fn say(&self, thread: Thread, body: &str) -> Comment {
        self.state().add_comment(thread, None, body)
    }

    /// The current text of CAF's comments in all threads, oldest first.
    pub fn said(&self) -> Vec<Comment> {
        let state = self.state();
        state
            .comments
            .iter()
            .map(|entry| &entry.comment)
            .filter(|comment| comment.voice == Voice::Caf)
            .cloned()
            .collect()
    }

    /// The pull request that was opened last.
    pub fn pull_request(&self) -> Option<PullRequest> {
        let last = self.state().pulls.last().cloned();
        last.map(|pull| self.at_head(pull))
    }

    /// The commit status that was set last.
    pub fn status(&self) -> Option<CommitStatus> {
        self.state().status.clone()
    }

    /// Sets the head to the branch's tip. If the branch is gone, the stored head stays, as on a real host.
    fn at_head(&self, pull: PullRequest) -> PullRequest {
        PullRequest { head_commit: (self.head_of)(&pull.head_branch).unwrap_or(pull.head_commit), ..pull }
    }

    fn state(&self) -> file::StateGuard<'_> {
        file::StateGuard::new(self.state.lock().unwrap_or_else(PoisonError::into_inner), self.file.as_deref())
    }
}

impl Tracker for Local {
    fn name(&self) -> TrackerName {
        TrackerName::LOCAL
    }

    fn dialect(&self) -> TrackerDialect {
        TrackerDialect::new(Quotes::Open, Start::Terminal)
    }
}
