//! Fetches the failed jobs of a commit, with their logs.

use std::collections::HashSet;

use caf_domain::{CommitId, CommitStatus, FailedJob, RepoName};
use caf_ports::Result;
use serde::Deserialize;

use super::GitLab;
use super::api::Api;
use super::wire::{MergeRequest, Pipeline};
use crate::web::log::{Excerpt, LogFormat, MOST_JOBS};
use crate::web::service::unless_refused;

/// The runner marks no errors, and adds little after the script, so the log's end is kept.
const RUNNER_LOG: LogFormat = LogFormat { error: None, unmarked };
/// How many pipelines are read for one that failed: itself, and its children.
const MOST_PIPELINES: usize = 10;

/// A job, a trigger job, or a status that another service reported.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    allow_failure: Option<bool>,
    web_url: Option<String>,
    failure_reason: Option<String>,
    downstream_pipeline: Option<Pipeline>,
    pipeline_id: Option<u64>,
    target_url: Option<String>,
    description: Option<String>,
}

/// One reason why a pipeline is red.
pub(super) struct Cause {
    name: String,
    url: Option<String>,
    /// The id of the job whose log tells more.
    job: Option<u64>,
    /// What GitLab says of it, for when there is no log.
    summary: String,
}

impl Job {
    fn is_red(&self) -> bool {
        self.status == "failed" && self.allow_failure != Some(true)
    }

    fn into_cause(self, has_log: bool) -> Cause {
        let reason = self.failure_reason.map(|reason| format!("Its log could not be read. GitLab says: {reason}"));
        let summary = self.description.or(reason).unwrap_or_else(|| "It failed, and GitLab does not say why.".into());
        Cause { name: self.name, url: self.target_url.or(self.web_url), job: has_log.then_some(self.id), summary }
    }
}

impl GitLab {
    pub(super) async fn jobs_that_failed(&self, repo: &RepoName, commit: &CommitId) -> Result<Vec<FailedJob>> {
        let mut causes = Vec::new();
        for pipeline in unless_refused(self.api.red_pipelines(repo, commit).await)?.unwrap_or_default() {
            causes.extend(self.api.causes(repo, &pipeline).await?);
        }
        let mut jobs = Vec::new();
        for Cause { name, url, job, summary } in causes.into_iter().take(MOST_JOBS) {
            let log = match job {
                Some(job) => unless_refused(self.log_of(repo, job).await)?.filter(|log| !log.is_empty()),
                None => None,
            };
            let log = log.unwrap_or_else(|| Excerpt::new(RUNNER_LOG, &self.redactor).of(&summary));
            jobs.push(FailedJob { name, url, log });
        }
        Ok(jobs)
    }

    async fn log_of(&self, repo: &RepoName, job: u64) -> Result<String> {
        let mut excerpt = Excerpt::new(RUNNER_LOG, &self.redactor);
        let call = self.api.in_project("show a job's log", repo, &["jobs", &job.to_string(), "trace"]);
        call.stream(|bytes| excerpt.push(bytes)).await?;
        Ok(excerpt.finish())
    }
}

impl Api {
    /// The failed pipelines of `commit` that no newer one of the same kind has replaced.
    async fn red_pipelines(&self, repo: &RepoName, commit: &CommitId) -> Result<Vec<Pipeline>> {
        let call = self.in_project("list the pipelines", repo, &["pipelines"]).with("sha", commit.as_str());
        let (mut newest_first, mut kinds) = (call.list::<Pipeline>().await?, HashSet::new());
        newest_first.retain(|it| kinds.insert((it.reference.clone(), it.source.clone())) && it.has_failed());
        if !newest_first.is_empty() {
            return Ok(newest_first);
        }
        // A pipeline for merged results tests a temporary commit, so only the merge request leads to it.
        let path = ["repository", "commits", commit.as_str(), "merge_requests"];
        let pulls = self.in_project("list the commit's merge requests", repo, &path).list::<MergeRequest>().await?;
        let is_its = |pull: &&MergeRequest| pull.is_open() && pull.is_own() && pull.sha.as_ref() == Some(commit);
        let Some(pull) = pulls.iter().find(is_its) else { return Ok(Vec::new()) };
        Ok(self.merge_request(repo, pull.iid).await?.head_pipeline.into_iter().filter(Pipeline::has_failed).collect())
    }

    /// Why a pipeline failed. CAF's own status is one of its jobs too: if only that is red, this is empty.
    pub async fn causes(&self, repo: &RepoName, pipeline: &Pipeline) -> Result<Vec<Cause>> {
        let (mut causes, mut seen, mut pipelines) = (Vec::new(), HashSet::new(), vec![pipeline.id]);
        for next in 0.. {
            let Some(&id) = pipelines.get(next) else { break };
            let (jobs, triggers) =
                (self.failed_in(repo, id, "jobs").await?, self.failed_in(repo, id, "bridges").await?);
            seen.extend(jobs.iter().chain(&triggers).map(|job| job.id));
            causes.extend(jobs.into_iter().filter(Job::is_red).map(|job| job.into_cause(true)));
            for trigger in triggers.into_iter().filter(Job::is_red) {
                // Another project's logs are not for this project's agents.
                let is_child =
                    |child: &&Pipeline| child.project_id.is_some() && child.project_id == pipeline.project_id;
                match trigger.downstream_pipeline.as_ref().filter(is_child) {
                    Some(child) if pipelines.len() < MOST_PIPELINES => pipelines.push(child.id),
                    _ => causes.push(trigger.into_cause(false)),
                }
            }
        }

        // Only this list has other services' statuses. It repeats the jobs, and cannot tell them apart.
        let path = ["repository", "commits", pipeline.sha.as_str(), "statuses"];
        let call =
            self.in_project("list the commit statuses", repo, &path).with("pipeline_id", &pipeline.id.to_string());
        let mut statuses = unless_refused(call.list::<Job>().await)?.unwrap_or_default();
        statuses
            .retain(|it| it.is_red() && !seen.contains(&it.id) && it.pipeline_id.is_none_or(|id| id == pipeline.id));
        if causes.is_empty() && statuses.is_empty() {
            let summary = "It names no job that failed. Its configuration may be invalid.".into();
            causes.push(Cause { name: "Pipeline".into(), url: pipeline.web_url.clone(), job: None, summary });
        }
        statuses.retain(|status| !status.name.eq_ignore_ascii_case(CommitStatus::OWN_CONTEXT));
        causes.extend(statuses.into_iter().map(|status| status.into_cause(false)));
        Ok(causes)
    }

    /// `kind` is `jobs`, or `bridges` for trigger jobs. Neither list has a job that was retried.
    async fn failed_in(&self, repo: &RepoName, pipeline: u64, kind: &str) -> Result<Vec<Job>> {
        let call = self.in_project("list a pipeline's jobs", repo, &["pipelines", &pipeline.to_string(), kind]);
        Ok(unless_refused(call.with("scope[]", "failed").list().await)?.unwrap_or_default())
    }
}

/// After its time, a line names its stream: `01O ` or `00E `, or with a `+` if it continues the last line. A section's
/// mark ends with `\r`, so it arrives as a line of its own.
fn unmarked(line: &str) -> &str {
    let text = match line.as_bytes() {
        [b'0'..=b'9', b'0'..=b'9' | b'a'..=b'f', b'O' | b'E', b' ' | b'+', ..] => &line[4..],
        _ => line,
    };
    if text.starts_with("section_start:") || text.starts_with("section_end:") { "" } else { text }
}
