use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::reports::{Expect, NamedTest};
use crate::{CommandEnd, CommandRun, Work};

/// What CAF saw when it ran the checks and criteria itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `None` for one of the project's checks.
    pub criterion: Option<String>,
    pub command: String,
    /// The test that `command` runs, if it is the project's test command.
    pub test: Option<NamedTest>,
    pub expect: Expect,
    pub showing: Showing,
    pub change: Option<CommandRun>,
    pub base: Option<CommandRun>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Showing {
    /// It fails on the base and passes on the change.
    Proven,
    PassesOnBaseToo,
    /// Nothing is known of the base.
    Passed,
    Failed,
    /// A check of the project's that the change did not break.
    FailsOnBaseToo,
    /// Holds the reason, as a clause.
    NoVerdict(String),
}

impl Finding {
    /// What people know it by: a test's command can be a long script.
    pub fn title(&self) -> String {
        match &self.test {
            Some(NamedTest { file, name: Some(name) }) => format!("{file}::{name}"),
            Some(NamedTest { file, name: None }) => file.clone(),
            None => self.command.clone(),
        }
    }
}

impl Showing {
    pub fn words(&self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::PassesOnBaseToo => "passes on the base too",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::FailsOnBaseToo => "not checked",
            Self::NoVerdict(_) => "no verdict",
        }
    }

    pub(crate) fn is_pass(&self) -> bool {
        matches!(self, Self::Proven | Self::PassesOnBaseToo | Self::Passed)
    }
}

impl Evidence {
    pub fn failed(&self) -> bool {
        self.showing(&Showing::Failed).next().is_some()
    }

    pub(crate) fn showing<'a>(&'a self, showing: &'a Showing) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |finding| finding.showing == *showing)
    }

    /// Something that passed in `earlier`, an examination of the same commands, no longer does.
    pub(crate) fn is_worse_than(&self, earlier: &Self) -> bool {
        let mut pairs = self.findings.iter().zip(&earlier.findings);
        self.failed() || pairs.any(|(now, then)| then.showing.is_pass() && !now.showing.is_pass())
    }

    /// `evidence.json`. It is part of the commit that it speaks of, so it names that commit's code, not its id.
    pub(crate) fn to_json(&self, work: &Work) -> String {
        let run = |run: &CommandRun| {
            let exit_code = if let CommandEnd::Exited(code) = run.end { Some(code) } else { None };
            json!({"exitCode": exit_code, "durationMs": run.took.as_millis(), "outputTail": run.tail})
        };
        let finding = |finding: &Finding| {
            json!({
                "criterion": finding.criterion,
                "command": finding.command,
                "test": finding.test,
                "result": finding.showing.words(),
                "reason": if let Showing::NoVerdict(why) = &finding.showing { Some(why) } else { None },
                "onChange": finding.change.as_ref().map(run),
                "onBase": finding.base.as_ref().map(run),
            })
        };
        let findings: Vec<_> = self.findings.iter().map(finding).collect();
        format!("{:#}\n", json!({"version": 1, "baseCommit": work.base, "codeTree": work.code, "findings": findings}))
    }
}
