use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Agent, AgentEnd, AgentEvent, Artifact, Cost, EvidenceTable, Origin, RepoName, RunDetails, Timestamp, UniqueId,
};

/// Something that happened to a ticket. Events are only ever appended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EventKind {
    RunStarted {
        job: Job,
        title: String,
        repo: RepoName,
        origin: Origin,
    },
    StageEntered {
        stage: StageName,
    },
    /// `conversation` names the transcript. `first`: it is this agent's first start in this run.
    AgentStarted {
        agent: Agent,
        conversation: UniqueId,
        first: bool,
        /// It works beside the stage's own agent.
        #[serde(default)]
        beside: bool,
    },
    /// `cost` is this attempt's alone.
    AgentEnded {
        agent: Agent,
        end: AgentEnd,
        cost: Cost,
        took: Duration,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
    },
    AgentSkipped {
        agent: Agent,
        reason: String,
    },
    GateRetried {
        gate: Gate,
        count: u32,
        limit: u32,
        reason: String,
    },
    /// The ticket goes on by itself at `until`. `alert` asks for somebody to be told now.
    Parked {
        reason: String,
        until: Timestamp,
        alert: bool,
    },
    /// An agent or command was not allowed to reach these hosts. Each is an entry for `allowHosts`.
    HostsRefused {
        hosts: Vec<String>,
    },
    /// A person told the agents this. A long note is cut.
    NoteGiven {
        text: String,
    },
    /// A comment was refused for good.
    CommentLost {
        reason: String,
    },
    /// The tracker refused for good to move or label the ticket, or to link its pull request.
    UpdateLost {
        reason: String,
    },
    /// The ticket's pull request was merged, or closed unmerged.
    PullClosed {
        merged: bool,
    },
    /// A request was refused, and no run began.
    TurnedAway {
        reason: String,
    },
    /// An approval was refused, because the branch has moved since the spec was recorded.
    SpecOutdated,
    RunEnded {
        result: RunResult,
        reason: String,
        gate: Option<Gate>,
        pull_url: Option<String>,
        details: RunDetails,
    },
    /// The spec or a report is new, has changed or, with no text, is gone. A long one is cut.
    FileChanged {
        file: Artifact,
        text: Option<String>,
    },
    /// The change is another now. `diff` names the [parts](crate::view::Parts) of its diff, unless it is empty.
    CodeChanged {
        diff: Option<UniqueId>,
    },
    /// How the checks stand on the base, as a line of plain text.
    BaseTried {
        summary: String,
    },
    /// The evidence has changed.
    Examined(EvidenceTable),
    /// The ticket was closed in its tracker.
    TicketClosed,
    /// A line of an older history file, as it was.
    Imported(Box<AgentEvent>),
}

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// From a ticket to a pull request.
    Pipeline,
    /// `/caf-review`
    Review,
    /// `/caf-fix-review`, or replies in inline threads.
    Fix,
}

/// Scripts read the serialized names in `caf runs --json`, so those must not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StageName {
    Answers,
    Plan,
    Approve,
    #[serde(rename = "rejoin")]
    MergeBase,
    Implement,
    Check,
    Validate,
    Review,
    Document,
    #[serde(rename = "gather")]
    CollectComments,
    Fix,
    #[serde(rename = "assess")]
    ReviewPull,
    Publish,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    Implementation,
    #[serde(alias = "qa")]
    Validate,
    Reviewer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunResult {
    Succeeded,
    NeedsAnswers,
    NeedsApproval,
    NeedsPerson,
    Cancelled,
    /// Something broke. `caf retry` goes on from there.
    Failed,
}
