use std::mem;
use std::ops::ControlFlow::Continue;

use serde::{Deserialize, Serialize};

use super::activity::{Activity, HELD_FOR};
use super::context::{Changes, Context};
use super::removed;
use super::requests;
use super::step::{Beside, CheckoutOp, Next, Outcome, Step};
use super::ticket_state::TicketState;
use crate::reports::Question;
use crate::saved::{self, TICKET_MIGRATIONS};
use crate::state::{Stop, TicketStatus};
use crate::{
    AgentEnd, AgentExit, Baseline, CommitId, Event, EventKind, HostRule, InboxEntry, Place, Project, PullRequest,
    Request, Schedule, TicketKey, Timestamp, UniqueId, Usd,
};

/// If this many workers in a row are lost during one step, the step is probably what kills them.
const MAX_TAKEOVERS: u32 = 5;
/// A recheck follows each takeover, and runs none of the project's code. So workers that are lost during one have
/// probably gone for other reasons.
const MAX_LOST_RECHECKS: u32 = 20;

/// All that CAF knows of one ticket: plain data, saved after every step.
///
/// A worker repeats this: [`handle`](Self::handle) an input, save the ticket with its [`Changes`], and perform
/// [`next`](Self::next). After a crash, the next worker does the same with the saved ticket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    version: u32,
    state: TicketState,
    activity: Activity,
    /// Workers lost during the current step, and during the rechecks before it.
    takeovers: u32,
    #[serde(default)]
    lost_rechecks: u32,
}

/// What a worker tells a ticket. `inbox` holds the requests that have come since the last input.
#[derive(Debug)]
pub enum Input {
    /// A worker has leased the ticket. With `taken_over`, the last one was lost in the middle of a step.
    Leased { inbox: Vec<InboxEntry>, taken_over: bool },
    /// The step that `next` gave has ended. `spent` is the last estimate of its agent's spend.
    StepEnded { inbox: Vec<InboxEntry>, step: Box<Step>, outcome: Box<Outcome>, spent: Usd },
    /// The agent that is still running has spent about this much since it started.
    AgentSpent(Usd),
    /// The same for the agent that works [beside](Ticket::beside) it, with its outcome if it has ended.
    Beside { spent: Usd, outcome: Option<Box<Outcome>> },
    /// An agent or command of the run was not allowed to reach these hosts.
    HostsRefused(Vec<String>),
}

impl Input {
    /// The entries that handling this input consumes.
    pub fn inbox(&self) -> &[InboxEntry] {
        match self {
            Self::Leased { inbox, .. } | Self::StepEnded { inbox, .. } => inbox,
            Self::AgentSpent(_) | Self::Beside { .. } | Self::HostsRefused(_) => &[],
        }
    }
}

/// Something that a worker sees during a [long](Step::is_long) step.
#[derive(Debug, Clone, Copy)]
pub enum Signal<'a> {
    Request(&'a Request),
    Baseline(&'a Baseline),
    /// What all tickets have spent today.
    DaySpend(Usd),
}

impl Ticket {
    /// The version of the saved form.
    pub const VERSION: u32 = TICKET_MIGRATIONS.len() as u32 + 1;

    /// `seed` should be random: the ids of the ticket's comments and conversations derive from it.
    pub fn new(key: TicketKey, seed: u64) -> Self {
        Self {
            version: Self::VERSION,
            state: TicketState::new(key, seed),
            activity: Activity::Idle,
            takeovers: 0,
            lost_rechecks: 0,
        }
    }

    /// Reads the JSON that was saved under this [`Ticket::VERSION`], or an earlier one.
    pub fn from_saved(version: u32, json: &str) -> serde_json::Result<Self> {
        let due = TICKET_MIGRATIONS.get(version.saturating_sub(1) as usize..).unwrap_or_default();
        saved::migrate(json.as_bytes(), due)
    }

    /// The way to change a ticket.
    pub fn handle(&mut self, input: Input, mut cx: Context) -> Changes {
        match input {
            Input::Leased { inbox, taken_over } => {
                self.receive(inbox, &mut cx);
                self.leased(taken_over, &mut cx);
            }
            Input::StepEnded { inbox, step, outcome, spent } => {
                // Before the inbox, whose notes the agent has not seen.
                self.mark_read(&step, &outcome);
                self.receive(inbox, &mut cx);
                self.meter(spent, &mut cx);
                self.step_ended(&step, *outcome, &mut cx);
            }
            Input::AgentSpent(spent) => {
                self.meter(spent, &mut cx);
                return cx.changes;
            }
            Input::Beside { spent, outcome } => {
                self.activity.change_run(&mut self.state, &mut cx, |run, _, cx| {
                    run.attempt_beside().into_iter().for_each(|attempt| attempt.meter(spent, cx.world));
                    outcome.into_iter().for_each(|outcome| run.beside_ended(*outcome, cx));
                    Continue(())
                });
                return cx.changes;
            }
            Input::HostsRefused(hosts) => {
                self.note_refused(hosts, &mut cx);
                return cx.changes;
            }
        }
        if !cx.is_shutting_down {
            self.activity.advance(&mut self.state, &mut cx);
        }
        cx.changes
    }

    /// In place of [`Ticket::handle`], for a worker whose config lacks the ticket's project.
    pub fn handle_without_project(&mut self, inbox: Vec<InboxEntry>, now: Timestamp) -> (Changes, Schedule) {
        let (event, due) = removed::receive(inbox, &mut self.activity, &mut self.state, now);
        let events = event.into_iter().map(|kind| Event { at: now, kind }).collect();
        (Changes { events, ..Changes::default() }, Schedule { due, in_line: None })
    }

    /// What to do now, in a slot. Comments go first, so that people hear of a stop before anything else is done.
    pub fn next(&self, now: Timestamp, project: &Project) -> Next {
        match (self.own_next(now, project), self.state.outbox.next(now)) {
            (_, outgoing @ Next::Do(_)) | (Next::AwaitInput, outgoing) => outgoing,
            (Next::SleepUntil(one), Next::SleepUntil(other)) => Next::SleepUntil(one.min(other)),
            (own, _) => own,
        }
    }

    /// What to do now, without a slot.
    pub fn next_without_slot(&self, now: Timestamp, project: &Project) -> Next {
        if self.place(project).is_some() { self.state.outbox.next(now) } else { self.next(now, project) }
    }

    /// A worker sees to this before each step, and reports on that agent with [`Input::Beside`].
    pub fn beside(&self, project: &Project) -> Beside {
        let Activity::Running { run, data } = &self.activity else { return Beside::Nobody };
        run.beside(self.state.view(data, project))
    }

    /// When a worker that releases it now is needed again.
    pub fn schedule(&self, now: Timestamp, project: &Project) -> Schedule {
        Schedule {
            due: self.next_without_slot(now, project).time(now),
            in_line: self.own_next(now, project).time(now).zip(self.place(project)),
        }
    }

    /// Whether the long step that is running must be stopped now. Its outcome is still handled as usual.
    pub fn must_interrupt(&self, signal: Signal, project: &Project) -> bool {
        let Activity::Running { run, data } = &self.activity else { return false };
        match signal {
            Signal::Request(request) => {
                let has_note = requests::has_note(request, &self.activity, &self.state);
                requests::is_cancel(request, &self.activity, &self.state)
                    || (has_note && run.takes_notes() && run.attempt().is_some())
            }
            Signal::Baseline(baseline) => run.is_interrupted_by(baseline, data),
            Signal::DaySpend(spent) => {
                run.attempts().any(|attempt| attempt.day_budget_used_by_others(project.policy.day_budget, spent))
            }
        }
    }

    pub fn key(&self) -> &TicketKey {
        &self.state.data.key
    }

    /// The open pull request, as last seen.
    pub fn pull(&self) -> Option<&PullRequest> {
        self.state.data.pull.as_ref()
    }

    /// What the planner is waiting to be told.
    pub fn open_questions(&self) -> &[Question] {
        match (&self.activity, &self.state.resume.status) {
            (Activity::Idle, TicketStatus::Planning(questions)) => questions,
            _ => &[],
        }
    }

    /// The heads whose checkpoints the ticket may still need.
    pub fn checkpoints(&self) -> Vec<CommitId> {
        let mut heads: Vec<_> = self.state.resume.suspended.iter().flat_map(|run| run.checkpoints()).cloned().collect();
        if let Activity::Running { run, data } = &self.activity {
            let snapshots = run.fallbacks().into_iter().chain([&*data.snapshot]);
            heads.extend(snapshots.map(|snapshot| snapshot.work.head.clone()));
        }
        heads
    }

    /// The request that is next to start a run.
    pub fn waiting_request(&self) -> Option<&Request> {
        match &self.activity {
            Activity::Admitting(admission) => Some(&admission.request),
            _ => self.state.inbox.deferred().next(),
        }
    }

    /// The runs whose checkouts can go, on any machine. None while another run may need what they have fetched.
    pub fn discarded_runs(&self) -> &[UniqueId] {
        if self.activity == Activity::Idle { &self.state.discarded_runs } else { &[] }
    }

    fn own_next(&self, now: Timestamp, project: &Project) -> Next {
        let state = &self.state;
        match (&self.activity, state.checkouts_to_delete.last()) {
            (activity, _) if activity.is_held(project) => Next::SleepUntil(now + HELD_FOR),
            (Activity::Running { run, data }, _) => run.next(now, state.view(data, project)),
            (Activity::Admitting(admission), _) => admission.next(now),
            (Activity::Idle, Some(run)) => Next::Do(Step::DiscardCheckouts { run: *run }.into()),
            (Activity::Idle, None) => state.inbox.due_at().map_or(Next::AwaitInput, Next::SleepUntil),
        }
    }

    fn place(&self, project: &Project) -> Option<Place> {
        self.activity.place(&self.state).filter(|_| !self.activity.is_held(project))
    }

    fn receive(&mut self, inbox: Vec<InboxEntry>, cx: &mut Context) {
        for entry in inbox {
            requests::receive(entry, &mut self.activity, &mut self.state, cx);
        }
    }

    fn mark_read(&mut self, step: &Step, outcome: &Outcome) {
        if let Step::InCheckout { op: CheckoutOp::RunAgent(turn), .. } = step
            && let Outcome::AgentRan { exit: AgentExit { end: AgentEnd::Succeeded, .. }, changes: Ok(_), .. } = outcome
            && let Activity::Running { run, .. } = &self.activity
        {
            self.state.data.conversation.mark_read(turn.call.agent, run.takes_notes());
        }
    }

    fn leased(&mut self, taken_over: bool, cx: &mut Context) {
        if mem::take(&mut self.state.lacks_project) || taken_over {
            self.state.outbox.mark_maybe_sent();
        }
        if let Activity::Admitting(admission) = &mut self.activity {
            admission.recheck_if_old(cx.now);
        }
        self.activity.change_run(&mut self.state, cx, |run, _, cx| {
            run.abandon_attempts(cx);
            let count =
                if mem::replace(&mut run.needs_recheck, true) { &mut self.lost_rechecks } else { &mut self.takeovers };
            *count += u32::from(taken_over);
            if self.takeovers < MAX_TAKEOVERS && self.lost_rechecks < MAX_LOST_RECHECKS {
                return Continue(());
            }
            let (times, stage) =
                (mem::take(&mut self.takeovers) + mem::take(&mut self.lost_rechecks), run.stage_name());
            let why = format!("The worker died or froze {times} times in a row in the {stage:?} stage.");
            run.stop(Stop::Error(why), cx)
        });
    }

    fn meter(&mut self, estimate: Usd, cx: &mut Context) {
        if let Activity::Running { run, .. } = &mut self.activity
            && let Some(attempt) = run.attempt_mut()
        {
            attempt.meter(estimate, cx);
        }
    }

    fn note_refused(&mut self, mut hosts: Vec<String>, cx: &mut Context) {
        let Activity::Running { data, .. } = &mut self.activity else { return };
        let known = &mut data.notes.refused_hosts;
        hosts.retain(|host| known.len() < HostRule::MOST_REFUSED && known.insert(host.clone()));
        if !hosts.is_empty() {
            cx.emit(EventKind::HostsRefused { hosts });
        }
    }

    fn step_ended(&mut self, step: &Step, outcome: Outcome, cx: &mut Context) {
        match step {
            Step::Post { post, .. } | Step::EditComment { post, .. } => self.state.outbox.post_ended(post, outcome, cx),
            Step::TellTracker(issue, _) => self.state.outbox.update_ended(issue, outcome, cx),
            // Its agent has been reported by now.
            Step::AwaitBeside => {}
            // If it failed, the checkout is pruned later.
            Step::DiscardCheckouts { run } => self.state.note_discarded(*run),
            _ => {
                // A recheck follows every takeover, so it is no progress.
                if !matches!(step, Step::Recheck(_)) {
                    (self.takeovers, self.lost_rechecks) = (0, 0);
                }
                self.activity.apply(outcome, &mut self.state, cx);
            }
        }
    }
}
