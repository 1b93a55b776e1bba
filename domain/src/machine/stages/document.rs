//! The documentation agent. It never fails a run: whatever goes wrong, its change is dropped with a note.

use serde::{Deserialize, Serialize};

use super::check::evidence_of;
use super::logic::{Effect, StageLogic, Verdict, skip};
use super::task::Task;
use crate::change::is_test_path;
use crate::machine::context::RunContext;
use crate::machine::step::{CheckoutOp, Outcome, Step};
use crate::state::{Docs, ParsedSnapshot, RunData, RunView, Stop};
use crate::{Agent, Scope, Snapshot, WriteRules, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Document {
    /// The work that the gates passed.
    before: ParsedSnapshot,
    phase: Phase,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    Writing,
    /// CAF's checks run again, on the documented code.
    Checking,
}

impl Document {
    fn drop_change(&self, why: String, run: &mut RunData) -> Option<Verdict> {
        let mut before = Snapshot::clone(&self.before);
        // A cancel may have pushed a commit since. Only the files go back, and the history stays.
        before.work.parent = run.snapshot.work.parent.clone();
        run.snapshot = before.into();
        Some(not_written(why, run))
    }
}

impl StageLogic for Document {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        if cx.run.verdicts.docs.is_some() || cx.run.kind.is_follow_up() || !cx.run.tasks().docs {
            return Err(Verdict::PASSED);
        }
        if !cx.run.own_agents.is_empty() && !cx.run.own_agents.contains(&Agent::Documentation) {
            return Err(not_written("This repository has no `caf-documentation` agent.".into(), cx.run));
        }
        if skip(Agent::Documentation, cx) {
            return Err(not_written("The planner chose to skip them.".into(), cx.run));
        }
        Ok(Self { before: cx.run.snapshot.clone(), phase: Phase::Writing })
    }

    fn next(&self, view: RunView) -> Effect {
        let (run, mut plan) = (view.run, view.check_plan());
        if self.phase == Phase::Checking {
            plan.before_docs = Some(self.before.work.code.clone());
            return Effect::Step(Step::in_checkout(run, CheckoutOp::Examine(plan.into())));
        }
        // No gate follows, so it may change no code. With the tests untouched, their results on the base still hold.
        let changed_tests = run.snapshot.changed.iter().filter(|path| is_test_path(path));
        let scope = Scope::DocumentationBut(changed_tests.chain(plan.test_files()).cloned().collect());
        let rules = WriteRules { scope, prepare: Vec::new(), trusted_settings: false };
        let prompt = text::prompt::documentation(view);
        Effect::Agent(Task::new(Agent::Documentation, prompt, rules))
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        if self.before.work.code == *cx.run.code() {
            return self.drop_change("`caf-documentation` changed no documentation file.".into(), cx.run);
        }
        self.phase = Phase::Checking;
        None
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let evidence = match evidence_of(outcome, cx) {
            Ok(evidence) => evidence,
            Err(stop) => return self.step_stopped(stop, cx),
        };
        let run = &mut *cx.run;
        if run.verdicts.evidence.as_ref().is_some_and(|earlier| evidence.is_worse_than(&earlier.verdict)) {
            return self.drop_change("The change broke CAF's checks, so it was dropped.".into(), run);
        }
        run.verdicts.evidence = run.judged(evidence);
        run.verdicts.docs = Some(Docs::Written { from: self.before.work.code.clone(), to: run.code().clone() });
        Some(Verdict::PASSED)
    }

    fn step_stopped(&mut self, stop: Stop, cx: &mut RunContext) -> Option<Verdict> {
        match stop {
            Stop::Cancelled => Some(Verdict::Stop(stop)),
            stop => self.drop_change(text::stop_reason(&stop), cx.run),
        }
    }

    fn fallback(&self) -> Option<&Snapshot> {
        Some(&self.before)
    }
}

fn not_written(why: String, run: &mut RunData) -> Verdict {
    run.verdicts.docs = Some(Docs::NotWritten(why));
    Verdict::PASSED
}
