//! Decides which ticket a trigger is for, and what it asks.

mod command;
mod lookups;
mod stops;

use std::time::Duration;

pub use command::Command;
pub use lookups::{Lookups, Pulls, Sender};
pub use stops::{CANCEL_PATIENCE, Lane, only_stops};

use crate::{
    Comment, Failure, FailureKind, FixScope, Project, PullRequest, PullThread, RepoName, Request, Target, Thread,
    TicketKey, Timestamp, Trigger, Voice, text,
};

/// How often a refused lookup is tried. The usual cause is a permission that the token lacks, and at the longest
/// backoff this leaves a day to grant it.
const MOST_REFUSALS: u32 = 300;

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

    /// `None` if the ticket belongs to no project.
    pub fn key_of(&self, target: &Target) -> Option<TicketKey> {
        match target {
            Target::Key(key) => self.of_key(key).map(|_| key.clone()),
            Target::Numbered { repo, number } => Some(TicketKey::new(&self.of_repo(repo)?.prefix, *number)),
        }
    }

    fn key_of_branch(&self, repo: &RepoName, branch: &str) -> Option<TicketKey> {
        TicketKey::of_branch(branch).filter(|key| self.of_key(key).is_some_and(|project| project.repo.is(repo)))
    }

    /// The checks that need no lookup. `Err` says why the trigger is not worth queueing.
    pub fn screen(&self, trigger: &Trigger) -> Result<(), &'static str> {
        const UNKNOWN: &str = "No project is configured for this ticket or repository";
        let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
        let by_person = |comment: &Comment| require(comment.voice == Voice::Person, "The comment is not a person's");
        let is_command =
            |comment| by_person(comment).and(require(Command::of(comment).is_some(), "The comment is not a command"));
        let has_key = |target| require(self.key_of(target).is_some(), UNKNOWN);
        let has_repo = |repo| require(self.of_repo(repo).is_some(), UNKNOWN);
        let project_of = |repo, branch| {
            self.key_of_branch(repo, branch).and_then(|key| self.of_key(&key)).ok_or("The branch is no ticket's")
        };
        match trigger {
            Trigger::MembersCancel(comment) => self.screen(comment),
            Trigger::Ready { target, .. } | Trigger::Confidential { target, .. } | Trigger::Closed { target, .. } => {
                has_key(target)
            }
            Trigger::IssueComment { target, comment, .. } => has_key(target).and(is_command(comment)),
            Trigger::PullComment { repo, comment, .. } => has_repo(repo).and(is_command(comment)),
            Trigger::Reply { repo, comment, .. } | Trigger::ChangesRequested { repo, review: comment, .. } => {
                has_repo(repo).and(by_person(comment))
            }
            Trigger::BuildFailed { repo, branch, .. } => {
                require(project_of(repo, branch)?.policy.build_fixes > 0, "Build fixes are off")
            }
            Trigger::PullClosed { repo, branch, .. } => project_of(repo, branch).map(drop),
            Trigger::BranchMoved { repo, branch, .. } => {
                let follows = |project: &Project| {
                    project.repo.is(repo) && project.base_branch == *branch && project.policy.resolve_conflicts
                };
                require(self.0.iter().any(follows), "No project resolves conflicts with this branch")
            }
        }
    }

    /// Decides on a trigger whose sender has write access. `pulls` are those that its [`Lookups`] found.
    pub fn decide(&self, trigger: &Trigger, pulls: &[PullRequest]) -> Decision {
        let ask = |key: Option<TicketKey>, request| Decision::Ask(key.map(|key| (key, request)).into_iter().collect());
        let explain = |command, why, project: Option<&Project>| {
            let host = project.map(|project| project.dialects.host).unwrap_or_default();
            Decision::Explain(text::misplaced(command, why, host.pull))
        };
        let obey = |command, key: Option<TicketKey>, request| match request {
            Ok(request) => ask(key, request),
            Err(why) => explain(command, why, key.and_then(|key| self.of_key(&key))),
        };
        let ask_of_pulls = |repo, request: &dyn Fn(&PullRequest) -> Request| {
            Decision::Ask(
                pulls
                    .iter()
                    .filter(|pull| pull.open)
                    .filter_map(|pull| Some((self.key_of_pull(repo, pull).ok()?, request(pull))))
                    .collect(),
            )
        };
        let fix = |repo, roots: &[_], reviews: &[_]| {
            let scope = FixScope::Scoped { roots: roots.iter().cloned().collect(), reviews: reviews.to_vec() };
            ask_of_pulls(repo, &|pull| Request::Fix { pull: pull.number, scope: scope.clone() })
        };
        match trigger {
            Trigger::MembersCancel(comment) => self.decide(comment, pulls),
            Trigger::Ready { target, brief, at, .. } => {
                ask(self.key_of(target), Request::Ready { brief: brief.clone(), at: *at })
            }
            Trigger::Confidential { .. } => Decision::Explain(text::CONFIDENTIAL.into()),
            Trigger::Closed { target, issue, at } => {
                ask(self.key_of(target), Request::Closed { issue: issue.clone(), at: *at })
            }
            Trigger::IssueComment { target, issue, comment } => match Command::of(comment) {
                Some(command) => {
                    obey(command, self.key_of(target), command.request(comment, Thread::Issue(issue.clone()), None))
                }
                None => Decision::Ask(Vec::new()),
            },
            Trigger::PullComment { repo, comment, .. } => match Command::of(comment).zip(pulls.first()) {
                Some((command, pull)) => match self.key_of_pull(repo, pull) {
                    Ok(key) if pull.open => {
                        let thread = Thread::Pull(PullThread::conversation(repo, pull.number));
                        obey(command, Some(key), command.request(comment, thread, Some(pull)))
                    }
                    Ok(key) => ask(Some(key), Request::TooLate { pull: pull.number }),
                    Err(why) => explain(command, why, self.of_repo(repo)),
                },
                None => Decision::Ask(Vec::new()),
            },
            Trigger::Reply { repo, root, .. } => fix(repo, std::slice::from_ref(root), &[]),
            Trigger::ChangesRequested { repo, review, .. } => fix(repo, &[], std::slice::from_ref(review)),
            Trigger::BuildFailed { repo, branch, commit, .. } => {
                ask(self.key_of_branch(repo, branch), Request::FixBuild { commit: commit.clone() })
            }
            Trigger::BranchMoved { repo, .. } => ask_of_pulls(repo, &|_| Request::ResolveConflict),
            Trigger::PullClosed { repo, number, branch, merged, .. } => {
                ask(self.key_of_branch(repo, branch), Request::PullClosed { number: *number, merged: *merged })
            }
        }
    }

    /// The delay before retrying a trigger whose lookups have failed `failures` times. `None` means give up.
    pub fn retry_after(&self, failure: &Failure, failures: u32, now: Timestamp) -> Option<Duration> {
        let backoff = self.0.first()?.policy.backoff_after(failures);
        match failure.kind {
            FailureKind::Limited { until: Some(until) } => Some(until.since(now).max(backoff)),
            FailureKind::Limited { until: None } | FailureKind::Transient | FailureKind::Crashed => Some(backoff),
            FailureKind::Refused => (failures < MOST_REFUSALS).then_some(backoff),
        }
    }

    fn key_of_pull(&self, repo: &RepoName, pull: &PullRequest) -> Result<TicketKey, Misplaced> {
        let key = TicketKey::of_branch(&pull.head_branch).ok_or(Misplaced::OtherBranch)?;
        if !pull.head_repo.as_ref().is_some_and(|head| head.is(repo)) {
            return Err(Misplaced::Fork);
        }
        if self.key_of_branch(repo, &pull.head_branch).is_none() {
            return Err(Misplaced::OtherProject(key));
        }
        Ok(key)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// The requests to send, by ticket. If empty, the trigger is ignored.
    Ask(Vec<(TicketKey, Request)>),
    /// Nothing is started, and this comment says why.
    Explain(String),
}

impl Decision {
    /// For a cancel on a pull request that is known to be this ticket's.
    pub fn cancel_on_pull(key: TicketKey, repo: &RepoName, number: u64) -> Self {
        Self::Ask(vec![(key, Request::Cancel { from: Some(Thread::Pull(PullThread::conversation(repo, number))) })])
    }
}

/// Why a command is not valid as it was posted.
pub(crate) enum Misplaced {
    NoWords,
    OnIssue,
    OtherBranch,
    Fork,
    OtherProject(TicketKey),
}
