//! What a ticket's move to another workflow state means, alike for webhooks and polls.

use caf_domain::{Brief, Failure, Target, TicketKey, Timestamp, Trigger};

use super::people;
use crate::web::values::same_name;

/// The types of state in which a ticket is over.
pub(super) const CLOSED_TYPES: [&str; 3] = ["completed", "canceled", "duplicate"];

/// The state that starts a ticket: the one with this `id`, and in every team the one with this `name`.
#[derive(Debug, Clone, Default)]
pub struct ReadyState {
    pub id: Option<String>,
    pub name: Option<String>,
}

impl ReadyState {
    pub(super) fn is(&self, id: &str, name: &str) -> bool {
        self.id.as_ref().is_some_and(|ready| ready.eq_ignore_ascii_case(id))
            || self.name.as_ref().is_some_and(|ready| same_name(ready, name))
    }

    /// The id of the state with this `name` among a team's `states`, each given as its id, name and type.
    ///
    /// Refuses a state that is a trigger: CAF's moves look like the key owner's, so it would start or cancel its own
    /// run.
    pub(super) fn destination<'a>(&self, team: &str, states: &[[&'a str; 3]], name: &str) -> Result<&'a str, Failure> {
        let usable = states.iter().filter(|[id, name, kind]| !CLOSED_TYPES.contains(kind) && !self.is(id, name));
        usable.clone().find(|[_, known, _]| same_name(known, name)).map(|[id, ..]| *id).ok_or_else(|| {
            Failure::refused(format!(
                "The Linear team {team} has no state {name:?} that is neither ready nor closed. In linear.states, name \
                 one of: {}.",
                usable.map(|[_, name, _]| *name).collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

/// A ticket entered a state.
pub(super) struct Move<'a> {
    pub key: TicketKey,
    pub brief: Brief,
    pub is_ready: bool,
    pub state_type: &'a str,
    /// `None` for an integration or an automation.
    pub member: Option<String>,
    pub at: Timestamp,
}

impl Move<'_> {
    /// An `Err` holds the reason to ignore the move.
    pub fn into_trigger(self) -> Result<Trigger, &'static str> {
        // A ticket and its history are stamped some milliseconds apart.
        let (target, at) = (Target::Key(self.key), self.at.whole_seconds());
        if self.is_ready {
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

/// The ticket with this `id` was deleted, was archived by hand, or left the team that gave it `key`.
pub(super) fn gone(key: TicketKey, id: String, at: Timestamp) -> Trigger {
    Trigger::Closed { target: Target::Key(key), issue: super::issue(id), at: at.whole_seconds() }
}
