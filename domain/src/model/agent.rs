use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Cost, Invalid, Limit, Timestamp, UniqueId, Usd};

/// The agents that CAF runs, in running order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Agent {
    #[serde(rename = "caf-planner")]
    Planner,
    #[serde(rename = "caf-frontend")]
    Frontend,
    #[serde(rename = "caf-backend")]
    Backend,
    #[serde(rename = "caf-validator")]
    Validator,
    #[serde(rename = "caf-qa")]
    Qa,
    #[serde(rename = "caf-reviewer")]
    Reviewer,
    #[serde(rename = "caf-documentation")]
    Documentation,
}

impl Agent {
    pub const ALL: [Self; 7] =
        [Self::Planner, Self::Frontend, Self::Backend, Self::Validator, Self::Qa, Self::Reviewer, Self::Documentation];

    pub fn name(self) -> &'static str {
        match self {
            Self::Planner => "caf-planner",
            Self::Frontend => "caf-frontend",
            Self::Backend => "caf-backend",
            Self::Validator => "caf-validator",
            Self::Qa => "caf-qa",
            Self::Reviewer => "caf-reviewer",
            Self::Documentation => "caf-documentation",
        }
    }

    /// Where a repository keeps its own definition of this agent, whichever runner it has.
    pub fn definition_path(self) -> String {
        format!(".claude/agents/{self}.md")
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Agent {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        Self::ALL.into_iter().find(|agent| agent.name() == name).ok_or_else(|| Invalid::new(name, "a known agent"))
    }
}

/// The program that runs an agent. Each has its own provider, and so its own usage limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Runner {
    #[default]
    Claude,
    Codex,
}

impl Runner {
    pub const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Runner {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let is_named = |runner: &Self| runner.name().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or_else(|| Invalid::new(name, "claude or codex"))
    }
}

/// One start of an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentCall {
    pub agent: Agent,
    pub prompt: String,
    /// What is new to an agent that has had `prompt`, such as a note or a failed gate. A runner that continues the
    /// conversation sends only this. `prompt` says it too.
    pub reminder: Option<String>,
    /// The same for every attempt at one task, so that a later attempt can go on where the last was cut off.
    pub conversation: UniqueId,
    /// The conversation in which the agent did the work that has now been sent back. A runner may continue that one.
    pub follows: Option<UniqueId>,
    pub runner: Runner,
    pub model: Option<String>,
    pub budget: Usd,
    pub time_limit: Duration,
    pub access: Access,
    pub toolset: Toolset,
    /// It judges the change, so it must load no instructions that the change can have written.
    pub is_gate: bool,
}

/// The tools that an agent's job needs. Every request describes each tool, so fewer cost less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Toolset {
    /// A repository's own agent has all that its definition allows.
    Own,
    /// For writing a spec, code or documentation.
    Working,
    /// For reading a change and writing a report.
    Judging,
}

impl AgentCall {
    /// A call with full access and the definition's own model, such as for a test of a runner.
    pub fn new(
        agent: Agent,
        prompt: impl Into<String>,
        conversation: UniqueId,
        budget: Usd,
        time_limit: Duration,
    ) -> Self {
        let (prompt, access, toolset) = (prompt.into(), Access::Full, Toolset::Own);
        Self {
            agent,
            prompt,
            reminder: None,
            conversation,
            follows: None,
            runner: Runner::default(),
            model: None,
            budget,
            time_limit,
            access,
            toolset,
            is_gate: false,
        }
    }
}

/// What the CLI itself lets an agent do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Full,
    /// Only these shell patterns, writes only under `.caf/tasks/`, and none of the repository's settings.
    Restricted {
        commands: Vec<String>,
    },
}

/// How an agent's process went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentExit {
    pub end: AgentEnd,
    /// Zero if it is not known. When `continued`, it includes the conversation's earlier attempts.
    pub cost: Cost,
    /// It went on with the conversation of an earlier attempt.
    pub continued: bool,
    pub took: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AgentEnd {
    Succeeded,
    /// CAF asked it to stop.
    Interrupted,
    TimedOut,
    /// It spent [`AgentCall::budget`].
    OutOfBudget,
    /// The sandbox ended it.
    OverLimit(Limit),
    /// HTTP 429.
    UsageLimit {
        resets_at: Option<Timestamp>,
    },
    /// HTTP 401 or 403, no credential, or a billing error.
    AccountRefused {
        message: String,
    },
    /// HTTP 404.
    ModelNotFound {
        message: String,
    },
    /// The model's API was overloaded, failing or out of reach.
    ApiOutage {
        message: String,
    },
    Crashed {
        message: String,
    },
}
