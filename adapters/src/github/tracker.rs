//! An issue's labels, blockers and attachments.

use async_trait::async_trait;
use caf_domain::{Attachment, Blocker, Issue, IssueState, TicketPhase, TrackerDialect, TrackerName};
use caf_ports::{Result, Tracker};
use http::{Method, StatusCode};
use serde_json::json;

use super::comments::conversation;
use super::{GitHub, wire};
use crate::web::service::unless_refused;

#[async_trait]
impl Tracker for GitHub {
    fn name(&self) -> TrackerName {
        TrackerName::GITHUB
    }

    fn dialect(&self) -> TrackerDialect {
        TrackerDialect::OF_GIT_HOST
    }

    async fn show_phase(&self, issue: &Issue, phase: TicketPhase) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let place = conversation(issue)?;
        let number = place.number.to_string();
        let url = |rest: &[&str]| self.api.url(&place.repo, &[&["issues", &number], rest].concat());
        let current: wire::Issue = self.api.get("show the issue", &url(&[]), None).await?.json()?;
        if current.is_closed() {
            return Ok(());
        }
        let wanted = self.labels.get(&phase);
        if let Some(name) = wanted.filter(|name| !current.labels.iter().any(|label| label.is(name))) {
            self.api
                .write("label the issue", Method::POST, &url(&["labels"]), json!({"labels": [name]}))
                .await?
                .check()?;
        }
        for label in &current.labels {
            if self.labels.values().any(|name| label.is(name)) && !wanted.is_some_and(|name| label.is(name)) {
                self.api.delete("take a label off the issue", &url(&["labels", &label.name])).await?;
            }
        }
        Ok(())
    }

    async fn state(&self, issue: &Issue) -> Result<IssueState> {
        let place = conversation(issue)?;
        let url = self.api.url(&place.repo, &["issues", &place.number.to_string()]);
        let answer = self.api.get("show the issue", &url, None).await?;
        Ok(IssueState::closed_if(answer.status() == StatusCode::GONE || answer.json::<wire::Issue>()?.is_closed()))
    }

    /// Older Enterprise Servers have no issue dependencies. Their refusal counts as no blockers.
    async fn blockers(&self, issue: &Issue) -> Result<Vec<Blocker>> {
        let place = conversation(issue)?;
        let url = self.api.url(&place.repo, &["issues", &place.number.to_string(), "dependencies", "blocked_by"]);
        let listed = unless_refused(self.api.list::<wire::Issue>("list the issue's blockers", url).await)?;
        let open = listed.into_iter().flatten().filter(|blocker| !blocker.is_closed());
        Ok(open.map(|blocker| blocker.into_blocker(&place.repo)).collect())
    }

    async fn attachments(&self, issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        self.api.uploads(&conversation(issue)?, description).await
    }
}
