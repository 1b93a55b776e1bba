//! The adapters for GitHub, GitLab, Linear, Jira and Telegram against stateful fakes, and the local ones beside them.

mod chat;
mod comments;
mod decoders;
mod failures;
mod git_hosts;
mod github_app;
mod github_follow_up;
mod github_polling;
mod github_pulls;
mod github_webhooks;
mod gitlab;
mod jira;
mod linear_triggers;
mod local;
mod quota;
mod remote;
mod trackers;

use std::time::Duration;

use caf_adapters::github::{GitHub, GitHubWebhook};
use caf_adapters::linear::{Linear, LinearWebhook, ReadyState};
use caf_adapters::web::Http;
use caf_domain::{Issue, NewPull, RepoName, Timestamp, TrackerName, Trigger};
use caf_fixtures::repo::Repo;
use caf_fixtures::services::github::{READY_LABEL, REPO};
use caf_fixtures::services::linear::READY_STATE_ID;
use caf_fixtures::services::{
    Delivery, GITHUB_TOKEN, GITHUB_WEBHOOK_SECRET, LINEAR_API_KEY, LINEAR_WEBHOOK_SECRET, Services,
};
use caf_ports::{Clock, Decoded, Poller, Rejection, SystemClock, Webhook};

const BRANCH: &str = "ai-agent/SHOP-7";
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = Duration::from_secs(3600);

/// The fakes, and real clients of them.
struct World {
    fakes: Services,
    repo: Repo,
    github: GitHub,
    linear: Linear,
}

impl World {
    fn new() -> Self {
        Self::with_http(&Http::with_time_limit(5 * MINUTE))
    }

    fn with_http(http: &Http) -> Self {
        let repo = Repo::new();
        let fakes = Services::start(&repo);
        let github = GitHub::new(http, &fakes.github_api_url(), &GITHUB_TOKEN.into()).unwrap();
        let linear = Linear::new(http, &fakes.linear_api_url(), &LINEAR_API_KEY.into()).unwrap();
        Self { fakes, repo, github, linear }
    }

    fn github_issue(&self) -> Issue {
        self.fakes.github.open_issue(7, "Export orders", "Orders as CSV.");
        Issue { tracker: TrackerName::GITHUB, id: "acme/shop#7".into() }
    }

    fn linear_issue(&self) -> Issue {
        self.fakes.linear.make_ready(7);
        Issue { tracker: TrackerName::LINEAR, id: self.fakes.linear.id(7) }
    }

    fn requests(&self) -> usize {
        self.fakes.requests().len()
    }
}

fn shop() -> RepoName {
    REPO.parse().unwrap()
}

fn new_pull(draft: bool) -> NewPull {
    NewPull::new(BRANCH, "main", "SHOP-7: Export orders", "First").with_draft(draft)
}

fn github_webhook() -> GitHubWebhook {
    GitHubWebhook::new(Some(GITHUB_WEBHOOK_SECRET.into()), READY_LABEL, HOUR)
}

fn ready_state() -> ReadyState {
    ReadyState { id: Some(READY_STATE_ID.to_uppercase()), name: None }
}

fn linear_webhook() -> LinearWebhook {
    LinearWebhook::new(Some(LINEAR_WEBHOOK_SECRET.into()), ready_state(), HOUR, HOUR)
}

fn decode(webhook: &dyn Webhook, delivery: &Delivery) -> Result<Decoded, Rejection> {
    webhook.decode(delivery, &delivery.body, SystemClock.now())
}

/// `None` if the delivery is genuine, and ignored.
fn trigger(webhook: &dyn Webhook, delivery: &Delivery) -> Option<Trigger> {
    match decode(webhook, delivery) {
        Ok(Decoded::Trigger { trigger, .. }) => Some(*trigger),
        Ok(Decoded::Ignored(_)) => None,
        other => panic!("neither a trigger nor ignored: {other:?}"),
    }
}

/// Polls as the worker does: from a fixed start, with the last cursor.
struct Polling {
    poller: Box<dyn Poller>,
    since: Timestamp,
    cursor: Option<String>,
}

impl Polling {
    fn start(poller: impl Poller + 'static) -> Self {
        Self { poller: Box::new(poller), since: SystemClock.now(), cursor: None }
    }

    async fn next(&mut self) -> Vec<Trigger> {
        let polled = self.poller.poll(self.since, self.cursor.take()).await.unwrap();
        self.cursor = Some(polled.cursor);
        polled.triggers
    }
}
