//! Runs, their events and floor events as the API gives them.

use serde_json::{Value, json};

use super::{Detail, FloorCursor, FloorEvent, RunCategory, RunPage, RunState, RunSummary, Scene, Step};
use crate::{CriteriaCount, Gate, Job, ReviewResult, RunResult, Usd};

impl RunSummary {
    pub fn to_json(&self) -> Value {
        let (agent, until) = match &self.state {
            RunState::Running { agent } => (*agent, None),
            RunState::Parked { until, .. } => (None, Some(until.to_string())),
            RunState::Queued { .. } | RunState::Ended { .. } => (None, None),
        };
        let columns = json!({
            "runId": self.id, "repoId": self.repo, "ticketId": self.key, "ticketTitle": self.title,
            "startedAt": self.started_at.to_string(), "endedAt": self.result().map(|_| self.updated_at.to_string()),
            "finalStatus": self.final_status(), "kind": RunCategory::from(self.job), "reviewMode": self.review_mode(),
            "reviewResult": self.details.review.map(review), "waitingFor": self.waiting_for(),
            "acSummary": self.details.criteria.map(criteria), "attempt": self.attempt, "prNumber": self.pull_number,
            "status": self.final_status().unwrap_or("RUNNING"), "currentPivPhase": self.piv_phase,
            "retryCounts": self.retry_counts, "lastArtifactLink": self.artifact_link,
            "totalCostUsd": (self.cost.usd > Usd::ZERO).then(|| self.cost.usd.dollars()),
        });
        let standing = json!({
            "job": self.job, "state": self.status(), "group": self.group(), "stage": self.stage, "agent": agent,
            "reason": self.reason(), "until": until, "nextStep": self.next_step(), "questions": self.details.questions,
            "gate": self.gate, "closed": self.closed, "action": self.action(), "costIsEstimate": self.cost.estimated,
            "attemptStartedAt": self.attempt_started_at.to_string(), "updatedAt": self.updated_at.to_string(),
            "durationMs": self.took.as_millis(), "ticketUrl": self.ticket_url, "prUrl": self.pull_url,
            "actions": self.actions(), "commit": self.details.commit, "place": self.place, "undelivered": self.undelivered,
        });
        joined(columns, standing)
    }

    fn final_status(&self) -> Option<&'static str> {
        self.result().map(|result| match result {
            RunResult::Succeeded => "SUCCESS",
            RunResult::Failed => "ERROR",
            _ => "NEEDS_HUMAN",
        })
    }

    fn waiting_for(&self) -> Option<&'static str> {
        match self.result()? {
            RunResult::NeedsAnswers => Some("clarify"),
            RunResult::NeedsApproval => Some("spec-approval"),
            _ => None,
        }
    }

    fn review_mode(&self) -> Option<&'static str> {
        match self.job {
            Job::Pipeline => None,
            Job::Review => Some("initial"),
            _ if self.scoped => Some("scoped"),
            _ => Some("global"),
        }
    }
}

impl RunPage {
    /// The run, with its `events`.
    pub fn to_json(&self) -> Value {
        let events = self.agent_events.iter().map(|(at, line)| {
            json!({
                "id": line.id, "pipelineRunId": self.run.id, "agentName": line.agent_name, "pivPhase": line.piv_phase,
                "eventType": line.event_type, "retryCount": line.retry_count, "costUsd": line.cost.map(Usd::dollars),
                "artifactLink": line.artifact_link, "createdAt": at.to_string(), "attempt": line.attempt,
                "exitCode": line.exit_code, "outcome": line.outcome, "verifyDetails": line.verify_details,
            })
        });
        joined(self.run.to_json(), json!({"events": events.collect::<Value>()}))
    }

    /// The run, the floor events after `after`, and the cursor for the next request.
    pub fn floor_json(&self, after: Option<FloorCursor>) -> Value {
        let events = self.floor_events.iter().filter(|event| Some(event.cursor) > after);
        let next = self.floor_events.last().map(|event| event.cursor).max(after);
        json!({
            "run": joined(self.run.to_json(), json!({"branch": self.run.key.branch()})),
            "events": events.map(|event| self.floor_event(event)).collect::<Value>(),
            "nextCursor": next.map(|cursor| cursor.to_string()),
        })
    }

    fn floor_event(&self, event: &FloorEvent) -> Value {
        let (kind, fields) = scene(&event.scene);
        let common = json!({
            "type": kind, "cursor": event.cursor.to_string(), "runId": self.run.id, "attempt": event.attempt,
            "timestamp": event.at.to_string(),
        });
        joined(common, fields)
    }
}

fn scene(scene: &Scene) -> (&'static str, Value) {
    match scene {
        Scene::RunStarted(run) => {
            let start = json!({
                "ticket": run.key, "ticketTitle": run.title, "repo": run.repo, "branch": run.key.branch(),
                "startedAt": run.attempt_started_at.to_string(),
            });
            let of_review =
                |mode| json!({"kind": RunCategory::PrReview, "reviewMode": mode, "prNumber": run.pull_number});
            ("run_started", joined(start, run.review_mode().map(of_review).into()))
        }
        Scene::AgentState { desk, state, detail } => {
            let detail = match detail {
                Detail::None => Value::Null,
                Detail::Ended { end, reason } => joined(json!({"outcome": end.outcome()}), because(reason.as_deref())),
                Detail::Parked { reason, until } => json!({"reason": reason, "until": until.to_string()}),
                Detail::Retry { gate: which, count, max } => {
                    json!({"gate": gate(*which), "retry": {"count": count, "max": (*max > 0).then_some(max)}})
                }
                Detail::StoppedAt(which) => json!({"gate": gate(*which)}),
                Detail::Verify(verify) => json!({"verify": verify}),
            };
            ("agent_state", joined(json!({"agent": desk, "state": state}), detail))
        }
        Scene::Handoff { from, to, file } => {
            ("handoff", json!({"from": from, "to": to, "file": file.map(|file| file.file_name())}))
        }
        Scene::Step { step, status, note, reason, pull_number } => {
            let pull = (*step == Step::Pr).then(|| json!({"prNumber": pull_number}));
            let fields = joined(json!({"step": step, "status": status, "note": note}), because(reason.as_deref()));
            ("step", joined(fields, pull.into()))
        }
        Scene::Usage { desk, cost, took } => {
            let usd = cost.usd.dollars();
            ("usage", json!({"agent": desk, "costUsd": usd, "tokens": null, "durationMs": took.as_millis()}))
        }
        Scene::RunFinished(None) => ("run_finished", json!({"finalStatus": null, "gate": null, "superseded": true})),
        Scene::RunFinished(Some(run)) => {
            let end = json!({
                "finalStatus": run.final_status(), "gate": run.gate.map(gate), "superseded": false,
                "state": run.status(), "waitingFor": run.waiting_for(), "acSummary": run.details.criteria.map(criteria),
                "review": run.details.review.map(review), "reason": run.reason(), "questions": run.details.questions,
                "prNumber": run.pull_number,
            });
            ("run_finished", end)
        }
    }
}

fn because(reason: Option<&str>) -> Value {
    reason.map(|reason| json!({"reason": reason})).into()
}

fn gate(gate: Gate) -> Value {
    if gate == Gate::Validate { json!("qa") } else { json!(gate) }
}

fn criteria(CriteriaCount { pass, fail, unverified }: CriteriaCount) -> Value {
    let total = u64::from(pass) + u64::from(fail) + u64::from(unverified);
    let all_unverified = total > 0 && total == u64::from(unverified);
    json!({"pass": pass, "fail": fail, "unverified": unverified, "total": total, "allUnverified": all_unverified})
}

fn review(result: ReviewResult) -> Value {
    match result {
        ReviewResult::Verdict { verdict, as_comment } => {
            json!({"type": "verdict", "verdict": verdict.word(), "postedAsComment": as_comment})
        }
        ReviewResult::Fix { fixed, skipped, not_applicable } => {
            json!({"type": "fix", "fixed": fixed, "skipped": skipped, "notApplicable": not_applicable})
        }
    }
}

fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}
