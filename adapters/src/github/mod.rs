//! GitHub and GitHub Enterprise Server, as a tracker and as a git host.

mod api;
mod app;
mod attachments;
mod backlog;
mod builds;
mod comments;
mod feed;
mod follow_up;
mod graphql;
mod jobs;
mod poller;
mod pulls;
mod refusal;
mod tracker;
mod transport;
mod watch;
mod webhook;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use caf_domain::{Redactor, RepoName, TicketPhase};
use caf_ports::Result;
use secrecy::SecretString;

pub use poller::GitHubPoller;
pub use webhook::GitHubWebhook;

use crate::token::{Tokens, site_of};
use crate::web::{Http, checked_token};
use transport::Transport;

/// A [`Tracker`](caf_ports::Tracker) and a [`GitHost`](caf_ports::GitHost). Clones share one client and one rate limit.
#[derive(Clone)]
pub struct GitHub {
    api: Arc<api::Api>,
    labels: BTreeMap<TicketPhase, String>,
    redactor: Redactor,
}

impl GitHub {
    /// `api_url` is `https://api.github.com`, or `https://HOST/api/v3` on Enterprise Server. It calls nothing yet, and
    /// fails only for a URL or token that cannot be used.
    pub fn new(http: &Http, api_url: &str, token: &SecretString) -> Result<Self> {
        let transport = Transport::new(http, api_url, "GITHUB_TOKEN")?;
        Ok(Self::with(transport.into(), Arc::new(checked_token(token, "GITHUB_TOKEN")?), None))
    }

    /// Acts as the App with this `id`, whose private `key` is in PEM. `redactor` learns every token that it is given.
    pub fn as_app(http: &Http, api_url: &str, id: &str, key: &SecretString, redactor: &Redactor) -> Result<Self> {
        let transport = Arc::new(Transport::new(http, api_url, refusal::APP)?);
        let app = Arc::new(app::App::new(transport.clone(), id, key, redactor.clone())?);
        Ok(Self::with(transport, app.clone(), Some(app)))
    }

    fn with(transport: Arc<Transport>, tokens: Arc<dyn Tokens>, app: Option<Arc<app::App>>) -> Self {
        let api = Arc::new(api::Api { transport, tokens, app, viewer: Default::default() });
        Self { api, labels: BTreeMap::new(), redactor: Redactor::default() }
    }

    /// Shows a ticket's phase with these labels. None may be the ready label.
    pub fn with_labels(self, labels: BTreeMap<TicketPhase, String>) -> Self {
        Self { labels, ..self }
    }

    /// Hides credentials in CI logs before it cuts them, which could leave a part that is no longer recognised.
    pub fn with_redactor(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// Its tokens, for git.
    pub fn tokens(&self) -> Arc<dyn Tokens> {
        self.api.tokens.clone()
    }

    /// Finds what the webhooks of `repo` missed.
    pub fn poller(&self, repo: RepoName, ready_label: &str) -> GitHubPoller {
        GitHubPoller::new(self.api.clone(), repo, ready_label)
    }
}
