//! Polls tickets' pull requests for reviews, builds and closing, and their base branches for new commits.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use caf_domain::{CommitId, Failure, FailureKind, RepoName, TicketKey, Timestamp, Trigger};
use caf_ports::{Clock, Result, SystemClock};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::builds::Source;
use super::feed::{Feed, REFUSAL_BACKOFF};
use super::wire;

/// A pull request's builds are polled until it has been quiet for this long, so that forgotten ones cost nothing.
const WATCHED_FOR: Duration = Duration::from_hours(24);

/// The state that is kept between polls.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Watch {
    feed: Feed,
    pulls: BTreeMap<u64, Watched>,
    /// The update time of each recently closed pull request.
    closed: BTreeMap<u64, Timestamp>,
    /// Each base branch's ETag and tip.
    bases: BTreeMap<String, (Option<String>, Option<CommitId>)>,
    /// When each list that the token may not read is to be tried again.
    refused: BTreeMap<String, Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct Watched {
    branch: String,
    commit: CommitId,
    draft: bool,
    updated: Timestamp,
    reviews_from: Timestamp,
    /// Reviews are read twice after each update, since a second review in the same second leaves the update time
    /// unchanged.
    review_reads_due: u8,
    etags: BTreeMap<Source, Option<String>>,
    /// The source ids of the triggers that were already returned.
    reported: BTreeSet<String>,
}

impl Watch {
    /// Never fails, so that an error here cannot block new tickets. A later poll reads what this one could not.
    pub async fn advance(&mut self, api: &Api, repo: &RepoName, bases: &[String], since: Timestamp) -> Vec<Trigger> {
        let now = SystemClock.now();
        self.refused.retain(|_, until| *until > now);
        let mut round = Round { api, repo, now, refused: &mut self.refused };
        let floor = self.feed.floor(since);
        let url = api.url(repo, &["pulls"]).with("state", "all").with("sort", "updated").with("direction", "desc");
        let updated = round.read("pulls", self.feed.advance(api, "list the pull requests", url, since, stamp)).await;

        let mut triggers = Vec::new();
        for pull in updated.into_iter().rev() {
            let known = self.pulls.remove(&pull.number);
            if !pull.is_own() || TicketKey::of_branch(&pull.head.branch).is_none() {
                continue;
            }
            if pull.is_open() {
                self.closed.remove(&pull.number);
                self.pulls.insert(pull.number, Watched::new(pull, known, floor));
            } else if self.closed.insert(pull.number, pull.updated()).is_none() {
                triggers.extend(pull.into_closed(repo).filter(|closed| closed.at() >= Some(floor)));
            }
        }
        self.closed.retain(|_, updated| *updated >= floor);
        for (number, pull) in &mut self.pulls {
            let found = [round.reviews(*number, pull).await, round.builds(pull).await].concat();
            triggers.extend(found.into_iter().filter(|trigger| pull.reported.insert(trigger.source_id())));
        }
        self.pulls.retain(|_, pull| now.since(pull.updated) < WATCHED_FOR || pull.review_reads_due > 1);
        for branch in bases {
            triggers.extend(round.base(branch, self.bases.entry(branch.clone()).or_default()).await);
        }
        triggers
    }
}

/// A pull request's time and id in the feed. The id hashes its state, so that each change counts as a new entry.
fn stamp(pull: &wire::Pull) -> (Timestamp, u64) {
    let (updated, mut hasher) = (pull.updated(), DefaultHasher::new());
    (pull.number, updated.0, pull.head.sha.as_str(), pull.draft, pull.is_open()).hash(&mut hasher);
    (updated, hasher.finish())
}

impl Watched {
    fn new(pull: wire::Pull, known: Option<Self>, floor: Timestamp) -> Self {
        let (updated, draft, branch, commit) = (pull.updated(), pull.draft, pull.head.branch, pull.head.sha);
        let (reviews_from, reported, etags) = match known {
            Some(known) if known.commit == commit => (known.reviews_from, known.reported, known.etags),
            Some(known) => (known.reviews_from, known.reported, BTreeMap::new()),
            None => (floor, BTreeSet::new(), BTreeMap::new()),
        };
        Self { branch, commit, draft, updated, reviews_from, review_reads_due: 2, etags, reported }
    }
}

/// One poll's reads.
struct Round<'a> {
    api: &'a Api,
    repo: &'a RepoName,
    now: Timestamp,
    refused: &'a mut BTreeMap<String, Timestamp>,
}

impl Round<'_> {
    /// Awaits `list`, which is called `name` in logs. Returns the default if it cannot be read now.
    async fn read<T: Default>(&mut self, name: &str, list: impl Future<Output = Result<T>>) -> T {
        if self.refused.contains_key(name) {
            return T::default();
        }
        list.await.unwrap_or_else(|Failure { kind, message }| {
            if kind == FailureKind::Refused {
                tracing::info!(repo = %self.repo, "polling does without a list for an hour: {message}");
                self.refused.insert(name.to_owned(), self.now + REFUSAL_BACKOFF);
            } else {
                tracing::warn!(repo = %self.repo, "a list is left for the next poll: {message}");
            }
            T::default()
        })
    }

    /// The requests for changes that their authors have not taken back by approving.
    async fn reviews(&mut self, number: u64, pull: &mut Watched) -> Vec<Trigger> {
        if pull.review_reads_due == 0 {
            return Vec::new();
        }
        let (api, repo) = (self.api, self.repo);
        let list = async { api.reviews(repo, number).await.map(Some) };
        let Some(reviews) = self.read(&format!("reviews of {number}"), list).await else { return Vec::new() };
        pull.review_reads_due -= 1;
        let (mut approvers, mut triggers) = (BTreeSet::new(), Vec::new());
        for review in reviews.into_iter().rev() {
            let author = review.user.as_ref().map(|user| user.login.clone());
            if review.is("approved") {
                approvers.insert(author);
            } else if !approvers.contains(&author) {
                triggers.extend(review.into_request(repo, number).filter(|it| it.at() >= Some(pull.reviews_from)));
            }
        }
        triggers
    }

    async fn builds(&mut self, pull: &mut Watched) -> Vec<Trigger> {
        let (api, repo, mut triggers) = (self.api, self.repo, Vec::new());
        for source in Source::ALL.into_iter().filter(|_| !pull.draft) {
            let list = api.failed_builds(source, repo, &pull.commit, pull.etags.entry(source).or_default());
            let builds = self.read(&format!("{source:?}"), list).await;
            let sees_workflows = !self.refused.contains_key(&format!("{:?}", Source::Workflows));
            let builds = builds.iter().filter(|build| !(sees_workflows && build.is_part_of_workflow()));
            triggers.extend(builds.map(|build| build.trigger(repo, pull.branch.clone(), pull.commit.clone())));
        }
        triggers
    }

    /// A tip that is seen for the first time counts as a move, since pull requests may be older than it.
    async fn base(&mut self, branch: &str, known: &mut (Option<String>, Option<CommitId>)) -> Option<Trigger> {
        #[derive(Deserialize)]
        struct Reference {
            object: wire::Commit,
        }
        let (api, repo) = (self.api, self.repo);
        let url = api.url(repo, &["git", "ref", "heads"].into_iter().chain(branch.split('/')).collect::<Vec<_>>());
        let look = async {
            let answer = api.get("show the base branch", &url, known.0.as_deref()).await?;
            if answer.status() == StatusCode::NOT_MODIFIED {
                return Ok(None);
            }
            Ok(Some((answer.json::<Reference>()?.object.sha, answer.etag())))
        };
        let (commit, etag) = self.read(&format!("branch {branch}"), look).await?;
        let (_, before) = std::mem::replace(known, (etag, Some(commit.clone())));
        (before.as_ref() != Some(&commit)).then(|| Trigger::BranchMoved {
            repo: repo.clone(),
            branch: branch.into(),
            commit,
        })
    }
}
