//! What a ticket's move to another workflow state means, alike for webhooks and polls.

use caf_domain::{Brief, Target, TicketKey, Timestamp, Trigger};

use super::people;
use crate::web::service::whole_seconds;

/// The types of state in which a ticket is over.
pub(super) const CLOSED_TYPES: [&str; 3] = ["completed", "canceled", "duplicate"];

/// A ticket entered a state.
pub(super) struct Move<'a> {
    pub key: TicketKey,
    pub brief: Brief,
    pub state_id: &'a str,
    pub state_type: &'a str,
    /// `None` for an integration or an automation.
    pub member: Option<String>,
    pub at: Timestamp,
}

impl Move<'_> {
    /// `Err` is why it is no trigger.
    pub fn into_trigger(self, ready_state_id: &str) -> Result<Trigger, &'static str> {
        // A ticket and its history are stamped some milliseconds apart.
        let (target, at) = (Target::Key(self.key), whole_seconds(self.at));
        if self.state_id.eq_ignore_ascii_case(ready_state_id) {
            Ok(Trigger::Ready { target, brief: self.brief, by: people::name(self.member), at })
        } else if !CLOSED_TYPES.contains(&self.state_type) {
            Err("The ticket is neither ready nor closed")
        } else if self.state_type == "completed" && self.member.is_none() {
            // Linear's GitHub integration completes a ticket when any pull request that names it is merged.
            Err("An integration moved the ticket onward")
        } else {
            Ok(Trigger::Closed { target, issue: self.brief.issue, at })
        }
    }
}
