//! One step under way: what stops it, and what a running agent spends.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use caf_domain::{Failure, Input, Outcome, Signal, Step, Usd, text};
use caf_ports::CancellationToken;
use tokio::time::sleep;
use tracing::warn;

use crate::TICK;
use crate::drive::Driver;
use crate::perform::Performer;
use crate::refusals::Refusals;

/// How long a step gets once it is told to stop. An agent's work must still be saved; other steps are safe to abandon.
pub(crate) const GRACE_FOR_LONG_STEP: Duration = Duration::from_secs(20);
const GRACE: Duration = Duration::from_secs(2);

/// The latest estimate of what the running agent has spent.
#[derive(Default)]
pub(crate) struct Meter(AtomicU64);

impl Meter {
    pub fn set(&self, estimate: Usd) {
        self.0.store(estimate.0, Relaxed);
    }

    /// Zero unless it was set since it was last taken.
    pub fn take(&self) -> Usd {
        Usd(self.0.swap(0, Relaxed))
    }
}

impl Driver<'_> {
    /// The outcome has every credential hidden, so nothing that the ticket later says can hold one.
    pub(crate) async fn supervise_step(&mut self, performer: &mut Performer<'_>, step: &Step) -> Outcome {
        let (stop, ended) = (self.shutdown.child_token(), CancellationToken::new());
        let (held, baseline) = (self.held, performer.baseline.subscribe());
        let refusals = performer.refusals.clone();
        let second = self.second.as_ref().map(|second| (second.stop.clone(), second.ended.clone()));
        let (stop_second, second_ended) = second.unzip();
        let give_up = async {
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                () = held.lost.cancelled(), if step.is_long() => stop.cancel(),
            }
            stop_second.iter().for_each(CancellationToken::cancel);
            sleep(if step.is_long() { GRACE_FOR_LONG_STEP } else { GRACE }).await;
        };
        let perform = async {
            let _signal = ended.drop_guard_ref();
            let step = async {
                if let (Step::AwaitBeside, Some(ended)) = (step, second_ended) {
                    ended.cancelled().await;
                }
                let performed = performer.perform(step, &stop);
                if step.is_long() {
                    held.fenced(performed).await.unwrap_or(Ok(Outcome::Interrupted))
                } else {
                    performed.await
                }
            };
            tokio::select! {
                biased;
                outcome = step => outcome.unwrap_or_else(Outcome::Failed),
                () = give_up => Outcome::Interrupted,
            }
        };
        // Don't cancel the watcher when the step ends: it may be saving.
        let watch = async {
            while step.is_long() && ended.run_until_cancelled(sleep(TICK)).await.is_some() {
                self.report(&refusals).await;
                let is_base_broken =
                    baseline.borrow().as_ref().is_some_and(|it| self.must_interrupt(Signal::Baseline(it)));
                if is_base_broken || self.is_asked_to_stop().await || self.is_out_of_budget().await {
                    return stop.cancel();
                }
            }
        };
        let (outcome, ()) = tokio::join!(perform, watch);
        self.report(&refusals).await;
        self.redacted(outcome)
    }

    pub(crate) fn redacted(&self, outcome: Outcome) -> Outcome {
        let spoilt =
            || Outcome::Failed(Failure::refused("A credential is too like a commit id to be hidden. Replace it."));
        let outcome = self.worker.settings.redactor.data(outcome).unwrap_or_else(spoilt);
        if let Outcome::Failed(failure) = &outcome {
            warn!(kind = ?failure.kind, "{}", text::markdown::plain(&failure.message));
        }
        outcome
    }

    /// Saves the hosts that were refused since the last look.
    async fn report(&mut self, refusals: &Refusals) {
        let hosts = self.worker.settings.redactor.data(refusals.take()).unwrap_or_default();
        if !hosts.is_empty() {
            // If this fails, so does the save that ends the step.
            let _ = self.handle(Input::HostsRefused(hosts), None).await;
        }
    }

    async fn is_asked_to_stop(&self) -> bool {
        let inbox = self.worker.ports.store.inbox(&self.held.lease.key).await.unwrap_or_default();
        inbox.iter().any(|entry| self.must_interrupt(Signal::Request(&entry.request)))
    }

    fn must_interrupt(&self, signal: Signal) -> bool {
        self.ticket.must_interrupt(signal, self.project)
    }

    /// Saves what the agents have spent since the last look, if that is anything.
    async fn is_out_of_budget(&mut self) -> bool {
        let saved = async {
            let (beside, estimate) = (self.report_second_agent(false).await?, self.meter.take());
            if estimate == Usd::ZERO {
                Ok(beside)
            } else {
                self.handle(Input::AgentSpent(estimate), None).await.map(Some)
            }
        };
        match saved.await {
            Ok(spent_today) => spent_today.is_some_and(|spent| self.must_interrupt(Signal::DaySpend(spent))),
            // The save fails only at shutdown or when the lease is lost. Either ends the step.
            Err(_) => true,
        }
    }
}
