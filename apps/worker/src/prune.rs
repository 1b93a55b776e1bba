//! Deletes what is old or left over, at the start and then every hour.

use std::time::Duration;

use caf_domain::{Beside, Project, UniqueId};
use caf_ports::Result;
use tokio::time::sleep;
use tracing::warn;

use crate::Worker;

const PRUNE_EVERY: Duration = Duration::from_hours(1);

impl Worker {
    pub(crate) async fn prune(&self) {
        loop {
            let (ports, before) = (&self.ports, self.now().earlier_by(self.settings.retention));
            let results = [
                ports.store.prune(before).await,
                ports.transcripts.prune(before).await,
                self.discard_leftovers().await,
                ports.workspace.prune(before).await,
            ];
            for error in results.into_iter().filter_map(Result::err) {
                warn!(%error, "old data could not be deleted");
            }
            sleep(PRUNE_EVERY).await;
        }
    }

    /// The run's own checkout goes last, so that a persistent workspace offers that one next.
    pub(crate) async fn discard(&self, project: &Project, run: UniqueId) -> Result<()> {
        self.ports.workspace.discard(project, Beside::checkout_of(run)).await?;
        self.ports.workspace.discard(project, run).await
    }

    /// A run that another machine took over has left its checkout here.
    async fn discard_leftovers(&self) -> Result<()> {
        let (store, workspace) = (&self.ports.store, &self.ports.workspace);
        for project in &self.settings.projects.0 {
            for key in workspace.tickets(project).await? {
                let Ok(Some(ticket)) = store.load(&key).await else { continue };
                for run in ticket.discarded_runs() {
                    self.discard(project, *run).await?;
                }
            }
        }
        Ok(())
    }
}
