//! What events carry for people to read, so that it outlives the checkout and reaches other machines.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CommitId, PicturePair, RepoName, TicketKey, UniqueId};
use crate::reports::{ReviewVerdict, RowStatus};

/// Names a row of the history: a ticket's pipeline with all its attempts, or one job on its pull request.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub String);

impl RunId {
    pub fn pipeline(repo: &RepoName, key: &TicketKey) -> Self {
        Self(format!("{repo}:{key}"))
    }

    pub fn pull_job(job: UniqueId) -> Self {
        Self(format!("pr-review:{job}"))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What is known of a run when it starts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// `None` is the ticket's pipeline.
    pub id: Option<RunId>,
    pub ticket_url: Option<String>,
    pub pull_number: Option<u64>,
    pub pull_url: Option<String>,
    /// A fix of some inline threads, not of every open comment.
    pub scoped: bool,
    /// It comes from an older history file, where it had this attempt's number.
    pub imported: Option<u32>,
}

/// The details of how a run ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunDetails {
    /// The one thing for a person to do, as a line of Markdown.
    pub next_step: Option<String>,
    /// What the planner asks.
    pub questions: Vec<String>,
    pub pull_number: Option<u64>,
    /// The work did not reach its pull request.
    pub unpublished: bool,
    pub criteria: Option<CriteriaCount>,
    pub review: Option<ReviewResult>,
    /// The commit whose spec waits for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// Where the questions were asked, or what to open for lack of a pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticket_url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CriteriaCount {
    pub pass: u32,
    pub fail: u32,
    pub unverified: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewResult {
    Verdict { verdict: ReviewVerdict, as_comment: bool },
    Fix { fixed: u32, skipped: u32, not_applicable: u32 },
}

/// Each criterion's result, and each command that CAF ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvidenceTable {
    pub criteria: Vec<CriterionLine>,
    pub commands: Vec<CommandLine>,
    /// How many lines did not fit.
    pub left_out: usize,
    #[serde(default)]
    pub pictures: Vec<PicturePair>,
    #[serde(default)]
    pub changed_tests: Vec<ChangedTestLine>,
    #[serde(default)]
    pub tests: Option<TestList>,
}

/// A test of the base that the change edits, skips or removes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedTestLine {
    pub name: String,
    /// Such as `is now skipped`.
    pub what: String,
    /// The implementer's.
    pub reason: Option<String>,
}

/// Names the results of every test, which are kept in [parts](crate::view::Parts).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestList {
    pub id: UniqueId,
    pub count: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CriterionLine {
    pub id: String,
    pub text: String,
    pub status: RowStatus,
    /// Such as `proven`.
    pub result: String,
    pub whose_word: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandLine {
    /// `None` for one of the project's checks.
    pub criterion: Option<String>,
    pub command: String,
    pub status: RowStatus,
    pub result: String,
    /// How it ended on the change and on the base, such as `exit 1`.
    pub on_change: Option<String>,
    pub on_base: Option<String>,
    /// The end of its output on the change.
    pub output: String,
}

/// A line of a run's log, in the form of the `agent_events` table. Its words are not checked, as older files hold others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentEvent {
    pub id: i64,
    pub agent_name: String,
    pub piv_phase: String,
    pub event_type: String,
    pub retry_count: Option<u32>,
    pub cost: Option<super::Usd>,
    pub artifact_link: Option<String>,
    pub attempt: Option<u32>,
    pub exit_code: Option<i32>,
    pub outcome: Option<String>,
    pub verify_details: Option<serde_json::Value>,
}
