//! GitLab: the contracts of a tracker and of a git host, and what is particular to it.

mod builds;
mod contracts;
mod failures;
mod notes;
mod polling;
mod pulls;
mod webhooks;

use caf_adapters::gitlab::{GitLab, GitLabPoller, GitLabWebhook};
use caf_adapters::web::Http;
use caf_domain::{Issue, PullRequest, PullThread, RepoName, TrackerName, Trigger};
use caf_fixtures::repo::Repo;
use caf_fixtures::services::gitlab::{FakeGitLab, On, PROJECT, READY_LABEL};
use caf_fixtures::services::{Delivery, GITLAB_TOKEN, GITLAB_WEBHOOK_SECRET, Services};
use caf_ports::GitHost;

use crate::{BRANCH, HOUR, MINUTE, Polling, new_pull, trigger};

const ISSUE: On = On::Issue(7);
/// The first that a test opens.
const PULL: On = On::MergeRequest(1);

/// The fakes, and a real client of GitLab's.
struct World {
    fakes: Services,
    fake: FakeGitLab,
    repo: Repo,
    gitlab: GitLab,
}

impl World {
    fn new() -> Self {
        let repo = Repo::new();
        let fakes = Services::start(&repo);
        let gitlab = GitLab::new(
            &Http::with_time_limit(5 * MINUTE),
            &fakes.gitlab_api_url(),
            &GITLAB_TOKEN.into(),
            caf_fixtures::services::gitlab::READY_LABEL,
        );
        Self { fake: fakes.gitlab.clone(), fakes, repo, gitlab: gitlab.unwrap() }
    }

    fn open_issue(&self) -> Issue {
        self.fake.open_issue(7, "Export orders", "Orders as CSV.");
        issue(7)
    }

    /// CAF opens the ticket's merge request, which is ready.
    async fn open_pull(&self) -> PullRequest {
        self.repo.push(BRANCH, &[("export.txt", "row\n")]);
        self.gitlab.open_pull(&shop(), &new_pull(false)).await.unwrap()
    }

    fn poller(&self) -> GitLabPoller {
        self.gitlab.poller(shop())
    }

    fn requests(&self) -> usize {
        self.fakes.requests().len()
    }
}

fn shop() -> RepoName {
    RepoName::on_host("gitlab", PROJECT).unwrap()
}

fn issue(number: u64) -> Issue {
    Issue { tracker: TrackerName::GITLAB, id: format!("gitlab:acme/web/shop#{number}") }
}

fn conversation() -> PullThread {
    PullThread::conversation(&shop(), 1)
}

pub fn webhook() -> GitLabWebhook {
    GitLabWebhook::new(Some(GITLAB_WEBHOOK_SECRET.into()), READY_LABEL, HOUR)
}

fn heard(delivery: &Delivery) -> Option<Trigger> {
    trigger(&webhook(), delivery)
}

/// Polls until every list has had its turn, with at most one followed branch.
async fn all_lists(polling: &mut Polling) -> Vec<Trigger> {
    let mut found = Vec::new();
    for _ in 0..4 {
        found.extend(polling.next().await);
    }
    found
}
