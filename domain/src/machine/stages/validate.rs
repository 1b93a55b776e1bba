//! The validator, or QA in a repository that has only that, judges the change against the spec.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Setback, Stop, Task, Verdict, skips};
use crate::gates::Judgement;
use crate::machine::verdicts::Validation;
use crate::reports::GateReport;
use crate::{Access, Agent, Artifact, Gate, Project, Scorecard, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Validate {}

/// The first that exists counts.
fn reports_of(agent: Agent) -> &'static [Artifact] {
    if agent == Agent::Qa { &[Artifact::QaReport] } else { &[Artifact::ValidateReport, Artifact::QaReport] }
}

impl Rules for Validate {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        if !skips(Agent::Validator, case, cx) {
            return None;
        }
        case.validation = case.judged(Validation::Skipped);
        Verdict::PASSED
    }

    fn agent(&self, case: &Case) -> Option<Agent> {
        Some(case.gate_agent())
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        let agent = case.gate_agent();
        let worked_out = case.baseline().map_or(&[][..], |baseline| &baseline.allowed_commands);
        let is_restricted = agent == Agent::Validator && project.policy.restrict_validator;
        let commands = is_restricted.then(|| project.policy.admitted_commands(worked_out));
        let mut task = Task::judging(text::prompt::validator(agent, case, commands), reports_of(agent), case);
        if let Some(commands) = commands {
            task.access = Access::Restricted { commands: commands.into() };
        }
        Effect::Agent(task)
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        match judge(case) {
            (_, Judgement::Unclear(why)) => Some(why),
            _ => None,
        }
    }

    fn apply(&mut self, _: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let (agent, (report, judgement)) = (case.gate_agent(), judge(case));
        case.validation = case.judged(Validation::Reported { report, passed: judgement == Judgement::Pass });
        let setback = |reason: String| Setback::with_report(Gate::Validate, reason, report, case.files());
        Some(match judgement {
            Judgement::Pass => return Verdict::PASSED,
            Judgement::Fail(ids) => Verdict::Failed(setback(text::validation_failed(agent, &ids))),
            // Its author has been asked twice, and no implementer can mend it.
            Judgement::Unclear(why) => Verdict::Stop(Stop::Gate(setback(why))),
            Judgement::NeedsHuman => Verdict::Stop(Stop::Gate(setback(text::needs_human(agent)))),
            Judgement::ProvedNothing => Verdict::Stop(Stop::Gate(setback(
                "Nothing failed, but no criterion was shown to be met either.".into(),
            ))),
            Judgement::OnlyManual => Verdict::Stop(Stop::OnlyManual),
        })
    }
}

/// The gate agent's report, and what it comes to. An unclear one has a whole sentence as its reason.
fn judge(case: &Case) -> (Artifact, Judgement) {
    let agent = case.gate_agent();
    let reports = reports_of(agent);
    let report = *reports.iter().find(|report| case.files().has(**report)).unwrap_or(&reports[0]);
    let read = match case.files().text(report) {
        Ok(text) => GateReport::read(text),
        Err(why) => return (report, Judgement::Unclear(text::no_report(agent, &why))),
    };
    let criteria = (agent == Agent::Validator).then(|| &case.spec().criteria);
    let scorecard = criteria.map(|criteria| Scorecard::new(criteria, Some(&read), case.current_evidence()));
    match Judgement::of(&read, scorecard.as_ref()) {
        Judgement::Unclear(why) => (report, Judgement::Unclear(text::unreadable(report, &why))),
        judgement => (report, judgement),
    }
}
