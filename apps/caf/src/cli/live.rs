//! A run as it happens, on standard error: a line for each event and command and, at a terminal, what is running now.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use caf_domain::{CommandRun, Event, RunSummary, TicketKey, text};
use caf_orchestrator::Worker;
use caf_ports::{CancellationToken, Observer};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::error::Result;
use super::terminal::{safe, shortened, tell};

const TICK: Duration = Duration::from_millis(120);

#[derive(Default)]
pub struct Live(Mutex<Option<Display>>);

struct Display {
    summary: Option<RunSummary>,
    lines: MultiProgress,
    style: ProgressStyle,
    /// The stage, time and cost so far.
    status: ProgressBar,
    /// CAF's own commands that are running, each with its own clock. The base's checks run beside the agents.
    commands: Vec<(String, ProgressBar)>,
}

impl Live {
    /// Drives the ticket until it waits for a person or is done. `so_far` is the summary of its earlier runs.
    pub async fn drive(
        &self,
        worker: &Worker,
        key: &TicketKey,
        so_far: Option<RunSummary>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        let (lines, style) =
            (MultiProgress::new(), ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")?);
        let status = spinner(&lines, &style, "starting".into());
        *self.display() = Some(Display { summary: so_far, lines, style, status, commands: Vec::new() });
        let driven = worker.drive(key, shutdown).await;
        if let Some(Display { status, commands, .. }) = self.display().take() {
            commands.iter().map(|(_, line)| line).chain([&status]).for_each(ProgressBar::finish_and_clear);
        }
        Ok(driven?)
    }

    fn display(&self) -> MutexGuard<'_, Option<Display>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spinner(lines: &MultiProgress, style: &ProgressStyle, message: String) -> ProgressBar {
    let line = lines.add(ProgressBar::new_spinner().with_style(style.clone()).with_message(message));
    line.enable_steady_tick(TICK);
    line
}

impl Observer for Live {
    fn observe(&self, key: &TicketKey, event: &Event) {
        let Some(Display { summary, lines, status, .. }) = &mut *self.display() else { return };
        *summary = RunSummary::fold(summary.take(), key, event);
        if let Some(line) = text::activity(event) {
            lines.suspend(|| tell(&line));
        }
        if let Some(summary) = summary {
            status.set_message(safe(&format!("{} · {}", shortened(&text::status(summary), 40), summary.cost)));
        }
    }

    fn command_started(&self, _: &TicketKey, activity: &str) {
        let Some(Display { lines, style, commands, .. }) = &mut *self.display() else { return };
        commands.push((activity.into(), spinner(lines, style, shortened(activity, 200))));
    }

    fn command_ended(&self, _: &TicketKey, activity: &str, run: &CommandRun) {
        let Some(Display { lines, commands, .. }) = &mut *self.display() else { return };
        commands.extract_if(.., |(running, _)| running == activity).for_each(|(_, line)| line.finish_and_clear());
        lines.suspend(|| tell(&text::command_ended(activity, run)));
    }
}
