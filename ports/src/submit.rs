//! Leaves a request in a ticket's inbox, and wakes a worker for it.

use caf_domain::{InboxEntry, Request, TicketKey, Timestamp};

use crate::{Queue, Result, Store};

/// Asks something of a ticket from a shell or a program, with no permission check.
pub async fn submit(
    store: &dyn Store,
    queue: &dyn Queue,
    key: &TicketKey,
    request: Request,
    now: Timestamp,
) -> Result<()> {
    let entry = InboxEntry::direct(format!("direct:{:x}", fastrand::u128(..)), request, now);
    append_and_wake(store, queue, key, &entry, now).await.map(drop)
}

/// Returns `false`, and does nothing, if the ticket has already received this entry.
pub async fn append_and_wake(
    store: &dyn Store,
    queue: &dyn Queue,
    key: &TicketKey,
    entry: &InboxEntry,
    now: Timestamp,
) -> Result<bool> {
    let is_new = store.append(key, entry, now).await?;
    if is_new && let Err(error) = queue.wake(key).await {
        tracing::warn!(ticket = %key, %error, "no wake-up was queued; the sweep will find the ticket");
    }
    Ok(is_new)
}
