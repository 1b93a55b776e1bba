use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Brief, Failure, Target, TicketPrefix, Timestamp, Trigger};
use caf_ports::{Clock, Polled, Poller, Result, SystemClock};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::api::{Api, TeamStates, Touched, team_states, touched};
use super::history::{brief, last_move};
use super::states::{CLOSED_TYPES, ReadyState};

/// How far back each poll looks again. Linear merges a change into a history entry from minutes before, or into the
/// ticket's creation.
const OVERLAP: Duration = Duration::from_secs(600);
/// An id that matches nothing. `null` in a filter would match everything.
const NO_SUCH_ID: &str = "00000000-0000-4000-8000-000000000000";

/// Finds the triggers of every project in its tickets' histories and comments. When nothing has changed, that is two
/// small requests.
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
    /// The same two for commands, whose list can fail by itself.
    #[serde(default)]
    commands: BTreeMap<String, Timestamp>,
    commands_floor: Option<Timestamp>,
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

    async fn moves(&self, cursor: &mut Cursor, since: Timestamp) -> Result<Vec<Trigger>> {
        let since = since.max(cursor.floor);
        let touched = self.touched(since, true).await?;
        let changed = touched.iter().filter(|(id, updated)| cursor.seen.get(*id) != Some(updated));
        let fresh: BTreeSet<String> = changed.map(|(id, _)| id.clone()).collect();
        let unread: Vec<String> = fresh.union(&cursor.fresh).cloned().collect();

        let tickets = self.api.tickets(&unread).await?;
        let mut moves: Vec<_> =
            tickets.into_iter().filter_map(|ticket| last_move(ticket, &self.ready, since)).collect();
        moves.retain(|(at, trigger)| cursor.reported.insert(trigger.source_id(), *at).is_none());

        cursor.floor = touched.values().map(|updated| updated.earlier_by(OVERLAP)).fold(cursor.floor, Timestamp::max);
        (cursor.seen, cursor.fresh) = (touched, fresh);
        cursor.seen.retain(|_, updated| *updated >= cursor.floor);
        cursor.reported.retain(|_, at| *at >= cursor.floor);
        Ok(moves.into_iter().map(|(_, trigger)| trigger).collect())
    }

    async fn commands(&self, cursor: &mut Cursor, since: Timestamp) -> Result<Vec<Trigger>> {
        let mut commands = self.api.commands(&self.teams, since).await?;
        commands.retain(|it| cursor.commands.insert(it.source_id(), it.at().unwrap_or(since)).is_none());
        let floor = cursor.commands.values().map(|at| at.earlier_by(OVERLAP)).fold(since, Timestamp::max);
        cursor.commands.retain(|_, at| *at >= floor);
        cursor.commands_floor = Some(floor);
        Ok(commands)
    }

    /// The update times, by id, of the tickets that are ready, and were updated from `since` on. `with_ended` adds
    /// those that are closed, archived or deleted.
    async fn touched(&self, since: Timestamp, with_ended: bool) -> Result<BTreeMap<String, Timestamp>> {
        let page = |after| async move {
            let variables = touched::Variables {
                teams: self.teams.clone(),
                ready: self.ready.id.as_deref().unwrap_or(NO_SUCH_ID).to_ascii_lowercase(),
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
}

#[async_trait]
impl Poller for LinearPoller {
    fn name(&self) -> String {
        "linear".into()
    }

    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        let ids: Vec<_> = self.touched(Timestamp(0), false).await?.into_keys().collect();
        let ready = self.api.tickets(&ids).await?.into_iter().filter(|it| self.ready.is(&it.state.id, &it.state.name));
        Ok(ready.filter_map(|ticket| Some((Target::Key(ticket.identifier.parse().ok()?), brief(ticket)))).collect())
    }

    /// Checks the key, the teams and their states. A prefix that is no team's key is fine if another is: its project may use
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
        self.poll(SystemClock.now(), None).await?;
        // A key that may write is told that there is no such comment.
        self.api.delete_comment(NO_SUCH_ID).await?;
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
        // A cursor from before commands were polled must not find all the old ones.
        let commands_floor = *cursor.commands_floor.get_or_insert(cursor.floor);
        let mut triggers = self.moves(&mut cursor, since).await?;
        match self.commands(&mut cursor, since.max(commands_floor)).await {
            Ok(commands) => triggers.extend(commands),
            Err(error) => tracing::warn!(poller = self.name(), %error, "one list failed; the next round will catch up"),
        }
        triggers.sort_by_key(Trigger::at);
        Ok(Polled { triggers, cursor: json!(cursor).to_string() })
    }
}
