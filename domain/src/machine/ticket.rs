use std::mem;

use serde::{Deserialize, Serialize};

use super::admission::Admission;
use super::closing::Kept;
use super::context::Ids;
use super::inbox::Inbox;
use super::outbox::Outbox;
use super::record::{Record, Standing};
use super::run::Run;
use super::stop::Stop;
use super::{Context, Next, Outcome, Step};
use crate::reports::Question;
use crate::{Baseline, CommitId, Project, PullRequest, TicketKey, Timestamp, UniqueId, Usd};

/// A step during which this many workers in a row were lost is probably what kills them.
const MAX_TAKEOVERS: u32 = 5;

/// All that CAF knows of one ticket: plain data, saved after every step.
///
/// A worker repeats this: [`receive`](Self::receive) each inbox entry, [`apply`](Self::apply) the last step's outcome,
/// [`prepare`](Self::prepare), save, and perform [`next`](Self::next). Recovery is the same on the saved ticket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    version: u32,
    pub(super) ids: Ids,
    pub(super) record: Record,
    pub(super) activity: Activity,
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
    /// A run that was cut short, and that a resume goes on with.
    pub(super) kept: Option<Box<Kept>>,
    /// Runs whose checkouts are to be deleted.
    pub(super) litter: Vec<UniqueId>,
    takeovers: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Activity {
    #[default]
    Idle,
    Admitting(Box<Admission>),
    Running(Box<Run>),
}

impl Ticket {
    /// The version of the saved form.
    pub const VERSION: u32 = 2;

    /// `seed` should be random: the ids of the ticket's writes and conversations derive from it.
    pub fn new(key: TicketKey, seed: u64) -> Self {
        Self {
            version: Self::VERSION,
            ids: Ids::new(format!("{key}:{seed:x}")),
            outbox: Outbox::new(Ids::new(format!("{key}:{seed:x}:comments"))),
            record: Record::new(key),
            activity: Activity::Idle,
            inbox: Inbox::default(),
            kept: None,
            litter: Vec::new(),
            takeovers: 0,
        }
    }

    pub fn key(&self) -> &TicketKey {
        &self.record.key
    }

    /// The pull request, as the last run left it.
    pub fn pull(&self) -> Option<&PullRequest> {
        self.record.pull.as_ref()
    }

    /// Whether it stopped before its spec was done, so that the planner would read a person's comment on a resume.
    pub fn takes_answers(&self) -> bool {
        matches!((&self.activity, &self.record.standing), (Activity::Idle, Standing::Planning(_)))
    }

    /// What the planner is waiting to be told.
    pub fn open_questions(&self) -> &[Question] {
        match (&self.activity, &self.record.standing) {
            (Activity::Idle, Standing::Planning(questions)) => questions,
            _ => &[],
        }
    }

    /// The heads whose checkpoints the ticket may still need.
    pub fn checkpoints(&self) -> Vec<CommitId> {
        let kept = self.kept.iter().flat_map(|kept| kept.checkpoints());
        kept.chain(self.run().into_iter().flat_map(Run::checkpoints)).cloned().collect()
    }

    /// A worker has taken the ticket up. With `taken_over`, the last one was lost in the middle of a step.
    pub fn take_up(&mut self, taken_over: bool, cx: &mut Context) {
        if let Activity::Running(run) = &mut self.activity {
            run.write_off_attempt(cx);
            self.takeovers += u32::from(taken_over);
            if self.takeovers >= MAX_TAKEOVERS {
                self.takeovers = 0;
                let stage = run.stage.name();
                let why = format!("The worker died or froze {MAX_TAKEOVERS} times in a row in the {stage:?} stage.");
                run.halt(Stop::Broke(why), cx);
            }
        }
        if taken_over {
            self.outbox.doubt();
        }
        self.close_if_over(cx);
    }

    /// Makes every move that needs no I/O, so that what `next` then asks for has been saved first.
    pub fn prepare(&mut self, cx: &mut Context) {
        loop {
            match &mut self.activity {
                Activity::Running(run) => {
                    run.prepare(&mut self.outbox, cx);
                    if !run.over {
                        if let Some(text) = run.progress(cx) {
                            self.outbox.show_progress(run.case.thread.clone(), text);
                        }
                        return;
                    }
                    self.close_if_over(cx);
                }
                Activity::Admitting(_) => return,
                Activity::Idle => match self.inbox.take_due(cx.now) {
                    Some(request) => self.consider(request, cx),
                    None => return,
                },
            }
        }
    }

    pub fn next(&self, now: Timestamp, project: &Project) -> Next {
        let outgoing = self.outbox.next(now);
        if let Next::Do(_) = outgoing {
            return outgoing;
        }
        let own = match (&self.activity, self.litter.last()) {
            (Activity::Running(run), _) => run.next(now, project),
            (Activity::Admitting(admission), _) => admission.next(now),
            (Activity::Idle, Some(run)) => Next::Do(Step::DiscardCheckouts { run: *run }.into()),
            (Activity::Idle, None) => self.inbox.due_at().map_or(Next::AwaitInput, Next::SleepUntil),
        };
        match (own, outgoing) {
            (Next::SleepUntil(one), Next::SleepUntil(other)) => Next::SleepUntil(one.min(other)),
            (Next::AwaitInput, outgoing) => outgoing,
            (own, _) => own,
        }
    }

    /// The running agent has spent about `estimate` since it started. Gives whether it is to be stopped for that.
    pub fn meter(&mut self, estimate: Usd, cx: &mut Context) -> bool {
        let Activity::Running(run) = &mut self.activity else { return false };
        run.attempt().is_some_and(|attempt| {
            attempt.meter(estimate, cx);
            attempt.is_crowded_out(cx)
        })
    }

    /// Whether the running agent is to be stopped, given how the checks stand on the base.
    pub fn is_interrupted_by(&self, baseline: &Baseline) -> bool {
        self.run().is_some_and(|run| run.is_interrupted_by(baseline))
    }

    /// Takes the outcome of the step that `next` gave.
    pub fn apply(&mut self, step: &Step, outcome: Outcome, cx: &mut Context) {
        match step {
            Step::Post { post, .. } | Step::EditComment { post, .. } => self.outbox.apply(post, outcome, cx),
            Step::TellTracker(..) => self.outbox.apply_to_update(&outcome, cx),
            // Whatever this leaves behind is pruned later.
            Step::DiscardCheckouts { run } => self.litter.retain(|littered| littered != run),
            _ => {
                self.takeovers = 0;
                match mem::take(&mut self.activity) {
                    Activity::Running(mut run) => {
                        run.apply(outcome, &mut self.outbox, cx);
                        self.activity = Activity::Running(run);
                    }
                    Activity::Admitting(admission) => self.apply_to_admission(admission, outcome, cx),
                    // The request was cancelled while it was being admitted.
                    Activity::Idle => {}
                }
                self.close_if_over(cx);
            }
        }
    }

    pub(super) fn run(&self) -> Option<&Run> {
        match &self.activity {
            Activity::Running(run) => Some(run),
            Activity::Idle | Activity::Admitting(_) => None,
        }
    }

    fn close_if_over(&mut self, cx: &mut Context) {
        match mem::take(&mut self.activity) {
            Activity::Running(run) if run.over => self.close(*run, cx),
            activity => self.activity = activity,
        }
    }
}
