use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Brief, FailureKind, RepoName, Target, Timestamp, Trigger};
use caf_ports::{Clock, Polled, Poller, Result, SystemClock};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, Resource};
use super::feed::Feed;
use super::graphql::PastBody;
use super::watch::Watch;
use super::wire;
use crate::web::values::DateTime;

/// A reply in a pending review appears only when the review is submitted, which changes its update time. An update
/// later than this after its creation counts as an edit instead.
const LONGEST_PENDING: Duration = Duration::from_secs(24 * 3600);

/// Finds one repository's triggers in its issue events, comments, inline comments and pull requests.
pub struct GitHubPoller {
    api: Arc<Api>,
    repo: RepoName,
    ready_label: String,
    bases: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    events: Feed,
    comments: Feed,
    replies: Feed,
    #[serde(default)]
    pulls: Watch,
}

#[derive(Deserialize)]
struct IssueEvent {
    id: u64,
    event: String,
    created_at: DateTime,
    actor: Option<wire::User>,
    /// As it stands now, not as it stood at the event.
    issue: Option<wire::Issue>,
    label: Option<wire::Label>,
    rename: Option<Rename>,
}

#[derive(Deserialize)]
struct Rename {
    from: String,
}

impl GitHubPoller {
    pub(super) fn new(api: Arc<Api>, repo: RepoName, ready_label: &str) -> Self {
        Self { api, repo, ready_label: ready_label.to_owned(), bases: Vec::new() }
    }

    /// Reports the moves of these branches too.
    pub fn following(self, bases: impl IntoIterator<Item = String>) -> Self {
        Self { bases: bases.into_iter().collect(), ..self }
    }

    /// Reads events newest first, so a later rename, unlabel or close is already known when a label event is reached.
    async fn ticket_changes(&self, feed: &mut Feed, since: Timestamp) -> Result<Vec<Trigger>> {
        let url = self.api.url(&self.repo, &["issues", "events"]);
        let stamp = |event: &IssueEvent| (event.created_at.0, event.id);
        let (mut triggers, mut withdrawn, mut old_titles) = (Vec::new(), HashSet::new(), HashMap::new());
        for event in feed.advance(&self.api, "list the issue events", url, since, stamp).await? {
            let Some(mut issue) = event.issue.filter(|issue| !issue.is_pull()) else { continue };
            let of_ready_label = event.label.is_some_and(|label| label.is(&self.ready_label));
            match (event.event.as_str(), event.rename) {
                ("renamed", Some(rename)) => drop(old_titles.insert(issue.number, rename.from)),
                ("unlabeled", _) if of_ready_label => drop(withdrawn.insert(issue.number)),
                ("closed", _) => {
                    withdrawn.insert(issue.number);
                    triggers.extend(issue.is_closed().then(|| issue.into_closed(&self.repo)));
                }
                ("labeled", _) if of_ready_label && self.is_ready(&issue) && !withdrawn.contains(&issue.number) => {
                    issue.title = old_titles.remove(&issue.number).unwrap_or(issue.title);
                    let at = event.created_at.0;
                    let issue = self.as_it_stood(issue, at).await?;
                    triggers.extend(issue.map(|issue| issue.into_ready(&self.repo, event.actor, at)));
                }
                _ => {}
            }
        }
        Ok(triggers)
    }

    fn is_ready(&self, issue: &wire::Issue) -> bool {
        !issue.is_closed() && issue.labels.iter().any(|label| label.is(&self.ready_label))
    }

    /// The issue as it was when it was labelled. The label approves that text, and the author may have edited it since.
    async fn as_it_stood(&self, mut issue: wire::Issue, at: Timestamp) -> Result<Option<wire::Issue>> {
        if issue.updated_at.0 <= at {
            return Ok(Some(issue));
        }
        let why = match self.api.body_at(&self.repo, issue.number, at).await {
            Ok(PastBody::Current) => return Ok(Some(issue)),
            Ok(PastBody::Was(body)) => {
                issue.body = Some(body);
                return Ok(Some(issue));
            }
            Ok(PastBody::Lost) => "The text that was labelled has been deleted from its history.".into(),
            // One issue that was moved or deleted must not block every later poll.
            Err(failure) if failure.kind == FailureKind::Refused => failure.message,
            Err(failure) => return Err(failure),
        };
        tracing::warn!("{}#{} was not started. {why} To start it, label it again.", self.repo, issue.number);
        Ok(None)
    }

    async fn comments(&self, feed: &mut Feed, since: Timestamp) -> Result<Vec<Trigger>> {
        let stamp = |comment: &wire::Comment| (comment.created_at.0, comment.id);
        let url = self.newest_comments("issues", "created");
        let comments = feed.advance(&self.api, "list the repository's comments", url, since, stamp).await?;
        let trigger = |comment: wire::Comment| match parent(&comment)? {
            ("pull", number) => Some(comment.into_pull_comment(&self.repo, number)),
            (_, number) => Some(comment.into_issue_comment(&self.repo, number)),
        };
        Ok(comments.into_iter().filter_map(trigger).collect())
    }

    async fn replies(&self, feed: &mut Feed, since: Timestamp) -> Result<Vec<Trigger>> {
        let stamp = |comment: &wire::Comment| (comment.updated_at.unwrap_or(comment.created_at).0, comment.id);
        let url = self.newest_comments("pulls", "updated");
        let comments = feed.advance(&self.api, "list the repository's review comments", url, since, stamp).await?;
        let is_new =
            |comment: &wire::Comment| comment.created_at.0 >= since.max(stamp(comment).0.earlier_by(LONGEST_PENDING));
        let trigger = |comment: wire::Comment| {
            let (_, number) = parent(&comment)?;
            comment.into_reply(&self.repo, number)
        };
        Ok(comments.into_iter().filter(is_new).filter_map(trigger).collect())
    }

    /// Reads each list by itself. The cursor of one that fails stays where it was.
    async fn read_lists(&self, cursor: &mut Cursor, since: Timestamp) -> [Result<Vec<Trigger>>; 3] {
        let mut events = cursor.events.clone();
        [
            self.replies(&mut cursor.replies, since).await,
            self.comments(&mut cursor.comments, since).await,
            // This can still fail once the list has been read.
            self.ticket_changes(&mut events, since).await.inspect(|_| cursor.events = events),
        ]
    }

    /// It has no `since` parameter, which would change the URL at each poll and so defeat the ETag.
    fn newest_comments(&self, family: &str, sort: &str) -> Resource {
        self.api.url(&self.repo, &[family, "comments"]).with("sort", sort).with("direction", "desc")
    }
}

/// Only a comment's link, such as `…/pull/7#issuecomment-1`, tells a pull request from an issue.
fn parent(comment: &wire::Comment) -> Option<(&str, u64)> {
    let mut segments = comment.html_url.as_ref()?.split('#').next()?.rsplit('/');
    let number = segments.next()?.parse().ok()?;
    Some((segments.next()?, number))
}

#[async_trait]
impl Poller for GitHubPoller {
    fn name(&self) -> String {
        format!("github:{}", self.repo).to_ascii_lowercase()
    }

    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        self.api.labelled(&self.repo, &self.ready_label).await
    }

    async fn check(&self) -> Result<()> {
        self.api.check_label(&self.repo, &self.ready_label).await?;
        // An issue needs a title. A comment would need an issue to try it on, and takes the same permission.
        self.api.try_write("write to issues", &self.api.url(&self.repo, &["issues"]), json!({})).await?;
        self.read_lists(&mut Cursor::default(), SystemClock.now()).await.into_iter().try_for_each(|list| list.map(drop))
    }

    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled> {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok()).unwrap_or_default();
        // GitHub's times have no fractions.
        let since = since.whole_seconds();
        let lists = self.read_lists(&mut cursor, since).await;
        if let [Err(failure), Err(_), Err(_)] = lists {
            return Err(failure);
        }
        let failed =
            |error: &_| tracing::warn!(poller = self.name(), %error, "one list failed; the next round will catch up");
        let mut triggers: Vec<_> =
            lists.into_iter().filter_map(|list| list.inspect_err(failed).ok()).flatten().collect();
        triggers.extend(cursor.pulls.advance(&self.api, &self.repo, &self.bases, since).await);
        // Reverse before the stable sort, so that a label comes before a command with the same time.
        triggers.reverse();
        triggers.sort_by_key(|trigger| trigger.at().unwrap_or(Timestamp(i64::MAX)));
        Ok(Polled { triggers, cursor: json!(cursor).to_string() })
    }
}
