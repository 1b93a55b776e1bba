//! Decodes the webhooks about pull requests, builds and pushes. An `Err` holds the reason to ignore one.

use caf_domain::{CommitId, TicketKey};
use serde::Deserialize;

use super::builds::{Build, CheckRun, Status, WorkflowRun};
use super::webhook::Numbered;
use super::wire::{Commit, Pull, Repository, Review};
use crate::web::delivery::{self, IN_FORK, NO_TRIGGER, TriggerOrReason};

/// An action on a `T`. The field that holds the `T` has a different name in each event.
#[derive(Deserialize)]
pub(super) struct Event<T> {
    action: String,
    repository: Repository,
    #[serde(alias = "pull_request", alias = "workflow_run", alias = "check_run")]
    subject: T,
}

pub(super) fn pull(event: Event<Pull>) -> TriggerOrReason {
    if event.action != "closed" {
        return Err(NO_TRIGGER);
    }
    event.subject.into_closed(&event.repository.full_name).ok_or(IN_FORK)
}

#[derive(Deserialize)]
pub(super) struct Reviewed {
    action: String,
    repository: Repository,
    pull_request: Numbered,
    review: Review,
}

pub(super) fn review(event: Reviewed) -> TriggerOrReason {
    if event.action != "submitted" {
        return Err(NO_TRIGGER);
    }
    let request = event.review.into_request(&event.repository.full_name, event.pull_request.number);
    request.ok_or("The review requests no changes")
}

pub(super) fn workflow(Event { action, repository, subject: run }: Event<WorkflowRun>) -> TriggerOrReason {
    let is_own = run.is_of(&repository.full_name);
    let (branch, commit) = (run.head_branch.clone().filter(|_| is_own), run.head_sha.clone());
    failed(action == "completed", &Build::Workflow(run), &repository, branch, commit)
}

pub(super) fn check(Event { action, repository, subject: mut run }: Event<CheckRun>) -> TriggerOrReason {
    let (branch, commit) = (run.check_suite.take().and_then(|suite| suite.head_branch), run.head_sha.clone());
    let build = Build::Check(run);
    if build.is_part_of_workflow() {
        return Err("A job counts when its workflow run has ended");
    }
    failed(action == "completed", &build, &repository, branch, commit)
}

#[derive(Deserialize)]
pub(super) struct StatusSet {
    repository: Repository,
    sha: CommitId,
    /// The branches that contain the commit, not necessarily at their tip.
    branches: Vec<Branch>,
    #[serde(flatten)]
    status: Status,
}

#[derive(Deserialize)]
struct Branch {
    name: String,
    commit: Commit,
}

pub(super) fn status(event: StatusSet) -> TriggerOrReason {
    let is_it = |branch: &Branch| branch.commit.sha == event.sha && TicketKey::of_branch(&branch.name).is_some();
    let branch = event.branches.into_iter().find(is_it).ok_or("The commit is not the tip of a ticket's branch")?;
    failed(true, &Build::Status(event.status), &event.repository, Some(branch.name), event.sha)
}

fn failed(
    has_ended: bool,
    build: &Build,
    repository: &Repository,
    branch: Option<String>,
    commit: CommitId,
) -> TriggerOrReason {
    if !(has_ended && build.has_failed()) {
        return Err("No build failed");
    }
    Ok(build.trigger(&repository.full_name, branch.ok_or(IN_FORK)?, commit))
}

#[derive(Deserialize)]
pub(super) struct Pushed {
    repository: Repository,
    #[serde(rename = "ref")]
    reference: String,
    after: CommitId,
    #[serde(default)]
    deleted: bool,
}

pub(super) fn push(event: Pushed) -> TriggerOrReason {
    delivery::pushed(event.repository.full_name, &event.reference, Some(event.after).filter(|_| !event.deleted))
}
