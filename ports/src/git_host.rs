use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{
    ClosedPull, Comment, CommitId, CommitStatus, FailedJob, Failure, HostDialect, NewPull, NewReview, PullRequest,
    PullThread, RepoName, ReviewThread, Submitted, Timestamp, Trigger, UniqueId,
};

use crate::{Comments, Result};

/// Where pull requests live.
#[async_trait]
pub trait GitHost: Comments<PullThread> {
    /// Its words, addresses and limits.
    fn dialect(&self) -> HostDialect {
        HostDialect::default()
    }

    async fn pull(&self, repo: &RepoName, number: u64) -> Result<PullRequest>;

    /// The tip that `branch` had at `at`, by the host's clock. `None` if it has not moved since, or the host keeps no record.
    async fn former_tip(&self, _repo: &RepoName, _branch: &str, _at: Timestamp) -> Result<Option<CommitId>> {
        Ok(None)
    }

    /// The open pull request whose head is this branch of `repo` itself.
    async fn find_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<PullRequest>>;

    /// Whether this branch of `repo` has a pull request, or had one that was merged or closed.
    async fn has_had_pull(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        Ok(self.find_pull(repo, branch).await?.is_some())
    }

    /// The latest pull request from this branch of `repo` that was merged or closed.
    async fn closed_pull(&self, _repo: &RepoName, _branch: &str) -> Result<Option<ClosedPull>> {
        Ok(None)
    }

    /// Refuses, and says what to fix, if CAF could not open a pull request into `base_branch`. It changes nothing.
    async fn check(&self, _repo: &RepoName, _base_branch: &str) -> Result<()> {
        Ok(())
    }

    /// If the branch already has one, this fails as transient, and the retry finds it with [`GitHost::find_pull`].
    async fn open_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<PullRequest>;

    async fn set_body(&self, repo: &RepoName, number: u64, body: &str) -> Result<()>;

    async fn set_draft(&self, repo: &RepoName, pull: &PullRequest, draft: bool) -> Result<()>;

    async fn set_status(&self, repo: &RepoName, status: &CommitStatus) -> Result<()>;

    /// Every inline thread, with all its comments.
    async fn review_threads(&self, repo: &RepoName, number: u64) -> Result<Vec<ReviewThread>>;

    /// Completes a writer's trigger in one of its repositories with what its webhook could not tell, such as the exact
    /// time. `None` if it turns out to be no trigger.
    async fn confirm(&self, trigger: Trigger) -> Result<Option<Trigger>> {
        Ok(Some(trigger))
    }

    /// The text of every submitted review, whatever its verdict, oldest first.
    async fn reviews(&self, _repo: &RepoName, _number: u64) -> Result<Vec<Comment>> {
        Ok(Vec::new())
    }

    /// Posts a review, marked so that [`GitHost::has_review`] finds it by `id`.
    async fn submit_review(&self, repo: &RepoName, number: u64, id: UniqueId, review: &NewReview) -> Result<Submitted>;

    async fn has_review(&self, repo: &RepoName, number: u64, id: UniqueId) -> Result<bool>;

    /// The first five jobs and statuses of `commit` that are failing now, except [`CommitStatus::OWN_CONTEXT`].
    async fn failed_jobs(&self, _repo: &RepoName, _commit: &CommitId) -> Result<Vec<FailedJob>> {
        Ok(Vec::new())
    }

    /// Every open pull request into `base_branch`.
    async fn open_pulls(&self, _repo: &RepoName, _base_branch: &str) -> Result<Vec<PullRequest>> {
        Ok(Vec::new())
    }
}

/// The git hosts, each under its [`RepoName::host`].
#[derive(Clone, Default)]
pub struct GitHosts(BTreeMap<Option<String>, Arc<dyn GitHost>>);

impl GitHosts {
    /// It replaces a host of the same name.
    pub fn with(mut self, name: Option<&str>, host: Arc<dyn GitHost>) -> Self {
        self.0.insert(name.map(String::from), host);
        self
    }

    pub fn of(&self, repo: &RepoName) -> Result<&dyn GitHost> {
        let unknown = || Failure::refused(format!("No git host is configured for {repo}."));
        self.0.get(&repo.host().map(String::from)).map(Arc::as_ref).ok_or_else(unknown)
    }
}
