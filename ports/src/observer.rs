use caf_domain::{CommandRun, Event, TicketKey};

/// Receives events once they are saved, as a chat notifier does. It must return at once, and cannot fail.
pub trait Observer: Send + Sync {
    fn observe(&self, key: &TicketKey, event: &Event);

    /// One of CAF's own commands has started. `activity` says which, and where. Unlike an event, this is not saved.
    fn command_started(&self, _key: &TicketKey, _activity: &str) {}

    fn command_ended(&self, _key: &TicketKey, _activity: &str, _run: &CommandRun) {}
}
