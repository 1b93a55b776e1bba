use crate::reports::Question;

/// Why a request starts nothing.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Refusal {
    AlreadyRunning,
    NothingToCancel,
    CancelledBeforeStart,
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
    /// The repository could not be looked at.
    CannotStart(String),
}

impl Refusal {
    /// A reply in a thread is no command, and its author mostly expects no answer.
    pub fn is_told_to_replies(&self) -> bool {
        matches!(self, Self::FollowUpsSpent(_) | Self::CannotStart(_) | Self::UnpushedWork)
    }
}
