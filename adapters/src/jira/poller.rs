use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Brief, Failure, FailureKind, Target, Timestamp, Trigger};
use caf_ports::{Clock, Polled, Poller, Result, SystemClock};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Jira;
use super::changelog::last_move;
use super::search::{Projects, quoted};
use super::wire::{Fields, Status, Ticket};
use crate::web::values::{DateTime, same_name};

/// How far back each poll looks again, since the search index lags behind changes.
const OVERLAP: Duration = Duration::from_mins(30);

/// Finds the triggers of every project in its tickets' changelogs. When nothing has changed, that is one small request.
pub struct JiraPoller {
    pub(super) jira: Jira,
    pub(super) projects: Projects,
}

/// What earlier polls saw within [`OVERLAP`] of the latest update, so that nothing is reported twice.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The update time of each ticket, by id, when its changelog was last read.
    read: BTreeMap<String, Timestamp>,
    /// The time of each trigger, by source id.
    reported: BTreeMap<String, Timestamp>,
    floor: Timestamp,
}

#[derive(Deserialize)]
struct Updated {
    updated: DateTime,
}

#[derive(Deserialize)]
struct IssueType {
    statuses: Vec<Status>,
}

#[async_trait]
impl Poller for JiraPoller {
    fn name(&self) -> String {
        "jira".into()
    }

    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled> {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok()).unwrap_or_default();
        let since = since.max(cursor.floor);
        let (api, ready) = (&*self.jira.api, &self.jira.workflow.ready);
        // A bare number is milliseconds since the epoch. A date would be read in the account's time zone.
        let touched =
            format!("(status = {} OR statusCategory = Done) AND updated >= {}", quoted(ready), since.0.max(0));
        let mut triggers = Vec::new();
        // The search only says where to look. A ticket and its changelog are read directly, which never lags.
        for Ticket { id, key, fields } in self.projects.search::<Updated>(api, &touched, "updated").await? {
            let updated = fields.updated.0;
            cursor.floor = cursor.floor.max(updated.earlier_by(OVERLAP));
            if cursor.read.insert(id.clone(), updated) == Some(updated) {
                continue;
            }
            let moved = match last_move(api, &id).await {
                Ok(Some(moved)) if moved.at >= since => moved,
                Ok(_) => continue,
                // Asking again would not help, and would hold up every other ticket.
                Err(failure) if failure.kind == FailureKind::Refused => {
                    tracing::warn!(%failure, ?key, "polling passes over a ticket");
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            let (at, trigger) = (moved.at, moved.into_trigger(&api.site, ready).ok());
            triggers.extend(trigger.filter(|trigger| cursor.reported.insert(trigger.source_id(), at).is_none()));
        }
        triggers.sort_by_key(Trigger::at);
        cursor.read.retain(|_, updated| *updated >= cursor.floor);
        cursor.reported.retain(|_, at| *at >= cursor.floor);
        Ok(Polled { triggers, cursor: json!(cursor).to_string() })
    }

    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        let (api, ready) = (&*self.jira.api, format!("status = {}", quoted(&self.jira.workflow.ready)));
        let tickets = self.projects.search::<Fields>(api, &ready, Fields::NAMES).await?.into_iter();
        Ok(tickets.filter_map(|ticket| Some((ticket.target().ok()?, ticket.into_brief(&api.site)))).collect())
    }

    async fn check(&self) -> Result<()> {
        let Jira { api, workflow } = &self.jira;
        // Whatever the answer, this shows that people can be looked up.
        api.is_member(api.own_account().await?).await?;
        for key in self.projects.keys(api).await? {
            api.check_permissions(&key, !workflow.states.is_empty()).await?;
            let types: Vec<IssueType> = api.call("list the statuses", &["project", &key, "statuses"]).get().await?;
            let statuses = types.iter().flat_map(|kind| &kind.statuses).filter(|status| !status.is_closed());
            let open: BTreeSet<_> = statuses.map(|status| &status.name).collect();
            let mut wanted = [&workflow.ready].into_iter().chain(workflow.states.values());
            if let Some(missing) = wanted.find(|wanted| !open.iter().any(|name| same_name(name, wanted))) {
                return Err(Failure::refused(format!(
                    "The Jira project {key} has no open status {missing:?}. In jira.readyStatus and jira.states, name \
                     one of {open:?}."
                )));
            }
        }
        self.poll(SystemClock.now(), None).await.map(drop)
    }
}
