//! Linear, as a tracker.

mod api;
mod attachments;
mod comments;
mod history;
mod people;
mod poller;
mod states;
mod tracker;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;

use caf_domain::{Issue, TicketPhase, TicketPrefix, TrackerName};
use caf_ports::Result;
use secrecy::SecretString;

pub use poller::LinearPoller;
pub use states::ReadyState;
pub use webhook::LinearWebhook;

use crate::web::Http;

/// A [`Tracker`](caf_ports::Tracker). Clones share one client and one rate limit.
#[derive(Clone)]
pub struct Linear {
    api: Arc<api::Api>,
    states: BTreeMap<TicketPhase, String>,
    ready: ReadyState,
}

impl Linear {
    /// `api_url` is the GraphQL endpoint. It calls nothing yet, and fails only for a URL or key that cannot be used.
    pub fn new(http: &Http, api_url: &str, api_key: &SecretString) -> Result<Self> {
        let api = Arc::new(api::Api::new(http, api_url, api_key)?);
        Ok(Self { api, states: BTreeMap::new(), ready: ReadyState::default() })
    }

    /// Shows a ticket's phase by moving it to its team's state of that name, but never to `ready`.
    pub fn with_states(self, states: BTreeMap<TicketPhase, String>, ready: ReadyState) -> Self {
        Self { states, ready, ..self }
    }

    /// Finds what the webhooks missed, in the teams whose keys are `prefixes`.
    pub fn poller(&self, ready: ReadyState, prefixes: impl IntoIterator<Item = TicketPrefix>) -> LinearPoller {
        LinearPoller::new(self.api.clone(), ready, self.states.values().cloned().collect(), prefixes)
    }
}

fn issue(id: String) -> Issue {
    Issue { tracker: TrackerName::LINEAR, id }
}
