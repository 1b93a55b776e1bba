//! Decides which ticket a trigger is for, and what it asks.

use std::time::Duration;

use crate::{
    Comment, CommentId, Failure, FailureKind, FixScope, Project, PullRequest, PullThread, RepoName, Request, Target,
    Thread, TicketKey, Timestamp, Trigger, Voice, text,
};

/// A comment's whole first word, in any letter case.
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

    fn on(self, repo: &RepoName, pull: &PullRequest) -> Request {
        let number = pull.number;
        match self {
            Self::Retry => Request::Retry { pull: Some(number) },
            Self::Approve => Request::Approve { pull: number, commit: pull.head_commit.clone() },
            Self::Review => Request::Review { pull: number },
            Self::Fix => Request::Fix { pull: number, scope: FixScope::Global },
            Self::Cancel => {
                Request::Cancel { from: Some(Thread::Pull(PullThread { repo: repo.clone(), number, root: None })) }
            }
        }
    }
}

/// Every configured project.
#[derive(Debug, Clone, Default)]
pub struct Projects(pub Vec<Project>);

impl Projects {
    pub fn of_key(&self, key: &TicketKey) -> Option<&Project> {
        self.0.iter().find(|project| project.prefix.as_str() == key.prefix())
    }

    /// Where several projects share a repository, its issues go to the first.
    pub fn of_repo(&self, repo: &RepoName) -> Option<&Project> {
        self.0.iter().find(|project| project.repo.is(repo))
    }

    fn key_of(&self, target: &Target) -> Option<TicketKey> {
        match target {
            Target::Key(key) => self.of_key(key).map(|_| key.clone()),
            Target::Numbered { repo, number } => Some(TicketKey::new(&self.of_repo(repo)?.prefix, *number)),
        }
    }

    /// What can be told with no lookup: `Err` is why the trigger is not worth queueing.
    pub fn screen(&self, trigger: &Trigger) -> Result<(), &'static str> {
        let known = match trigger {
            Trigger::Ready { target, .. } | Trigger::Closed { target, .. } | Trigger::IssueComment { target, .. } => {
                self.key_of(target).is_some()
            }
            Trigger::PullComment { repo, .. } | Trigger::Reply { repo, .. } => self.of_repo(repo).is_some(),
        };
        match trigger {
            _ if !known => Err("No project is configured for this ticket or repository"),
            Trigger::Ready { .. } | Trigger::Closed { .. } => Ok(()),
            Trigger::IssueComment { comment, .. }
            | Trigger::PullComment { comment, .. }
            | Trigger::Reply { comment, .. }
                if comment.voice != Voice::Person =>
            {
                Err("The comment is not a person's")
            }
            Trigger::Reply { .. } => Ok(()),
            Trigger::IssueComment { comment, .. } | Trigger::PullComment { comment, .. } => {
                Command::of(comment).map(drop).ok_or("The comment is not a command")
            }
        }
    }

    /// Decides on a trigger whose [`Lookups`] found a writer and, if one was wanted, `pull`.
    pub fn rule(&self, trigger: &Trigger, pull: Option<&PullRequest>) -> Ruling {
        let ask = |target, request| self.key_of(target).map_or(Ruling::Ignore, |key| Ruling::Ask(key, request));
        match (trigger, pull) {
            (Trigger::Ready { target, brief, at, .. }, _) => {
                ask(target, Request::Ready { brief: brief.clone(), at: *at })
            }
            (Trigger::Closed { target, issue, .. }, _) => ask(target, Request::Closed { issue: issue.clone() }),
            (Trigger::IssueComment { target, issue, comment }, _) => match Command::of(comment) {
                Some(Command::Cancel) => ask(target, Request::Cancel { from: Some(Thread::Issue(issue.clone())) }),
                Some(command) => Ruling::Explain(text::misplaced(command, Misplaced::OnIssue)),
                None => Ruling::Ignore,
            },
            (Trigger::PullComment { repo, comment, .. }, Some(pull)) => {
                match (Command::of(comment), self.key_of_pull(repo, pull)) {
                    (Some(command), Ok(key)) => Ruling::Ask(key, command.on(repo, pull)),
                    (Some(command), Err(why)) => Ruling::Explain(text::misplaced(command, why)),
                    (None, _) => Ruling::Ignore,
                }
            }
            (Trigger::Reply { repo, root, .. }, Some(pull)) => {
                let request = Request::Fix { pull: pull.number, scope: FixScope::Threads([root.clone()].into()) };
                self.key_of_pull(repo, pull).map_or(Ruling::Ignore, |key| Ruling::Ask(key, request))
            }
            (Trigger::PullComment { .. } | Trigger::Reply { .. }, None) => Ruling::Ignore,
        }
    }

    /// When to look at a trigger again after its lookups failed this often. `None`: asking again would not help.
    pub fn retry_after(&self, failure: &Failure, failures: u32, now: Timestamp) -> Option<Duration> {
        let backoff = self.0.first()?.policy.backoff_after(failures);
        match failure.kind {
            FailureKind::Limited { until: Some(until) } => Some(until.since(now).max(backoff)),
            FailureKind::Limited { until: None } | FailureKind::Transient | FailureKind::Crashed => Some(backoff),
            FailureKind::Refused => None,
        }
    }

    fn key_of_pull(&self, repo: &RepoName, pull: &PullRequest) -> Result<TicketKey, Misplaced> {
        let key = TicketKey::of_branch(&pull.head_branch).ok_or(Misplaced::OtherBranch)?;
        if !pull.head_repo.as_ref().is_some_and(|head| head.is(repo)) {
            return Err(Misplaced::Fork);
        }
        if !self.of_key(&key).is_some_and(|project| project.repo.is(repo)) {
            return Err(Misplaced::OtherProject(key));
        }
        if pull.open { Ok(key) } else { Err(Misplaced::Closed) }
    }
}

/// What must be looked up before a trigger is ruled on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lookups<'a> {
    /// Where it happened, and where any answer goes.
    pub thread: Thread,
    /// Unless this person is a writer there, the trigger is dropped in silence. Whoever can close a ticket may.
    pub person: Option<&'a str>,
    /// The comment to acknowledge, if the trigger is taken.
    pub comment: Option<&'a CommentId>,
}

impl<'a> Lookups<'a> {
    pub fn of(trigger: &'a Trigger) -> Self {
        let on_pull = |repo: &RepoName, number, root| Thread::Pull(PullThread { repo: repo.clone(), number, root });
        let said =
            |thread, comment: &'a Comment| Self { thread, person: Some(&comment.author), comment: Some(&comment.id) };
        match trigger {
            Trigger::Ready { brief, by, .. } => {
                Self { thread: Thread::Issue(brief.issue.clone()), person: Some(by), comment: None }
            }
            Trigger::Closed { issue, .. } => Self { thread: Thread::Issue(issue.clone()), person: None, comment: None },
            Trigger::IssueComment { issue, comment, .. } => said(Thread::Issue(issue.clone()), comment),
            Trigger::PullComment { repo, number, comment } => said(on_pull(repo, *number, None), comment),
            Trigger::Reply { repo, number, root, comment } => said(on_pull(repo, *number, Some(root.clone())), comment),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    Ask(TicketKey, Request),
    /// Nothing is started, and this comment says why.
    Explain(String),
    Ignore,
}

/// Why a command does not count where it was given.
pub(crate) enum Misplaced {
    OnIssue,
    OtherBranch,
    Fork,
    OtherProject(TicketKey),
    Closed,
}
