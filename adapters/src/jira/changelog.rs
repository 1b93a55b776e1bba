//! Reads from a ticket's changelog how it came to its status, and what it said then.

use caf_ports::Result;
use serde::Deserialize;

use super::api::Api;
use super::moves::Move;
use super::wire::{Account, Change, Fields, Ticket};
use crate::web::values::DateTime;

#[derive(Deserialize)]
struct Entry {
    author: Option<Account>,
    created: DateTime,
    items: Vec<Change>,
}

/// The ticket's latest status change, or else its creation. Later edits are undone, since no member has approved them.
pub(super) async fn last_move(api: &Api, id: &str) -> Result<Option<Move>> {
    // Read the ticket before the changelog, so that the changelog has every edit that the ticket shows.
    let call = api.call("show a ticket", &["issue", id]).with("fields", Fields::NAMES);
    let Some(mut ticket) = call.get_if_there::<Ticket>().await? else { return Ok(None) };
    let mut entries: Vec<Entry> = api.call("show a ticket's changelog", &["issue", id, "changelog"]).get_all().await?;
    entries.sort_by_key(|entry| entry.created);
    for Entry { author, created, mut items } in entries.into_iter().rev() {
        if let Some(index) = items.iter().position(|change| change.is_of("status")) {
            return Ok(Some(Move { ticket, change: Some(items.swap_remove(index)), by: author, at: created.0 }));
        }
        items.iter().for_each(|change| undo(change, &mut ticket.fields));
    }
    let (by, created) = (ticket.fields.creator.clone(), ticket.fields.created);
    Ok(created.map(|at| Move { ticket, change: None, by, at: at.0 }))
}

fn undo(change: &Change, fields: &mut Fields) {
    let before = change.from_string.as_deref().unwrap_or_default();
    if change.is_of("summary") {
        fields.summary = before.into();
    } else if change.is_of("description") {
        fields.description.0 = before.into();
    } else if change.is_of("labels") {
        fields.labels = Some(before.split_whitespace().map(String::from).collect());
    }
}
