//! Imports the Node.js orchestrator's history from the tables `pipeline_runs` and `agent_events`, without changing
//! them.
//!
//! Columns are read by name, as older files lack some. Each batch is committed together with its position, so an
//! interrupted import resumes, and two processes never import a run twice.

use caf_domain::reports::ReviewVerdict;
use caf_domain::{
    Agent, AgentEnd, AgentEvent, Cost, CriteriaCount, Event, EventKind, Gate, Job, Origin, RepoName, ReviewResult,
    RunDetails, RunId, RunResult, StageName, TicketKey, Timestamp, UniqueId, Usd,
};
use caf_ports::Result;
use rusqlite::types::FromSql;
use rusqlite::{Connection, Row};
use serde_json::Value;

use super::{Sql, SqlResult, Sqlite, history};

const BATCH: i64 = 200;

/// Stored as the position once every run is imported.
const DONE: &str = "done";

impl Sqlite {
    pub(super) async fn import(&self) -> Result<()> {
        // An ordinary start takes no write lock for this.
        if self.readers.read(pending_after).await?.is_none() {
            return Ok(());
        }
        let mut total = 0;
        while let taken @ 1.. = self.writer.write(import_batch).await? {
            total += taken;
        }
        if total > 0 {
            tracing::info!(runs = total, "took over the history in pipeline_runs and agent_events");
        }
        Ok(())
    }
}

/// The rowid of the last imported run. `None` if there are no such tables, or the import is done.
fn pending_after(db: &Connection) -> SqlResult<Option<i64>> {
    let has = |table, column| db.column_exists(None, table, column);
    if !(has("pipeline_runs", "id")? && has("agent_events", "pipeline_run_id")?) {
        return Ok(None);
    }
    let position = "SELECT position FROM followed WHERE source = 'pipeline_runs'";
    let position: Option<String> = db.first(position, [], |row| row.get(0))?;
    Ok(position.map_or(Some(i64::MIN), |rowid| rowid.parse().ok()))
}

fn import_batch(db: &Connection) -> SqlResult<usize> {
    let Some(after) = pending_after(db)? else { return Ok(0) };
    // `agent_events` may have no index by run, and must not be changed, so build a temporary one.
    db.execute_batch(
        "CREATE TEMP TABLE IF NOT EXISTS old_lines AS SELECT pipeline_run_id AS run, rowid AS line FROM agent_events;
         CREATE INDEX IF NOT EXISTS temp.old_lines_by_run ON old_lines (run, line)",
    )?;
    let batch = "SELECT rowid AS old_rowid, * FROM pipeline_runs WHERE rowid > ? ORDER BY rowid LIMIT ?";
    let runs = db.all(batch, (after, BATCH), |row| Ok((row.get::<_, i64>("old_rowid")?, OldRun::read(row)?)))?;
    for (_, run) in &runs {
        let lines = "SELECT agent_events.* FROM old_lines JOIN agent_events ON agent_events.rowid = line
                     WHERE run = ? ORDER BY line";
        history::record(db, &run.key, &run.events(db.all(lines, [&run.id.0], |row| Ok(read_line(row)))?))?;
    }
    let position = runs.last().map_or(DONE.into(), |(rowid, _)| rowid.to_string());
    db.run("REPLACE INTO followed VALUES ('pipeline_runs', ?)", [position])?;
    if runs.is_empty() {
        db.execute_batch("DROP TABLE old_lines")?;
    }
    Ok(runs.len())
}

/// `None` for a column that is missing, null or of another type.
fn column<T: FromSql>(row: &Row, name: &str) -> Option<T> {
    row.get(name).ok()
}

fn text(row: &Row, name: &str) -> String {
    column(row, name).unwrap_or_default()
}

fn parsed(row: &Row, name: &str) -> Option<Value> {
    serde_json::from_str(&text(row, name)).ok()
}

fn read_line(row: &Row) -> (Option<Timestamp>, AgentEvent) {
    let line = AgentEvent {
        id: column(row, "id").unwrap_or_default(),
        agent_name: text(row, "agent_name"),
        piv_phase: text(row, "piv_phase"),
        event_type: text(row, "event_type"),
        retry_count: column(row, "retry_count"),
        cost: column(row, "cost_usd").map(Usd::from_dollars),
        artifact_link: column(row, "artifact_link"),
        attempt: column(row, "attempt"),
        exit_code: column(row, "exit_code"),
        outcome: column(row, "outcome"),
        verify_details: parsed(row, "verify_details"),
    };
    (text(row, "created_at").parse().ok(), line)
}

struct OldRun {
    id: RunId,
    key: TicketKey,
    repo: RepoName,
    title: String,
    job: Job,
    scoped: bool,
    attempt: u32,
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
    result: RunResult,
    reason: &'static str,
    details: RunDetails,
}

impl OldRun {
    fn read(row: &Row) -> SqlResult<Self> {
        let (ticket, mode) = (text(row, "ticket_id"), text(row, "review_mode"));
        let mut title = text(row, "ticket_title");
        let key = match ticket.parse() {
            Ok(key) => key,
            Err(_) => {
                title = format!("{ticket}: {title}");
                let prefix = "IMPORTED".parse().expect("it has a prefix's form");
                TicketKey::new(&prefix, row.get::<_, i64>("old_rowid")?.unsigned_abs())
            }
        };
        let (result, reason) = match (&*text(row, "final_status"), &*text(row, "waiting_for")) {
            ("SUCCESS", _) => (RunResult::Succeeded, "It succeeded."),
            ("NEEDS_HUMAN", "clarify") => (RunResult::NeedsAnswers, "The planner needs answers before it can go on."),
            ("NEEDS_HUMAN", "spec-approval") => (RunResult::NeedsApproval, "The spec is waiting for approval."),
            ("NEEDS_HUMAN", _) => (RunResult::NeedsPerson, "It stopped for a person."),
            ("", _) => (RunResult::Failed, "It had not ended when its history was taken over."),
            _ => (RunResult::Failed, "It ended in an error."),
        };
        let is_settled = result == RunResult::Succeeded;
        Ok(Self {
            id: RunId(row.get("id")?),
            key,
            repo: text(row, "repo_id").parse().unwrap_or_else(|_| "unknown/unknown".parse().expect("it is a name")),
            title,
            job: match &*mode {
                _ if text(row, "kind") != "pr-review" => Job::Pipeline,
                "global" | "scoped" => Job::Fix,
                _ => Job::Review,
            },
            scoped: mode == "scoped",
            attempt: column(row, "attempt").unwrap_or(1),
            started_at: text(row, "started_at").parse().unwrap_or_default(),
            ended_at: text(row, "ended_at").parse().ok(),
            result,
            reason,
            details: details(row, is_settled),
        })
    }

    /// An `Imported` event for each old line, followed by the equivalent native events.
    fn events(&self, lines: Vec<(Option<Timestamp>, AgentEvent)>) -> Vec<Event> {
        let mut attempt = lines.first().map_or(self.attempt, |(_, line)| line.attempt.unwrap_or(1));
        let mut events = vec![Event { at: self.started_at, kind: self.start(attempt) }];
        let (mut at, mut agent_since, mut gate) = (self.started_at, self.started_at, None);
        for (written_at, line) in lines {
            at = written_at.unwrap_or(at);
            let mut emit = |kind| events.push(Event { at, kind });
            if let Some(later) = line.attempt.filter(|later| *later > attempt) {
                (attempt, gate) = (later, None);
                emit(self.start(attempt));
            }
            let (agent, stage, its_gate) = self.agent_stage_and_gate(&line);
            emit(EventKind::Imported(line.clone().into()));
            match &*line.event_type {
                "start" => {
                    agent_since = at;
                    emit(EventKind::StageEntered { stage });
                    let conversation = UniqueId::derive(&format!("imported:{}", line.id));
                    emit(EventKind::AgentStarted { agent, conversation, beside: false, first: false });
                }
                "retry" => {
                    let count = line.retry_count.unwrap_or(1);
                    emit(EventKind::GateRetried { gate: its_gate, count, limit: 0, reason: String::new() });
                }
                "gate_exhausted" => gate = Some(its_gate),
                _ => {}
            }
            if line.event_type == "end" || line.cost.is_some() {
                let cost = Cost { usd: line.cost.unwrap_or_default(), estimated: false };
                emit(EventKind::AgentEnded {
                    agent,
                    end: agent_end(&line),
                    cost,
                    took: at.since(agent_since),
                    model: None,
                });
            }
        }
        if self.attempt > attempt {
            gate = None;
            events.push(Event { at, kind: self.start(self.attempt) });
        }
        let (result, reason, details) = (self.result, self.reason.into(), self.details.clone());
        let gate = gate.filter(|_| result == RunResult::NeedsPerson);
        let kind = EventKind::RunEnded { result, reason, gate, pull_url: None, details };
        events.push(Event { at: self.ended_at.unwrap_or(at), kind });
        events
    }

    fn start(&self, attempt: u32) -> EventKind {
        let mut origin = Origin::default();
        origin.id = Some(self.id.clone());
        origin.pull_number = self.details.pull_number;
        origin.scoped = self.scoped;
        origin.imported = Some(attempt);
        EventKind::RunStarted { job: self.job, title: self.title.clone(), repo: self.repo.clone(), origin }
    }

    fn agent_stage_and_gate(&self, line: &AgentEvent) -> (Agent, StageName, Gate) {
        let agent = line.agent_name.parse().unwrap_or(match &*line.piv_phase {
            "plan" => Agent::Planner,
            "verify" => Agent::Validator,
            _ => Agent::Backend,
        });
        let (stage, gate) = match (agent, self.job) {
            (Agent::Planner, _) => (StageName::Plan, Gate::Implementation),
            (Agent::Frontend | Agent::Backend, _) => (StageName::Implement, Gate::Implementation),
            (Agent::Documentation, _) => (StageName::Document, Gate::Implementation),
            (Agent::Validator | Agent::Qa, _) => (StageName::Validate, Gate::Validate),
            (Agent::Reviewer, Job::Pipeline) => (StageName::Review, Gate::Reviewer),
            (Agent::Reviewer, Job::Review) => (StageName::ReviewPull, Gate::Reviewer),
            (Agent::Reviewer, _) => (StageName::Fix, Gate::Reviewer),
        };
        (agent, stage, gate)
    }
}

fn agent_end(line: &AgentEvent) -> AgentEnd {
    match line.outcome.as_deref() {
        None | Some("OK") => AgentEnd::Succeeded,
        Some("KILLED") => AgentEnd::Interrupted,
        Some("TIMEOUT") => AgentEnd::TimedOut,
        Some(_) => {
            AgentEnd::Crashed { message: line.exit_code.map_or("no exit code".into(), |code| format!("exit {code}")) }
        }
    }
}

fn details(row: &Row, is_settled: bool) -> RunDetails {
    let mut details = RunDetails::default();
    details.next_step = (!is_settled).then(|| "Read the last comment on the ticket or its pull request.".into());
    details.pull_number = column::<u32>(row, "pr_number").map(u64::from);
    details.criteria = parsed(row, "ac_summary").and_then(|json| serde_json::from_value::<CriteriaCount>(json).ok());
    details.review = parsed(row, "review_result").and_then(|json| review_result(&json));
    details
}

fn review_result(json: &Value) -> Option<ReviewResult> {
    let count = |name| json[name].as_u64()?.try_into().ok();
    if json["type"] == "fix" {
        let (fixed, skipped, not_applicable) = (count("fixed")?, count("skipped")?, count("notApplicable")?);
        return Some(ReviewResult::Fix { fixed, skipped, not_applicable });
    }
    let verdicts = [ReviewVerdict::Approve, ReviewVerdict::ChangesRequested, ReviewVerdict::Defer];
    let verdict = verdicts.into_iter().find(|verdict| json["verdict"] == verdict.word())?;
    Some(ReviewResult::Verdict { verdict, as_comment: json["postedAsComment"] == true })
}
