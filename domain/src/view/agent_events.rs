//! Events as rows of the `agent_events` table, a format that the API still serves.

use super::RunSummary;
use crate::{Agent, AgentEnd, AgentEvent, Artifact, Event, EventKind, Gate, Job};

impl Agent {
    /// The report file that the agent passes to the next one.
    pub(super) fn report(self, job: Job) -> Option<Artifact> {
        match self {
            Self::Planner => Some(Artifact::Tasks),
            Self::Frontend | Self::Backend => Some(Artifact::VerifyReport),
            Self::Validator => Some(Artifact::ValidateReport),
            Self::Qa => Some(Artifact::QaReport),
            Self::Reviewer if job == Job::Fix => Some(Artifact::FixLog),
            Self::Reviewer => Some(Artifact::ReviewNotes),
            Self::Documentation => None,
        }
    }

    fn piv_phase(self) -> &'static str {
        match self {
            Self::Planner => "plan",
            Self::Frontend | Self::Backend | Self::Documentation => "implement",
            Self::Validator | Self::Qa | Self::Reviewer => "verify",
        }
    }
}

impl AgentEnd {
    pub(super) fn outcome(&self) -> &'static str {
        match self {
            Self::Succeeded => "OK",
            Self::Interrupted => "KILLED",
            Self::TimedOut => "TIMEOUT",
            _ => "FAILED",
        }
    }
}

impl RunSummary {
    /// The `agent_events` row for `event`, without an id. Call this before applying `event` to the summary.
    pub(super) fn agent_event(&self, event: &Event) -> Option<AgentEvent> {
        let line = |agent: Agent, event_type: &str| AgentEvent {
            agent_name: agent.name().into(),
            piv_phase: agent.piv_phase().into(),
            event_type: event_type.into(),
            attempt: Some(self.attempt),
            ..AgentEvent::default()
        };
        let report = |agent: Agent| agent.report(self.job).map(|report| report.path(&self.key));
        Some(match &event.kind {
            EventKind::Imported(line) => (**line).clone(),
            _ if self.imported => return None,
            EventKind::AgentStarted { agent, .. } => line(*agent, "start"),
            EventKind::AgentEnded { agent, end, cost, .. } => {
                let succeeded = *end == AgentEnd::Succeeded;
                AgentEvent {
                    cost: Some(cost.usd),
                    artifact_link: report(*agent).filter(|_| succeeded),
                    exit_code: succeeded.then_some(0),
                    outcome: Some(end.outcome().into()),
                    ..line(*agent, "end")
                }
            }
            EventKind::GateRetried { gate, count, .. } => {
                AgentEvent { retry_count: Some(*count), ..line(self.keeper_of(*gate), "retry") }
            }
            EventKind::RunEnded { gate: Some(gate), .. } => {
                let agent = self.keeper_of(*gate);
                let name = if *gate == Gate::Implementation { "implementation-agents" } else { agent.name() };
                AgentEvent {
                    agent_name: name.into(),
                    artifact_link: self.artifact_link.clone(),
                    ..line(agent, "gate_exhausted")
                }
            }
            _ => return None,
        })
    }

    pub(super) fn note_agent_event(&mut self, event: &Event) {
        if let EventKind::AgentStarted { agent: agent @ (Agent::Validator | Agent::Qa), .. } = event.kind {
            self.gate_agent = agent;
        }
        let Some(line) = self.agent_event(event) else { return };
        if let Some(count) = line.retry_count {
            let highest = self.retry_counts.entry(line.agent_name).or_default();
            *highest = count.max(*highest);
        }
        self.piv_phase = Some(line.piv_phase);
        self.artifact_link = line.artifact_link.or(self.artifact_link.take());
    }

    fn keeper_of(&self, gate: Gate) -> Agent {
        match gate {
            Gate::Implementation => Agent::Backend,
            Gate::Validate => self.gate_agent,
            Gate::Reviewer => Agent::Reviewer,
        }
    }
}
