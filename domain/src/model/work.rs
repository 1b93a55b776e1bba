use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Agent, CodeId, CommitId, TicketKey, Timestamp};

/// The files of a task folder that CAF reads or writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Artifact {
    Requirements,
    Tasks,
    Design,
    Breakdown,
    VerifyReport,
    Evidence,
    ValidateReport,
    QaReport,
    ReviewNotes,
    FixLog,
    State,
}

impl Artifact {
    pub const ALL: [Self; 11] = [
        Self::Requirements,
        Self::Tasks,
        Self::Design,
        Self::Breakdown,
        Self::VerifyReport,
        Self::Evidence,
        Self::ValidateReport,
        Self::QaReport,
        Self::ReviewNotes,
        Self::FixLog,
        Self::State,
    ];

    /// What only the planner writes.
    pub const SPEC: [Self; 4] = [Self::Requirements, Self::Tasks, Self::Design, Self::Breakdown];

    /// A larger file is [`TaskFile::TooLarge`].
    pub const MAX_BYTES: u64 = 1 << 20;

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Requirements => "requirements.md",
            Self::Tasks => "tasks.md",
            Self::Design => "design.md",
            Self::Breakdown => "breakdown.md",
            Self::VerifyReport => "verify-report.md",
            Self::Evidence => "evidence.json",
            Self::ValidateReport => "validate-report.md",
            Self::QaReport => "qa-report.md",
            Self::ReviewNotes => "review-notes.md",
            Self::FixLog => "fix-review-log.md",
            Self::State => "orchestration-state.json",
        }
    }

    /// Its path from the repository's root.
    pub fn path(self, key: &TicketKey) -> String {
        key.task_dir() + self.file_name()
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.file_name())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskFile {
    Text(String),
    TooLarge,
    /// A link or a folder.
    NotPlain,
}

impl TaskFile {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::Text(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// What a task folder holds. A missing file has no entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskFiles(pub BTreeMap<Artifact, TaskFile>);

impl TaskFiles {
    /// The file's text, or a sentence that says why there is none.
    pub fn text(&self, artifact: Artifact) -> Result<&str, String> {
        match self.0.get(&artifact) {
            Some(TaskFile::Text(text)) => Ok(text),
            Some(TaskFile::TooLarge) => Err(format!("`{artifact}` is larger than 1 MiB.")),
            Some(TaskFile::NotPlain) => Err(format!("`{artifact}` is a link or a folder, not a plain file.")),
            None => Err(format!("`{artifact}` was not written.")),
        }
    }

    pub fn has(&self, artifact: Artifact) -> bool {
        self.0.contains_key(&artifact)
    }
}

/// Where a run's work stands in git.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// The base branch's tip when the run began. Agents' definitions and the gate agents' settings come from here.
    pub trusted: CommitId,
    /// Where the work left the base branch: the change is the difference from here.
    pub base: CommitId,
    /// The last commit of the branch's real history, pushed or not. The next real commit goes on top of it.
    pub parent: CommitId,
    /// The work so far: `parent` itself, or a snapshot, which is never pushed. Only its files matter, not its history.
    pub head: CommitId,
    /// The code of `head`.
    pub code: CodeId,
}

impl Work {
    /// Stands for a folder that is judged as it is. Its ids are git's own for "no object".
    pub fn uncommitted() -> Self {
        let none = "0".repeat(40);
        let (commit, code): (CommitId, _) = none.parse().ok().zip(none.parse().ok()).expect("zeros are an object id");
        Self { trusted: commit.clone(), base: commit.clone(), parent: commit.clone(), head: commit, code }
    }
}

/// One of the commits of a [`Work`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revision {
    Head,
    Base,
}

/// [`Work`], and what the domain needs to know of its `head`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub work: Work,
    pub files: TaskFiles,
    /// Paths outside `.caf/` that differ from `work.base`: the first [`Snapshot::MAX_CHANGED`] of them.
    pub changed: Vec<String>,
}

impl Snapshot {
    pub const MAX_CHANGED: usize = 2000;
}

/// The remote repository, as it is now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteState {
    /// The base branch's tip: all four commits of its `work` are that.
    pub base: Snapshot,
    /// The ticket's branch, if it exists: `parent` and `head` are its tip.
    pub branch: Option<Snapshot>,
    /// The agents that the base branch defines.
    pub agents: Vec<Agent>,
    /// The base branch's template for a pull request's description.
    pub pull_template: Option<String>,
}

impl RemoteState {
    /// A larger template would crowd out the description, and is not used.
    pub const MAX_PULL_TEMPLATE_BYTES: u64 = 20_000;
}

/// A change that CAF itself makes to the task folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edit {
    Write(Artifact, String),
    Remove(Artifact),
}

/// What an agent's turn left behind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentChanges {
    pub snapshot: Snapshot,
    /// The task folder's files whose change was outside the scope and was undone, each with a diff of at most 4,000 bytes.
    pub undone: Vec<(Artifact, String)>,
    /// The first [`AgentChanges::MOST_NAMED`] of all the paths whose change was undone.
    pub out_of_scope: Vec<String>,
    /// Changes inside the scope that the snapshot cannot hold faithfully, and leaves out.
    pub left_out: Vec<LeftOut>,
}

impl AgentChanges {
    pub const MOST_NAMED: usize = 20;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub why: Uncommittable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uncommittable {
    NestedRepository,
    InsideSubmodule,
    /// It belongs in Git LFS, and git-lfs is not installed.
    NeedsLfs,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pushed {
    /// The branch is at the commit or, if somebody has built on it since, past it.
    Done,
    /// The branch has commits that ours lacks.
    Behind,
    /// Nothing was pushed: the branch has been deleted.
    BranchGone,
    /// Nothing was pushed: ours builds on commits that a force-push has removed, from the branch or from the base.
    Rewritten,
    /// The host refused a new branch, in these words, only because its CI files are those of an older base.
    OutdatedBase(String),
    /// Nothing was pushed: these files, or `commit message`, hold one of CAF's credentials.
    HoldsCredential(Vec<String>),
    /// Nothing was pushed, and nothing will be until the change is smaller. With the server's words.
    TooLarge(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merged {
    /// `parent` and `head` are the merge commit.
    Clean {
        snapshot: Snapshot,
        /// The tip of the ticket's branch, which it builds on.
        theirs: Option<CommitId>,
    },
    Conflict {
        paths: Vec<String>,
    },
}

/// A commit, as a log lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedCommit {
    pub id: CommitId,
    /// The author's time, in whole seconds. A rebase keeps it.
    pub at: Timestamp,
    pub message: String,
}
