//! Merge requests, their reviews and their statuses.

use async_trait::async_trait;
use caf_domain::{
    ClosedPull, Comment, CommitId, CommitStatus, FailedJob, Failure, HostDialect, NewPull, NewReview, PullRequest,
    PullThread, RepoName, ReviewKind, ReviewThread, Submitted, Timestamp, Trigger, UniqueId,
};
use caf_ports::{Comments, GitHost, Result};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::Api;
use super::comments::Place;
use super::wire::{MergeRequest, Time};
use super::{GitLab, quick_actions};
use crate::web::service::unless_refused;

/// A merge request is a Draft if its title starts with one of these, in any letter case. The API has no other switch.
const DRAFT_MARKS: [&str; 3] = ["Draft:", "[Draft]", "(Draft)"];
const DRAFT: &str = "Draft: ";
const MOST_TITLE_CHARS: usize = 255;

#[async_trait]
impl GitHost for GitLab {
    fn dialect(&self) -> HostDialect {
        let mut dialect = HostDialect::default();
        dialect.pull = "merge request";
        dialect.takes_no_verdict = "CAF gives no formal verdict on GitLab";
        dialect.file_page = "/-/blob/{ref}/{path}";
        dialect.raw_file = "/-/raw/{ref}/{path}";
        (dialect.template_folders, dialect.template_names) = (&[".gitlab/merge_request_templates"], &["default.md"]);
        dialect.most_title_chars = MOST_TITLE_CHARS - DRAFT.len();
        dialect.closes_from_code = true;
        dialect
    }

    async fn pull(&self, repo: &RepoName, number: u64) -> Result<PullRequest> {
        into_domain(self.api.merge_request(repo, number).await?, repo)
    }

    /// The commit that the branch's open merge request showed then.
    async fn former_tip(&self, repo: &RepoName, branch: &str, at: Timestamp) -> Result<Option<CommitId>> {
        let Some(open) = self.api.pulls_of(repo, branch, "opened").await?.pop() else { return Ok(None) };
        self.api.former_head(repo, open.iid, at).await
    }

    async fn find_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<PullRequest>> {
        self.api.pulls_of(repo, branch, "opened").await?.pop().map(|open| into_domain(open, repo)).transpose()
    }

    async fn has_had_pull(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        Ok(!self.api.pulls_of(repo, branch, "all").await?.is_empty())
    }

    async fn closed_pull(&self, repo: &RepoName, branch: &str) -> Result<Option<ClosedPull>> {
        let all = self.api.pulls_of(repo, branch, "all").await?;
        Ok(all.iter().filter_map(MergeRequest::as_closed).max_by_key(|pull| pull.number))
    }

    async fn check(&self, repo: &RepoName, base_branch: &str) -> Result<()> {
        self.api.check_merge_requests(repo, base_branch).await
    }

    /// GitLab answers 409 if the branch already has one, which counts as transient.
    async fn open_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<PullRequest> {
        let fields = json!({
            "source_branch": pull.head_branch,
            "target_branch": pull.base_branch,
            "title": titled(&pull.title, pull.draft),
            "description": quick_actions::defuse(&pull.body),
        });
        into_domain(self.api.in_project("open a merge request", repo, &["merge_requests"]).create(fields).await?, repo)
    }

    async fn set_body(&self, repo: &RepoName, number: u64, body: &str) -> Result<()> {
        self.api.edit_pull(repo, number, "description", quick_actions::defuse(body)).await
    }

    /// The title is read again, since a person may have changed it after `pull` was read.
    async fn set_draft(&self, repo: &RepoName, pull: &PullRequest, draft: bool) -> Result<()> {
        let current = self.api.merge_request(repo, pull.number).await?;
        let (title, is_draft) = split_title(&current.title);
        if is_draft == draft {
            return Ok(());
        }
        self.api.edit_pull(repo, pull.number, "title", titled(title, draft)).await
    }

    async fn set_status(&self, repo: &RepoName, status: &CommitStatus) -> Result<()> {
        let state = if status.passed { "success" } else { "failed" };
        let fields = json!({"state": state, "name": status.context, "description": status.description});
        let call = self.api.in_project("set a commit status", repo, &["statuses", status.commit.as_str()]);
        call.write(Method::POST, fields).await
    }

    async fn review_threads(&self, repo: &RepoName, number: u64) -> Result<Vec<ReviewThread>> {
        self.api.inline_threads(repo, number).await
    }

    async fn confirm(&self, trigger: Trigger) -> Result<Option<Trigger>> {
        // What was deleted meanwhile is refused.
        Ok(unless_refused(self.confirmed(trigger).await)?.flatten())
    }

    /// GitLab stores a review's text as an ordinary note, so the conversation lists it.
    async fn reviews(&self, _repo: &RepoName, _number: u64) -> Result<Vec<Comment>> {
        Ok(Vec::new())
    }

    /// A review is a note. An approval by the token's user could let a change merge that no person has read.
    async fn submit_review(&self, repo: &RepoName, number: u64, id: UniqueId, review: &NewReview) -> Result<Submitted> {
        if review.kind != ReviewKind::Comment {
            return Ok(Submitted::OwnPullRequest);
        }
        self.post(&PullThread::conversation(repo, number), id, &review.body).await.map(|_| Submitted::Posted)
    }

    async fn has_review(&self, repo: &RepoName, number: u64, id: UniqueId) -> Result<bool> {
        Ok(!self.find(&PullThread::conversation(repo, number), id).await?.is_empty())
    }

    async fn failed_jobs(&self, repo: &RepoName, commit: &CommitId) -> Result<Vec<FailedJob>> {
        self.jobs_that_failed(repo, commit).await
    }

    async fn open_pulls(&self, repo: &RepoName, base_branch: &str) -> Result<Vec<PullRequest>> {
        let open = self.api.pulls(repo, "opened", ("target_branch", base_branch)).await?;
        // One that has no commit yet cannot be in conflict.
        Ok(open.into_iter().filter_map(|pull| into_domain(pull, repo).ok()).collect())
    }
}

impl Api {
    pub async fn merge_request(&self, repo: &RepoName, number: u64) -> Result<MergeRequest> {
        self.at("show the merge request", &Place::pull(repo, number), &[]).get().await
    }

    /// The merge request's head at `at`. `None` if nothing has been pushed since.
    pub async fn former_head(&self, repo: &RepoName, number: u64, at: Timestamp) -> Result<Option<CommitId>> {
        /// GitLab makes one for each push.
        #[derive(Deserialize)]
        struct Version {
            created_at: Time,
            head_commit_sha: Option<CommitId>,
        }
        let call = self.at("list the merge request's versions", &Place::pull(repo, number), &["versions"]);
        let mut newest_first = call.list::<Version>().await?;
        let later = newest_first.iter().take_while(|version| version.created_at.0 >= at).count();
        // The first version is made a moment after the merge request, so it stands for any earlier time.
        newest_first.truncate(later + 1);
        Ok(newest_first.into_iter().skip(1).next_back().and_then(|version| version.head_commit_sha))
    }

    async fn edit_pull(&self, repo: &RepoName, number: u64, field: &str, text: String) -> Result<()> {
        self.at("edit the merge request", &Place::pull(repo, number), &[])
            .write(Method::PUT, json!({field: text}))
            .await
    }

    async fn pulls(&self, repo: &RepoName, state: &str, (filter, value): (&str, &str)) -> Result<Vec<MergeRequest>> {
        let call = self.in_project("list the merge requests", repo, &["merge_requests"]);
        call.with("state", state).with(filter, value).list().await
    }

    /// Newest first. GitLab also lists those from a fork's branch of the same name, which are left out here.
    async fn pulls_of(&self, repo: &RepoName, branch: &str, state: &str) -> Result<Vec<MergeRequest>> {
        let listed = self.pulls(repo, state, ("source_branch", branch)).await?;
        Ok(listed.into_iter().filter(MergeRequest::is_own).collect())
    }
}

fn into_domain(pull: MergeRequest, repo: &RepoName) -> Result<PullRequest> {
    let (open, is_own, (title, draft)) = (pull.is_open(), pull.is_own(), split_title(&pull.title));
    let unprepared =
        || Failure::transient(format!("GitLab has not yet found the commits of merge request !{}", pull.iid));
    Ok(PullRequest {
        number: pull.iid,
        node_id: String::new(),
        url: pull.web_url,
        title: title.into(),
        body: quick_actions::restore(&pull.description.unwrap_or_default()),
        open,
        draft,
        head_branch: pull.source_branch,
        head_commit: pull.sha.ok_or_else(unprepared)?,
        // GitLab gives only a fork's id, and CAF needs to know no more than that it is one.
        head_repo: is_own.then(|| repo.clone()),
    })
}

/// The title without its Draft marks, and whether it had any.
fn split_title(title: &str) -> (&str, bool) {
    let starts = |text: &str, mark: &str| text.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark));
    let mut rest = title;
    while let Some(mark) = DRAFT_MARKS.iter().find(|mark| starts(rest, mark)) {
        rest = rest[mark.len()..].trim_start();
    }
    (rest, rest.len() < title.len())
}

fn titled(title: &str, draft: bool) -> String {
    if draft { DRAFT } else { "" }.chars().chain(title.chars()).take(MOST_TITLE_CHARS).collect()
}
