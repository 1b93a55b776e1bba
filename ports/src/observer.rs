use caf_domain::{CommandRun, Event, TicketKey};

/// Hears of events once they are saved: a chat notifier, a progress display. It must return at once, and cannot fail.
pub trait Observer: Send + Sync {
    fn observe(&self, key: &TicketKey, event: &Event);

    /// One of CAF's own commands has started. `activity` says which, and where. That is no event: it is not saved.
    fn command_started(&self, _key: &TicketKey, _activity: &str) {}

    fn command_ended(&self, _key: &TicketKey, _activity: &str, _run: &CommandRun) {}
}
