//! Indexes in the store: from a blocking ticket to those that wait for it, and from a pull request to its ticket. They
//! only save time, since a blocked ticket also polls and the git host also knows a pull request's branch.

use caf_domain::{Blocker, Issue, RepoName, Request, TicketKey};
use caf_ports::Result;
use tracing::warn;

use crate::{Worker, submit};

fn note_of(blocker: &Issue) -> String {
    format!("blocks:{}:{}", blocker.tracker, blocker.id)
}

fn note_of_pull(repo: &RepoName, number: u64) -> String {
    format!("pull:{repo}#{number}").to_lowercase()
}

impl Worker {
    pub(crate) async fn index_pull(&self, repo: &RepoName, number: u64, key: &TicketKey) {
        if let Ok(None) = self.ticket_of_pull(repo, number).await
            && let Err(error) = self.ports.store.set_note(&note_of_pull(repo, number), key.as_str()).await
        {
            warn!(%error, "a cancel on the pull request will need the git host");
        }
    }

    pub(crate) async fn ticket_of_pull(&self, repo: &RepoName, number: u64) -> Result<Option<TicketKey>> {
        Ok(self.ports.store.note(&note_of_pull(repo, number)).await?.and_then(|key| key.parse().ok()))
    }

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
