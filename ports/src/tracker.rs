use async_trait::async_trait;
use caf_domain::{Attachment, Blocker, Issue, IssueState, TicketPhase, TrackerDialect, TrackerName};

use crate::{Comments, Result};

/// Where tickets live. A tracker needs only comments: the rest does nothing by default.
#[async_trait]
pub trait Tracker: Comments<Issue> {
    /// The [`Issue::tracker`] of its issues.
    fn name(&self) -> TrackerName;

    /// How it shows comments, and how people start a ticket there.
    fn dialect(&self) -> TrackerDialect {
        TrackerDialect::default()
    }

    /// Gives the ticket the state or label that is configured for `phase`, if any is. A closed ticket is left as it is.
    /// Safe to repeat.
    async fn show_phase(&self, _issue: &Issue, _phase: TicketPhase) -> Result<()> {
        Ok(())
    }

    /// Links the pull request to the ticket, unless its description already does. Safe to repeat.
    async fn link_pull(&self, _issue: &Issue, _url: &str, _title: &str) -> Result<()> {
        Ok(())
    }

    /// How the ticket stands now.
    async fn state(&self, _issue: &Issue) -> Result<IssueState> {
        Ok(IssueState::Open)
    }

    /// The tickets that block this one and are still open.
    async fn blockers(&self, _issue: &Issue) -> Result<Vec<Blocker>> {
        Ok(Vec::new())
    }

    /// The ticket's images and files, from the tracker's own hosts only. `description` is the ticket's text as it stood
    /// at its trigger.
    async fn attachments(&self, _issue: &Issue, _description: &str) -> Result<Vec<Attachment>> {
        Ok(Vec::new())
    }
}
