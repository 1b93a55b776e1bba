//! How any agent starts and ends, whatever its stage: budgets, usage limits, crashes and cost.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::backoff::Backoff;
use super::context::{Ids, RunContext};
use super::outbox::Outbox;
use super::stages::Task;
use super::step::Turn;
use crate::state::{RunData, RunView, Stop, Wait};
use crate::text::markdown::{cut, inert};
use crate::{
    Agent, AgentCall, AgentChanges, AgentEnd, AgentExit, AgentPause, Artifact, Cost, EventKind, Failure, PauseCause,
    Timestamp, Toolset, UniqueId, Usd, Used, text,
};

/// A pause that follows another so soon has the same cause, and raises no new alert.
const SAME_PAUSE: Duration = Duration::from_mins(15);
const LONGEST_MODEL_NAME: usize = 80;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Agents {
    ids: Ids,
    conversation: Option<AgentConversation>,
    /// Those that have started in this run.
    started: BTreeSet<Agent>,
    /// The last wait that we commented on, so that we don't repeat it.
    announced: Option<Wait>,
    /// Each implementer's last conversation, and the cost that it reported.
    #[serde(default)]
    finished: BTreeMap<Agent, (UniqueId, Usd)>,
    /// They work beside the stage's own agents.
    #[serde(default)]
    is_beside: bool,
}

/// One agent's attempts at one task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct AgentConversation {
    agent: Agent,
    id: UniqueId,
    /// The agent's conversation on its last task, which this one continues if it can.
    #[serde(default)]
    follows: Option<UniqueId>,
    /// The cost that it has reported so far. When it is continued, the runner reports this again.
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
        Self {
            ids,
            conversation: None,
            started: BTreeSet::new(),
            announced: None,
            finished: BTreeMap::new(),
            is_beside: false,
        }
    }

    /// For an agent that works beside these.
    pub fn beside(&mut self) -> Self {
        Self { started: self.started.clone(), is_beside: true, ..Self::new(Ids::new(self.ids.next().to_string())) }
    }

    /// Goes on with the task that `other` has left unfinished.
    pub fn take_over(&mut self, other: &mut Self) {
        self.conversation = other.conversation.take();
        self.started.append(&mut other.started);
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

    /// The next agent starts a new one. An implementer's is kept for when its work comes back, unless the spec changes.
    pub fn end_conversation(&mut self) {
        match self.conversation.take() {
            Some(AgentConversation { agent: agent @ (Agent::Frontend | Agent::Backend), id, reported, .. }) => {
                self.finished.insert(agent, (id, reported));
            }
            Some(AgentConversation { agent: Agent::Planner, .. }) => self.finished.clear(),
            _ => {}
        }
    }

    /// What an attempt of `agent` may spend now. `None` if a budget is spent, or its runner is paused.
    pub fn allowance(agent: Agent, cx: &RunContext) -> Option<Usd> {
        let is_paused = is_paused(agent, cx);
        let [for_ticket, today] = budgets_left(cx);
        Some(for_ticket.min(today)).filter(|left| *left > Usd::ZERO && !is_paused)
    }

    /// Begins an attempt, or else sets `backoff` to when one may begin. `Err` if the ticket's budget is spent.
    pub fn start_if_allowed(
        &mut self,
        agent: Agent,
        backoff: &mut Backoff,
        outbox: &mut Outbox,
        cx: &mut RunContext,
    ) -> Result<(), Stop> {
        let now = cx.world.now;
        let [left_for_ticket, left_today] = budgets_left(cx);
        if left_for_ticket == Usd::ZERO {
            return Err(Stop::Budget);
        } else if left_today == Usd::ZERO {
            let until = backoff.back_off(Some(now.start_of_next_day()), cx.world);
            self.announce(agent, Wait::DayBudget, until, "", outbox, cx);
        } else if let Some(pause) = last_pause(agent, cx).filter(|pause| pause.until > now) {
            let until = backoff.wait_for(cx.world.project.runner_of(agent), Some(pause.until), cx.world);
            let reason = text::wait_reason(Wait::Pause(pause.cause)).into();
            cx.emit(EventKind::Parked { reason, until, alert: false });
        } else {
            self.begin_attempt(agent, left_for_ticket.min(left_today), cx);
        }
        Ok(())
    }

    pub fn begin_attempt(&mut self, agent: Agent, budget: Usd, cx: &mut RunContext) {
        let (follows, reported) = self.finished.get(&agent).copied().unzip();
        let reported = reported.unwrap_or_default();
        let new =
            || AgentConversation { agent, id: self.ids.next(), follows, reported, attempt: None, reminded_of: None };
        let conversation = self.conversation.get_or_insert_with(new);
        conversation.attempt = Some(Attempt::new(budget, cx.world.now));
        cx.run.briefing.read_threads.clear();
        let (first, beside) = (self.started.insert(agent), self.is_beside);
        cx.emit(EventKind::AgentStarted { agent, conversation: conversation.id, first, beside });
    }

    /// `None` until an attempt has begun.
    pub fn turn(&self, task: Task, takes_notes: bool, RunView { project, ticket, run, .. }: RunView) -> Option<Turn> {
        let conversation = self.conversation.as_ref()?;
        let reminder = conversation.reminded_of.as_deref().map(|why| text::prompt::reminder(&run.key, why));
        // A fresh start has the notes in its prompt. A conversation that goes on is told only this.
        let notes = text::conversation::notes(&ticket.conversation).filter(|_| takes_notes);
        let sequel = task.sequel.filter(|_| conversation.follows.is_some() && reminder.is_none());
        let news: Vec<_> = sequel.or(notes).into_iter().chain(reminder.clone()).collect();
        let toolset = match task.rules.trusted_settings {
            _ if !run.is_built_in(conversation.agent) => Toolset::Own,
            true => Toolset::Judging,
            false => Toolset::Working,
        };
        let call = AgentCall {
            agent: conversation.agent,
            prompt: reminder.iter().fold(task.prompt, |prompt, reminder| format!("{prompt}\n{reminder}\n")),
            reminder: (!news.is_empty()).then(|| news.join("\n\n")),
            conversation: conversation.id,
            follows: conversation.follows,
            runner: project.runner_of(conversation.agent),
            model: project.models.get(&conversation.agent).cloned(),
            budget: conversation.attempt.as_ref()?.budget,
            time_limit: project.policy.agent_time_limit,
            access: task.access,
            toolset,
            is_gate: task.rules.trusted_settings,
        };
        let has_files = run.briefing.attachments.iter().flatten().any(|stored| stored.file.is_ok());
        let attachments = ticket.attachment_source().filter(|_| has_files);
        let shows_diff = toolset != Toolset::Own && !run.snapshot.changed.is_empty();
        Some(Turn { call, rules: task.rules, attachments, shows_diff })
    }

    /// Ends an attempt whose outcome will never come, and charges the ticket for its estimate.
    pub fn abandon_attempt(&mut self, cx: &mut RunContext) {
        if let Some(AgentConversation { agent, attempt, .. }) = &mut self.conversation
            && let Some(attempt) = attempt.take().filter(|attempt| attempt.estimate().usd > Usd::ZERO)
        {
            record_end(*agent, AgentEnd::Interrupted, attempt.estimate(), attempt.metered_for(), Used::default(), cx);
        }
    }

    pub fn attempt_ended(
        &mut self,
        (exit, used): (AgentExit, Used),
        changes: Result<Box<AgentChanges>, Failure>,
        backoff: &mut Backoff,
        outbox: &mut Outbox,
        cx: &mut RunContext,
    ) -> AfterAttempt {
        let Some(agent) = self.charge(&exit, used, cx) else { return AfterAttempt::StartAgain };
        let changes = match changes {
            Ok(changes) => *changes,
            Err(failure) => return AfterAttempt::Failed(failure),
        };
        note_undone_changes(agent, &changes, cx.run);
        // Unfinished work is paid for too, so the next attempt or the stop's commit starts from it.
        cx.run.snapshot = changes.snapshot.into();
        let message = text::agent_end(agent, &exit.end);
        let mut pause_all = |cause, reset, said: &str| {
            let runner = cx.world.project.runner_of(agent);
            let until = backoff.wait_for(runner, reset, cx.world);
            self.announce(agent, Wait::Pause(cause), until, said, outbox, cx);
            cx.world.changes.pause = Some((runner, AgentPause { until, cause }));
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
    pub fn charge(&mut self, exit: &AgentExit, used: Used, cx: &mut RunContext) -> Option<Agent> {
        let conversation = self.conversation.as_mut()?;
        let attempt = conversation.attempt.take()?;
        let earlier = if exit.continued { conversation.reported } else { Usd::ZERO };
        conversation.reported = earlier.max(exit.cost.usd);
        let mut cost = match exit.cost.usd {
            Usd::ZERO => attempt.estimate(),
            total => Cost { usd: total.saturating_sub(earlier), ..exit.cost },
        };
        if conversation.follows.is_some() {
            // An attempt that was killed may have begun afresh, and then `earlier` is another conversation's.
            cost.usd = cost.usd.max(attempt.estimate().usd);
        }
        if exit.end == AgentEnd::OutOfBudget {
            // Charge the whole budget, or a few cents that are left would start the agent again and again.
            cost.usd = cost.usd.max(attempt.budget);
        }
        attempt.settle(cost.usd, cx.world);
        record_end(conversation.agent, exit.end.clone(), cost, exit.took, used, cx);
        Some(conversation.agent)
    }

    fn announce(
        &mut self,
        agent: Agent,
        wait: Wait,
        until: Timestamp,
        said: &str,
        outbox: &mut Outbox,
        cx: &mut RunContext,
    ) {
        let is_new = self.announced.replace(wait) != Some(wait);
        let is_same = |pause: AgentPause| Wait::Pause(pause.cause) == wait && pause.until + SAME_PAUSE > cx.world.now;
        let alert = is_new && !last_pause(agent, cx).is_some_and(is_same);
        if is_new {
            outbox.comment(cx.run.thread.clone(), text::parked(&cx.run.key, agent, wait, until, said));
        }
        cx.emit(EventKind::Parked { reason: text::wait_reason(wait).into(), until, alert });
    }
}

/// The latest pause of the agent's runner. It may be over.
fn last_pause(agent: Agent, cx: &RunContext) -> Option<AgentPause> {
    cx.world.shared.pauses.get(&cx.world.project.runner_of(agent)).copied()
}

pub(super) fn is_paused(agent: Agent, cx: &RunContext) -> bool {
    last_pause(agent, cx).is_some_and(|pause| pause.until > cx.world.now)
}

/// Of the ticket's budget, and of today's.
fn budgets_left(cx: &RunContext) -> [Usd; 2] {
    let policy = cx.policy();
    [
        policy.ticket_budget.saturating_sub(cx.ticket.spent),
        policy.day_budget.saturating_sub(cx.world.shared.spent_today),
    ]
}

fn record_end(agent: Agent, end: AgentEnd, cost: Cost, took: Duration, used: Used, cx: &mut RunContext) {
    // The name comes from the agent's requests.
    let model = used.model.map(|name| cut(&inert(&name), LONGEST_MODEL_NAME).to_owned());
    cx.ticket.add_to_ledger(Some(agent), 1, cost, took);
    cx.ticket.add_use(agent, used.tokens, model.clone());
    cx.emit(EventKind::AgentEnded { agent, end, cost, took, model });
}

/// Keeps what the agent was not allowed to change, to be shown on the pull request.
pub(super) fn note_undone_changes(agent: Agent, changes: &AgentChanges, run: &mut RunData) {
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
