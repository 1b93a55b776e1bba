//! One run, from stage to stage. Cancels, failed steps and retries are handled here, once for all stages.

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};

use serde::{Deserialize, Serialize};

use super::agents::{AfterAttempt, Agents};
use super::attempt::Attempt;
use super::backoff::Backoff;
use super::base::{self, BaseLook};
use super::context::{Ids, RunContext};
use super::early_review::{self, EarlyReview};
use super::history;
use super::listen;
use super::outbox::Outbox;
use super::publish::{FinishedRun, Publish, PublishEnd};
use super::recheck::Present;
use super::route::{Exit, route};
use super::stages::{Effect, Stage, Task, Verdict};
use super::step::{Beside, CheckoutOp, Next, Outcome, Step, WRONG_OUTCOME};
use crate::state::{Ending, GateFailure, RunData, RunView, Stop};
use crate::{
    Agent, Baseline, EventKind, Failure, FailureKind, Gate, SetupProblem, Snapshot, StageName, Thread, Timestamp,
};

/// `Break` when the run is over.
pub(super) type Flow<T = ()> = ControlFlow<Box<FinishedRun>, T>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Run {
    phase: Phase,
    /// A cancel has come. It takes effect once the running step has ended, and its work is saved.
    pub is_cancelled: bool,
    /// The run has been paused, and must look at the world again before its next step.
    #[serde(default)]
    pub needs_recheck: bool,
    /// When its request was taken up, which fixes its place in the line.
    #[serde(default)]
    pub asked_at: Timestamp,
    backoff: Backoff,
    agents: Agents,
    #[serde(default)]
    early_review: Option<EarlyReview>,
    base_look: BaseLook,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    Working(Stage),
    Publishing(Box<Publish>),
}

/// Where a run begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Start {
    Enter(StageName),
    /// In the middle of a stage that was interrupted.
    Continue(Stage),
    /// The work is done, and only publishing it failed.
    Publish(Box<Publish>),
}

/// Where a run goes when a stage has ended.
enum Destination {
    Stage(StageName),
    Publish { ending: Box<Ending>, interrupted: Option<Stage> },
}

impl Run {
    pub fn start(start: Start, ids: Ids, asked_at: Timestamp, cx: &mut RunContext) -> Flow<Self> {
        cx.emit(history::run_started(cx.view()));
        cx.run.notes.refused_hosts.clear();
        cx.run.briefing.read_threads.clear();
        let phase = match start {
            Start::Enter(name) => go_to(Destination::Stage(name), cx)?,
            Start::Continue(stage) => entered(Phase::Working(stage), cx),
            Start::Publish(publish) => entered(Phase::Publishing(publish), cx),
        };
        history::record_changes(cx);
        let agents = Agents::new(ids);
        Continue(Self {
            needs_recheck: phase.may_disclose(cx),
            phase,
            is_cancelled: false,
            asked_at,
            backoff: Backoff::default(),
            agents,
            early_review: None,
            base_look: BaseLook::default(),
        })
    }

    pub fn next(&self, now: Timestamp, view: RunView) -> Next {
        if self.waits_for_early_review() {
            return Next::Do(Step::AwaitBeside.into());
        }
        if let Some(until) = self.backoff.waits_until(now) {
            return Next::SleepUntil(until);
        }
        let step = match self.effect(view) {
            Effect::Step(step) => Some(step),
            Effect::Agent(task) => {
                let turn = self.agents.turn(task, self.takes_notes(), view);
                turn.map(|turn| Step::in_checkout(view.run, CheckoutOp::RunAgent(turn.into())))
            }
        };
        // Without a step, the agent's start is not saved yet. The ticket is due, and the next input saves it.
        step.map_or(Next::SleepUntil(now), |step| Next::Do(step.into()))
    }

    /// Makes every move that needs no I/O: acts on a cancel, and begins the next agent's attempt.
    pub fn advance(&mut self, outbox: &mut Outbox, cx: &mut RunContext) -> Flow {
        if self.is_cancelled && !self.is_publishing() {
            self.stop(Stop::Cancelled, cx)?;
        }
        self.advance_early_review(cx);
        if self.backoff.is_for_runner()
            && let Effect::Agent(Task { agent, .. }) = self.phase.effect(cx.view())
        {
            self.backoff.turn_to(cx.world.project.runner_of(agent));
        }
        // A spent budget skips the documentation stage instead of ending the run, so this may take another round.
        while cx.world.has_slot
            && self.agents.attempt().is_none()
            && !self.waits_for_early_review()
            && self.backoff.waits_until(cx.world.now).is_none()
            && let Effect::Agent(Task { agent, .. }) = self.effect(cx.view())
        {
            match self.agents.start_if_allowed(agent, &mut self.backoff, outbox, cx) {
                Ok(()) => {
                    self.base_look.is_fresh &= self.agents.attempt().is_none();
                    self.begin_early_review(cx);
                    break;
                }
                Err(stop) => self.stop(stop, cx)?,
            }
        }
        Continue(())
    }

    /// Takes the outcome of the step that [`Run::next`] gave.
    pub fn apply(&mut self, outcome: Outcome, outbox: &mut Outbox, cx: &mut RunContext) -> Flow {
        match outcome {
            Outcome::AgentRan { exit, used, changes } => {
                match self.agents.attempt_ended((exit, used), changes, &mut self.backoff, outbox, cx) {
                    AfterAttempt::Succeeded => self.agent_succeeded(cx)?,
                    AfterAttempt::StartAgain => {}
                    AfterAttempt::Failed(failure) => self.step_failed(failure, cx)?,
                    AfterAttempt::Stop(stop) => self.stop(stop, cx)?,
                }
            }
            Outcome::Attached(attachments) => {
                self.backoff = Backoff::default();
                cx.run.briefing.attachments = Some(attachments);
            }
            Outcome::Comments(listing) if let Some(thread) = self.listens_to(cx.view()) => {
                self.backoff = Backoff::default();
                listen::take(thread, &listing, cx);
            }
            Outcome::BaseTried { baseline, took } => {
                self.backoff = Backoff::default();
                if let Err(stop) = self.base_look.apply(*baseline, took, self.stage_name(), cx) {
                    self.stop(stop, cx)?;
                }
            }
            Outcome::Rechecked(present) => self.rechecked(*present, cx)?,
            Outcome::Interrupted => self.agents.abandon_attempt(cx),
            Outcome::Failed(failure) => self.step_failed(failure, cx)?,
            Outcome::SetupFailed(run) => self.stop(Stop::Setup(SetupProblem { check: None, run }), cx)?,
            Outcome::WorkLost(why) => self.stop(Stop::WorkLost(why), cx)?,
            outcome => {
                let end = match &mut self.phase {
                    Phase::Working(stage) => stage.logic_mut().apply(outcome, cx).map(PhaseEnd::Stage),
                    Phase::Publishing(publish) => publish.apply(outcome, cx).map(PhaseEnd::Publish),
                };
                self.follow(end, cx)?;
            }
        }
        Continue(())
    }

    /// The current step cannot be done. Most stages then stop the run; a few can do without the step.
    pub fn stop(&mut self, stop: Stop, cx: &mut RunContext) -> Flow {
        let end = match &mut self.phase {
            Phase::Working(stage) => stage.logic_mut().step_stopped(stop, cx).map(PhaseEnd::Stage),
            Phase::Publishing(publish) => publish.step_stopped(stop, cx).map(PhaseEnd::Publish),
        };
        self.follow(end, cx)
    }

    /// Ends the attempts whose outcomes will never come.
    pub fn abandon_attempts(&mut self, cx: &mut RunContext) {
        self.agents.abandon_attempt(cx);
        self.early_review.iter_mut().for_each(|review| review.agents.abandon_attempt(cx));
    }

    pub fn beside(&self, view: RunView) -> Beside {
        self.early_review.as_ref().map_or(Beside::Nobody, |review| review.wanted(self.stage_name(), view))
    }

    pub fn beside_ended(&mut self, outcome: Outcome, cx: &mut RunContext) {
        let stage = self.stage_name();
        self.early_review.take_if(|review| review.is_running() && !review.attempt_ended(outcome, stage, cx));
    }

    pub fn attempt_beside(&mut self) -> Option<&mut Attempt> {
        self.early_review.as_mut()?.agents.attempt_mut()
    }

    /// The stage's own, and the one beside it.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.attempt().into_iter().chain(self.early_review.as_ref().and_then(|review| review.agents.attempt()))
    }

    pub fn attempt(&self) -> Option<&Attempt> {
        self.agents.attempt()
    }

    pub fn attempt_mut(&mut self) -> Option<&mut Attempt> {
        self.agents.attempt_mut()
    }

    /// Whether it has started an agent, or is ending.
    pub fn has_begun(&self) -> bool {
        self.agents.has_started_any() || self.is_cancelled || self.is_publishing()
    }

    /// Publishing is what keeps the work, so a cancel does not interrupt it.
    pub fn is_publishing(&self) -> bool {
        matches!(self.phase, Phase::Publishing(_))
    }

    /// Where a retry would go on from.
    pub fn into_start(self) -> Start {
        match self.phase {
            Phase::Working(stage) => Start::Continue(stage),
            Phase::Publishing(publish) => Start::Publish(publish),
        }
    }

    pub fn is_interrupted_by(&self, baseline: &Baseline, run: &RunData) -> bool {
        self.attempt().is_some() && base::interrupts(baseline, self.stage_name(), run)
    }

    /// Whether this stage's agent writes the spec or the code, and so can act on a note.
    pub fn takes_notes(&self) -> bool {
        matches!(self.stage_name(), StageName::Plan | StageName::Implement | StageName::Fix)
    }

    pub fn stage_name(&self) -> StageName {
        self.phase.name()
    }

    /// Earlier work that the run may go back to.
    pub fn fallbacks(&self) -> Vec<&Snapshot> {
        match &self.phase {
            Phase::Working(stage) => stage.logic().fallback().into_iter().collect(),
            Phase::Publishing(publish) => publish.fallbacks().collect(),
        }
    }

    /// Nothing else starts meanwhile, since the reviewer holds a part of the budget.
    fn waits_for_early_review(&self) -> bool {
        self.attempt().is_none() && self.early_review.as_ref().is_some_and(EarlyReview::is_running)
    }

    /// Starts the reviewer with a validator that has just begun an attempt.
    fn begin_early_review(&mut self, cx: &mut RunContext) {
        if self.stage_name() == StageName::Validate
            && EarlyReview::is_wanted(cx.view())
            && !super::agents::is_paused(Agent::Reviewer, cx)
            && self.early_review.as_ref().is_none_or(|review| !review.is_given_up)
            && let Some(budget) = self.agents.attempt_mut().map(Attempt::share_budget)
        {
            self.early_review.get_or_insert_with(|| EarlyReview::new(self.agents.beside())).begin(budget, cx);
        }
    }

    /// In the Review stage, a reviewer that was cut off goes on where it was.
    fn advance_early_review(&mut self, cx: &mut RunContext) {
        let (stage, is_alone) = (self.stage_name(), self.attempt().is_none());
        let Some(review) = &mut self.early_review else { return };
        if !review.is_running() {
            match Agents::allowance(Agent::Reviewer, cx) {
                _ if !early_review::is_of_use(stage) => return self.early_review = None,
                _ if stage != StageName::Review || !cx.world.has_slot || self.needs_recheck => return,
                Some(budget) if !review.is_given_up => review.begin(budget, cx),
                _ => {
                    self.agents.take_over(&mut review.agents);
                    return self.early_review = None;
                }
            }
        }
        if is_alone {
            review.note_alone(cx.world.now);
        }
    }

    /// What the stage asks for, or the step that must come before its agent.
    fn effect(&self, view: RunView) -> Effect {
        if self.needs_recheck {
            return Effect::Step(Step::Recheck(view.ticket.issue.clone().filter(|_| !view.run.kind.is_follow_up())));
        }
        if let Some(thread) = self.listens_to(view) {
            return Effect::Step(Step::ReadComments(thread));
        }
        match self.phase.effect(view) {
            Effect::Agent(_) if let Some(step) = self.step_before_agent(view) => Effect::Step(step),
            effect => effect,
        }
    }

    /// The thread that must be read before the next agent starts. Gate agents judge by what the implementers were told.
    fn listens_to(&self, view: RunView) -> Option<Thread> {
        let is_due = !self.needs_recheck
            && !self.agents.is_in_conversation()
            && (self.takes_notes() || !self.agents.has_started_any());
        listen::unread_thread(view).filter(|_| is_due && matches!(self.phase.effect(view), Effect::Agent(_)))
    }

    fn step_before_agent(&self, RunView { ticket, run, .. }: RunView) -> Option<Step> {
        match ticket.attachment_source() {
            Some(source) if run.briefing.attachments.is_none() => {
                Some(Step::in_checkout(run, CheckoutOp::Attach(source)))
            }
            _ if self.attempt().is_none() => self.base_look.step(self.stage_name(), run),
            _ => None,
        }
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Flow {
        // A note that came just as it finished is put to it in the same conversation.
        if self.takes_notes() && cx.ticket.conversation.has_unheeded_notes() {
            return Continue(());
        }
        let Phase::Working(stage) = &mut self.phase else { return self.stop(Stop::Error(WRONG_OUTCOME.into()), cx) };
        if stage.logic().unreadable_report(cx.view()).is_some_and(|why| self.agents.remind(why)) {
            return Continue(());
        }
        let end = stage.logic_mut().agent_succeeded(cx).map(PhaseEnd::Stage);
        self.follow(end, cx)
    }

    fn step_failed(&mut self, failure: Failure, cx: &mut RunContext) -> Flow {
        self.agents.abandon_attempt(cx);
        if let Some(thread) = self.listens_to(cx.view())
            && !self.waits_for(&thread, &failure, cx.run)
        {
            listen::skip(thread, cx);
            return Continue(());
        }
        let can_skip = matches!(&self.phase, Phase::Publishing(publish) if publish.can_skip_lookup(cx.view()));
        if !can_skip && self.backoff.park_after(&failure, cx.world) {
            return Continue(());
        }
        // Publishing keeps the work, so it is tried without the recheck. A push has guards of its own.
        if mem::take(&mut self.needs_recheck) && self.is_publishing() {
            self.backoff = Backoff::default();
            return Continue(());
        }
        self.stop(Stop::Error(failure.message), cx)
    }

    /// An outage holds up a run's first agent, which must not miss a requirement. Later ones go by what is known.
    fn waits_for(&self, thread: &Thread, failure: &Failure, run: &RunData) -> bool {
        let is_outage = matches!(failure.kind, FailureKind::Transient | FailureKind::Limited { .. });
        let is_aside = run.kind.is_follow_up() && matches!(thread, Thread::Issue(_));
        is_outage && !is_aside && !self.agents.has_started_any()
    }

    fn rechecked(&mut self, present: Present, cx: &mut RunContext) -> Flow {
        self.needs_recheck = false;
        cx.run.briefing.read_threads.clear();
        let stage = match &mut self.phase {
            Phase::Working(stage) => stage,
            Phase::Publishing(publish) => {
                let Some(end) = publish.rechecked(&present, cx) else { return Continue(()) };
                return self.follow(Some(PhaseEnd::Publish(end)), cx);
            }
        };
        if let Some(by) = present.overtakes_run(cx) {
            let ending = Ending::new(stage.name(), Some(Stop::Cancelled));
            let end = Publish::skipped(ending, stage.clone(), by, cx);
            return self.follow(end.map(PhaseEnd::Publish), cx);
        }
        if present.has_lost_ticket(cx.run) {
            cx.emit(EventKind::TicketClosed);
        }
        self.is_cancelled |=
            present.has_lost_pull(cx) || present.has_lost_branch(cx.run) || present.has_lost_ticket(cx.run);
        if !self.has_begun() && present.renew_base(cx) {
            self.base_look = BaseLook::default();
        }
        Continue(())
    }

    /// A step is over for good. If its stage has ended too, goes on to the next.
    fn follow(&mut self, end: Option<PhaseEnd>, cx: &mut RunContext) -> Flow {
        self.backoff = Backoff::default();
        self.agents.end_conversation();
        history::record_changes(cx);
        let destination = match end {
            None => return Continue(()),
            Some(PhaseEnd::Publish(end)) => after_publish(end, cx)?,
            Some(PhaseEnd::Stage(verdict)) => {
                let stage = if let Phase::Working(stage) = &self.phase { Some(stage) } else { None };
                after_stage(self.stage_name(), stage, verdict, cx)
            }
        };
        self.phase = go_to(destination, cx)?;
        self.needs_recheck |= self.phase.may_disclose(cx);
        Continue(())
    }
}

enum PhaseEnd {
    Stage(Verdict),
    Publish(PublishEnd),
}

impl Phase {
    /// Whether it would publish the text of a ticket that may have become confidential.
    fn may_disclose(&self, cx: &RunContext) -> bool {
        matches!(self, Self::Publishing(_))
            && cx.ticket.pull.is_none()
            && cx.ticket.tracker(cx.world.project).has_confidential
    }

    fn name(&self) -> StageName {
        match self {
            Self::Working(stage) => stage.name(),
            Self::Publishing(_) => StageName::Publish,
        }
    }

    fn effect(&self, view: RunView) -> Effect {
        match self {
            Self::Working(stage) => stage.logic().next(view),
            Self::Publishing(publish) => Effect::Step(publish.next(view)),
        }
    }
}

/// Goes from stage to stage until one has something to do.
fn go_to(mut destination: Destination, cx: &mut RunContext) -> Flow<Phase> {
    loop {
        destination = match destination {
            Destination::Stage(name) => match Stage::enter(name, cx) {
                Ok(stage) => return Continue(entered(Phase::Working(stage), cx)),
                Err(verdict) => after_stage(name, None, verdict, cx),
            },
            Destination::Publish { ending, interrupted } => match Publish::enter(*ending, interrupted, cx) {
                Ok(publish) => return Continue(entered(Phase::Publishing(publish.into()), cx)),
                Err(end) => after_publish(end, cx)?,
            },
        };
    }
}

fn entered(phase: Phase, cx: &mut RunContext) -> Phase {
    cx.emit(EventKind::StageEntered { stage: phase.name() });
    phase
}

/// `stage` is its state, unless it ended as it was entered.
fn after_stage(name: StageName, stage: Option<&Stage>, verdict: Verdict, cx: &mut RunContext) -> Destination {
    let is_steered =
        cx.ticket.conversation.has_unheeded_notes() && route(cx.run.kind.job(), name, Exit::Steered).is_some();
    let exit = match verdict {
        Verdict::Exit(_) | Verdict::Stop(Stop::OnlyManual) if is_steered => Ok(steer_back(None, cx.run)),
        Verdict::Failed(failure) | Verdict::Stop(Stop::Gate(failure)) if is_steered => {
            Ok(steer_back(Some(failure), cx.run))
        }
        Verdict::Exit(exit) => Ok(exit),
        Verdict::Failed(failure) => spend_retry(failure, cx),
        Verdict::Stop(stop) => Err(stop),
    };
    let no_route = || Stop::Error(format!("No stage follows {name:?}. This is a bug in CAF."));
    match exit.and_then(|exit| route(cx.run.kind.job(), name, exit).ok_or_else(no_route)) {
        Ok(StageName::Publish) => Destination::Publish { ending: Ending::new(name, None).into(), interrupted: None },
        Ok(next) => Destination::Stage(next),
        Err(stop) => {
            let interrupted = if stop.is_interruption() { stage.cloned() } else { None };
            Destination::Publish { ending: Ending::new(name, Some(stop)).into(), interrupted }
        }
    }
}

fn after_publish(end: PublishEnd, cx: &mut RunContext) -> Flow<Destination> {
    match end {
        PublishEnd::Finished(finished) => Break(finished),
        PublishEnd::Unjudged => Continue(after_stage(StageName::Publish, None, Verdict::Exit(Exit::Unjudged), cx)),
    }
}

/// Sends the work back with a person's note. That spends no retry, even if the work has also failed its gate.
fn steer_back(failure: Option<GateFailure>, run: &mut RunData) -> Exit {
    run.briefing.gate_failure = failure;
    run.verdicts.docs = None;
    Exit::Steered
}

/// Sends the work back to those who wrote it, if its gate has a retry left.
fn spend_retry(failure: GateFailure, cx: &mut RunContext) -> Result<Exit, Stop> {
    let policy = cx.policy();
    let (count, limit) = match failure.gate {
        Gate::Validate => (&mut cx.run.retries.validation, policy.validation_retries),
        Gate::Reviewer => (&mut cx.run.retries.review, policy.review_retries),
        Gate::Implementation => return Err(Stop::Gate(failure)),
    };
    if *count >= limit {
        return Err(Stop::Gate(failure));
    }
    *count += 1;
    cx.world.emit(EventKind::GateRetried { gate: failure.gate, count: *count, limit, reason: failure.reason.clone() });
    cx.run.briefing.gate_failure = Some(failure);
    Ok(Exit::SentBack)
}
