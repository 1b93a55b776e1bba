//! Encodes and decodes stored values, for both the SQLite and the Redis engine.

use std::time::Duration;

use caf_domain::saved::{self, damaged, too_new};
use caf_domain::{AgentPause, Failure, InboxEntry, PauseCause, Place, Request, Ticket, TicketKey, Timestamp};
use caf_ports::Result;
use serde::Serialize;

/// The cap on a day's spend, in millionths of a dollar, so that no engine's arithmetic overflows.
pub(crate) const MOST_SPEND: u64 = 1 << 52;

/// How long a ticket that cannot be read waits before it is due again. An upgrade or a repair may have fixed it.
pub(crate) const UNREADABLE_TICKET_WAIT: Duration = Duration::from_mins(1);

/// Plain JSON, without the version that [`saved::encode`] adds.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::crashed(format!("Cannot encode a value to save: {error}")))
}

/// A value's versioned JSON, to be placed inside other JSON.
#[cfg(feature = "redis")]
pub(crate) fn embedded(value: &impl saved::Saved) -> Result<Box<serde_json::value::RawValue>> {
    serde_json::value::RawValue::from_string(saved::encode(value)?).map_err(Failure::crashed)
}

/// An entry that cannot be read becomes [`Request::Unreadable`], so that it does not block its ticket.
pub(crate) fn inbox_entry(source_id: String, json: &[u8]) -> InboxEntry {
    saved::decode(json).unwrap_or_else(|error| {
        tracing::warn!(source_id, %error, "a request in a ticket's inbox cannot be read");
        InboxEntry { source_id, request: Request::Unreadable, asked_at: None }
    })
}

/// Every ticket reads the pause, so damage must not be an error. Its end is stored separately: only its cause is lost.
pub(crate) fn agent_pause(until: Timestamp, json: &[u8]) -> AgentPause {
    saved::decode(json).unwrap_or(AgentPause { until, cause: PauseCause::UsageLimit })
}

/// A ticket as it was saved, with the [`Ticket::VERSION`] of the program that saved it.
pub(crate) struct SavedTicket {
    /// `None` if what is stored is not a version number.
    pub version: Option<u32>,
    pub json: Vec<u8>,
}

impl SavedTicket {
    pub fn decode(self, key: &TicketKey) -> Result<Ticket> {
        let name = format!("ticket {key}");
        let version = self.version.ok_or_else(|| damaged(&name, "it has no version"))?;
        if version > Ticket::VERSION {
            return Err(too_new(&format!("Ticket {key}"), version as usize, Ticket::VERSION as usize));
        }
        let json = str::from_utf8(&self.json).map_err(|error| damaged(&name, error))?;
        Ticket::from_saved(version, json).map_err(|error| damaged(&name, error))
    }
}

/// The valid keys among `texts`. Anything else is logged and left out, so that it blocks no other ticket.
pub(crate) fn ticket_keys(texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = TicketKey> {
    texts.into_iter().filter_map(|text| text.try_into().inspect_err(|error| tracing::warn!(%error, "skipped")).ok())
}

/// Decodes keys with their places. A place that cannot be read counts as a new ticket's, so that the ticket still runs.
pub(crate) fn line(waiting: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<(TicketKey, Place)> {
    let decode = |(key, place): (_, Vec<u8>)| {
        Some((ticket_keys([key]).next()?, serde_json::from_slice(&place).unwrap_or_default()))
    };
    waiting.into_iter().filter_map(decode).collect()
}
