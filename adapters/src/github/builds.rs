//! Workflow runs, check runs and commit statuses: the three ways in which CI reports on a commit.

use std::collections::HashSet;

use caf_domain::{CommitId, CommitStatus, RepoName, Trigger};
use caf_ports::Result;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::wire::Repository;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Source {
    Workflows,
    Checks,
    Statuses,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Workflows, Self::Checks, Self::Statuses];
}

pub(super) enum Build {
    Workflow(WorkflowRun),
    Check(CheckRun),
    Status(Status),
}

#[derive(Deserialize)]
pub(super) struct WorkflowRun {
    pub id: u64,
    pub name: Option<String>,
    pub html_url: Option<String>,
    pub head_branch: Option<String>,
    pub head_sha: CommitId,
    repository: Option<Repository>,
    head_repository: Option<Repository>,
    conclusion: Option<String>,
    run_attempt: Option<u64>,
    workflow_id: Option<u64>,
    event: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct CheckRun {
    id: u64,
    pub name: String,
    pub html_url: Option<String>,
    pub head_sha: CommitId,
    pub check_suite: Option<Suite>,
    #[serde(default)]
    pub output: Output,
    conclusion: Option<String>,
    app: Option<CheckApp>,
}

#[derive(Deserialize)]
pub(super) struct Suite {
    pub head_branch: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Output {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
struct CheckApp {
    slug: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Status {
    id: u64,
    pub context: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    state: String,
}

/// One page of any source.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    workflow_runs: Vec<WorkflowRun>,
    check_runs: Vec<CheckRun>,
    statuses: Vec<Status>,
}

impl Page {
    fn builds(self) -> Vec<Build> {
        let (workflows, checks) = (self.workflow_runs.into_iter(), self.check_runs.into_iter());
        let statuses = self.statuses.into_iter().map(Build::Status);
        workflows.map(Build::Workflow).chain(checks.map(Build::Check)).chain(statuses).collect()
    }
}

pub(super) fn is_failure(conclusion: Option<&str>) -> bool {
    matches!(conclusion, Some("failure" | "timed_out"))
}

impl WorkflowRun {
    /// Whether the build ran for `repo` itself. Anybody can build the same commit in a fork, and put their own text in
    /// its log.
    pub fn is_of(&self, repo: &RepoName) -> bool {
        // A renamed repository still answers to its old name.
        let repo = self.repository.as_ref().map_or(repo, |own| &own.full_name);
        self.head_repository.as_ref().is_some_and(|head| head.full_name.is(repo))
    }
}

impl Status {
    /// Jenkins reports a failed build as `error`. There is no "cancelled" state, so only the description shows a
    /// cancel.
    fn is_red(&self) -> bool {
        let said = self.description.as_deref().unwrap_or_default().to_lowercase();
        let is_called_off = |word: &str| matches!(word, "aborted" | "canceled" | "cancelled" | "killed");
        matches!(&*self.state, "failure" | "error") && !said.split(|c: char| !c.is_alphabetic()).any(is_called_off)
    }
}

impl Build {
    pub fn has_failed(&self) -> bool {
        match self {
            Self::Workflow(run) => is_failure(run.conclusion.as_deref()),
            Self::Check(run) => is_failure(run.conclusion.as_deref()),
            Self::Status(status) => status.is_red() && !status.context.eq_ignore_ascii_case(CommitStatus::OWN_CONTEXT),
        }
    }

    /// Whether it is a GitHub Actions job. Only its workflow's result counts, since a job may be allowed to fail.
    pub fn is_part_of_workflow(&self) -> bool {
        matches!(self, Self::Check(CheckRun { app: Some(CheckApp { slug: Some(slug) }), .. }) if slug == "github-actions")
    }

    pub fn trigger(&self, repo: &RepoName, branch: String, commit: CommitId) -> Trigger {
        let build = match self {
            Self::Workflow(run) => format!("workflow-{}-{}", run.id, run.run_attempt.unwrap_or(1)),
            Self::Check(run) => format!("check-{}", run.id),
            Self::Status(status) => format!("status-{}", status.id),
        };
        Trigger::BuildFailed { repo: repo.clone(), branch, commit, build }
    }
}

impl Api {
    /// The failed builds of `commit`. Empty if the list has not changed since `etag`.
    pub async fn failed_builds(
        &self,
        source: Source,
        repo: &RepoName,
        commit: &CommitId,
        etag: &mut Option<String>,
    ) -> Result<Vec<Build>> {
        let (action, url) = match source {
            Source::Workflows => {
                ("list the workflow runs", self.url(repo, &["actions", "runs"]).with("head_sha", commit.as_str()))
            }
            Source::Checks => ("list the check runs", self.url(repo, &["commits", commit.as_str(), "check-runs"])),
            Source::Statuses => ("list the commit statuses", self.url(repo, &["commits", commit.as_str(), "status"])),
        };
        let first = self.get(action, &url.with("per_page", "100"), etag.as_deref()).await?;
        if first.status() == StatusCode::NOT_MODIFIED {
            return Ok(Vec::new());
        }
        // An ETag covers only its own page, so keep it only for a list of one page.
        let new_etag = if let Ok(None) = first.next_page().await { first.etag() } else { None };
        let mut builds = self.list_from(first, Page::builds).await?;
        *etag = new_etag;

        // Workflow runs are listed newest first, superseded ones included. The other lists hold only the latest of each
        // name.
        let mut workflows = HashSet::new();
        builds.retain(|build| match build {
            Build::Workflow(run) => {
                run.is_of(repo) && workflows.insert((run.workflow_id, run.event.clone())) && build.has_failed()
            }
            _ => build.has_failed(),
        });
        Ok(builds)
    }
}
