use super::ending::Overtaken;
use crate::reports::Question;

/// Why a request starts nothing.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    Unreadable,
    AlreadyRunning,
    NothingToCancel,
    /// The note is kept.
    NobodyToSteer,
    CancelledBeforeStart,
    Overtaken(Overtaken),
    /// A cancel on a stopped ticket whose work never reached a branch.
    SetAside,
    /// A command on an issue that only shares its key with this ticket.
    OtherTicket,
    /// Another issue, on this tracker or another, has the same key and owns the branch.
    KeyTaken,
    TicketTooLong,
    UnknownTicket,
    BranchGone,
    PullClosed,
    NothingToResume,
    StateFileUnreadable(String),
    ResumesSpent(u32),
    AwaitingApproval,
    NotAwaitingApproval,
    BranchMovedSinceApproval,
    NoSpec(String),
    SpecNeedsClarification,
    OpenQuestions(Vec<Question>),
    OnlySpecSoFar,
    UnpushedWork,
    FollowUpsSpent(u32),
    BuildFixesSpent(u32),
    /// Nothing calls for an automatic fix, or this pull request gets none.
    NoAutoFix,
    /// The repository could not be looked at.
    CannotStart(String),
}

impl Refusal {
    /// Worth a comment even when nobody gave a command.
    pub fn is_always_posted(&self) -> bool {
        matches!(self, Self::FollowUpsSpent(_) | Self::BuildFixesSpent(_) | Self::CannotStart(_) | Self::UnpushedWork)
    }
}
