//! The documentation agent. It never fails a run: whatever goes wrong, its change is dropped with a note.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Stop, Task, Verdict, check, skips};
use crate::change::is_test_path;
use crate::machine::parsed::Parsed;
use crate::machine::verdicts::Docs;
use crate::{Access, Agent, CheckoutOp, Project, Scope, Snapshot, WriteRules, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Document {
    /// The work that the gates passed.
    before: Option<Parsed>,
    /// The agent is done, and CAF's checks run again.
    is_written: bool,
}

impl Document {
    fn drop_change(&mut self, why: String, case: &mut Case) -> Option<Verdict> {
        if let Some(before) = self.before.take() {
            case.snapshot = before;
        }
        case.docs = Some(Docs::NotWritten(why));
        Verdict::PASSED
    }
}

impl Rules for Document {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        if case.docs.is_some() || case.errand.is_some() || !case.tasks().docs {
            return Verdict::PASSED;
        }
        if !case.own_agents.is_empty() && !case.own_agents.contains(&Agent::Documentation) {
            return self.drop_change("This repository has no `caf-documentation` agent.".into(), case);
        }
        if skips(Agent::Documentation, case, cx) {
            return self.drop_change("The planner chose to skip them.".into(), case);
        }
        self.before = Some(case.snapshot.clone());
        None
    }

    fn agent(&self, _: &Case) -> Option<Agent> {
        (!self.is_written).then_some(Agent::Documentation)
    }

    fn next(&self, case: &Case, _: &Project) -> Effect {
        let mut plan = case.check_plan();
        if self.is_written {
            plan.before_docs = self.before.as_ref().map(|before| before.work.code.clone());
            return Effect::Step(case.in_checkout(CheckoutOp::Examine(plan.into())));
        }
        // No gate follows, so it gets no code. With the tests untouched, what they showed on the base still holds.
        let changed_tests = case.snapshot.changed.iter().filter(|path| is_test_path(path));
        let scope = Scope::DocumentationBut(changed_tests.chain(plan.test_files()).cloned().collect());
        let rules = WriteRules { scope, prepare: Vec::new(), trusted_settings: false };
        let prompt = text::prompt::documentation(case);
        Effect::Agent(Task { prompt, rules, access: Access::Full })
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let Some(from) = self.before.as_ref().map(|before| before.work.code.clone()) else {
            return Verdict::mismatch();
        };
        if from == *case.code() {
            return self.drop_change("`caf-documentation` changed no documentation file.".into(), case);
        }
        if !std::mem::replace(&mut self.is_written, true) {
            return None;
        }
        let evidence = match check::evidence_of(outcome, case) {
            Ok(evidence) => evidence,
            Err(stop) => return self.halted(stop, case),
        };
        if case.evidence.as_ref().is_some_and(|earlier| evidence.is_worse_than(&earlier.verdict)) {
            return self.drop_change("The change broke CAF's checks, so it was dropped.".into(), case);
        }
        case.evidence = case.judged(evidence);
        case.docs = Some(Docs::Written { from, to: case.code().clone() });
        Verdict::PASSED
    }

    fn halted(&mut self, stop: Stop, case: &mut Case) -> Option<Verdict> {
        match stop {
            Stop::Cancelled => Some(Verdict::Stop(stop)),
            stop => self.drop_change(text::stop_reason(&stop), case),
        }
    }

    fn fallback(&self) -> Option<&Snapshot> {
        self.before.as_deref()
    }
}
