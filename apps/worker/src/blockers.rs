//! An index from a blocking ticket to the tickets that wait for it. It only wakes them sooner: they also poll.

use caf_domain::{Blocker, Issue, Request, TicketKey};
use caf_ports::Result;

use crate::{Worker, submit};

fn note_of(blocker: &Issue) -> String {
    format!("blocks:{}:{}", blocker.tracker, blocker.id)
}

impl Worker {
    pub(crate) async fn read_blockers(&self, key: &TicketKey, issue: &Issue) -> Result<Vec<Blocker>> {
        let blockers = self.ports.tracker(issue)?.blockers(issue).await?;
        for note in blockers.iter().map(|blocker| note_of(&blocker.issue)) {
            let waiting = self.ports.store.note(&note).await?.unwrap_or_default();
            if !waiting.split(' ').any(|listed| listed == key.as_str()) {
                self.ports.store.set_note(&note, &format!("{waiting} {key}")).await?;
            }
        }
        Ok(blockers)
    }

    pub(crate) async fn wake_blocked_by(&self, closed: &Issue) -> Result<()> {
        let (store, queue) = (&*self.ports.store, &*self.ports.queue);
        let waiting = store.note(&note_of(closed)).await?.unwrap_or_default();
        for key in waiting.split(' ').filter_map(|key| key.parse().ok()) {
            submit(store, queue, &key, Request::Unblocked, self.now()).await?;
        }
        Ok(())
    }
}
