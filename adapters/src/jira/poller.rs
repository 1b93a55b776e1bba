use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::triage::Command;
use caf_domain::{Brief, Failure, FailureKind, Target, Timestamp, Trigger};
use caf_ports::{Clock, Comments, Polled, Poller, Result, SystemClock};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::changelog::last_move;
use super::search::{Projects, quoted};
use super::wire::{Fields, Status, Ticket};
use super::{Jira, comments};
use crate::web::values::{DateTime, same_name};

/// How far back each poll looks again, since the search index lags behind changes.
const OVERLAP: Duration = Duration::from_mins(30);

/// Finds the triggers of every project in its tickets' changelogs and comments. When nothing has changed, that is one
/// small request.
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

impl JiraPoller {
    /// The ticket's last move and its commands, each with its time.
    async fn triggers_of(&self, ticket: &Ticket<Updated>) -> Result<Vec<(Timestamp, Trigger)>> {
        let (api, ready) = (&*self.jira.api, &self.jira.workflow.ready);
        let Some(moved) = last_move(api, &ticket.id).await? else { return Ok(Vec::new()) };
        let moved = Some(moved.at).zip(moved.into_trigger(&api.site, ready).ok());
        let commands = self.jira.list(&ticket.issue()).await?.into_iter().filter(|it| Command::of(it).is_some());
        let commands = commands.filter_map(|command| Some(command.at).zip(comments::trigger(ticket, command).ok()));
        Ok(moved.into_iter().chain(commands).collect())
    }
}

#[async_trait]
impl Poller for JiraPoller {
    fn name(&self) -> String {
        "jira".into()
    }

    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled> {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok()).unwrap_or_default();
        let since = since.max(cursor.floor);
        // A bare number is milliseconds since the epoch. A date would be read in the account's time zone. The index
        // splits a command into its words, so every command matches `caf`.
        let (ready, after) = (quoted(&self.jira.workflow.ready), since.0.max(0));
        let touched = format!("(status = {ready} OR statusCategory = Done OR comment ~ caf) AND updated >= {after}");
        let mut triggers = Vec::new();
        // The search only says where to look. A ticket and its changelog are read directly, which never lags.
        for ticket in self.projects.search::<Updated>(&self.jira.api, &touched, "updated").await? {
            let updated = ticket.fields.updated.0;
            cursor.floor = cursor.floor.max(updated.earlier_by(OVERLAP));
            if cursor.read.insert(ticket.id.clone(), updated) == Some(updated) {
                continue;
            }
            match self.triggers_of(&ticket).await {
                Ok(found) => {
                    let is_new = |(at, it): &(Timestamp, Trigger)| {
                        *at >= since && cursor.reported.insert(it.source_id(), *at).is_none()
                    };
                    triggers.extend(found.into_iter().filter(is_new).map(|(_, trigger)| trigger));
                }
                // Asking again would not help, and would hold up every other ticket.
                Err(failure) if failure.kind == FailureKind::Refused => {
                    tracing::warn!(%failure, key = ?ticket.key, "polling passes over a ticket");
                }
                Err(failure) => return Err(failure),
            }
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
