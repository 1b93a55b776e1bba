//! The fields of GitHub's objects that CAF reads, alike in the REST API and in webhooks.

use std::time::Duration;

use caf_domain::{
    Blocker, Brief, ClosedPull, CommentId, CommitId, PullRequest, RepoName, Target, Timestamp, TrackerName, Trigger,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::web::values::DateTime;
use crate::web::{mark, numbered};

#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// A deleted account is `null` in the API, and "ghost" on the site.
pub(super) fn login(user: Option<User>) -> String {
    user.map_or_else(|| "ghost".into(), |user| user.login)
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub name: String,
}

impl Label {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub full_name: RepoName,
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    #[serde(default)]
    pub labels: Vec<Label>,
    pub updated_at: DateTime,
    pub closed_at: Option<DateTime>,
    state: Option<String>,
    user: Option<User>,
    html_url: Option<String>,
    repository_url: Option<String>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub fn is_pull(&self) -> bool {
        self.pull_request.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }

    pub fn into_ready(self, repo: &RepoName, by: Option<User>, at: Timestamp) -> Trigger {
        let (target, brief) = self.into_brief(repo);
        Trigger::Ready { target, brief, by: login(by), at }
    }

    pub fn into_brief(self, repo: &RepoName) -> (Target, Brief) {
        let (target, issue) = ticket(repo, self.number);
        let brief = Brief {
            issue,
            title: self.title,
            description: self.body.unwrap_or_default(),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            author: self.user.map(|user| user.login),
            url: self.html_url,
        };
        (target, brief)
    }

    /// `near` is the repository of the blocked issue. The blocker may be in another.
    pub fn into_blocker(self, near: &RepoName) -> Blocker {
        let named = self.repository_url.and_then(|url| url.rsplit_once("/repos/")?.1.parse().ok());
        let repo = named.as_ref().unwrap_or(near);
        Blocker { issue: ticket(repo, self.number).1, name: format!("{repo}#{}", self.number) }
    }

    pub fn into_closed(self, repo: &RepoName) -> Trigger {
        let (target, issue) = ticket(repo, self.number);
        Trigger::Closed { target, issue, at: self.closed_at.unwrap_or(self.updated_at).0 }
    }

    /// For a deleted or transferred issue. GitHub gives no time for that, so this uses one just after its last update,
    /// which may have been the ready label.
    pub fn into_gone(self, repo: &RepoName) -> Trigger {
        let (target, issue) = ticket(repo, self.number);
        Trigger::Closed { target, issue, at: self.updated_at.0 + Duration::from_secs(1) }
    }
}

fn ticket(repo: &RepoName, number: u64) -> (Target, caf_domain::Issue) {
    numbered::ticket(TrackerName::GITHUB, repo, number)
}

/// A conversation comment or an inline one. Only inline ones have `in_reply_to_id` and the fields after it.
#[derive(Deserialize)]
pub(super) struct Comment {
    pub id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    pub created_at: DateTime,
    pub updated_at: Option<DateTime>,
    pub html_url: Option<String>,
    author_association: Option<String>,
    pub in_reply_to_id: Option<u64>,
    pub path: Option<String>,
    pub start_line: Option<u64>,
    pub original_start_line: Option<u64>,
    pub line: Option<u64>,
    pub original_line: Option<u64>,
    pub diff_hunk: Option<String>,
}

impl Comment {
    /// The first comment of its inline thread.
    pub fn root(&self) -> CommentId {
        CommentId(self.in_reply_to_id.unwrap_or(self.id).to_string())
    }

    pub fn into_issue_comment(self, repo: &RepoName, number: u64) -> Trigger {
        let (target, issue) = ticket(repo, number);
        self.into_trigger(|comment| Trigger::IssueComment { target, issue, comment })
    }

    pub fn into_pull_comment(self, repo: &RepoName, number: u64) -> Trigger {
        self.into_trigger(|comment| Trigger::PullComment { repo: repo.clone(), number, comment })
    }

    fn into_trigger(self, trigger: impl FnOnce(caf_domain::Comment) -> Trigger) -> Trigger {
        let is_members = matches!(self.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
        let trigger = trigger(self.into());
        if is_members { trigger.by_member() } else { trigger }
    }

    /// `None` for the comment that starts a thread.
    pub fn into_reply(self, repo: &RepoName, number: u64) -> Option<Trigger> {
        self.in_reply_to_id?;
        Some(Trigger::Reply { repo: repo.clone(), number, root: self.root(), comment: self.into() })
    }
}

impl From<Comment> for caf_domain::Comment {
    fn from(comment: Comment) -> Self {
        said(comment.id, comment.user, comment.body, comment.created_at)
    }
}

fn said(id: u64, user: Option<User>, body: Option<String>, at: DateTime) -> caf_domain::Comment {
    let body = body.unwrap_or_default();
    let by_bot = user.as_ref().is_some_and(|user| user.kind.as_deref() == Some("Bot"));
    let (voice, body) = mark::read(&body, by_bot);
    caf_domain::Comment { id: CommentId(id.to_string()), author: login(user), voice, body: body.into(), at: at.0 }
}

#[derive(Deserialize)]
pub(super) struct Review {
    id: u64,
    pub user: Option<User>,
    pub body: Option<String>,
    state: String,
    submitted_at: Option<DateTime>,
}

impl Review {
    /// The API writes states in capitals, and webhooks do not.
    pub fn is(&self, state: &str) -> bool {
        self.state.eq_ignore_ascii_case(state)
    }

    /// `None` while it is pending.
    pub fn into_comment(self) -> Option<caf_domain::Comment> {
        Some(said(self.id, self.user, self.body, self.submitted_at?))
    }

    /// `None` unless it requests changes.
    pub fn into_request(self, repo: &RepoName, number: u64) -> Option<Trigger> {
        let review = Some(self).filter(|review| review.is("changes_requested"))?.into_comment()?;
        Some(Trigger::ChangesRequested { repo: repo.clone(), number, review })
    }
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub sha: CommitId,
}

#[derive(Deserialize)]
pub(super) struct Pull {
    pub number: u64,
    node_id: String,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    #[serde(default)]
    pub draft: bool,
    pub head: Head,
    base: Base,
    updated_at: Option<DateTime>,
    closed_at: Option<DateTime>,
    /// Used instead of `merged`, which lists of pull requests lack.
    merged_at: Option<DateTime>,
    merged: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Head {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: CommitId,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Base {
    repo: Repository,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Its head is in the repository itself, and not in a fork.
    pub fn is_own(&self) -> bool {
        self.head.repo.as_ref().is_some_and(|head| head.full_name.is(&self.base.repo.full_name))
    }

    pub fn updated(&self) -> Timestamp {
        self.updated_at.map(|at| at.0).unwrap_or_default()
    }

    pub fn into_closed(self, repo: &RepoName) -> Option<Trigger> {
        let at = self.closed_at.filter(|_| self.is_own())?.0;
        let merged = self.is_merged();
        Some(Trigger::PullClosed { repo: repo.clone(), number: self.number, branch: self.head.branch, merged, at })
    }

    pub fn as_closed(&self) -> Option<ClosedPull> {
        let closed_at = self.closed_at.filter(|_| self.is_own() && !self.is_open())?.0;
        Some(ClosedPull { number: self.number, merged: self.is_merged(), closed_at })
    }

    fn is_merged(&self) -> bool {
        self.merged.unwrap_or(self.merged_at.is_some())
    }

    /// A renamed repository still answers to its old name, so its own branches are reported under the name `asked`.
    pub fn into_domain(self, asked: &RepoName) -> PullRequest {
        let (open, is_own) = (self.is_open(), self.is_own());
        PullRequest {
            number: self.number,
            node_id: self.node_id,
            url: self.html_url,
            title: self.title,
            body: self.body.unwrap_or_default(),
            open,
            draft: self.draft,
            head_branch: self.head.branch,
            head_commit: self.head.sha,
            head_repo: self.head.repo.map(|repo| if is_own { asked.clone() } else { repo.full_name }),
        }
    }
}

/// An entry of a repository's activity: a branch moved away from `before`.
#[derive(Deserialize)]
pub(super) struct Push {
    pub before: CommitId,
    pub timestamp: DateTime,
}
