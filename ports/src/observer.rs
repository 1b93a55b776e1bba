use caf_domain::{Event, TicketKey};

/// Hears of events once they are saved: a chat notifier, a progress display. It must return at once, and cannot fail.
#[cfg_attr(feature = "mocks", mockall::automock)]
pub trait Observer: Send + Sync {
    fn observe(&self, key: &TicketKey, event: &Event);
}
