//! The validator, or QA in a repository that has only that, judges the change against the spec.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict, skip};
use super::task::Task;
use crate::gates::Judgement;
use crate::machine::context::RunContext;
use crate::reports::GateReport;
use crate::state::{GateFailure, RunData, RunView, Stop, Validation};
use crate::{Access, Agent, Artifact, Gate, Scorecard, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Validate {}

/// The first that exists counts.
fn reports_of(agent: Agent) -> &'static [Artifact] {
    if agent == Agent::Qa { &[Artifact::QaReport] } else { &[Artifact::ValidateReport, Artifact::QaReport] }
}

impl StageLogic for Validate {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        if skip(Agent::Validator, cx) {
            cx.run.verdicts.validation = cx.run.judged(Validation::Skipped);
            return Err(Verdict::PASSED);
        }
        Ok(Self {})
    }

    fn next(&self, view @ RunView { project, run, .. }: RunView) -> Effect {
        let agent = run.gate_agent();
        let worked_out = run.baseline().map_or(&[][..], |baseline| &baseline.allowed_commands);
        let is_restricted = agent == Agent::Validator && project.policy.restrict_validator;
        let commands = is_restricted.then(|| project.policy.admitted_commands(worked_out));
        let mut task = Task::judging(agent, text::prompt::validator(agent, view, commands), reports_of(agent), run);
        if let Some(commands) = commands {
            task.access = Access::Restricted { commands: commands.into() };
        }
        Effect::Agent(task)
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        match judge(view.run) {
            (_, Judgement::Unclear(why)) => Some(why),
            _ => None,
        }
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        let run = &mut *cx.run;
        let (report, judgement) = judge(run);
        run.verdicts.validation = run.judged(Validation::Reported { report, passed: judgement == Judgement::Pass });
        let failure = |reason: String| GateFailure::with_report(Gate::Validate, reason, report, run.files());
        let stop = |reason| Verdict::Stop(Stop::Gate(failure(reason)));
        Some(match judgement {
            Judgement::Pass => Verdict::PASSED,
            Judgement::Fail(ids) => Verdict::Failed(failure(text::validation_failed(run.gate_agent(), &ids))),
            // The agent has been asked twice, and no implementer can fix its report.
            Judgement::Unclear(why) => stop(why),
            Judgement::NeedsHuman => stop(text::needs_human(run.gate_agent())),
            Judgement::ProvedNothing => stop("Nothing failed, but no criterion was shown to be met either.".into()),
            Judgement::OnlyManual => Verdict::Stop(Stop::OnlyManual),
        })
    }
}

/// The gate agent's report, and what it comes to. An unclear one has a whole sentence as its reason.
fn judge(run: &RunData) -> (Artifact, Judgement) {
    let agent = run.gate_agent();
    let reports = reports_of(agent);
    let report = *reports.iter().find(|report| run.files().has(**report)).unwrap_or(&reports[0]);
    let read = match run.files().text(report) {
        Ok(text) => GateReport::read(text),
        Err(why) => return (report, Judgement::Unclear(text::no_report(agent, &why))),
    };
    let criteria = (agent == Agent::Validator).then(|| &run.spec().criteria);
    let scorecard = criteria.map(|criteria| Scorecard::new(criteria, Some(&read), run.current_evidence()));
    match Judgement::of(&read, scorecard.as_ref()) {
        Judgement::Unclear(why) => (report, Judgement::Unclear(text::unreadable(report, &why))),
        judgement => (report, judgement),
    }
}
