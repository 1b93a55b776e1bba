//! Each stored type's migrations. A change to a nested type needs one for every stored type that holds it.

use serde_json::json;

use super::json::{rename, with};
use super::{Migration, Saved, ticket_v1};
use crate::{AgentPause, Event, InboxEntry, RunSummary, Trigger};

pub const TICKET_MIGRATIONS: &[Migration] = &[|ticket| *ticket = ticket_v1::ticket(ticket)];

impl Saved for Event {
    const NAME: &str = "event";
    const MIGRATIONS: &[Migration] = &[|event| {
        rename(event, "/kind/RunEnded", "upshot", "details");
        rename(event, "/kind", "Filed", "FileChanged");
    }];
}

impl Saved for RunSummary {
    const NAME: &str = "run";
    const MIGRATIONS: &[Migration] = &[|run| rename(run, "", "upshot", "details")];
}

impl Saved for InboxEntry {
    const NAME: &str = "request";
    const MIGRATIONS: &[Migration] =
        &[|entry| *entry = with(entry, json!({"request": ticket_v1::request(&entry["request"])}))];
}

impl Saved for Trigger {
    const NAME: &str = "trigger";
    const MIGRATIONS: &[Migration] = &[];
}

impl Saved for AgentPause {
    const NAME: &str = "pause of the agents";
    const MIGRATIONS: &[Migration] = &[];
}
