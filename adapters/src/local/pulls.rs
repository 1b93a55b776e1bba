use async_trait::async_trait;
use caf_domain::{
    CommitStatus, Failure, NewPull, NewReview, PullRequest, PullThread, RepoName, ReviewThread, Submitted, UniqueId,
};
use caf_ports::{Comments, GitHost, Result};

use super::{Local, State};

impl State {
    fn pull(&mut self, number: u64) -> Result<&mut PullRequest> {
        let pull = self.pulls.iter_mut().find(|pull| pull.number == number);
        pull.ok_or_else(|| Failure::refused(format!("There is no pull request {number}")))
    }

    fn pull_of(&self, repo: &RepoName, branch: &str) -> Option<PullRequest> {
        let in_repo = |pull: &PullRequest| pull.head_repo.as_ref().is_some_and(|head| head.is(repo));
        self.pulls.iter().find(|pull| pull.head_branch == branch && in_repo(pull)).cloned()
    }
}

#[async_trait]
impl GitHost for Local {
    async fn pull(&self, _repo: &RepoName, number: u64) -> Result<PullRequest> {
        let pull = self.state().pull(number)?.clone();
        Ok(self.at_head(pull))
    }

    async fn find_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<PullRequest>> {
        let pull = self.state().pull_of(repo, branch);
        Ok(pull.map(|pull| self.at_head(pull)))
    }

    async fn open_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<PullRequest> {
        let branch = &pull.head_branch;
        let head_commit =
            (self.head_of)(branch).ok_or_else(|| Failure::refused(format!("There is no branch {branch}")))?;
        let mut state = self.state();
        if state.pull_of(repo, branch).is_some() {
            return Err(Failure::transient(format!("{branch} has a pull request already")));
        }
        let opened = PullRequest {
            number: state.pulls.len() as u64 + 1,
            node_id: String::new(),
            url: branch.clone(),
            title: pull.title.clone(),
            body: pull.body.clone(),
            open: true,
            draft: pull.draft,
            head_branch: branch.clone(),
            head_commit,
            head_repo: Some(repo.clone()),
        };
        state.pulls.push(opened.clone());
        Ok(opened)
    }

    async fn set_body(&self, _repo: &RepoName, number: u64, body: &str) -> Result<()> {
        self.state().pull(number).map(|pull| pull.body = body.into())
    }

    async fn set_draft(&self, _repo: &RepoName, pull: &PullRequest, draft: bool) -> Result<()> {
        self.state().pull(pull.number).map(|pull| pull.draft = draft)
    }

    async fn set_status(&self, _repo: &RepoName, status: &CommitStatus) -> Result<()> {
        self.state().status = Some(status.clone());
        Ok(())
    }

    /// There is no diff to comment on here.
    async fn review_threads(&self, _repo: &RepoName, number: u64) -> Result<Vec<ReviewThread>> {
        self.state().pull(number).map(|_| Vec::new())
    }

    /// A review reads as one more of CAF's comments in the conversation.
    async fn submit_review(&self, repo: &RepoName, number: u64, id: UniqueId, review: &NewReview) -> Result<Submitted> {
        self.state().pull(number)?;
        self.post(&conversation(repo, number), id, &review.body).await.map(|_| Submitted::Posted)
    }

    async fn has_review(&self, repo: &RepoName, number: u64, id: UniqueId) -> Result<bool> {
        Ok(!self.find(&conversation(repo, number), id).await?.is_empty())
    }
}

fn conversation(repo: &RepoName, number: u64) -> PullThread {
    PullThread { repo: repo.clone(), number, root: None }
}
