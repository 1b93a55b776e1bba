//! Runs one ticket with an agent program of your own, inside CAF's sandbox.
//!
//! ```sh
//! cargo run --example own_runner -- PROGRAM REPOSITORY BRANCH "Export orders as CSV"
//! ```
//!
//! Each agent is started as `PROGRAM --agent NAME`, with its prompt on standard input and its instructions in
//! `$HOME/definition.md`. The work lands on the repository's branch `ai-agent/OWN-1`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use caf_orchestrator::adapters::local::Local;
use caf_orchestrator::adapters::sandbox::{AgentSandbox, Program};
use caf_orchestrator::config::ProjectConfig;
use caf_orchestrator::domain::{
    AgentCall, AgentEnd, AgentExit, CommandEnd, CommitId, Cost, Failure, Project, TicketKey, text,
};
use caf_orchestrator::ports::{AgentRunner, AgentStart, CancellationToken, Result, Site, async_trait};
use caf_orchestrator::{Caf, Config, NewTicket};

pub struct OwnRunner {
    pub sandbox: AgentSandbox,
    pub command: PathBuf,
}

#[async_trait]
impl AgentRunner for OwnRunner {
    /// This program keeps no conversation. One that does would look in `sandbox.earlier_home(site, call)`.
    async fn can_continue(&self, _: &Site, _: &AgentCall) -> bool {
        false
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let (began, call) = (Instant::now(), start.call);
        // The home is new, so no agent can have put a symlink in the place of this file.
        let home = self.sandbox.home(&start).await?;
        std::fs::write(home.path().join("definition.md"), start.definition).map_err(Failure::crashed)?;

        let program = Program::new(&self.command).args(["--agent", call.agent.name()]).stdin(call.prompt.as_str());
        let exit = self.sandbox.run(&start, &home, program, |line| (start.transcript)(&format!("{line}\n"))).await?;
        let end = match exit.end {
            CommandEnd::Exited(0) => AgentEnd::Succeeded,
            CommandEnd::Exited(code) => AgentEnd::Crashed { message: format!("exit {code}: {}", exit.stderr) },
            CommandEnd::TimedOut => AgentEnd::TimedOut,
            CommandEnd::OverLimit(limit) => AgentEnd::OverLimit(limit),
            CommandEnd::Interrupted => AgentEnd::Interrupted,
        };
        Ok(AgentExit { end, cost: Cost::default(), continued: false, took: began.elapsed() })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [program, repository, branch, title] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: own_runner PROGRAM REPOSITORY BRANCH TITLE".into());
    };
    let state = tempfile::tempdir()?;
    let caf = open(program.as_ref(), repository.as_ref(), branch, state.path()).await?;
    let key: TicketKey = "OWN-1".parse()?;
    let ticket = NewTicket::new(key.clone(), Local::issue(&key), title);
    println!("{key}: {}", text::status(&caf.run(ticket, &CancellationToken::new()).await?));
    Ok(())
}

/// An installation for the tickets `OWN-n`, which keeps its database and checkouts in `state`.
pub async fn open(program: &Path, repository: &Path, branch: &str, state: &Path) -> Result<Caf, Box<dyn Error>> {
    let repository = std::path::absolute(repository)?;
    let project = Project::new("OWN".parse()?, "local/own".parse()?, repository.to_string_lossy(), branch);
    let mut config = Config::new(state.join("data/caf.sqlite"), state);
    config.projects.push(ProjectConfig::new(project, state.join("work")));
    config.workspace.spare_checkouts = false;

    let local = Arc::new(Local::new(move |branch| tip(&repository, branch)));
    let caf = Caf::open(config).await?.with_tracker(local.clone()).with_git_host(local);
    let runner = OwnRunner { sandbox: caf.sandbox().await?, command: program.into() };
    Ok(caf.with_agents(Arc::new(runner)))
}

fn tip(repository: &Path, branch: &str) -> Option<CommitId> {
    let output = Command::new("git").current_dir(repository).args(["rev-parse", branch, "--"]).output().ok()?;
    String::from_utf8_lossy(&output.stdout).lines().next()?.parse().ok()
}
