use super::Command;
use crate::{Comment, CommentId, Issue, PullThread, RepoName, Target, Thread, Timestamp, Trigger};

/// What must be looked up before deciding on a trigger.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lookups<'a> {
    /// `None` for triggers that need no permission check: a closed ticket, a build, a push.
    pub sender: Option<Sender<'a>>,
    pub pulls: Option<Pulls<'a>>,
    /// An issue that was closed. The tickets that it blocked must be woken.
    pub closed: Option<&'a Issue>,
}

/// Who sent a trigger. Unless `person` has write access in `thread`, the trigger is silently dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sender<'a> {
    pub person: &'a str,
    /// Names the project, or the repository, for which the answer holds.
    pub scope: String,
    /// Where any answer goes.
    pub thread: Thread,
    /// The comment to acknowledge, if the trigger is taken.
    pub comment: Option<&'a CommentId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pulls<'a> {
    Numbered(&'a RepoName, u64),
    /// The pull request with the head that it had at this time, since a poll or a delayed queue may deliver a comment
    /// much later.
    AtTime(&'a RepoName, u64, Timestamp),
    /// The open pull requests that target this branch.
    Into(&'a RepoName, &'a str),
}

impl<'a> Lookups<'a> {
    pub fn of(trigger: &'a Trigger) -> Self {
        let asked = |person, scope, thread, comment| Some(Sender { person, scope, thread, comment });
        let scope_of = |issue: &Issue, target: &Target| match target {
            Target::Key(key) => format!("{} {}", issue.tracker, key.prefix()),
            Target::Numbered { repo, .. } => format!("{} {repo}", issue.tracker),
        };
        let on_pull = |repo: &'a RepoName, number, root, said: &'a Comment, acknowledge: bool| {
            let thread = Thread::Pull(PullThread { repo: repo.clone(), number, root });
            Self {
                sender: asked(&said.author, repo.to_string(), thread, acknowledge.then_some(&said.id)),
                pulls: Some(Pulls::Numbered(repo, number)),
                closed: None,
            }
        };
        match trigger {
            Trigger::MembersCancel(comment) => Self::of(comment),
            Trigger::Ready { target, brief, by, .. } => Self {
                sender: asked(by, scope_of(&brief.issue, target), Thread::Issue(brief.issue.clone()), None),
                ..Self::default()
            },
            Trigger::Confidential { target, issue, by, .. } => Self {
                sender: asked(by, scope_of(issue, target), Thread::Issue(issue.clone()), None),
                ..Self::default()
            },
            Trigger::IssueComment { target, issue, comment } => Self {
                sender: asked(
                    &comment.author,
                    scope_of(issue, target),
                    Thread::Issue(issue.clone()),
                    Some(&comment.id),
                ),
                ..Self::default()
            },
            Trigger::PullComment { repo, number, comment } if Command::of(comment) == Some(Command::Approve) => Self {
                pulls: Some(Pulls::AtTime(repo, *number, comment.at)),
                ..on_pull(repo, *number, None, comment, true)
            },
            Trigger::PullComment { repo, number, comment } => on_pull(repo, *number, None, comment, true),
            Trigger::Reply { repo, number, root, comment } => on_pull(repo, *number, Some(root.clone()), comment, true),
            Trigger::ChangesRequested { repo, number, review } => on_pull(repo, *number, None, review, false),
            Trigger::BranchMoved { repo, branch, .. } => {
                Self { pulls: Some(Pulls::Into(repo, branch)), ..Self::default() }
            }
            Trigger::Closed { issue, .. } => Self { closed: Some(issue), ..Self::default() },
            Trigger::BuildFailed { .. } | Trigger::PullClosed { .. } => Self::default(),
        }
    }
}
