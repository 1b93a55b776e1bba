//! How any agent starts and ends, whatever its stage: budgets, usage limits, crashes and cost.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::backoff::Backoff;
use super::context::{Ids, RunContext};
use super::outbox::Outbox;
use super::stages::Task;
use super::step::{CheckoutOp, Step};
use crate::state::{RunData, RunView, Stop, Wait};
use crate::{
    Agent, AgentCall, AgentChanges, AgentEnd, AgentExit, AgentPause, Artifact, Cost, EventKind, Failure, PauseCause,
    Timestamp, UniqueId, Usd, text,
};

/// A pause that follows another so soon has the same cause, and raises no new alert.
const SAME_PAUSE: Duration = Duration::from_mins(15);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Agents {
    ids: Ids,
    conversation: Option<AgentConversation>,
    /// Those that have started in this run.
    started: BTreeSet<Agent>,
    /// The last wait that we commented on, so that we don't repeat it.
    announced: Option<Wait>,
}

/// One agent's attempts at one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct AgentConversation {
    agent: Agent,
    id: UniqueId,
    /// The cost that it has reported so far. When it is continued, the CLI counts this again.
    reported: Usd,
    /// `None` until the next one is allowed to start.
    attempt: Option<Attempt>,
    /// What was wrong with its report, once it has been asked for that again.
    reminded_of: Option<String>,
}

/// What the run does after an attempt.
pub(super) enum AfterAttempt {
    Succeeded,
    /// The agent starts again as soon as that is allowed.
    StartAgain,
    Failed(Failure),
    Stop(Stop),
}

impl Agents {
    pub fn new(ids: Ids) -> Self {
        Self { ids, conversation: None, started: BTreeSet::new(), announced: None }
    }

    /// The attempt that is about to start, or is running.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.conversation.as_ref()?.attempt.as_ref()
    }

    pub fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.conversation.as_mut()?.attempt.as_mut()
    }

    pub fn has_started_any(&self) -> bool {
        !self.started.is_empty()
    }

    /// Whether an agent has begun its task, and not finished it.
    pub fn is_in_conversation(&self) -> bool {
        self.conversation.is_some()
    }

    /// The next agent starts a new one.
    pub fn end_conversation(&mut self) {
        self.conversation = None;
    }

    /// Begins an attempt, or else sets `backoff` to when one may begin. `Err` if the ticket's budget is spent.
    pub fn start_if_allowed(
        &mut self,
        agent: Agent,
        backoff: &mut Backoff,
        outbox: &mut Outbox,
        cx: &mut RunContext,
    ) -> Result<(), Stop> {
        let (now, shared) = (cx.world.now, cx.world.shared);
        let left_for_ticket = cx.policy().ticket_budget.saturating_sub(cx.ticket.spent);
        let left_today = cx.policy().day_budget.saturating_sub(shared.spent_today);
        if left_for_ticket == Usd::ZERO {
            return Err(Stop::Budget);
        } else if left_today == Usd::ZERO {
            let until = backoff.back_off(Some(now.start_of_next_day()), cx.world);
            self.announce(Wait::DayBudget, until, "", outbox, cx);
        } else if let Some(pause) = shared.pause.filter(|pause| pause.until > now) {
            let until = backoff.back_off(Some(pause.until), cx.world);
            let reason = text::wait_reason(Wait::Pause(pause.cause)).into();
            cx.emit(EventKind::Parked { reason, until, alert: false });
        } else {
            let new = || AgentConversation {
                agent,
                id: self.ids.next(),
                reported: Usd::ZERO,
                attempt: None,
                reminded_of: None,
            };
            let conversation = self.conversation.get_or_insert_with(new);
            conversation.attempt = Some(Attempt::new(left_for_ticket.min(left_today), now));
            cx.run.briefing.read_threads.clear();
            cx.emit(EventKind::AgentStarted {
                agent,
                conversation: conversation.id,
                first: self.started.insert(agent),
            });
        }
        Ok(())
    }

    /// `None` until [`Agents::start_if_allowed`] has begun an attempt.
    pub fn step(&self, task: Task, takes_notes: bool, RunView { project, ticket, run, .. }: RunView) -> Option<Step> {
        let conversation = self.conversation.as_ref()?;
        let reminder = conversation.reminded_of.as_deref().map(|why| text::prompt::reminder(&run.key, why));
        // A fresh start has the notes in its prompt. A conversation that goes on is told only this.
        let notes = text::conversation::notes(&ticket.conversation).filter(|_| takes_notes);
        let news: Vec<_> = notes.into_iter().chain(reminder.clone()).collect();
        let call = AgentCall {
            agent: conversation.agent,
            prompt: reminder.iter().fold(task.prompt, |prompt, reminder| format!("{prompt}\n{reminder}\n")),
            reminder: (!news.is_empty()).then(|| news.join("\n\n")),
            conversation: conversation.id,
            model: project.models.get(&conversation.agent).cloned(),
            budget: conversation.attempt.as_ref()?.budget,
            time_limit: project.policy.agent_time_limit,
            access: task.access,
        };
        let has_files = run.briefing.attachments.iter().flatten().any(|stored| stored.file.is_ok());
        let attachments = if has_files { ticket.attachment_source().map(Box::new) } else { None };
        Some(Step::in_checkout(run, CheckoutOp::RunAgent { call: call.into(), rules: task.rules, attachments }))
    }

    /// Ends an attempt whose outcome will never come, and charges the ticket for its estimate.
    pub fn abandon_attempt(&mut self, cx: &mut RunContext) {
        if let Some(AgentConversation { agent, attempt, .. }) = &mut self.conversation
            && let Some(attempt) = attempt.take().filter(|attempt| attempt.estimate().usd > Usd::ZERO)
        {
            record_end(*agent, AgentEnd::Interrupted, attempt.estimate(), attempt.metered_for(), cx);
        }
    }

    pub fn attempt_ended(
        &mut self,
        exit: AgentExit,
        changes: Result<Box<AgentChanges>, Failure>,
        backoff: &mut Backoff,
        outbox: &mut Outbox,
        cx: &mut RunContext,
    ) -> AfterAttempt {
        let Some(agent) = self.charge(&exit, cx) else { return AfterAttempt::StartAgain };
        let changes = match changes {
            Ok(changes) => *changes,
            Err(failure) => return AfterAttempt::Failed(failure),
        };
        note_undone_changes(agent, &changes, cx.run);
        // Unfinished work is paid for too, so the next attempt or the stop's commit starts from it.
        cx.run.snapshot = changes.snapshot.into();
        let message = text::agent_end(agent, &exit.end);
        let mut pause_all = |cause, reset, said: &str| {
            let until = backoff.back_off(reset, cx.world);
            self.announce(Wait::Pause(cause), until, said, outbox, cx);
            cx.world.changes.pause = Some(AgentPause { until, cause });
            AfterAttempt::StartAgain
        };
        match exit.end {
            AgentEnd::Succeeded if changes.left_out.is_empty() => {
                self.announced = None;
                AfterAttempt::Succeeded
            }
            AgentEnd::Succeeded => AfterAttempt::Stop(Stop::Uncommittable(changes.left_out)),
            // The next start finds out which budget is spent.
            AgentEnd::Interrupted | AgentEnd::OutOfBudget => AfterAttempt::StartAgain,
            AgentEnd::OverLimit(limit) => AfterAttempt::Stop(Stop::OverLimit(agent, limit)),
            AgentEnd::UsageLimit { resets_at } => pause_all(PauseCause::UsageLimit, resets_at, ""),
            AgentEnd::AccountRefused { message } => pause_all(PauseCause::AccountRefused, None, &message),
            AgentEnd::ApiOutage { .. } => AfterAttempt::Failed(Failure::transient(message)),
            AgentEnd::ModelNotFound { .. } => AfterAttempt::Failed(Failure::refused(message)),
            AgentEnd::TimedOut | AgentEnd::Crashed { .. } => AfterAttempt::Failed(Failure::crashed(message)),
        }
    }

    /// Has the agent asked for its report again in the same conversation. `false` if it has been asked once already.
    pub fn remind(&mut self, why: String) -> bool {
        let unreminded = self.conversation.as_mut().filter(|conversation| conversation.reminded_of.is_none());
        unreminded.map(|conversation| conversation.reminded_of = Some(why)).is_some()
    }

    /// Ends the attempt and counts its cost. `None` if no attempt was running.
    fn charge(&mut self, exit: &AgentExit, cx: &mut RunContext) -> Option<Agent> {
        let conversation = self.conversation.as_mut()?;
        let attempt = conversation.attempt.take()?;
        let earlier = if exit.continued { conversation.reported } else { Usd::ZERO };
        conversation.reported = earlier.max(exit.cost.usd);
        let mut cost = match exit.cost.usd {
            Usd::ZERO => attempt.estimate(),
            total => Cost { usd: total.saturating_sub(earlier), ..exit.cost },
        };
        if exit.end == AgentEnd::OutOfBudget {
            // Charge the whole budget, or a few cents that are left would start the agent again and again.
            cost.usd = cost.usd.max(attempt.budget);
        }
        attempt.settle(cost.usd, cx.world);
        record_end(conversation.agent, exit.end.clone(), cost, exit.took, cx);
        Some(conversation.agent)
    }

    fn announce(&mut self, wait: Wait, until: Timestamp, said: &str, outbox: &mut Outbox, cx: &mut RunContext) {
        let is_new = self.announced.replace(wait) != Some(wait);
        let is_same = |pause: AgentPause| Wait::Pause(pause.cause) == wait && pause.until + SAME_PAUSE > cx.world.now;
        let alert = is_new && !cx.world.shared.pause.is_some_and(is_same);
        if is_new {
            outbox.comment(cx.run.thread.clone(), text::parked(&cx.run.key, wait, until, said));
        }
        cx.emit(EventKind::Parked { reason: text::wait_reason(wait).into(), until, alert });
    }
}

fn record_end(agent: Agent, end: AgentEnd, cost: Cost, took: Duration, cx: &mut RunContext) {
    cx.ticket.add_to_ledger(Some(agent), 1, cost, took);
    cx.emit(EventKind::AgentEnded { agent, end, cost, took });
}

/// Keeps what the agent was not allowed to change, to be shown on the pull request.
fn note_undone_changes(agent: Agent, changes: &AgentChanges, run: &mut RunData) {
    for (artifact, diff) in changes.undone.iter().filter(|(artifact, _)| Artifact::SPEC.contains(artifact)) {
        let edit = (agent, *artifact, diff.clone());
        if !run.notes.spec_edits.contains(&edit) {
            run.notes.spec_edits.push(edit);
        }
    }
    if agent == Agent::Documentation {
        run.notes.undone_docs.extend(changes.out_of_scope.iter().cloned());
    }
}
