//! Decides which of a project's lists each poll reads.
//!
//! Every request counts against GitLab's rate limit, even for an unchanged list, so an idle poll makes only two. One is
//! always for the issues. The other is for the merge requests in every second poll, and in those between for the
//! pipelines and each followed branch in turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{Brief, CommitId, RepoName, Target, Timestamp, Trigger};
use caf_ports::{Polled, Poller, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::Api;
use super::feed::{Feed, Found, Source};
use super::issue_changes::Issues;
use super::pull_changes::{MergeRequests, Pipelines};
use super::wire::{Commit, Issue};
use crate::web::service::unless_refused;

/// Finds one project's triggers in its issues, merge requests, pipelines and branches.
pub struct GitLabPoller {
    api: Arc<Api>,
    repo: RepoName,
    ready_label: String,
    bases: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// How many polls there have been.
    round: usize,
    issues: Feed,
    pulls: Feed,
    pipelines: Feed,
    /// Each followed branch's tip.
    tips: BTreeMap<String, CommitId>,
}

impl GitLabPoller {
    pub(super) fn new(api: Arc<Api>, repo: RepoName, ready_label: &str) -> Self {
        Self { api, repo, ready_label: ready_label.to_owned(), bases: Vec::new() }
    }

    /// Reports the moves of these branches too.
    pub fn following(self, bases: impl IntoIterator<Item = String>) -> Self {
        Self { bases: bases.into_iter().collect(), ..self }
    }

    fn issues(&self) -> Issues<'_> {
        Issues { api: &self.api, repo: &self.repo, ready_label: &self.ready_label }
    }

    /// Reads the list whose turn it is.
    async fn take_turn(&self, cursor: &mut Cursor, since: Timestamp, found: &mut Found) -> Result<()> {
        let (api, repo) = (&*self.api, &self.repo);
        if cursor.round.is_multiple_of(2) {
            return cursor.pulls.advance(api, &MergeRequests { api, repo }, since, found).await;
        }
        match (cursor.round / 2 % (self.bases.len() + 1)).checked_sub(1) {
            // A project that has CI turned off refuses the list.
            None => {
                unless_refused(cursor.pipelines.advance(api, &Pipelines { api, repo }, since, found).await).map(drop)
            }
            Some(base) => self.follow(&self.bases[base], &mut cursor.tips, found).await,
        }
    }

    /// A tip that is seen for the first time counts as a move, since merge requests may be older than it.
    async fn follow(&self, branch: &str, tips: &mut BTreeMap<String, CommitId>, found: &mut Found) -> Result<()> {
        #[derive(Deserialize)]
        struct Branch {
            commit: Commit,
        }
        let call = self.api.in_project("show the base branch", &self.repo, &["repository", "branches", branch]);
        let commit = call.get::<Branch>().await?.commit.id;
        if tips.insert(branch.into(), commit.clone()).as_ref() != Some(&commit) {
            // A move has no time, and is reported last.
            let moved = Trigger::BranchMoved { repo: self.repo.clone(), branch: branch.into(), commit };
            found.push((Timestamp(i64::MAX), moved));
        }
        Ok(())
    }
}

#[async_trait]
impl Poller for GitLabPoller {
    fn name(&self) -> String {
        self.repo.as_str().to_ascii_lowercase()
    }

    /// Confidential issues are left out.
    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        let mut ready = BTreeMap::new();
        for label in self.api.labels_named(&self.repo, &self.ready_label).await? {
            let issues =
                self.issues().list().with("state", "opened").with("labels", label.name()).list::<Issue>().await?;
            ready.extend(issues.iter().filter(|it| !it.confidential).map(|it| (it.iid, it.brief(&self.repo))));
        }
        Ok(ready.into_values().collect())
    }

    async fn check(&self) -> Result<()> {
        self.api.check_issues(&self.repo, &self.ready_label).await
    }

    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled> {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok()).unwrap_or_default();
        let (before, mut found) = (json!(cursor), Found::new());
        let issues = cursor.issues.advance(&self.api, &self.issues(), since, &mut found).await;
        let other = self.take_turn(&mut cursor, since, &mut found).await;
        // An error would lose the cursor, and with it what a list got done before it failed.
        if let (Err(failure), Err(_)) = (&issues, &other)
            && json!(cursor) == before
        {
            return Err(failure.clone());
        }
        for error in [issues, other].into_iter().filter_map(Result::err) {
            tracing::warn!(poller = self.name(), %error, "one list failed; a later round will catch up");
        }
        cursor.round = cursor.round.wrapping_add(1);
        found.sort_by_key(|(at, _)| *at);
        let triggers = found.into_iter().map(|(_, trigger)| trigger).collect();
        Ok(Polled { triggers, cursor: json!(cursor).to_string() })
    }
}
