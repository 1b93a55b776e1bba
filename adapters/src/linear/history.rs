//! When a ticket entered its present state, and who moved it there.
//!
//! Linear's history leaves out the changes of a ticket's first minutes, and folds one actor's changes in a short time
//! into one entry. So the time comes from the ticket's spans of state, and the history only names the actor.

use std::time::Duration;

use caf_domain::{Brief, Timestamp, Trigger};
use caf_ports::Result;

use super::api::tickets::{Account, TicketsIssuesNodes as Ticket, TicketsIssuesNodesHistoryNodes as Change};
use super::api::{Api, Tickets, tickets};
use super::states::{Move, ReadyState, gone};
use crate::web::values::DateTime;

/// Within two thirds of what one query's complexity limit allows.
const TICKETS_PER_QUERY: usize = 20;
/// Changes this soon after a ticket's creation count as part of it.
const UNLOGGED_FOR: Duration = Duration::from_mins(3);
/// How far apart the records of one change may be stamped.
const SAME_MOMENT: Duration = Duration::from_millis(500);

impl Api {
    pub async fn tickets(&self, ids: &[String]) -> Result<Vec<Ticket>> {
        let mut all = Vec::new();
        for ids in ids.chunks(TICKETS_PER_QUERY) {
            let variables = tickets::Variables { ids: ids.into(), count: ids.len() as i64 };
            all.extend(self.call::<Tickets>("show the tickets' histories", variables).await?.issues.nodes);
        }
        Ok(all)
    }
}

/// The move that brought the ticket to where it is, if that came at or after `since` and is a trigger.
pub(super) fn last_move(ticket: Ticket, ready: &ReadyState, since: Timestamp) -> Option<(Timestamp, Trigger)> {
    if let Some(DateTime(at)) = ticket.archived_at {
        let key = ticket.identifier.parse().ok().filter(|_| ticket.auto_archived_at.is_none() && at >= since)?;
        return Some((at, gone(key, ticket.id, at)));
    }
    let is_ready = ready.is(&ticket.state.id, &ticket.state.name);
    let pass_over = |why: &str| {
        if is_ready {
            tracing::warn!("{} is ready, but was not started: {why}. Make it ready again.", ticket.identifier);
        }
        None
    };
    let Some(at) = entered_at(&ticket) else { return pass_over("its history does not show the move") };
    if at < since {
        return None;
    }
    let member = mover(&ticket, at);
    if is_ready && member.is_none() {
        return pass_over("Linear names no member as having moved it");
    }
    // The history keeps no old descriptions, so the current text is used. That is safe after a member's edit, but not
    // after an integration's.
    let rewrites = |change: &&Change| change.updated_description == Some(true) || change.to_title.is_some();
    let is_unvouched = |change: &Change| last_change(change) > at && author(change).is_none();
    if is_ready && ticket.history.nodes.iter().filter(rewrites).any(is_unvouched) {
        return pass_over("an integration rewrote it afterwards");
    }
    let (key, state_type) = (ticket.identifier.parse().ok()?, &ticket.state.type_.clone());
    Some((at, Move { key, brief: brief(ticket), is_ready, state_type, member, at }.into_trigger().ok()?))
}

/// The history stands in for a ticket that has more spans than are read.
fn entered_at(ticket: &Ticket) -> Option<Timestamp> {
    let mut spans = ticket.state_history.nodes.iter();
    if let Some(span) = spans.find(|span| span.ended_at.is_none() && span.state_id == ticket.state.id) {
        return Some(span.started_at.0);
    }
    let moves = ticket.history.nodes.iter().filter(|change| change.to_state_id.is_some());
    match moves.max_by_key(|change| change.created_at) {
        Some(change) => (change.to_state_id.as_ref() == Some(&ticket.state.id)).then_some(change.created_at.0),
        None => (!ticket.history.page_info.has_next_page).then_some(ticket.created_at.0),
    }
}

/// The member who made the move at `at`. A move that is part of the ticket's creation counts as the creator's.
fn mover(ticket: &Ticket, at: Timestamp) -> Option<String> {
    let covers = |change: &&Change| change.created_at.0 <= at + SAME_MOMENT && at <= last_change(change) + SAME_MOMENT;
    // A move away and back leaves an entry with no state.
    let fits = |change: &&Change| change.to_state_id.as_ref().is_none_or(|to| *to == ticket.state.id);
    let entries = ticket.history.nodes.iter().filter(covers).filter(fits);
    match entries.max_by_key(|change| (change.to_state_id.is_some(), change.created_at)) {
        Some(change) => author(change),
        None if at > ticket.created_at.0 + UNLOGGED_FOR => None,
        None => member(ticket.creator.as_ref(), ticket.bot_actor.is_some()),
    }
}

fn last_change(entry: &Change) -> Timestamp {
    entry.created_at.max(entry.updated_at).0
}

pub(super) fn brief(ticket: Ticket) -> Brief {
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
