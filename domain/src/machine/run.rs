//! One run: its current stage, and all that is handled once above the stages.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::base::BaseLook;
use super::case::Case;
use super::context::Ids;
use super::outbox::Outbox;
use super::pacing::Pacing;
use super::route::{Exit, route};
use super::stages::publish::Publish;
use super::stages::{Effect, Stage, Verdict};
use super::stop::{Setback, Stop};
use super::turn::{Turn, Wait};
use super::{CheckoutOp, Context, Next, Outcome};
use crate::{
    Agent, AttachmentSource, CommitId, EventKind, Failure, Gate, Project, SetupProblem, StageName, Timestamp, text,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub case: Case,
    pub stage: Stage,
    pub cancelled: bool,
    /// `Publish` has passed.
    pub over: bool,
    pub(super) ids: Ids,
    pub(super) pacing: Pacing,
    pub(super) turn: Option<Turn>,
    pub(super) base_look: BaseLook,
    pub(super) started: BTreeSet<Agent>,
    /// The wait that people were told of, until an agent gets through again.
    pub(super) told: Option<Wait>,
}

/// Where a run begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Start {
    Enter(StageName),
    /// In the middle of a stage that was cut short.
    Continue(Box<Stage>),
}

impl Run {
    pub fn start(case: Case, start: Start, ids: Ids, cx: &mut Context) -> Self {
        let (job, title) = (case.job, case.record.title.clone());
        cx.emit(EventKind::RunStarted { job, title, repo: cx.project.repo.clone(), origin: case.origin() });
        let stage = match &start {
            Start::Enter(name) => Stage::new(*name),
            Start::Continue(stage) => (**stage).clone(),
        };
        let mut run = Self {
            case,
            stage,
            cancelled: false,
            over: false,
            ids,
            pacing: Pacing::default(),
            turn: None,
            base_look: BaseLook::default(),
            started: BTreeSet::new(),
            told: None,
        };
        let verdict = match start {
            Start::Enter(_) => run.begin_stage(cx),
            Start::Continue(_) => {
                cx.emit(EventKind::StageEntered { stage: run.stage.name() });
                None
            }
        };
        run.follow(verdict, cx);
        run
    }

    pub fn next(&self, now: Timestamp, project: &Project) -> Next {
        if let Some(until) = self.pacing.waits_until(now) {
            return Next::SleepUntil(until);
        }
        match self.stage.rules().next(&self.case, project) {
            Effect::Step(step) => Next::Do(step.into()),
            Effect::Agent(_) if let Some(source) = self.attachments_to_fetch() => {
                Next::Do(self.case.in_checkout(CheckoutOp::Attach(source)).into())
            }
            Effect::Agent(_) if let Some(step) = self.base_step() => Next::Do(step.into()),
            Effect::Agent(task) => {
                self.agent_step(task, project).map_or(Next::SleepUntil(now), |step| Next::Do(step.into()))
            }
        }
    }

    /// Takes in a cancel, and clears the next agent to start.
    pub fn prepare(&mut self, outbox: &mut Outbox, cx: &mut Context) {
        if self.cancelled && self.is_interruptible() {
            self.halt(Stop::Cancelled, cx);
        }
        if !self.over
            && self.pacing.waits_until(cx.now).is_none()
            && self.attachments_to_fetch().is_none()
            && self.base_step().is_none()
            && let Some(agent) = self.stage.rules().agent(&self.case)
        {
            self.clear_agent(agent, outbox, cx);
        }
    }

    pub fn apply(&mut self, outcome: Outcome, outbox: &mut Outbox, cx: &mut Context) {
        match outcome {
            Outcome::AgentRan { exit, changes } => self.agent_ended(exit, changes, outbox, cx),
            Outcome::Attached(stored) => (self.case.attachments, self.pacing) = (Some(stored), Pacing::default()),
            Outcome::Interrupted => self.write_off_attempt(cx),
            Outcome::Failed(failure) => self.fail(&failure, cx),
            Outcome::BaseTried { baseline, took } => {
                self.pacing = Pacing::default();
                self.base_tried(*baseline, took, cx);
            }
            Outcome::SetupFailed(run) => self.halt(Stop::Setup(SetupProblem { check: None, run }), cx),
            Outcome::WorkLost(why) => self.halt(Stop::WorkLost(why), cx),
            outcome => self.advance(outcome, cx),
        }
    }

    /// Publishing is what keeps the work, so it is never cut short.
    pub fn is_interruptible(&self) -> bool {
        self.stage.name() != StageName::Publish
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = &CommitId> {
        self.stage.checkpoints(&self.case)
    }

    fn attachments_to_fetch(&self) -> Option<AttachmentSource> {
        self.case.attachments.is_none().then(|| self.case.attachment_source())?
    }

    pub(super) fn advance(&mut self, outcome: Outcome, cx: &mut Context) {
        (self.pacing, self.turn) = (Pacing::default(), None);
        let verdict = self.stage.rules_mut().apply(outcome, &mut self.case, cx);
        self.follow(verdict, cx);
    }

    pub(super) fn fail(&mut self, failure: &Failure, cx: &mut Context) {
        self.write_off_attempt(cx);
        if !self.pacing.park_after(failure, cx) {
            self.halt(Stop::Broke(failure.message.clone()), cx);
        }
    }

    pub fn halt(&mut self, stop: Stop, cx: &mut Context) {
        (self.pacing, self.turn) = (Pacing::default(), None);
        let verdict = self.stage.rules_mut().halted(stop, &mut self.case);
        self.follow(verdict, cx);
    }

    /// Goes from stage to stage until one has something to do.
    fn follow(&mut self, mut verdict: Option<Verdict>, cx: &mut Context) {
        self.case.show_changes(cx);
        while let Some(ended) = verdict {
            let exit = match ended {
                Verdict::Exit(exit) => Ok(exit),
                Verdict::Failed(setback) => self.spend_retry(setback, cx),
                Verdict::Stop(stop) => Err(stop),
            };
            self.stage = match exit.map(|exit| route(self.case.job, self.stage.name(), exit)) {
                Ok(Some(name)) => Stage::new(name),
                Ok(None) => return self.over = true,
                Err(stop) => Stage::Publish(Publish::after(stop, &self.stage).into()),
            };
            verdict = self.begin_stage(cx);
        }
    }

    fn begin_stage(&mut self, cx: &mut Context) -> Option<Verdict> {
        let verdict = self.stage.rules_mut().begin(&mut self.case, cx);
        if verdict.is_none() {
            cx.emit(EventKind::StageEntered { stage: self.stage.name() });
        }
        verdict
    }

    fn spend_retry(&mut self, setback: Setback, cx: &mut Context) -> Result<Exit, Stop> {
        let (count, limit) = match setback.gate {
            Gate::Validate => (&mut self.case.validation_retries, cx.policy().validation_retries),
            Gate::Reviewer => (&mut self.case.review_retries, cx.policy().review_retries),
            Gate::Implementation => return Err(Stop::Gate(setback)),
        };
        if *count >= limit {
            return Err(Stop::Gate(setback));
        }
        *count += 1;
        cx.emit(EventKind::GateRetried { gate: setback.gate, count: *count, limit, reason: setback.reason.clone() });
        self.case.setback = Some(setback);
        Ok(Exit::SentBack)
    }

    /// The progress comment's text, if what just happened is worth an edit.
    pub fn progress(&self, cx: &Context) -> Option<String> {
        cx.changes.events.iter().rev().find_map(|event| text::progress(&self.case, event))
    }
}
