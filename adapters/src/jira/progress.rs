//! Sets a ticket's status, links its pull request, and reads its blockers.

use caf_domain::text::markdown::cut;
use caf_domain::{Blocker, Failure, Issue};
use caf_ports::Result;
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::Api;
use super::wire::{Status, Ticket};
use crate::web::values::same_name;

/// Jira takes 255 UTF-16 units, and a character is two at most.
const LONGEST_TITLE: usize = 127;

#[derive(Deserialize)]
struct StatusField {
    status: Status,
}

#[derive(Deserialize)]
struct Transitions {
    transitions: Vec<Transition>,
}

#[derive(Deserialize)]
struct Transition {
    id: String,
    to: Status,
}

#[derive(Deserialize)]
struct Links {
    /// Missing on a site where linking is off.
    #[serde(default)]
    issuelinks: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    #[serde(rename = "type")]
    kind: LinkType,
    inward_issue: Option<Ticket<StatusField>>,
}

#[derive(Deserialize)]
struct LinkType {
    name: String,
    inward: String,
}

impl Api {
    pub async fn move_to(&self, issue: &Issue, wanted: &str, ready: &str) -> Result<()> {
        let Ticket { key, fields: StatusField { status }, .. } = self.ticket(issue, "status").await?;
        if status.is_closed() || same_name(&status.name, wanted) {
            return Ok(());
        }
        let call = self.call("move the ticket", &["issue", &issue.id, "transitions"]);
        let Transitions { mut transitions } = call.get().await?;
        // Never move to a closed or ready status: CAF's moves look like the token owner's, and would cancel or start
        // its own run.
        transitions.retain(|Transition { to, .. }| !to.is_closed() && !same_name(&to.name, ready));
        let Some(transition) = transitions.iter().find(|transition| same_name(&transition.to.name, wanted)) else {
            let offered: Vec<_> = transitions.iter().map(|transition| &transition.to.name).collect();
            return Err(Failure::refused(format!(
                "{key} cannot go from {:?} to {wanted:?}. Ready and closed ones aside, Jira offers \
                 {offered:?}. Check jira.states, the workflow, and that JIRA_EMAIL may transition tickets.",
                status.name
            )));
        };
        call.send(Method::POST, Some(json!({"transition": {"id": transition.id}}))).await.map(drop)
    }

    pub async fn is_closed(&self, issue: &Issue) -> Result<bool> {
        Ok(self.ticket::<StatusField>(issue, "status").await?.fields.status.is_closed())
    }

    /// A link whose `globalId` the ticket has already is replaced.
    pub async fn link(&self, issue: &Issue, url: &str, title: &str) -> Result<()> {
        let object = json!({"url": url, "title": cut(title, LONGEST_TITLE)});
        let link = json!({"globalId": url, "relationship": "Pull request", "object": object});
        let call = self.call("link the pull request", &["issue", &issue.id, "remotelink"]);
        call.send(Method::POST, Some(link)).await.map(drop)
    }

    pub async fn blockers(&self, issue: &Issue) -> Result<Vec<Blocker>> {
        let links = self.ticket::<Links>(issue, "issuelinks").await?.fields.issuelinks;
        // An administrator can rename the link type or its inward text, so either may match.
        let blocks =
            |link: &Link| same_name(&link.kind.name, "Blocks") || same_name(&link.kind.inward, "is blocked by");
        let blockers = links.into_iter().filter(blocks).filter_map(|link| link.inward_issue);
        let open = blockers.filter(|blocker| !blocker.fields.status.is_closed());
        Ok(open.map(|blocker| Blocker { issue: blocker.issue(), name: blocker.key }).collect())
    }
}
