//! The saved form of domain values, alike in every engine.

use caf_domain::{Failure, InboxEntry, Request, Ticket, TicketKey};
use caf_ports::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A day's spend stops here, in millionths of a dollar, so that no engine's arithmetic overflows.
pub(crate) const MOST_SPEND: u64 = 1 << 52;

pub(crate) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::crashed(format!("Cannot encode a value to save: {error}")))
}

/// `what` names the value in the error.
pub(crate) fn decode<T: DeserializeOwned>(what: &str, json: impl AsRef<str>) -> Result<T> {
    serde_json::from_str(json.as_ref()).map_err(|error| unreadable(what, &error))
}

fn unreadable(what: &str, error: &serde_json::Error) -> Failure {
    Failure::crashed(format!(
        "Cannot read the saved {what} ({error}). If a newer CAF wrote it, upgrade; otherwise restore a backup"
    ))
}

pub(crate) fn decode_all<T: DeserializeOwned>(what: &str, rows: Vec<String>) -> Result<Vec<T>> {
    rows.into_iter().map(|json| decode(what, json)).collect()
}

/// One that cannot be read is handed on as such, so that it holds up neither its ticket nor the entries behind it.
pub(crate) fn inbox_entry(source_id: String, json: &[u8]) -> InboxEntry {
    serde_json::from_slice(json).unwrap_or(InboxEntry { source_id, request: Request::Unreadable, asked_at: None })
}

/// A ticket as it was saved, with the [`Ticket::VERSION`] of the program that saved it.
pub(crate) struct SavedTicket {
    pub version: u32,
    pub json: String,
}

impl SavedTicket {
    pub fn decode(self, key: &TicketKey) -> Result<Ticket> {
        if self.version > Ticket::VERSION {
            return Err(Failure::refused(format!(
                "Ticket {key} was saved by a newer CAF (format {}, and this one reads up to {}). Upgrade CAF",
                self.version,
                Ticket::VERSION
            )));
        }
        Ticket::from_saved(self.version, &self.json).map_err(|error| unreadable(&format!("ticket {key}"), &error))
    }
}

/// The keys among `texts`. Anything else is logged and left out, so that it holds up no other ticket.
pub(crate) fn ticket_keys(texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = TicketKey> {
    texts.into_iter().filter_map(|text| text.try_into().inspect_err(|error| tracing::warn!(%error, "skipped")).ok())
}
