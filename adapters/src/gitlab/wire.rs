//! The fields of GitLab's objects that CAF reads. An alias is a field's name in webhooks.

use std::time::Duration;

use caf_domain::{Brief, ClosedPull, CommitId, RepoName, Target, TicketKey, Timestamp, TrackerName, Trigger};
use serde::Deserialize;

use crate::web::numbered;
use crate::web::values::same_name;

/// The host's name in a [`RepoName`].
pub(super) const HOST: &str = "gitlab";

/// How long after its `updated_at` an item can still change. A label or note moves that only if it is over a minute
/// old, and the rest allows for GitLab's own delay.
pub(super) const UPDATE_LAG: Duration = Duration::from_secs(65);

/// A time in RFC 3339, or like `2016-08-12 15:23:28 UTC`, as webhooks had it before GitLab 19.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Time(pub Timestamp);

impl TryFrom<String> for Time {
    type Error = caf_domain::Invalid;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.replacen(' ', "T", 1).replace(" UTC", "Z").replace(' ', "").parse().map(Self)
    }
}

impl Time {
    /// For a time that is part of a source id, which must be the same in either format.
    pub fn in_seconds(self) -> Timestamp {
        self.0.whole_seconds()
    }
}

#[derive(Clone, Deserialize)]
pub(super) struct User {
    pub id: u64,
    pub username: String,
}

/// A name in an issue of the API, and an object everywhere else.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Label {
    Name(String),
    Object { name: String },
    InWebhook { title: String },
}

impl Label {
    pub fn name(&self) -> &str {
        let (Self::Name(name) | Self::Object { name } | Self::InWebhook { title: name }) = self;
        name
    }

    pub fn is(&self, name: &str) -> bool {
        same_name(self.name(), name)
    }
}

#[derive(Deserialize)]
pub(super) struct Issue {
    /// Its number in the project. `id` is a different one, for all of GitLab.
    pub iid: u64,
    title: String,
    description: Option<String>,
    state: String,
    #[serde(default)]
    pub labels: Vec<Label>,
    pub confidential: bool,
    #[serde(rename = "type")]
    kind: Option<String>,
    author: Option<User>,
    author_id: Option<u64>,
    #[serde(alias = "url")]
    web_url: Option<String>,
    created_at: Time,
    pub updated_at: Time,
    closed_at: Option<Time>,
    pub user_notes_count: Option<u64>,
}

impl Issue {
    /// Tasks and incidents share issues' numbers and lists, but are not tickets.
    pub fn is_ticket(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case("issue"))
    }

    pub fn is_closed(&self) -> bool {
        self.state == "closed"
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.is(name))
    }

    pub fn ticket(&self, repo: &RepoName) -> (Target, caf_domain::Issue) {
        numbered::ticket(TrackerName::GITLAB, repo, self.iid)
    }

    pub fn brief(&self, repo: &RepoName) -> (Target, Brief) {
        let (target, issue) = self.ticket(repo);
        let brief = Brief {
            issue,
            title: self.title.clone(),
            description: self.description.clone().unwrap_or_default(),
            labels: self.labels.iter().map(|label| label.name().into()).collect(),
            author: self.author.as_ref().map(|user| user.id).or(self.author_id).map(|id| id.to_string()),
            url: self.web_url.clone(),
        };
        (target, brief)
    }

    /// What it triggers by getting the ready label.
    pub fn labelled(&self, repo: &RepoName, by: &User, at: Timestamp) -> Trigger {
        if self.confidential {
            // A webhook and a poll can date a label differently, and each time would get its own refusal.
            return self.refused(repo, by, self.created_at);
        }
        let (target, brief) = self.brief(repo);
        Trigger::Ready { target, brief, by: by.id.to_string(), at: at.whole_seconds() }
    }

    /// For a request on a confidential issue.
    pub fn refused(&self, repo: &RepoName, by: &User, at: Time) -> Trigger {
        let (target, issue) = self.ticket(repo);
        Trigger::Confidential { target, issue, by: by.id.to_string(), at: at.in_seconds() }
    }

    pub fn closed(&self, repo: &RepoName) -> Trigger {
        let (target, issue) = self.ticket(repo);
        Trigger::Closed { target, issue, at: self.closed_at().in_seconds() }
    }

    pub fn closed_at(&self) -> Time {
        self.closed_at.unwrap_or(self.updated_at)
    }
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub id: CommitId,
}

#[derive(Deserialize)]
pub(super) struct MergeRequest {
    pub iid: u64,
    pub title: String,
    pub description: Option<String>,
    state: String,
    #[serde(alias = "url")]
    pub web_url: String,
    pub source_branch: String,
    /// `None` once the fork is deleted.
    source_project_id: Option<u64>,
    target_project_id: u64,
    /// The head commit. Webhooks have `last_commit` instead.
    pub sha: Option<CommitId>,
    pub last_commit: Option<Commit>,
    /// Lists lack it.
    pub head_pipeline: Option<Pipeline>,
    pub updated_at: Time,
    closed_at: Option<Time>,
    merged_at: Option<Time>,
}

impl MergeRequest {
    /// It is `locked` while it is being merged, which may still fail.
    pub fn is_open(&self) -> bool {
        matches!(&*self.state, "opened" | "locked")
    }

    /// Its branch is in the project itself, and not in a fork.
    pub fn is_own(&self) -> bool {
        self.source_project_id == Some(self.target_project_id)
    }

    pub fn is_for_ticket(&self) -> bool {
        self.is_own() && TicketKey::of_branch(&self.source_branch).is_some()
    }

    /// `None` while it is open.
    pub fn as_closed(&self) -> Option<ClosedPull> {
        let merged = self.state == "merged";
        let closed_at = if merged { self.merged_at } else { self.closed_at }.unwrap_or(self.updated_at).0;
        (!self.is_open()).then_some(ClosedPull { number: self.iid, merged, closed_at })
    }

    pub fn closed(&self, repo: &RepoName) -> Option<Trigger> {
        let ClosedPull { number, merged, closed_at } = self.as_closed()?;
        let (repo, branch) = (repo.clone(), self.source_branch.clone());
        Some(Trigger::PullClosed { repo, number, branch, merged, at: closed_at.whole_seconds() })
    }
}

#[derive(Deserialize)]
pub(super) struct Pipeline {
    pub id: u64,
    pub project_id: Option<u64>,
    pub sha: CommitId,
    /// A branch or tag. In the API, a merge request's pipeline has `refs/merge-requests/N/head` or `…/merge` instead.
    #[serde(rename = "ref")]
    pub reference: String,
    status: String,
    pub source: Option<String>,
    pub web_url: Option<String>,
    /// Webhooks have only `finished_at`, which for a pipeline that has ended is its last update.
    pub updated_at: Option<Time>,
    finished_at: Option<Time>,
}

impl Pipeline {
    pub fn has_failed(&self) -> bool {
        self.status == "failed"
    }

    pub fn ended_at(&self) -> Timestamp {
        self.updated_at.or(self.finished_at).map(|at| at.0).unwrap_or_default()
    }

    /// A pipeline keeps its id when a job is retried, so the time tells one failure from the next.
    pub fn failed(&self, repo: &RepoName, branch: String, commit: CommitId) -> Trigger {
        let build = format!("pipeline-{}-{}", self.id, self.ended_at().whole_seconds().0);
        Trigger::BuildFailed { repo: repo.clone(), branch, commit, build }
    }
}
