//! gitlab.com and self-managed GitLab, as a tracker and as a git host.

mod api;
mod attachments;
mod check;
mod comments;
mod confirm;
mod events;
mod feed;
mod issue_changes;
mod jobs;
mod note;
mod people;
mod poller;
mod pull_changes;
mod pulls;
mod quick_actions;
mod refusal;
mod threads;
mod tracker;
mod webhook;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use caf_domain::{Redactor, RepoName, TicketPhase};
use caf_ports::Result;
use secrecy::SecretString;

pub use poller::GitLabPoller;
pub use webhook::GitLabWebhook;

use crate::web::Http;

/// A [`Tracker`](caf_ports::Tracker) and a [`GitHost`](caf_ports::GitHost). Clones share one client and one rate limit.
///
/// It names people by their numeric user ids, since a webhook gives no more than that of an issue's author.
#[derive(Clone)]
pub struct GitLab {
    api: Arc<api::Api>,
    ready_label: String,
    labels: BTreeMap<TicketPhase, String>,
    redactor: Redactor,
}

impl GitLab {
    /// `api_url` is `https://gitlab.com/api/v4`, or the like on your own host. It calls nothing yet, and fails only for
    /// a URL or token that cannot be used.
    pub fn new(http: &Http, api_url: &str, token: &SecretString, ready_label: &str) -> Result<Self> {
        let api = Arc::new(api::Api::new(http, api_url, token)?);
        Ok(Self { api, ready_label: ready_label.into(), labels: BTreeMap::new(), redactor: Redactor::default() })
    }

    /// Shows a ticket's phase with these labels. None may be the ready label.
    pub fn with_labels(self, labels: BTreeMap<TicketPhase, String>) -> Self {
        Self { labels, ..self }
    }

    /// Hides credentials in CI logs before it cuts them, which could leave a part that is no longer recognised.
    pub fn with_redactor(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// Finds what the webhooks of `repo` missed.
    pub fn poller(&self, repo: RepoName) -> GitLabPoller {
        GitLabPoller::new(self.api.clone(), repo, &self.ready_label)
    }
}
