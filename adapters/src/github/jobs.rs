//! Fetches the failed jobs of a commit, with their logs.

use caf_domain::{CommitId, FailedJob, Failure, RepoName};
use caf_ports::Result;
use http::StatusCode;
use serde::Deserialize;

use super::GitHub;
use super::builds::{Build, Source, WorkflowRun, is_failure};
use crate::web::checked_url;
use crate::web::log::{Excerpt, LogFormat, MOST_JOBS};
use crate::web::service::unless_refused;

const ACTIONS_LOG: LogFormat = LogFormat { error: Some("##[error]"), unmarked: |line| line };

#[derive(Deserialize)]
struct WorkflowJobs {
    jobs: Vec<WorkflowJob>,
}

#[derive(Deserialize)]
struct WorkflowJob {
    id: u64,
    name: String,
    html_url: Option<String>,
    conclusion: Option<String>,
    #[serde(default)]
    steps: Vec<WorkflowStep>,
}

#[derive(Deserialize)]
struct WorkflowStep {
    name: String,
    conclusion: Option<String>,
}

impl GitHub {
    pub(super) async fn jobs_that_failed(&self, repo: &RepoName, commit: &CommitId) -> Result<Vec<FailedJob>> {
        let (mut jobs, mut sees_workflows) = (Vec::new(), false);
        for source in Source::ALL {
            let builds = unless_refused(self.api.failed_builds(source, repo, commit, &mut None).await)?;
            sees_workflows |= source == Source::Workflows && builds.is_some();
            for build in builds.into_iter().flatten().filter(|build| !(sees_workflows && build.is_part_of_workflow())) {
                match build {
                    Build::Workflow(run) => jobs.extend(self.jobs_of(repo, run, MOST_JOBS - jobs.len()).await?),
                    Build::Check(run) => {
                        let said = [run.output.title, run.output.summary, run.output.text];
                        jobs.push(FailedJob { name: run.name, url: run.html_url, log: self.excerpt_of(said) });
                    }
                    Build::Status(status) => {
                        let log = self.excerpt_of([status.description]);
                        jobs.push(FailedJob { name: status.context, url: status.target_url, log });
                    }
                }
                if jobs.len() == MOST_JOBS {
                    return Ok(jobs);
                }
            }
        }
        Ok(jobs)
    }

    /// The run's failed jobs: at least one, and at most `room`.
    async fn jobs_of(&self, repo: &RepoName, run: WorkflowRun, room: usize) -> Result<Vec<FailedJob>> {
        let url = self.api.url(repo, &["actions", "runs", &run.id.to_string(), "jobs"]);
        let first = self.api.get("list the jobs", &url.with("filter", "latest").with("per_page", "100"), None).await?;
        let listed =
            unless_refused(self.api.list_from(first, |page: WorkflowJobs| page.jobs).await)?.unwrap_or_default();
        let (workflow, mut jobs) = (run.name.unwrap_or_else(|| "Workflow".into()), Vec::new());
        for job in listed.into_iter().filter(|job| is_failure(job.conclusion.as_deref())).take(room) {
            let log = unless_refused(self.log_of(repo, job.id).await)?.unwrap_or_else(|| {
                let failed = job.steps.iter().filter(|step| is_failure(step.conclusion.as_deref()));
                let steps = failed.map(|step| Some(format!("This step failed: {}", step.name)));
                self.excerpt_of([Some("Its log could not be read.".into())].into_iter().chain(steps))
            });
            jobs.push(FailedJob { name: format!("{workflow} / {}", job.name), url: job.html_url, log });
        }
        if jobs.is_empty() {
            jobs.push(FailedJob { name: workflow, url: run.html_url, log: "It names no job that failed.".into() });
        }
        Ok(jobs)
    }

    async fn log_of(&self, repo: &RepoName, job: u64) -> Result<String> {
        const ACTION: &str = "show a job's log";
        let url = self.api.url(repo, &["actions", "jobs", &job.to_string(), "logs"]);
        let (answer, mut excerpt) =
            (self.api.get(ACTION, &url, None).await?, Excerpt::new(ACTIONS_LOG, &self.redactor));
        let Some(location) = answer.reply.header("location").filter(|_| answer.status() == StatusCode::FOUND) else {
            answer.check()?;
            excerpt.push(&answer.reply.body);
            return Ok(excerpt.finish());
        };
        // The URL is signed, so it needs no token, and no error may quote it. A firewall may block its host for good,
        // which must not block the fix.
        let address = checked_url(location, "The address of a job's log")?;
        let unreachable = |_| Failure::refused("The download of a job's log failed. Can this machine reach its host?");
        let mut response = self.api.transport.http.client(&address)?.get(address).send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(self.api.service().failure(ACTION, response.status(), ""));
        }
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            excerpt.push(&chunk);
        }
        Ok(excerpt.finish())
    }

    fn excerpt_of(&self, paragraphs: impl IntoIterator<Item = Option<String>>) -> String {
        Excerpt::new(ACTIONS_LOG, &self.redactor).of(&paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n"))
    }
}
