//! The agent that works beside the stage's own, in a second checkout. It goes on from step to step within one lease.

use std::sync::Arc;

use caf_domain::{Beside, Failure, Input, Outcome, Turn, UniqueId, Usd, Work};
use caf_ports::{CancellationToken, LeaseError};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::drive::Driver;
use crate::refusals::Refusals;
use crate::supervise::{GRACE_FOR_LONG_STEP, Meter};
use crate::turn::Desk;

pub(crate) struct SecondAgent {
    pub stop: CancellationToken,
    /// Cancelled when the task has its outcome.
    pub ended: CancellationToken,
    meter: Arc<Meter>,
    task: AbortOnDropHandle<Outcome>,
}

impl Driver<'_> {
    /// Starts, stops or drops the second agent, as the ticket wants.
    pub(crate) async fn see_to_second_agent(&mut self, refusals: &Refusals) {
        match (self.ticket.beside(self.project), &self.second) {
            (Beside::Nobody, _) => self.second = None,
            (Beside::Stop, Some(second)) => second.stop.cancel(),
            (Beside::Run { checkout, work, turn }, None) => {
                self.second = Some(self.start_second_agent(checkout, work, *turn, refusals.clone()).await);
            }
            (Beside::Stop, None) | (Beside::Run { .. }, Some(_)) => {}
        }
    }

    /// Saves what the second agent has spent, and its outcome if it has ended. With `is_awaited`, one that has not ended
    /// is given up. Returns what all tickets have spent today, if there was anything to save.
    pub(crate) async fn report_second_agent(&mut self, is_awaited: bool) -> Result<Option<Usd>, LeaseError> {
        let meter = self.second.as_ref().map(|second| second.meter.clone());
        let outcome = match self.second.take_if(|second| is_awaited || second.ended.is_cancelled()) {
            Some(second) if second.ended.is_cancelled() => {
                Some(second.task.await.unwrap_or_else(|panic| Outcome::Failed(Failure::crashed(panic))))
            }
            _ => is_awaited.then_some(Outcome::Interrupted),
        };
        let spent = meter.map(|meter| meter.take()).unwrap_or_default();
        if outcome.is_none() && spent == Usd::ZERO {
            return Ok(None);
        }
        let outcome = outcome.map(|outcome| self.redacted(outcome).into());
        self.handle(Input::Beside { spent, outcome }, None).await.map(Some)
    }

    /// At a shutdown it is stopped, and its cost is saved.
    pub(crate) async fn end_second_agent(&mut self) -> Result<(), LeaseError> {
        let Some(second) = &self.second else { return Ok(()) };
        second.stop.cancel();
        let _ = timeout(GRACE_FOR_LONG_STEP, second.ended.cancelled()).await;
        self.report_second_agent(true).await.map(drop)
    }

    async fn start_second_agent(&self, id: UniqueId, work: Work, turn: Turn, refusals: Refusals) -> SecondAgent {
        let (worker, project, key) = (self.worker.clone(), self.project.clone(), self.held.lease.key.clone());
        let (stop, ended, meter) = (self.shutdown.child_token(), CancellationToken::new(), Arc::<Meter>::default());
        // Read now, since the next save may delete it.
        let bundle = worker.ports.store.checkpoint(&key, &work.head).await;
        let held = self.held.clone();
        let (its_stop, its_meter, signal) = (stop.clone(), meter.clone(), ended.clone().drop_guard());
        let run = async move {
            let _signal = signal;
            let checkout = &*worker.ports.workspace.checkout(&project, &key, id).await?;
            if !checkout.has(&work).await? {
                checkout.restore(&work, bundle?).await?;
            }
            let desk = Desk {
                worker: &worker,
                checkout,
                work: &work,
                meter: &its_meter,
                refusals: &refusals,
                stop: &its_stop,
            };
            held.fenced(desk.run(&turn, held.confirm())).await.unwrap_or(Ok(Outcome::Interrupted))
        };
        let task = tokio::spawn(async { run.await.unwrap_or_else(Outcome::Failed) }.in_current_span());
        SecondAgent { stop, ended, meter, task: AbortOnDropHandle::new(task) }
    }
}
