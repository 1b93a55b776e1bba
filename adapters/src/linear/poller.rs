use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Brief, Failure, Target, TicketPrefix, Timestamp, Trigger};
use caf_ports::{Polled, Poller, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::tickets::{Account, TicketsIssuesNodes as Ticket, TicketsIssuesNodesHistoryNodes as Change};
use super::api::{Api, TeamStates, Tickets, Touched, team_states, tickets, touched};
use super::states::{CLOSED_TYPES, Move, ReadyState, gone};
use crate::web::values::DateTime;

/// How far back each poll looks again. Linear merges a change into a history entry from minutes before, or into the
/// ticket's creation.
const OVERLAP: Duration = Duration::from_secs(600);
/// Half of what one query's complexity limit allows.
const TICKETS_PER_QUERY: usize = 20;
/// An id that matches no state. `null` in a filter would match them all.
const NO_STATE: &str = "00000000-0000-4000-8000-000000000000";

/// Finds the triggers of every project in its tickets' histories. When nothing has changed, that is one small request.
pub struct LinearPoller {
    api: Arc<Api>,
    ready: ReadyState,
    /// The names of the states that tickets are moved to.
    phases: Vec<String>,
    teams: Vec<String>,
}

/// What earlier polls saw within [`OVERLAP`] of the latest update, so that nothing is reported twice.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The update time of each ticket, by id, as the last poll saw it.
    seen: BTreeMap<String, Timestamp>,
    /// The tickets that were new to the last poll. A history can lag behind its ticket, so theirs are read once more.
    fresh: BTreeSet<String>,
    /// The time of each trigger, by source id.
    reported: BTreeMap<String, Timestamp>,
    floor: Timestamp,
}

impl LinearPoller {
    pub(super) fn new(
        api: Arc<Api>,
        ready: ReadyState,
        phases: Vec<String>,
        prefixes: impl IntoIterator<Item = TicketPrefix>,
    ) -> Self {
        let teams = prefixes.into_iter().map(|prefix| prefix.to_string()).collect();
        Self { api, ready, phases, teams }
    }

    /// The update times, by id, of the tickets that are ready, and were updated from `since` on. `with_ended` adds
    /// those that are closed, archived or deleted.
    async fn touched(&self, since: Timestamp, with_ended: bool) -> Result<BTreeMap<String, Timestamp>> {
        let page = |after| async move {
            let variables = touched::Variables {
                teams: self.teams.clone(),
                ready: self.ready.id.as_deref().unwrap_or(NO_STATE).to_ascii_lowercase(),
                ready_name: self.ready.name.clone().unwrap_or_default(),
                closed: CLOSED_TYPES.into_iter().filter(|_| with_ended).map(String::from).collect(),
                archived: with_ended,
                since: since.to_string(),
                after,
            };
            let page = self.api.call::<Touched>("list the updated tickets", variables).await?.issues;
            Ok((page.nodes, page.page_info.end_cursor.filter(|_| page.page_info.has_next_page)))
        };
        let tickets = self.api.service.newest_pages(page).await?;
        Ok(tickets.into_iter().map(|ticket| (ticket.id, ticket.updated_at.0)).collect())
    }

    async fn tickets(&self, ids: &[String]) -> Result<Vec<Ticket>> {
        let mut all = Vec::new();
        for ids in ids.chunks(TICKETS_PER_QUERY) {
            let variables = tickets::Variables { ids: ids.into(), count: ids.len() as i64 };
            all.extend(self.api.call::<Tickets>("show the tickets' histories", variables).await?.issues.nodes);
        }
        Ok(all)
    }

    /// The move that brought the ticket to where it is, if that came at or after `since` and is a trigger.
    fn last_move(&self, ticket: Ticket, since: Timestamp) -> Option<(Timestamp, Trigger)> {
        if let Some(DateTime(at)) = ticket.archived_at {
            let key = ticket.identifier.parse().ok().filter(|_| ticket.auto_archived_at.is_none() && at >= since)?;
            return Some((at, gone(key, ticket.id, at)));
        }
        let history = &ticket.history.nodes;
        let moves = history.iter().filter(|change| change.to_state_id.is_some());
        let (at, member) = match moves.max_by_key(|change| change.created_at) {
            Some(change) if change.to_state_id.as_ref() == Some(&ticket.state.id) => {
                (change.created_at, author(change))
            }
            None if !ticket.history.page_info.has_next_page => {
                (ticket.created_at, member(ticket.creator.as_ref(), ticket.bot_actor.is_some()))
            }
            _ => return None,
        };
        if at.0 < since {
            return None;
        }
        // The history keeps no old descriptions, so the current text is used. That is safe after a member's edit, but
        // not after an integration's.
        let rewrites = |change: &&Change| change.updated_description == Some(true) || change.to_title.is_some();
        let unvouched =
            history.iter().filter(rewrites).any(|change| change.created_at > at && author(change).is_none());
        let is_ready = self.ready.is(&ticket.state.id, &ticket.state.name);
        if unvouched && is_ready {
            tracing::warn!("an integration rewrote {} after it was made ready: move it there again", ticket.identifier);
            return None;
        }
        let (key, state_type) = (ticket.identifier.parse().ok()?, &ticket.state.type_.clone());
        let moved = Move { key, brief: brief(ticket), is_ready, state_type, member, at: at.0 };
        Some((at.0, moved.into_trigger().ok()?))
    }
}

fn brief(ticket: Ticket) -> Brief {
    Brief {
        issue: super::issue(ticket.id),
        title: ticket.title,
        description: ticket.description.unwrap_or_default(),
        labels: ticket.labels.nodes.into_iter().map(|label| label.name).collect(),
        author: ticket.creator.map(|creator| creator.id),
        url: Some(ticket.url),
    }
}

fn member(user: Option<&Account>, through_bot: bool) -> Option<String> {
    user.filter(|user| !user.app && !through_bot).map(|user| user.id.clone())
}

fn author(change: &Change) -> Option<String> {
    member(change.actor.as_ref(), change.bot_actor.is_some())
}

#[async_trait]
impl Poller for LinearPoller {
    fn name(&self) -> String {
        "linear".into()
    }

    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        let ids: Vec<_> = self.touched(Timestamp(0), false).await?.into_keys().collect();
        let ready = self.tickets(&ids).await?.into_iter().filter(|it| self.ready.is(&it.state.id, &it.state.name));
        Ok(ready.filter_map(|ticket| Some((Target::Key(ticket.identifier.parse().ok()?), brief(ticket)))).collect())
    }

    /// Checks the teams and their states. A prefix that is no team's key is fine if another is: its project may use
    /// another tracker.
    async fn check(&self) -> Result<()> {
        let variables = team_states::Variables { teams: self.teams.clone() };
        let teams = self.api.call::<TeamStates>("list the teams' states", variables).await?.teams.nodes;
        if teams.is_empty() {
            return Err(Failure::refused(format!(
                "LINEAR_API_KEY sees no team with the key {}. A project's ticketPrefix must be its team's key.",
                self.teams.join(" or ")
            )));
        }
        let (with, without): (Vec<_>, Vec<_>) =
            teams.iter().partition(|team| team.states.nodes.iter().any(|state| self.ready.is(&state.id, &state.name)));
        let Some(team) = without.first().filter(|_| with.is_empty() || self.ready.name.is_some()) else {
            return with.iter().try_for_each(|team| {
                let states: Vec<_> = team.states.nodes.iter().map(|it| [&*it.id, &it.name, &it.type_]).collect();
                self.phases.iter().try_for_each(|name| self.ready.destination(&team.key, &states, name).map(drop))
            });
        };
        let names: Vec<_> = team.states.nodes.iter().map(|state| &state.name).collect();
        Err(Failure::refused(format!(
            "The Linear team {} lacks the ready state {:?}. Create it, or name one of {names:?} as linear.readyState.",
            team.key,
            self.ready.name.as_ref().or(self.ready.id.as_ref()).map_or("", String::as_str)
        )))
    }

    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled> {
        let mut cursor: Cursor = cursor.and_then(|cursor| serde_json::from_str(&cursor).ok()).unwrap_or_default();
        let since = since.max(cursor.floor);
        let touched = self.touched(since, true).await?;
        let changed = touched.iter().filter(|(id, updated)| cursor.seen.get(*id) != Some(updated));
        let fresh: BTreeSet<String> = changed.map(|(id, _)| id.clone()).collect();
        let unread: Vec<String> = fresh.union(&cursor.fresh).cloned().collect();

        let tickets = self.tickets(&unread).await?;
        let mut moves: Vec<_> = tickets.into_iter().filter_map(|ticket| self.last_move(ticket, since)).collect();
        moves.retain(|(at, trigger)| cursor.reported.insert(trigger.source_id(), *at).is_none());
        moves.sort_by_key(|(at, _)| *at);

        cursor.floor = touched.values().map(|updated| updated.earlier_by(OVERLAP)).fold(cursor.floor, Timestamp::max);
        (cursor.seen, cursor.fresh) = (touched, fresh);
        cursor.seen.retain(|_, updated| *updated >= cursor.floor);
        cursor.reported.retain(|_, at| *at >= cursor.floor);
        Ok(Polled {
            triggers: moves.into_iter().map(|(_, trigger)| trigger).collect(),
            cursor: json!(cursor).to_string(),
        })
    }
}
