//! Agents that follow a script: they write prepared files, and call no model.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use caf_domain::{Agent, AgentCall, AgentEnd, AgentExit, Artifact, Cost, Failure, TicketKey};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};

pub const PROGRAM: &str = "shipping.sh";
pub const PROGRAM_BEFORE: &str = include_str!("sample/shipping.sh");
const PROGRAM_AFTER: &str = include_str!("sample/shipping-fixed.sh");

pub struct ScriptedAgents {
    key: TicketKey,
    /// How long each turn takes, so that a person can follow.
    pace: Duration,
    has_slipped: AtomicBool,
}

impl ScriptedAgents {
    pub fn new(key: TicketKey, pace: Duration) -> Self {
        Self { key, pace, has_slipped: AtomicBool::new(false) }
    }

    /// The files that `agent` writes in its turn, as paths and texts.
    fn turn(&self, agent: Agent) -> Vec<(String, String)> {
        let report = |artifact: Artifact, text: &str| (artifact.path(&self.key), text.to_owned());
        match agent {
            Agent::Planner => vec![
                report(Artifact::Requirements, include_str!("sample/requirements.md")),
                report(Artifact::Tasks, include_str!("sample/tasks.md")),
            ],
            Agent::Backend => {
                // The first try is off by one, and its report claims success all the same.
                let comparison = if self.has_slipped.swap(true, Ordering::Relaxed) { "-ge" } else { "-gt" };
                let program = (PROGRAM.to_owned(), PROGRAM_AFTER.replace("-ge", comparison));
                vec![program, report(Artifact::VerifyReport, include_str!("sample/verify-report.md"))]
            }
            Agent::Validator => vec![report(Artifact::ValidateReport, include_str!("sample/validate-report.md"))],
            Agent::Reviewer => vec![report(Artifact::ReviewNotes, include_str!("sample/review-notes.md"))],
            Agent::Frontend | Agent::Qa | Agent::Documentation => Vec::new(),
        }
    }
}

#[async_trait]
impl AgentRunner for ScriptedAgents {
    async fn can_continue(&self, _: &Site, _: &AgentCall) -> bool {
        false
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let began = Instant::now();
        let exit = |end| AgentExit { end, cost: Cost::default(), continued: false, took: began.elapsed() };
        (start.transcript)("[scripted: no model is called]\n");
        if start.stop.run_until_cancelled(tokio::time::sleep(self.pace)).await.is_none() {
            return Ok(exit(AgentEnd::Interrupted));
        }
        let root = &start.site.root;
        tokio::fs::create_dir_all(root.join(self.key.task_dir())).await.map_err(Failure::crashed)?;
        for (path, text) in self.turn(start.call.agent) {
            (start.transcript)(&format!(
                "> Write: {path}\n{}",
                text.lines().map(|line| format!("  | {line}\n")).collect::<String>()
            ));
            tokio::fs::write(root.join(path), text).await.map_err(Failure::crashed)?;
        }
        Ok(exit(AgentEnd::Succeeded))
    }
}
