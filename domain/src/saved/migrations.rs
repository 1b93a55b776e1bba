//! Each stored type's migrations. A change to a nested type needs one for every stored type that holds it.

use super::{Migration, Saved};
use crate::{AgentPause, Event, InboxEntry, RunSummary, Trigger};

impl Saved for Event {
    const NAME: &str = "event";
    const MIGRATIONS: &[Migration] = &[];
}

impl Saved for RunSummary {
    const NAME: &str = "run";
    const MIGRATIONS: &[Migration] = &[];
}

impl Saved for InboxEntry {
    const NAME: &str = "request";
    const MIGRATIONS: &[Migration] = &[];
}

impl Saved for Trigger {
    const NAME: &str = "trigger";
    const MIGRATIONS: &[Migration] = &[];
}

impl Saved for AgentPause {
    const NAME: &str = "pause of the agents";
    const MIGRATIONS: &[Migration] = &[];
}
