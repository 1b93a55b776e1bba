//! Pull requests, their reviews and their statuses.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use caf_domain::{
    ClosedPull, Comment, CommitId, CommitStatus, FailedJob, Failure, NewPull, NewReview, PullRequest, RepoName,
    ReviewKind, ReviewThread, Submitted, Timestamp, UniqueId,
};
use caf_ports::{GitHost, Result};
use http::{Method, StatusCode};
use serde_json::json;

use super::api::Api;
use super::{GitHub, wire};
use crate::web::mark;

#[async_trait]
impl GitHost for GitHub {
    async fn pull(&self, repo: &RepoName, number: u64) -> Result<PullRequest> {
        let url = self.api.url(repo, &["pulls", &number.to_string()]);
        Ok(self.api.get("show the pull request", &url, None).await?.json::<wire::Pull>()?.into_domain(repo))
    }

    /// Times are whole seconds. A push in the same second as `at` counts as later, since nobody can have reviewed it
    /// yet.
    async fn former_tip(&self, repo: &RepoName, branch: &str, at: Timestamp) -> Result<Option<CommitId>> {
        let url =
            self.api.url(repo, &["activity"]).with("ref", &format!("refs/heads/{branch}")).with("per_page", "100");
        let answer = self.api.get("list the branch's pushes", &url, None).await?;
        // An older Enterprise Server has no such list.
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let newest_first: Vec<wire::Push> = answer.json()?;
        Ok(newest_first.into_iter().take_while(|push| push.timestamp.0 >= at).last().map(|push| push.before))
    }

    async fn find_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<PullRequest>> {
        let open = self.api.pulls_of(repo, branch, "open").await?;
        Ok(open.into_iter().find(wire::Pull::is_own).map(|pull| pull.into_domain(repo)))
    }

    async fn has_had_pull(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        Ok(!self.api.pulls_of(repo, branch, "all").await?.is_empty())
    }

    async fn closed_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<ClosedPull>> {
        let all = self.api.pulls_of(repo, branch, "all").await?;
        Ok(all.iter().filter_map(wire::Pull::as_closed).max_by_key(|pull| pull.number))
    }

    async fn check(&self, repo: &RepoName, base_branch: &str) -> Result<()> {
        // No pull request can go from a branch to itself.
        let fields = json!({"head": base_branch, "base": base_branch});
        self.api.try_write("open a pull request", &self.api.url(repo, &["pulls"]), fields).await
    }

    async fn open_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<PullRequest> {
        let NewPull { head_branch, base_branch, title, body, draft, .. } = pull;
        let fields = json!({"head": head_branch, "base": base_branch, "title": title, "body": body, "draft": draft});
        let answer =
            self.api.write("open a pull request", Method::POST, &self.api.url(repo, &["pulls"]), fields).await?;
        if answer.is_invalid_because("pull request already exists") {
            return Err(Failure::transient(format!("GitHub already has a pull request for {head_branch}")));
        }
        Ok(answer.json::<wire::Pull>()?.into_domain(repo))
    }

    async fn set_body(&self, repo: &RepoName, number: u64, body: &str) -> Result<()> {
        let url = self.api.url(repo, &["pulls", &number.to_string()]);
        self.api.write("edit the pull request", Method::PATCH, &url, json!({"body": body})).await?.check()
    }

    async fn set_draft(&self, repo: &RepoName, pull: &PullRequest, draft: bool) -> Result<()> {
        self.api.set_draft(repo, &pull.node_id, draft).await
    }

    async fn set_status(&self, repo: &RepoName, status: &CommitStatus) -> Result<()> {
        let url = self.api.url(repo, &["statuses", status.commit.as_str()]);
        let state = if status.passed { "success" } else { "failure" };
        let fields = json!({"state": state, "context": status.context, "description": status.description});
        self.api.write("set a commit status", Method::POST, &url, fields).await?.check()
    }

    async fn review_threads(&self, repo: &RepoName, number: u64) -> Result<Vec<ReviewThread>> {
        let url = self.api.url(repo, &["pulls", &number.to_string(), "comments"]);
        let mut comments: Vec<wire::Comment> = self.api.list("list the review comments", url).await?;
        if comments.is_empty() {
            return Ok(Vec::new());
        }
        comments.sort_by_key(|comment| (comment.in_reply_to_id.is_some(), comment.created_at, comment.id));
        let resolved = self.api.resolved_roots(repo, number).await?;

        let (mut threads, mut positions) = (Vec::new(), HashMap::new());
        for mut comment in comments {
            let position = *positions.entry(comment.root()).or_insert_with(|| {
                // An outdated comment has only the lines that it was written on.
                let (start_line, line) = match comment.line {
                    Some(_) => (comment.start_line, comment.line),
                    None => (comment.original_start_line, comment.original_line),
                };
                threads.push(ReviewThread {
                    root: comment.root(),
                    path: comment.path.take().unwrap_or_default(),
                    start_line,
                    line,
                    diff_hunk: comment.diff_hunk.take().unwrap_or_default(),
                    resolved: resolved.contains(&comment.id.to_string()),
                    edited: BTreeMap::new(),
                    comments: Vec::new(),
                });
                threads.len() - 1
            });
            let edited = comment.updated_at.filter(|updated| *updated > comment.created_at);
            let (thread, comment) = (&mut threads[position], Comment::from(comment));
            thread.edited.extend(edited.map(|at| (comment.id.clone(), at.0)));
            thread.comments.push(comment);
        }
        Ok(threads)
    }

    async fn reviews(&self, repo: &RepoName, number: u64) -> Result<Vec<Comment>> {
        Ok(self.api.reviews(repo, number).await?.into_iter().filter_map(wire::Review::into_comment).collect())
    }

    async fn submit_review(&self, repo: &RepoName, number: u64, id: UniqueId, review: &NewReview) -> Result<Submitted> {
        let event = match review.kind {
            ReviewKind::Approve => "APPROVE",
            ReviewKind::RequestChanges => "REQUEST_CHANGES",
            ReviewKind::Comment => "COMMENT",
        };
        let url = self.api.url(repo, &["pulls", &number.to_string(), "reviews"]);
        let fields = json!({"commit_id": review.commit, "event": event, "body": mark::add(&review.body, id)});
        let answer = self.api.write("post a review", Method::POST, &url, fields).await?;
        if answer.is_invalid_because("your own pull request") {
            return Ok(Submitted::OwnPullRequest);
        }
        answer.check().map(|()| Submitted::Posted)
    }

    async fn has_review(&self, repo: &RepoName, number: u64, id: UniqueId) -> Result<bool> {
        for review in self.api.reviews(repo, number).await? {
            if self.posted(repo, id, review.user.as_ref(), review.body.as_deref()).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn failed_jobs(&self, repo: &RepoName, commit: &CommitId) -> Result<Vec<FailedJob>> {
        self.jobs_that_failed(repo, commit).await
    }

    async fn open_pulls(&self, repo: &RepoName, base_branch: &str) -> Result<Vec<PullRequest>> {
        let open = self.api.pulls(repo, "open", ("base", base_branch)).await?;
        Ok(open.into_iter().map(|pull| pull.into_domain(repo)).collect())
    }
}

impl Api {
    async fn pulls(&self, repo: &RepoName, state: &str, (filter, value): (&str, &str)) -> Result<Vec<wire::Pull>> {
        let url = self.url(repo, &["pulls"]).with("state", state).with(filter, value);
        self.list("list the pull requests", url).await
    }

    /// GitHub ignores a `head` filter that it cannot parse, so the result is filtered again here.
    async fn pulls_of(&self, repo: &RepoName, branch: &str, state: &str) -> Result<Vec<wire::Pull>> {
        let listed = self.pulls(repo, state, ("head", &format!("{}:{branch}", repo.owner()))).await?;
        Ok(listed.into_iter().filter(|pull| pull.head.branch == branch).collect())
    }

    /// Oldest first.
    pub async fn reviews(&self, repo: &RepoName, number: u64) -> Result<Vec<wire::Review>> {
        self.list("list the reviews", self.url(repo, &["pulls", &number.to_string(), "reviews"])).await
    }
}
