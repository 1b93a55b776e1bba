//! Linear, as a tracker.

mod api;
mod attachments;
mod comments;
mod people;
mod poller;
mod states;
mod webhook;

use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{Attachment, Issue, TicketPrefix, TrackerName};
use caf_ports::{Result, Tracker};
use secrecy::SecretString;

pub use poller::LinearPoller;
pub use webhook::LinearWebhook;

use crate::web::Http;

/// A [`Tracker`]. Clones share one client and one rate limit.
#[derive(Clone)]
pub struct Linear {
    api: Arc<api::Api>,
}

impl Linear {
    /// `api_url` is the GraphQL endpoint. It calls nothing yet, and fails only for a URL or key that cannot be used.
    pub fn new(http: &Http, api_url: &str, api_key: &SecretString) -> Result<Self> {
        Ok(Self { api: Arc::new(api::Api::new(http, api_url, api_key)?) })
    }

    /// Finds what the webhooks missed, in the teams whose keys are `prefixes`.
    pub fn poller(&self, ready_state_id: &str, prefixes: impl IntoIterator<Item = TicketPrefix>) -> LinearPoller {
        LinearPoller::new(self.api.clone(), ready_state_id, prefixes)
    }
}

#[async_trait]
impl Tracker for Linear {
    fn name(&self) -> TrackerName {
        TrackerName::LINEAR
    }

    async fn attachments(&self, _issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        self.api.uploads(description).await
    }
}

fn issue(id: String) -> Issue {
    Issue { tracker: TrackerName::LINEAR, id }
}
