use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// Names a tracker. A program with a tracker of its own picks any other name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TrackerName(pub Cow<'static, str>);

impl TrackerName {
    pub const GITHUB: Self = Self::new("github");
    pub const GITLAB: Self = Self::new("gitlab");
    pub const LINEAR: Self = Self::new("linear");
    pub const JIRA: Self = Self::new("jira");
    pub const LOCAL: Self = Self::new("local");

    pub const fn new(name: &'static str) -> Self {
        Self(Cow::Borrowed(name))
    }
}

impl fmt::Display for TrackerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A ticket's place in its tracker.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Issue {
    pub tracker: TrackerName,
    /// Means something only to the tracker: `owner/repo#7` in lower case on GitHub, a UUID on Linear.
    pub id: String,
}

/// A ticket as it stood at its trigger.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Brief {
    pub issue: Issue,
    pub title: String,
    pub description: String,
    pub labels: Vec<String>,
    /// In the form of [`Comment::author`].
    pub author: Option<String>,
    pub url: Option<String>,
}

impl Brief {
    /// A ticket whose title and description are longer is refused.
    pub const MAX_BYTES: usize = 256 << 10;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CommentId(pub String);

impl fmt::Display for CommentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    /// A login on GitHub, a user id on Linear.
    pub author: String,
    pub voice: Voice,
    /// Without the mark by which CAF knows its own comments.
    pub body: String,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Voice {
    Person,
    /// A bot, an integration, or somebody from outside the tracker's organisation.
    Bot,
    /// CAF's own, known by its hidden mark. The author cannot tell us, since a personal token posts as its owner.
    Caf,
}

/// How a ticket stands in its tracker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum IssueState {
    Open,
    /// In a way that cancels its run.
    Closed,
    /// Only some of those who can read the repository may read it.
    Confidential,
}

impl IssueState {
    pub fn closed_if(is_closed: bool) -> Self {
        if is_closed { Self::Closed } else { Self::Open }
    }
}

/// What a ticket's state or label shows of its run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TicketPhase {
    InProgress,
    NeedsPerson,
    InReview,
}

/// An open ticket that blocks another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocker {
    pub issue: Issue,
    /// As people know it, such as `ABC-12` or `acme/shop#12`.
    pub name: String,
}
