//! Everything that a run's page shows, except its transcripts.

use axum::Json;
use axum::extract::State;
use caf_domain::view::{AgentTurn, StageVisit};
use caf_domain::{CommandLine, CriterionLine, EvidenceTable, PicturePair, RunId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Params, Problem, Shared, markdown};

/// Caps the activity list, since a long outage adds an event for each retry.
const MOST_ACTIVITY: usize = 300;

#[derive(Deserialize)]
pub(super) struct Named {
    id: RunId,
}

pub(super) async fn show(
    State(dashboard): Shared,
    Params(Named { id }): Params<Named>,
) -> Result<Json<Value>, Problem> {
    let monitor = &dashboard.monitor;
    let page = monitor.page(&id).await?.ok_or_else(Problem::no_such_run)?;
    let others = monitor.history.runs_of(&page.run.key).await?;
    let documents = page.documents.iter();
    let activity = page.events.iter().rev().filter_map(|event| Some((event.at, event.in_hindsight()?)));
    let activity = activity.take(MOST_ACTIVITY).map(|(at, line)| json!({"at": at.to_string(), "text": line}));
    Ok(Json(json!({
        "run": page.run.to_json(),
        "branch": page.run.key.branch(),
        "timeline": page.timeline.iter().map(visit).collect::<Value>(),
        "evidence": page.evidence.as_ref().map(|table| evidence(table, page.is_evidence_outdated)),
        "hasDiff": page.diff.is_some(),
        "diffId": page.diff.map(|id| id.to_string()),
        "refusedHosts": page.refused_hosts(),
        "documents": documents
            .map(|(file, text)| json!({"name": file.file_name(), "content": markdown::outline(text)}))
            .collect::<Value>(),
        "activity": activity.collect::<Value>(),
        "related": others.iter().filter(|other| other.id != id).map(|other| other.to_json()).collect::<Value>(),
        "now": monitor.clock.now().to_string(),
    })))
}

fn visit(visit: &StageVisit) -> Value {
    json!({
        "attempt": visit.attempt, "stage": visit.stage, "startedAt": visit.started_at.to_string(),
        "endedAt": visit.ended_at.map(|at| at.to_string()), "failed": visit.failed, "notes": visit.notes,
        "turns": visit.turns.iter().map(turn).collect::<Value>(),
    })
}

fn turn(turn: &AgentTurn) -> Value {
    json!({
        "agent": turn.agent, "model": turn.model, "startedAt": turn.started_at.to_string(), "outcome": turn.outcome(),
        "durationMs": turn.took.as_millis(), "costUsd": turn.cost.usd.dollars(), "costIsEstimate": turn.cost.estimated,
    })
}

fn evidence(table: &EvidenceTable, is_outdated: bool) -> Value {
    let criterion = |line: &CriterionLine| {
        json!({
            "id": line.id, "text": line.text, "status": line.status.word(), "result": line.result,
            "whoseWord": line.whose_word,
        })
    };
    let command = |line: &CommandLine| {
        json!({
            "criterion": line.criterion, "command": line.command, "status": line.status.word(), "result": line.result,
            "onChange": line.on_change, "onBase": line.on_base, "output": line.output,
        })
    };
    let pair = |PicturePair { criterion, name, before, after }: &PicturePair| {
        let [before, after] = [before, after].map(|picture| picture.as_ref().map(|picture| picture.id.to_string()));
        json!({"criterion": criterion, "name": name, "before": before, "after": after})
    };
    json!({
        "pictures": table.pictures.iter().map(pair).collect::<Value>(),
        "criteria": table.criteria.iter().map(criterion).collect::<Value>(),
        "commands": table.commands.iter().map(command).collect::<Value>(),
        "leftOut": table.left_out,
        "changedTests": table.changed_tests,
        "testCount": table.tests.map_or(0, |tests| tests.count),
        "testsId": table.tests.map(|tests| tests.id.to_string()),
        "isOutdated": is_outdated,
    })
}
