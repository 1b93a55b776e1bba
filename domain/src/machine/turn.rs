//! Every agent's start and end, whatever its stage: budgets, usage limits, crashes and cost.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::outbox::Outbox;
use super::run::Run;
use super::stages::Task;
use super::stop::Stop;
use super::{CheckoutOp, Context, Outcome, Step};
use crate::{
    Agent, AgentCall, AgentChanges, AgentEnd, AgentExit, AgentPause, Artifact, Cost, EventKind, Failure, PauseCause,
    Project, Timestamp, UniqueId, Usd, text,
};

/// A hold that ended less than this long ago is still the same trouble, and raises no new alert.
const SAME_TROUBLE: Duration = Duration::from_mins(15);

/// One agent's attempts at one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    agent: Agent,
    conversation: UniqueId,
    /// What the conversation has reported so far. The CLI counts it again when it goes on.
    reported: Usd,
    /// `None` until the next one is cleared to start.
    attempt: Option<Attempt>,
    /// What was wrong with its report, once it has been asked for that again.
    reminded_of: Option<String>,
}

/// A reason for which no agent can run for a while.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Wait {
    Hold(PauseCause),
    DayBudget,
}

impl Run {
    pub(super) fn clear_agent(&mut self, agent: Agent, outbox: &mut Outbox, cx: &mut Context) {
        if self.has_attempt() {
            return;
        }
        let left_for_ticket = cx.policy().ticket_budget.saturating_sub(self.case.record.spent);
        let left_today = cx.policy().day_budget.saturating_sub(cx.shared.spent_today);
        if left_for_ticket == Usd::ZERO {
            self.halt(Stop::Budget, cx);
            // A stage that may be left out hands over to the next, which may have an agent too.
            self.prepare(outbox, cx);
        } else if left_today == Usd::ZERO {
            let until = self.pacing.back_off(Some(cx.now.start_of_next_day()), cx);
            self.announce(Wait::DayBudget, until, "", outbox, cx);
        } else if let Some(hold) = cx.shared.hold.filter(|hold| hold.until > cx.now) {
            let until = self.pacing.back_off(Some(hold.until), cx);
            cx.emit(EventKind::Parked {
                reason: text::wait_reason(Wait::Hold(hold.cause)).into(),
                until,
                alert: false,
            });
        } else {
            let fresh =
                || Turn { agent, conversation: self.ids.next(), reported: Usd::ZERO, attempt: None, reminded_of: None };
            let turn = self.turn.get_or_insert_with(fresh);
            turn.attempt = Some(Attempt::new(left_for_ticket.min(left_today), cx.now));
            self.base_look.is_fresh = false;
            cx.emit(EventKind::AgentStarted {
                agent,
                conversation: turn.conversation,
                first: self.started.insert(agent),
            });
        }
    }

    /// An agent is cleared to start, or is running.
    pub(super) fn has_attempt(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.attempt.is_some())
    }

    pub(super) fn attempt(&mut self) -> Option<&mut Attempt> {
        self.turn.as_mut()?.attempt.as_mut()
    }

    /// No word of the attempt's end will come. The budget and the hold are looked at again before the next.
    pub(super) fn write_off_attempt(&mut self, cx: &mut Context) {
        if let Some(Turn { agent, attempt, .. }) = &mut self.turn
            && let Some(attempt) = attempt.take().filter(|attempt| attempt.estimate().usd > Usd::ZERO)
        {
            let agent = *agent;
            self.book(agent, AgentEnd::Interrupted, attempt.estimate(), attempt.metered_for(), cx);
        }
    }

    pub(super) fn agent_step(&self, task: Task, project: &Project) -> Option<Step> {
        let turn = self.turn.as_ref()?;
        let reminder = turn.reminded_of.as_deref().map(|why| text::prompt::reminder(&self.case, why));
        let call = AgentCall {
            agent: turn.agent,
            prompt: reminder.iter().fold(task.prompt, |prompt, reminder| format!("{prompt}\n{reminder}\n")),
            reminder,
            conversation: turn.conversation,
            model: project.models.get(&turn.agent).cloned(),
            budget: turn.attempt.as_ref()?.budget,
            time_limit: project.policy.agent_time_limit,
            access: task.access,
        };
        let has_files = self.case.attachments.iter().flatten().any(|stored| stored.file.is_ok());
        let attachments = self.case.attachment_source().filter(|_| has_files).map(Box::new);
        Some(self.case.in_checkout(CheckoutOp::RunAgent { call: call.into(), rules: task.rules, attachments }))
    }

    pub(super) fn agent_ended(
        &mut self,
        exit: AgentExit,
        changes: Result<Box<AgentChanges>, Failure>,
        outbox: &mut Outbox,
        cx: &mut Context,
    ) {
        let Some(agent) = self.charge(&exit, cx) else { return };
        let AgentChanges { snapshot, undone, out_of_scope, left_out } = match changes {
            Ok(changes) => *changes,
            Err(failure) => return self.fail(&failure, cx),
        };
        // Unfinished work is paid for too, so the next attempt or the stop's commit starts from it.
        self.case.snapshot = snapshot.into();
        let spec_edits = undone.into_iter().filter(|(artifact, _)| Artifact::SPEC.contains(artifact));
        for edit in spec_edits.map(|(artifact, diff)| (agent, artifact, diff)) {
            if !self.case.spec_edits.contains(&edit) {
                self.case.spec_edits.push(edit);
            }
        }
        if agent == Agent::Documentation {
            self.case.undone_docs.extend(out_of_scope);
        }
        match exit.end {
            AgentEnd::Succeeded if !left_out.is_empty() => self.halt(Stop::Unfaithful(left_out), cx),
            AgentEnd::Succeeded => {
                self.told = None;
                if !self.remind() {
                    self.advance(Outcome::Done, cx);
                }
            }
            // Clearing the next attempt finds which budget ran out.
            AgentEnd::Interrupted | AgentEnd::OutOfBudget => {}
            AgentEnd::UsageLimit { resets_at } => self.hold_all(PauseCause::UsageLimit, resets_at, "", outbox, cx),
            AgentEnd::AccountRefused { message } => {
                self.hold_all(PauseCause::AccountRefused, None, &message, outbox, cx)
            }
            ref end @ AgentEnd::ApiOutage { .. } => self.fail(&Failure::transient(text::agent_end(agent, end)), cx),
            ref end @ AgentEnd::ModelNotFound { .. } => self.fail(&Failure::refused(text::agent_end(agent, end)), cx),
            ref end @ (AgentEnd::TimedOut | AgentEnd::Crashed { .. }) => {
                self.fail(&Failure::crashed(text::agent_end(agent, end)), cx);
            }
        }
    }

    /// Has a missing or unclear report asked for once more, in the same conversation. Says whether it will be.
    fn remind(&mut self) -> bool {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.reminded_of.is_none()) else { return false };
        turn.reminded_of = self.stage.rules().unread_report(&self.case);
        turn.reminded_of.is_some()
    }

    fn charge(&mut self, exit: &AgentExit, cx: &mut Context) -> Option<Agent> {
        let turn = self.turn.as_mut()?;
        let (agent, attempt) = (turn.agent, turn.attempt.take()?);
        let earlier = if exit.continued { turn.reported } else { Usd::ZERO };
        turn.reported = earlier.max(exit.cost.usd);
        let mut cost = match exit.cost.usd {
            Usd::ZERO => attempt.estimate(),
            total => Cost { usd: total.saturating_sub(earlier), ..exit.cost },
        };
        if exit.end == AgentEnd::OutOfBudget {
            // Whatever figure came with it, a remainder must not start the agent again and again.
            cost.usd = cost.usd.max(attempt.budget);
        }
        attempt.settle(cost.usd, cx);
        self.book(agent, exit.end.clone(), cost, exit.took, cx);
        Some(agent)
    }

    fn book(&mut self, agent: Agent, end: AgentEnd, cost: Cost, took: Duration, cx: &mut Context) {
        self.case.record.book(Some(agent), 1, cost, took);
        cx.emit(EventKind::AgentEnded { agent, end, cost, took });
    }

    fn hold_all(
        &mut self,
        cause: PauseCause,
        reset: Option<Timestamp>,
        said: &str,
        outbox: &mut Outbox,
        cx: &mut Context,
    ) {
        let until = self.pacing.back_off(reset, cx);
        self.announce(Wait::Hold(cause), until, said, outbox, cx);
        cx.changes.hold = Some(AgentPause { until, cause });
    }

    fn announce(&mut self, wait: Wait, until: Timestamp, said: &str, outbox: &mut Outbox, cx: &mut Context) {
        let news = self.told.replace(wait) != Some(wait);
        let known =
            cx.shared.hold.is_some_and(|hold| Wait::Hold(hold.cause) == wait && hold.until + SAME_TROUBLE > cx.now);
        if news {
            outbox.say(self.case.thread.clone(), text::parked(self.case.key(), wait, until, said));
        }
        cx.emit(EventKind::Parked { reason: text::wait_reason(wait).into(), until, alert: news && !known });
    }
}
