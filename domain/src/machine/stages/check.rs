//! CAF runs the project's checks and the criteria's commands itself, before any validator is paid.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Setback, Verdict};
use crate::{CheckoutOp, CommandRun, Cost, Evidence, Gate, Probe, ProbeLog, Project, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Check {}

impl Rules for Check {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        case.probes.move_to(&case.snapshot.work);
        judge(case, cx.project)
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        run_pending(&case.probes, case, project)
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        let Outcome::Probed(runs) = outcome else { return Verdict::mismatch() };
        let runs = book(runs, &case.probes.clone(), case, cx.project);
        case.probes.record(runs);
        judge(case, cx.project)
    }
}

fn judge(case: &mut Case, project: &Project) -> Option<Verdict> {
    let evidence = evidence_if_complete(&case.probes, case, project)?;
    let setback = evidence.failed().then(|| {
        Setback::new(Gate::Validate, text::evidence::failure_reason(&evidence), text::evidence::failures(&evidence))
    });
    case.evidence = case.judged(evidence);
    setback.map(Verdict::Failed).or(Verdict::PASSED)
}

pub(super) fn run_pending(log: &ProbeLog, case: &Case, project: &Project) -> Effect {
    Effect::Step(case.in_checkout(CheckoutOp::RunProbes(case.examination(project).pending(log))))
}

pub(super) fn evidence_if_complete(log: &ProbeLog, case: &Case, project: &Project) -> Option<Evidence> {
    let examination = case.examination(project);
    examination.pending(log).is_empty().then(|| examination.conclude(log))
}

/// Enters the runs in the ledger, and pairs them with the probes that `log` had pending.
pub(super) fn book(
    runs: Vec<Option<CommandRun>>,
    log: &ProbeLog,
    case: &mut Case,
    project: &Project,
) -> Vec<(Probe, Option<CommandRun>)> {
    for run in runs.iter().flatten() {
        case.record.book(None, Cost::default(), run.took);
    }
    case.examination(project).pending(log).into_iter().zip(runs).collect()
}
