//! A run as it happens, on standard error: a line for each event and, at a terminal, the stage, time and cost so far.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use caf_domain::{Event, RunSummary, TicketKey, text};
use caf_orchestrator::Worker;
use caf_ports::{CancellationToken, Observer};
use indicatif::{ProgressBar, ProgressStyle};

use super::error::Result;
use super::terminal::{safe, shortened, tell};

#[derive(Default)]
pub struct Live(Mutex<State>);

#[derive(Default)]
struct State {
    summary: Option<RunSummary>,
    status: Option<ProgressBar>,
}

impl Live {
    /// Drives the ticket until it waits for a person or is done. `so_far` is what its earlier runs came to.
    pub async fn drive(
        &self,
        worker: &Worker,
        key: &TicketKey,
        so_far: Option<RunSummary>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {msg}")?;
        let status = ProgressBar::new_spinner().with_style(style).with_message("starting");
        status.enable_steady_tick(Duration::from_millis(120));
        *self.state() = State { summary: so_far, status: Some(status.clone()) };
        let driven = worker.drive(key, shutdown).await;
        status.finish_and_clear();
        Ok(driven?)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Live {
    fn observe(&self, key: &TicketKey, event: &Event) {
        let State { summary, status: Some(status) } = &mut *self.state() else { return };
        *summary = RunSummary::fold(summary.take(), key, event);
        if let Some(line) = text::activity(event) {
            status.suspend(|| tell(&line));
        }
        if let Some(summary) = summary {
            status.set_message(safe(&format!("{} · {}", shortened(&text::status(summary), 40), summary.cost)));
        }
    }
}
