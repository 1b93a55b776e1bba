//! The last stage of every run, passed or stopped: commit, push, and bring the pull request up to date.

use std::mem;

use serde::{Deserialize, Serialize};

use super::context::RunContext;
use super::recheck::Present;
use super::stages::{Stage, task_folder_edits};
use super::state_file;
use super::status::status_after;
use super::step::{CheckoutOp, Outcome, Step, WRONG_OUTCOME};
use crate::reports::{SpecStatus, with_status};
use crate::state::{Drafter, Ending, Overtaken, ParsedSnapshot, PublishError, RunData, RunKind, RunView, Stop};
use crate::{
    Artifact, CommitId, CommitStatus, Edit, Job, Merged, NewPull, PullRequest, Pushed, Snapshot, Timestamp, text,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Publish {
    ending: Ending,
    /// The stage that the stop interrupted, which a retry continues.
    interrupted: Option<Stage>,
    /// The time of its commits, saved so that a repeat makes the same ones.
    at: Timestamp,
    phase: Phase,
}

/// In order. A phase with nothing to do is skipped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    FindPull,
    /// Before the push, so that a ready pull request never shows code that failed.
    ToDraft,
    Commit,
    Push {
        step: PushStep,
        /// The work before its commit. If the push is refused we go back to this, to keep that commit out of history.
        uncommitted: Box<ParsedSnapshot>,
        /// The run's `joined_tip` for that work.
        #[serde(default)]
        joined_tip: Option<CommitId>,
    },
    /// A person may have edited the description while the work was pushed.
    ReadDescription,
    Describe,
    Status,
    ToReady,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum PushStep {
    ToBranch,
    /// A person has pushed meanwhile.
    Merge,
    /// A person has force-pushed meanwhile, to the branch or its base.
    Replay,
    /// The host refused, in these words, a branch from an older base.
    Rebase(String),
    /// Their commits conflict with ours.
    ToSideBranch {
        conflicts: Vec<String>,
    },
}

pub(super) enum PublishEnd {
    /// The code has changed since the gates judged it, so it goes through them again.
    Unjudged,
    Finished(Box<FinishedRun>),
}

pub(super) struct FinishedRun {
    pub ending: Ending,
    pub interrupted: Option<Stage>,
    pub at: Timestamp,
    /// Its last commit is on the ticket's branch.
    pub was_pushed: bool,
}

impl Publish {
    pub fn new(ending: Ending, at: Timestamp) -> Self {
        Self { ending, interrupted: None, at, phase: Phase::FindPull }
    }

    pub fn enter(ending: Ending, interrupted: Option<Stage>, cx: &mut RunContext) -> Result<Self, PublishEnd> {
        let publish = Self { interrupted, ..Self::new(ending, cx.world.now) };
        let has_something_to_push = match cx.run.kind {
            _ if matches!(publish.ending.stop, Some(Stop::WorkLost(_))) => false,
            RunKind::Ticket => cx.run.has_work(),
            RunKind::Review { .. } => false,
            // That would put nothing but conflict markers on a pull request that is fine as it is.
            _ if publish.ending.stop.is_some() && cx.run.is_unresolved_merge() => false,
            _ => cx.run.has_new_code(),
        };
        if publish.is_unjudged(cx.run) {
            Err(PublishEnd::Unjudged)
        } else if has_something_to_push {
            cx.ticket.committed_at = publish.at;
            Ok(publish)
        } else {
            Err(publish.finished())
        }
    }

    /// Ends a run in the middle of `stage`, and writes nothing.
    pub fn skipped(ending: Ending, stage: Stage, by: Overtaken, cx: &mut RunContext) -> Option<PublishEnd> {
        Self { interrupted: Some(stage), ..Self::new(ending, cx.world.now) }.fail(PublishError::Overtaken(by), cx)
    }

    /// Finished work is still pushed, but it gets no pull request that people no longer want.
    pub fn rechecked(&mut self, present: &Present, cx: &mut RunContext) -> Option<PublishEnd> {
        if matches!(self.phase, Phase::Status | Phase::ToReady) {
            return None;
        }
        let would_open = cx.ticket.pull.is_none() && present.pull.is_none() && self.may_open(cx.run);
        let closed = (would_open && present.has_lost_ticket(cx.run)).then_some(Overtaken::TicketClosed);
        if let Some(by) = present.overtakes_run(cx).or(closed) {
            return self.fail(PublishError::Overtaken(by), cx);
        }
        if present.has_lost_pull(cx) {
            cx.run.has_lost_pull = true;
            cx.ticket.set_pull(None);
        }
        cx.ticket.take_description(present.pull.as_ref());
        self.go_to(self.phase.clone(), cx)
    }

    pub fn next(&self, view: RunView) -> Step {
        let (run, at) = (view.run, self.at);
        let set_draft = |draft| view.ticket.pull.clone().map_or(Step::FindPull, |pull| Step::SetDraft { pull, draft });
        match &self.phase {
            Phase::FindPull | Phase::ReadDescription => Step::FindPull,
            Phase::ToDraft => set_draft(true),
            Phase::Commit => {
                let message = text::commit::message(view, self.ending.stop.as_ref());
                Step::in_checkout(run, CheckoutOp::Commit { edits: self.edits(view), message, at })
            }
            Phase::Push { step, .. } => Step::in_checkout(
                run,
                match step {
                    PushStep::ToBranch => CheckoutOp::Push { branch: run.key.branch(), seen: run.seen_tip() },
                    PushStep::Merge => {
                        CheckoutOp::MergeRemote { seen: run.seen_tip(), message: text::commit::merge(view), at }
                    }
                    PushStep::ToSideBranch { .. } => CheckoutOp::Push { branch: side_branch(run), seen: None },
                    PushStep::Replay | PushStep::Rebase(_) => {
                        let message = text::commit::message(view, self.ending.stop.as_ref());
                        CheckoutOp::Replay { seen: run.seen_tip(), message, at }
                    }
                },
            ),
            Phase::Describe => self.describe(view),
            Phase::Status => Step::SetStatus(CommitStatus {
                commit: run.snapshot.work.parent.clone(),
                context: CommitStatus::OWN_CONTEXT.into(),
                passed: run.validation_passed() == Some(true),
                description: text::commit_status(run),
            }),
            Phase::ToReady => set_draft(false),
        }
    }

    pub fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<PublishEnd> {
        let next = match (&self.phase, outcome) {
            (Phase::FindPull, Outcome::Pull(pull)) => {
                cx.run.has_lost_pull |= cx.ticket.pull.is_some() && pull.is_none();
                cx.ticket.set_pull(pull);
                Phase::ToDraft
            }
            (Phase::ToDraft, Outcome::Done) => {
                cx.ticket.mark_drafted(cx.run.kind.job());
                Phase::Commit
            }
            (Phase::Commit, Outcome::Committed(snapshot)) => {
                let uncommitted = mem::replace(&mut cx.run.snapshot, snapshot.into()).into();
                Phase::Push { step: PushStep::ToBranch, uncommitted, joined_tip: cx.run.joined_tip.clone() }
            }
            (Phase::Push { .. }, outcome) => return self.apply_to_push(outcome, cx),
            (Phase::ReadDescription, Outcome::Pull(pull)) => {
                cx.ticket.take_description(pull.as_ref());
                Phase::Describe
            }
            (Phase::Describe, Outcome::Pull(Some(pull))) => {
                // A person may have opened it since we looked. It then still needs its Draft state and description.
                let is_ours = pull.draft == self.ending.stop.is_some() && pull.title == text::pull_title(cx.view());
                cx.ticket.auto_fixes.own_pull = is_ours.then_some(pull.number);
                let own = Some(text::description(cx.view(), &self.ending).own).filter(|own| pull.body.contains(own));
                cx.ticket.set_pull(Some(pull));
                cx.ticket.own_description = own;
                if is_ours { Phase::Status } else { Phase::ToDraft }
            }
            (Phase::Describe, Outcome::Done) => {
                let text::Description { own, body } = text::description(cx.view(), &self.ending);
                cx.ticket.set_pull(cx.ticket.pull.clone().map(|pull| PullRequest { body, ..pull }));
                cx.ticket.own_description = Some(own);
                cx.ticket.overwritten_description = None;
                Phase::Status
            }
            (Phase::Status, Outcome::Done) => Phase::ToReady,
            (Phase::ToReady, Outcome::Done) => {
                cx.ticket.set_pull(cx.ticket.pull.clone().map(|pull| PullRequest { draft: false, ..pull }));
                return Some(self.finished());
            }
            _ => return self.step_stopped(Stop::Error(WRONG_OUTCOME.into()), cx),
        };
        self.go_to(next, cx)
    }

    /// Goes on without the step where that is safe.
    pub fn step_stopped(&mut self, stop: Stop, cx: &mut RunContext) -> Option<PublishEnd> {
        let Stop::Error(why) = stop else {
            self.ending.stop = Some(stop);
            self.interrupted = None;
            return Some(self.finished());
        };
        match self.phase {
            // Opening the pull request looks for it again, and reports the failure then.
            Phase::FindPull => self.go_to(Phase::ToDraft, cx),
            Phase::ToDraft => {
                self.ending.draft_refusal = Some(why);
                self.go_to(Phase::Commit, cx)
            }
            Phase::Commit | Phase::Push { .. } => self.fail(PublishError::NotPushed(why), cx),
            Phase::ReadDescription | Phase::Describe => self.fail(PublishError::NoPull(why), cx),
            Phase::Status => self.go_to(Phase::ToReady, cx),
            Phase::ToReady => {
                self.ending.draft_refusal = Some(why);
                Some(self.finished())
            }
        }
    }

    /// Whether it only looks for a pull request that a cancelled run never had, which must not hold up its push.
    pub fn can_skip_lookup(&self, view: RunView) -> bool {
        self.phase == Phase::FindPull && self.ending.stop == Some(Stop::Cancelled) && view.ticket.pull.is_none()
    }

    /// Earlier work that this stage, or the one that it interrupted, may go back to.
    pub fn fallbacks(&self) -> impl Iterator<Item = &Snapshot> {
        let uncommitted = if let Phase::Push { uncommitted, .. } = &self.phase { Some(&***uncommitted) } else { None };
        uncommitted.into_iter().chain(self.interrupted.as_ref().and_then(|stage| stage.logic().fallback()))
    }

    fn apply_to_push(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<PublishEnd> {
        let Phase::Push { step, .. } = &mut self.phase else { return None };
        match (&*step, outcome) {
            (PushStep::ToBranch, Outcome::Pushed(Pushed::Done)) => {
                cx.mark_pushed();
                self.phase = Phase::Describe;
                return self.go_to(Phase::ReadDescription, cx);
            }
            (PushStep::ToBranch, Outcome::Pushed(Pushed::Behind)) => *step = PushStep::Merge,
            (PushStep::ToBranch, Outcome::Pushed(Pushed::Rewritten)) => *step = PushStep::Replay,
            (PushStep::ToBranch, Outcome::Pushed(Pushed::OutdatedBase(said))) => *step = PushStep::Rebase(said),
            (PushStep::Rebase(said), Outcome::Merged(Merged::Conflict { .. })) => {
                let error = PublishError::NotPushed(said.clone());
                return self.fail(error, cx);
            }
            (PushStep::ToBranch, Outcome::Pushed(Pushed::BranchGone)) => {
                return self.fail(PublishError::BranchGone, cx);
            }
            (PushStep::Replay, Outcome::Merged(Merged::Conflict { paths })) => {
                return self.fail(PublishError::Rewritten(paths), cx);
            }
            (
                PushStep::Merge | PushStep::Replay | PushStep::Rebase(_),
                Outcome::Merged(Merged::Clean { snapshot, theirs }),
            ) => {
                *step = PushStep::ToBranch;
                cx.run.joined_tip = theirs;
                return self.take_merge(snapshot, cx.run);
            }
            (PushStep::Merge, Outcome::Merged(Merged::Conflict { paths })) => {
                *step = PushStep::ToSideBranch { conflicts: paths };
            }
            (PushStep::ToSideBranch { conflicts }, Outcome::Pushed(Pushed::Done)) => {
                let error = PublishError::Conflict { branch: side_branch(cx.run), paths: conflicts.clone() };
                return self.fail(error, cx);
            }
            (_, Outcome::Pushed(Pushed::HoldsCredential(paths))) => {
                return self.fail(PublishError::Credential(paths), cx);
            }
            (_, Outcome::Pushed(Pushed::TooLarge(said))) => return self.fail(PublishError::TooLarge(said), cx),
            _ => return self.step_stopped(Stop::Error(WRONG_OUTCOME.into()), cx),
        }
        None
    }

    /// The run's work now includes a person's commits.
    fn take_merge(&mut self, merged: Snapshot, run: &mut RunData) -> Option<PublishEnd> {
        if merged.files.text(Artifact::Requirements) != run.files().text(Artifact::Requirements) {
            // The code may be the same, but it was judged by other criteria.
            run.verdicts.evidence = None;
            run.verdicts.validation = None;
        }
        run.snapshot = merged.into();
        if self.interrupted.as_ref().is_some_and(|stage| stage.logic().fallback().is_some()) {
            // Going back to the stage's earlier work would undo those commits, so a retry starts with the gates.
            self.interrupted = Some(Stage::check());
        }
        self.is_unjudged(run).then_some(PublishEnd::Unjudged)
    }

    /// Goes to `phase`, or past it if it has nothing to do.
    fn go_to(&mut self, phase: Phase, cx: &mut RunContext) -> Option<PublishEnd> {
        let stop = self.ending.stop.as_ref();
        let is_draft = cx.ticket.pull.as_ref().map(|pull| pull.draft);
        let has_no_pull = is_draft.is_none() && !self.may_open(cx.run);
        match phase {
            Phase::ToDraft if stop.is_none() || is_draft != Some(false) => self.go_to(Phase::Commit, cx),
            Phase::ReadDescription if is_draft.is_none() => self.go_to(Phase::Describe, cx),
            Phase::Describe if has_no_pull && stop.is_none() => self.fail(PublishError::PullClosed, cx),
            Phase::Describe if has_no_pull => self.go_to(Phase::Status, cx),
            Phase::Status if cx.run.validation_passed().is_none() => self.go_to(Phase::ToReady, cx),
            Phase::ToReady if is_draft != Some(true) || !self.may_mark_ready(cx.view()) => Some(self.finished()),
            phase => {
                self.phase = phase;
                None
            }
        }
    }

    fn may_open(&self, run: &RunData) -> bool {
        !run.kind.is_follow_up() && !run.has_lost_pull && self.ending.stop.as_ref().is_none_or(Stop::opens_draft)
    }

    /// A person's Draft stays. So does one made for a failed gate that this kind of run has not passed.
    fn may_mark_ready(&self, RunView { ticket, run, .. }: RunView) -> bool {
        let is_ours_to_undo = match ticket.drafted_by {
            Some(Drafter::Person) => false,
            Some(Drafter::Caf(Job::Fix)) => true,
            Some(Drafter::Caf(_)) => run.kind.job() == Job::Pipeline,
            None => run.kind == RunKind::Ticket,
        };
        self.ending.stop.is_none() && is_ours_to_undo
    }

    fn fail(&mut self, error: PublishError, cx: &mut RunContext) -> Option<PublishEnd> {
        self.ending.error = Some(error);
        if let Phase::Push { uncommitted, joined_tip, .. } = &self.phase
            && self.ending.left_work_unpushed()
        {
            cx.run.snapshot = ParsedSnapshot::clone(uncommitted);
            cx.run.joined_tip = joined_tip.clone();
        }
        Some(self.finished())
    }

    fn finished(&self) -> PublishEnd {
        let (ending, interrupted, at) = (self.ending.clone(), self.interrupted.clone(), self.at);
        let was_pushed =
            matches!(self.phase, Phase::ReadDescription | Phase::Describe | Phase::Status | Phase::ToReady);
        PublishEnd::Finished(FinishedRun { ending, interrupted, at, was_pushed }.into())
    }

    fn is_unjudged(&self, run: &RunData) -> bool {
        self.ending.stop.is_none() && !run.passed_all_gates()
    }

    /// What CAF adds to the task folder in its commit.
    fn edits(&self, view: RunView) -> Vec<Edit> {
        let mut edits = task_folder_edits(view.run);
        // The file says what the status will be once this commit is pushed.
        if let Some(status) = status_after(view, &self.ending, true) {
            edits.push(state_file::edit(view.ticket, &status, &view.run.snapshot.work.parent, self.at));
        }
        if let (Some(Stop::Approval), Ok(spec)) = (&self.ending.stop, view.run.files().text(Artifact::Requirements)) {
            // Only a person may say that it is approved.
            edits.push(Edit::Write(Artifact::Requirements, with_status(spec, SpecStatus::Draft)));
        }
        edits
    }

    fn describe(&self, view: RunView) -> Step {
        let body = text::description(view, &self.ending).body;
        match view.ticket.pull_number() {
            Some(number) => Step::SetBody { number, body },
            None => Step::OpenPull(NewPull {
                head_branch: view.run.key.branch(),
                base_branch: view.project.base_branch.clone(),
                title: text::pull_title(view),
                body,
                draft: self.ending.stop.is_some(),
            }),
        }
    }
}

fn side_branch(run: &RunData) -> String {
    format!("{}-saved-{}", run.key.branch(), run.snapshot.work.parent.short())
}
