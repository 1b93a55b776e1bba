//! Jira Cloud, as a tracker.

mod adf;
mod api;
mod attachments;
mod changelog;
mod comments;
mod moves;
mod people;
mod poller;
mod progress;
mod search;
mod webhook;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{
    Attachment, Blocker, Issue, IssueState, Quotes, Start, TicketPhase, TicketPrefix, TrackerDialect, TrackerName,
};
use caf_ports::{Result, Tracker};
use secrecy::SecretString;

pub use poller::JiraPoller;
pub use webhook::JiraWebhook;

use crate::web::Http;

/// A [`Tracker`]. Clones share one client and one rate limit.
#[derive(Clone)]
pub struct Jira {
    api: Arc<api::Api>,
    workflow: Workflow,
}

/// Statuses, by their names in any letter case.
#[derive(Debug, Clone)]
pub struct Workflow {
    /// Starts a ticket.
    pub ready: String,
    /// Where a ticket is moved as its run goes on.
    pub states: BTreeMap<TicketPhase, String>,
}

impl Jira {
    /// It calls nothing yet, and fails only for a URL, address or token that cannot be used.
    ///
    /// `api_url` is Atlassian's gateway for the site, which a token with scopes needs.
    pub fn new(
        http: &Http,
        site_url: &str,
        api_url: Option<&str>,
        email: &str,
        token: &SecretString,
        workflow: Workflow,
    ) -> Result<Self> {
        Ok(Self { api: Arc::new(api::Api::new(http, site_url, api_url, email, token)?), workflow })
    }

    /// Finds what the webhooks missed, in the projects whose keys are among `prefixes`.
    pub fn poller(&self, prefixes: impl IntoIterator<Item = TicketPrefix>) -> JiraPoller {
        JiraPoller { jira: self.clone(), projects: search::Projects::new(prefixes.into_iter().collect()) }
    }
}

#[async_trait]
impl Tracker for Jira {
    fn name(&self) -> TrackerName {
        TrackerName::JIRA
    }

    fn dialect(&self) -> TrackerDialect {
        TrackerDialect::new(Quotes::Linked, Start::State)
    }

    async fn show_phase(&self, issue: &Issue, phase: TicketPhase) -> Result<()> {
        let Some(status) = self.workflow.states.get(&phase) else { return Ok(()) };
        self.api.move_to(issue, status, &self.workflow.ready).await
    }

    async fn link_pull(&self, issue: &Issue, url: &str, title: &str) -> Result<()> {
        self.api.link(issue, url, title).await
    }

    async fn state(&self, issue: &Issue) -> Result<IssueState> {
        self.api.is_closed(issue).await.map(IssueState::closed_if)
    }

    async fn blockers(&self, issue: &Issue) -> Result<Vec<Blocker>> {
        self.api.blockers(issue).await
    }

    async fn attachments(&self, issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        self.api.files(issue, description).await
    }
}
