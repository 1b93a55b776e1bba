//! GitHub and GitHub Enterprise Server, as a tracker and as a git host.

mod api;
mod backlog;
mod comments;
mod feed;
mod graphql;
mod mark;
mod poller;
mod pulls;
mod refusal;
mod webhook;
mod wire;

use std::sync::Arc;

use caf_domain::{RepoName, TrackerName};
use caf_ports::{Result, Tracker};
use secrecy::SecretString;

pub use poller::GitHubPoller;
pub use webhook::GitHubWebhook;

use crate::web::Http;

/// A [`Tracker`] and a [`GitHost`](caf_ports::GitHost). Clones share one client and one rate limit.
#[derive(Clone)]
pub struct GitHub {
    api: Arc<api::Api>,
}

impl GitHub {
    /// `api_url` is `https://api.github.com`, or `https://HOST/api/v3` on Enterprise Server. It calls nothing yet, and
    /// fails only for a URL or token that cannot be used.
    pub fn new(http: &Http, api_url: &str, token: &SecretString) -> Result<Self> {
        Ok(Self { api: Arc::new(api::Api::new(http, api_url, token)?) })
    }

    /// Finds what the webhooks of `repo` missed.
    pub fn poller(&self, repo: RepoName, ready_label: &str) -> GitHubPoller {
        GitHubPoller::new(self.api.clone(), repo, ready_label)
    }
}

impl Tracker for GitHub {
    fn name(&self) -> TrackerName {
        TrackerName::GITHUB
    }
}
