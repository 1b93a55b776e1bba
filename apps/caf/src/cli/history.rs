//! `caf runs`, `caf logs` and `caf db migrate`.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use caf_domain::view::Status;
use caf_domain::{EventKind, RunSummary, TicketKey, UniqueId, text};
use caf_orchestrator::Caf;
use caf_ports::{RunFilter, Transcripts};
use serde_json::{Value, json};

use super::args::Runs;
use super::error::{Error, Exit, Result};
use super::setup::open_existing;
use super::terminal::{print, print_json, shortened, tell};

const FOLLOW_EVERY: Duration = Duration::from_millis(250);
const CHUNKS_AT_ONCE: usize = 64;

pub async fn runs(config: Option<&Path>, args: &Runs) -> Result<Exit> {
    let limit = args.limit as usize;
    let filter = RunFilter { status: args.failed.then_some(Status::Failed), limit, ..RunFilter::default() };
    let monitor = open_existing(config).await?.monitor();
    let runs: Vec<_> = monitor.board(&filter).await?.into_runs().take(limit).collect();
    if args.json {
        print_json(&runs.iter().map(as_json).collect::<Vec<_>>())?;
    } else if runs.is_empty() {
        tell(if args.failed { "No run has failed." } else { "No ticket has run yet." });
    } else {
        print(&table(&runs))?;
    }
    for failure in monitor.unreadable_tickets(&runs).await? {
        tell(&format!("{failure}."));
    }
    Ok(Exit::Done)
}

fn as_json(run: &RunSummary) -> Value {
    json!({
        "key": run.key, "title": run.title, "repo": run.repo, "job": run.job,
        "state": run.status(), "stage": run.stage, "reason": run.reason(), "nextStep": run.next_step(),
        "costUsd": run.cost.usd.dollars(), "costIsEstimate": run.cost.estimated,
        "startedAt": run.started_at.to_string(), "updatedAt": run.updated_at.to_string(),
        "pullUrl": run.pull_url, "closed": run.closed, "place": run.place, "undelivered": run.undelivered,
    })
}

fn table(runs: &[RunSummary]) -> String {
    let row = |run: &RunSummary| {
        let state = shortened(&text::status(run), 50);
        [run.key.to_string(), state, run.started_at.to_minute(), run.cost.to_string(), shortened(&run.title, 60)]
    };
    let heading = ["TICKET", "STATE", "STARTED", "COST", "TITLE"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(runs.iter().map(row)).collect();
    let widths: [_; 5] = std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; 5]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// `caf db migrate`. Opening the database runs the migrations.
pub async fn migrate(config: Option<&Path>) -> Result<Exit> {
    let caf = open_existing(config).await?;
    let runs = caf.monitor().tally(0).await?.totals(None).runs();
    tell(&format!("{} is up to date. Runs in its history: {runs}.", caf.config().database.display()));
    Ok(Exit::Done)
}

pub async fn logs(config: Option<&Path>, key: &TicketKey, follow: bool) -> Result<Exit> {
    let caf = open_existing(config).await?;
    let mut transcript = Transcript { store: caf.transcripts(), current: None, printed: HashMap::new() };
    let (mut seen, mut second) = (0, None);
    loop {
        // Check this before reading events, so that a finished run's last events are not missed.
        let is_over = is_at_rest(&caf, key).await?;
        let events = caf.history().events(key, seen).await?;
        seen += events.len();
        if seen == 0 && is_over {
            return Err(unknown_ticket(key));
        }
        for event in events {
            transcript.catch_up().await?;
            // Two transcripts at once would be unreadable, so the second agent's waits until it ends or works alone.
            if let EventKind::AgentEnded { agent, .. } = event.kind
                && let Some((_, conversation)) = second.take_if(|(beside, _)| *beside == agent)
            {
                transcript.print(conversation).await?;
            }
            if let Some(line) = text::activity(&event) {
                print(&format!("{}  {line}", event.at))?;
            }
            match event.kind {
                EventKind::AgentStarted { agent, conversation, beside: true, .. } => {
                    second = Some((agent, conversation))
                }
                EventKind::AgentStarted { conversation, .. } => transcript.current = Some(conversation),
                EventKind::StageEntered { .. } if let Some((_, conversation)) = second.take() => {
                    transcript.current = Some(conversation)
                }
                _ => {}
            }
        }
        transcript.catch_up().await?;
        if is_over || !follow {
            return Ok(Exit::Done);
        }
        tokio::time::sleep(FOLLOW_EVERY).await;
    }
}

/// No run is under way, and none has been asked for.
async fn is_at_rest(caf: &Caf, key: &TicketKey) -> Result<bool> {
    Ok(caf.history().run(key).await?.is_none_or(|run| run.result().is_some()) && !caf.has_work_ahead(key).await?)
}

pub fn unknown_ticket(key: &TicketKey) -> Error {
    Error::new(format!("{key} has never run"), "`caf runs` lists the tickets that have run")
}

/// Prints the latest agent's transcript. Progress is kept per conversation, since a later attempt may resume one.
struct Transcript<'a> {
    store: &'a dyn Transcripts,
    current: Option<UniqueId>,
    printed: HashMap<UniqueId, usize>,
}

impl Transcript<'_> {
    async fn catch_up(&mut self) -> Result<()> {
        let Some(conversation) = self.current else { return Ok(()) };
        self.print(conversation).await
    }

    async fn print(&mut self, conversation: UniqueId) -> Result<()> {
        let printed = self.printed.entry(conversation).or_default();
        loop {
            let chunks = self.store.read(conversation, *printed, CHUNKS_AT_ONCE).await?;
            *printed += chunks.len();
            chunks.iter().flat_map(|chunk| chunk.lines()).try_for_each(|line| print(&format!("  | {line}")))?;
            if chunks.len() < CHUNKS_AT_ONCE {
                return Ok(());
            }
        }
    }
}
