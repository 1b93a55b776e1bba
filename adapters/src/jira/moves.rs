//! What a ticket's move to another status means, alike for webhooks and polls.

use caf_domain::{Timestamp, Trigger};
use url::Url;

use super::wire::{Account, Change, Ticket};
use crate::web::values::same_name;

/// A ticket entered a status.
pub(super) struct Move {
    pub ticket: Ticket,
    /// `None` if the ticket was created in its status.
    pub change: Option<Change>,
    pub by: Option<Account>,
    pub at: Timestamp,
}

impl Move {
    /// An `Err` holds the reason to ignore the move.
    pub fn into_trigger(self, site: &Url, ready_status: &str) -> Result<Trigger, &'static str> {
        let Self { ticket, change, by, at } = self;
        let status = &ticket.fields.status;
        if change.as_ref().is_some_and(|change| change.to.as_ref() != Some(&status.id)) {
            return Err("The ticket has moved on since");
        }
        // The ticket has the status name translated for the user, and the changelog has the original. Either may match.
        let logged_name = change.and_then(|change| change.to_string);
        if logged_name.iter().chain([&status.name]).any(|name| same_name(name, ready_status)) {
            let (target, by) = (ticket.target()?, by.unwrap_or_default().account_id);
            // A ticket and its changelog are stamped some milliseconds apart.
            Ok(Trigger::Ready { target, brief: ticket.into_brief(site), by, at: at.whole_seconds() })
        } else if status.is_closed() {
            closed(&ticket, at)
        } else {
            Err("The ticket is neither ready nor closed")
        }
    }
}

pub(super) fn closed(ticket: &Ticket, at: Timestamp) -> Result<Trigger, &'static str> {
    Ok(Trigger::Closed { target: ticket.target()?, issue: ticket.issue(), at: at.whole_seconds() })
}
