//! An issue's labels, blockers and attachments.

use async_trait::async_trait;
use caf_domain::{Attachment, Blocker, Issue, IssueState, RepoName, TicketPhase, TrackerDialect, TrackerName};
use caf_ports::{Result, Tracker};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::comments::ToPlace;
use super::{GitLab, wire};
use crate::web::numbered;
use crate::web::service::unless_refused;

/// An issue that is linked to the one that was asked about.
#[derive(Deserialize)]
struct Linked {
    iid: u64,
    state: String,
    link_type: String,
    references: Option<References>,
}

#[derive(Deserialize)]
struct References {
    /// Such as `acme/web/shop#7`.
    full: String,
}

impl Linked {
    /// `near` is the project of the blocked issue. The blocker may be in another.
    fn into_blocker(self, near: &RepoName) -> Blocker {
        let name = self.references.map_or_else(|| format!("{}#{}", near.path(), self.iid), |it| it.full);
        let repo = name.split_once('#').and_then(|(path, _)| RepoName::on_host(wire::HOST, path).ok());
        // One that belongs to a top-level group is in no project, and must not be taken for an issue of `near`.
        let in_group = || Issue { tracker: TrackerName::GITLAB, id: name.clone() };
        let issue = repo.map_or_else(in_group, |repo| numbered::ticket(TrackerName::GITLAB, &repo, self.iid).1);
        Blocker { issue, name }
    }
}

#[async_trait]
impl Tracker for GitLab {
    fn name(&self) -> TrackerName {
        TrackerName::GITLAB
    }

    fn dialect(&self) -> TrackerDialect {
        let mut dialect = TrackerDialect::OF_GIT_HOST;
        dialect.has_confidential = true;
        dialect
    }

    async fn show_phase(&self, issue: &Issue, phase: TicketPhase) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let place = issue.to_place()?;
        let current: wire::Issue = self.api.at("show the issue", &place, &[]).get().await?;
        let wanted = self.labels.get(&phase);
        let is_stale = |label: &&wire::Label| {
            self.labels.values().any(|name| label.is(name)) && !wanted.is_some_and(|name| label.is(name))
        };
        let stale: Vec<_> = current.labels.iter().filter(is_stale).map(wire::Label::name).collect();
        let missing = wanted.filter(|name| !current.has_label(name));
        if current.is_closed() || missing.is_none() && stale.is_empty() {
            return Ok(());
        }
        let fields = json!({"add_labels": missing.map_or("", String::as_str), "remove_labels": stale.join(",")});
        self.api.at("label the issue", &place, &[]).write(Method::PUT, fields).await
    }

    /// A deleted issue counts as closed.
    async fn state(&self, issue: &Issue) -> Result<IssueState> {
        let current = self.api.at("show the issue", &issue.to_place()?, &[]).get_if_there::<wire::Issue>().await?;
        Ok(match current {
            Some(current) if current.confidential => IssueState::Confidential,
            current => IssueState::closed_if(current.is_none_or(|current| current.is_closed())),
        })
    }

    /// Only Premium has blocking links. A refusal counts as no blockers.
    async fn blockers(&self, issue: &Issue) -> Result<Vec<Blocker>> {
        let place = issue.to_place()?;
        let linked =
            unless_refused(self.api.at("list the issue's blockers", &place, &["links"]).list::<Linked>().await)?;
        let open = linked.into_iter().flatten().filter(|it| it.link_type == "is_blocked_by" && it.state != "closed");
        Ok(open.map(|blocker| blocker.into_blocker(&place.repo)).collect())
    }

    async fn attachments(&self, issue: &Issue, description: &str) -> Result<Vec<Attachment>> {
        Ok(self.api.uploads(&issue.to_place()?.repo, description).await)
    }
}
