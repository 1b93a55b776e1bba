use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::recheck::Present;
use crate::state::RunData;
use crate::{
    AgentCall, AgentChanges, AgentExit, AttachmentSource, Baseline, Blocker, CheckPlan, CommandRun, CommentId,
    CommitId, CommitStatus, Edit, Examined, FailedJob, Failure, Issue, Listing, Merged, NewPull, NewReview,
    PullRequest, Pushed, RemoteState, Snapshot, StoredAttachment, Submitted, Thread, TicketPhase, Timestamp, UniqueId,
    Used, Work, WriteRules,
};

/// An outcome that does not belong to the step. Only a bug can cause it.
pub(super) const WRONG_OUTCOME: &str = "A step gave an outcome of the wrong kind. This is a bug in CAF.";

#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    Do(Box<Step>),
    SleepUntil(Timestamp),
    /// Nothing happens until a request comes.
    AwaitInput,
}

impl Next {
    /// When there is something to do.
    pub(super) fn time(&self, now: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Do(_) => Some(now),
            Self::SleepUntil(time) => Some(*time),
            Self::AwaitInput => None,
        }
    }
}

/// One effect, safe to repeat. Any of them may end in [`Outcome::Failed`] or [`Outcome::Interrupted`].
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Gives [`Outcome::RemoteRead`].
    ReadRemote,
    /// Gives [`Outcome::Rechecked`].
    Recheck(Option<Issue>),
    /// Gives [`Outcome::Blockers`].
    ReadBlockers(Issue),
    /// Gives [`Outcome::FailedJobs`].
    ReadFailedJobs(CommitId),
    /// Gives [`Outcome::Conflicts`].
    FindConflicts(Work),
    TellTracker(Issue, TicketUpdate),
    /// May also give [`Outcome::WorkLost`].
    InCheckout {
        run: UniqueId,
        work: Work,
        op: CheckoutOp,
    },
    /// Waits for the agent that [`Ticket::beside`](super::Ticket::beside) names to end.
    AwaitBeside,
    DiscardCheckouts {
        run: UniqueId,
    },
    /// The open pull request of the ticket's branch. Gives [`Outcome::Pull`].
    FindPull,
    /// Gives [`Outcome::Pull`].
    ReadPull {
        number: u64,
    },
    /// Gives [`Outcome::Pull`]. It looks first, and gives the branch's open pull request if there is one.
    OpenPull(NewPull),
    SetBody {
        number: u64,
        body: String,
    },
    SetDraft {
        pull: PullRequest,
        draft: bool,
    },
    SetStatus(CommitStatus),
    /// Gives [`Outcome::Comments`].
    ReadComments(Thread),
    /// Gives [`Outcome::Submitted`]. It looks first.
    SubmitReview {
        number: u64,
        id: UniqueId,
        review: NewReview,
    },
    /// Gives [`Outcome::Posted`]. With `maybe_sent`, it looks first and removes later copies afterwards.
    Post {
        post: Post,
        maybe_sent: bool,
    },
    EditComment {
        post: Post,
        comment: CommentId,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum CheckoutOp {
    /// Gives [`Outcome::AgentRan`] or [`Outcome::SetupFailed`].
    RunAgent(Box<Turn>),
    /// Gives [`Outcome::Edited`].
    Edit(Edit),
    /// Gives [`Outcome::Attached`].
    Attach(AttachmentSource),
    /// Gives [`Outcome::BaseMerged`].
    MergeBase,
    /// Sets the checkout up, starts the checks on the base unless that is done, and waits this long for them. They go
    /// on during later steps. Gives [`Outcome::BaseTried`] or [`Outcome::SetupFailed`].
    TryBase { patience: Duration },
    /// Gives [`Outcome::Examined`].
    Examine(Box<CheckPlan>),
    /// Gives [`Outcome::Committed`].
    Commit { edits: Vec<Edit>, message: String, at: Timestamp },
    /// Gives [`Outcome::Pushed`].
    Push { branch: String, seen: Option<CommitId> },
    /// Gives [`Outcome::Merged`].
    Replay { seen: Option<CommitId>, message: String, at: Timestamp },
    /// Gives [`Outcome::Merged`].
    MergeRemote { seen: Option<CommitId>, message: String, at: Timestamp },
    /// Gives [`Outcome::ManualChanges`].
    ManualChanges { since: CommitId },
}

/// One attempt of an agent in a checkout.
#[derive(Debug, Clone, PartialEq)]
pub struct Turn {
    pub call: AgentCall,
    pub rules: WriteRules,
    /// They are fetched first, if the checkout lacks them.
    pub attachments: Option<AttachmentSource>,
    /// The prompt is to end with [the change so far](crate::text::handout::with_diff).
    pub shows_diff: bool,
}

/// What is wanted of the second agent, which works in a checkout of its own while steps go on.
#[derive(Debug, Clone, PartialEq)]
pub enum Beside {
    Nobody,
    Run {
        checkout: UniqueId,
        work: Work,
        turn: Box<Turn>,
    },
    /// Its work is no longer needed, but its cost is.
    Stop,
}

impl Beside {
    /// Names that checkout for this run.
    pub fn checkout_of(run: UniqueId) -> UniqueId {
        UniqueId::derive(&format!("beside {run}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TicketUpdate {
    Phase(TicketPhase),
    Pull { url: String, title: String },
}

/// A comment. Its id and text are saved before it is sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub id: UniqueId,
    pub thread: Thread,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Done,
    RemoteRead(Box<RemoteState>),
    Rechecked(Box<Present>),
    Blockers(Vec<Blocker>),
    FailedJobs(Vec<FailedJob>),
    Conflicts(Vec<String>),
    Attached(Vec<StoredAttachment>),
    Pull(Option<PullRequest>),
    Comments(Box<Listing>),
    /// The agent's cost counts even if its changes could not be read.
    AgentRan {
        exit: AgentExit,
        used: Used,
        changes: Result<Box<AgentChanges>, Failure>,
    },
    /// `took` is the time that the run waited for commands.
    BaseTried {
        baseline: Box<Baseline>,
        took: Duration,
    },
    /// `snapshot` is the work with the evidence's pictures in its task folder, if they were not there already.
    Examined {
        examined: Box<Examined>,
        snapshot: Option<Box<Snapshot>>,
        took: Duration,
    },
    Edited(Snapshot),
    BaseMerged(Snapshot),
    Committed(Snapshot),
    Pushed(Pushed),
    Merged(Merged),
    ManualChanges(String),
    Submitted(Submitted),
    Posted(CommentId),
    SetupFailed(CommandRun),
    /// Neither a checkout, the remote nor a checkpoint has the work.
    WorkLost(String),
    /// The step was stopped on request, and may be done again.
    Interrupted,
    Failed(Failure),
}

impl Step {
    pub(super) fn in_checkout(run: &RunData, op: CheckoutOp) -> Self {
        Self::InCheckout { run: run.id, work: run.snapshot.work.clone(), op }
    }

    /// It runs an agent or the project's commands, which can take many minutes and can be told to stop.
    pub fn is_long(&self) -> bool {
        use CheckoutOp::{Examine, RunAgent, TryBase};
        matches!(self, Self::AwaitBeside | Self::InCheckout { op: RunAgent(_) | TryBase { .. } | Examine(_), .. })
    }
}

impl Outcome {
    /// The work that this outcome made, which needs a checkpoint.
    pub fn new_work(&self) -> Option<&Work> {
        match self {
            Self::AgentRan { changes: Ok(changes), .. } => Some(&changes.snapshot.work),
            Self::Examined { snapshot, .. } => snapshot.as_ref().map(|snapshot| &snapshot.work),
            Self::Edited(snapshot)
            | Self::BaseMerged(snapshot)
            | Self::Committed(snapshot)
            | Self::Merged(Merged::Clean { snapshot, .. }) => Some(&snapshot.work),
            _ => None,
        }
    }
}
