//! `caf demo`: the real engine, git and checks, with scripted agents.

mod agents;
mod server;

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agents::{PROGRAM, PROGRAM_BEFORE, ScriptedAgents};
use caf_domain::{Project, Request, RunResult, TicketKey};
use caf_orchestrator::config::ProjectConfig;
use caf_orchestrator::{Caf, Config};
use caf_ports::{Clock, SystemClock};
use server::DemoServer;

use super::error::{Context, Error, Exit, Result};
use super::live::Live;
use super::local::{Wording, local_host, print_pull};
use super::repository::{Repository, run_git};
use super::setup;
use super::terminal::tell;

const TICKET: &str = "Free shipping from 50\n\nOrders of 50 or more should ship free. Smaller ones keep the flat rate.";

const OPENING: &str = "\
One ticket, \"Free shipping from 50\", in a temporary repository.
The agents are scripted: no model is called and nothing is paid. The engine, git and the checks are real.
The implementer will get it wrong and report success. Watch CAF catch that.
";

const CLOSING: &str = "
That is the pull request. The implementer's first try claimed AC-2 and missed it; CAF ran the check and sent the work back.
With real agents, in your own repository: caf run \"what should change\"";

pub async fn run(serve: bool) -> Result<Exit> {
    let shutdown = setup::shutdown_on_signal()?;
    let folder = tempfile::Builder::new().prefix("caf-demo-").tempdir().context("cannot make a temporary folder")?;
    let repository = sample_repository(&folder.path().join("shop")).await?;
    let key: TicketKey = "DEMO-1".parse()?;

    let clone_url = repository.git_dir.to_string_lossy();
    let mut project = Project::new(key.prefix().parse()?, "demo/shop".parse()?, clone_url, "main");
    // All commands come from the demo's script, so no sandbox is needed, and the demo works on machines without one.
    project.policy.sandboxed = false;
    project.policy.allowed_commands = vec![format!("sh {PROGRAM} *")];
    project.checks = vec![format!("sh -n {PROGRAM}")];
    // One agent at a time is easier to follow.
    project.policy.reviews_early = false;
    let mut config = Config::new(folder.path().join("data/caf.sqlite"), folder.path());
    config.projects.push(ProjectConfig::new(project, folder.path().join("work")));
    config.workspace.spare_checkouts = false;
    setup::start_quiet_log(&config);
    let server = if serve { Some(DemoServer::open(&mut config).await?) } else { None };

    let pace = match std::io::stderr().is_terminal() {
        _ if serve => Duration::from_secs(5),
        true => Duration::from_millis(900),
        false => Duration::ZERO,
    };
    let (local, live) = (Arc::new(local_host(&repository)), Arc::new(Live::default()));
    let caf = Caf::open(config).await?.with_agents(Arc::new(ScriptedAgents::new(key.clone(), pace)));
    let caf = caf.with_tracker(local.clone()).with_git_host(local.clone()).with_observer(live.clone());
    let worker = caf.worker().await?;

    tell(OPENING);
    let brief = Wording::of_text(TICKET)?.into_brief(&key, Vec::new());
    caf.submit(&key, Request::Ready { brief, at: SystemClock.now() }).await?;
    let ticket = async {
        live.drive(&worker, &key, None, &shutdown).await?;
        print_pull(&local)?;
        let result = caf.history().run(&key).await?.and_then(|run| run.result());
        if result == Some(RunResult::Succeeded) {
            tell(CLOSING);
        }
        Ok(result)
    };
    if let Some(server) = server {
        return server.show(&caf, &worker, ticket, &shutdown).await.map(|()| Exit::Done);
    }
    match ticket.await? {
        Some(RunResult::Succeeded) => Ok(Exit::Done),
        Some(_) => Err(Error::new("the demo did not finish", "the lines above say why; it needs git and sh")),
        None => Ok(Exit::Interrupted),
    }
}

async fn sample_repository(root: &Path) -> Result<Repository> {
    let written = std::fs::create_dir(root).and_then(|()| std::fs::write(root.join(PROGRAM), PROGRAM_BEFORE));
    written.context("cannot write the sample")?;
    let commit = ["-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "commit", "-m", "Add shipping"];
    for arguments in [&["init", "--template=", "-b", "main"][..], &["add", PROGRAM], &commit] {
        // Ignore the user's git config, which might sign commits or run hooks.
        let environment = [("GIT_CONFIG_NOSYSTEM".into(), "1".into())];
        run_git(root, arguments, environment).await?.context("cannot make the sample repository")?;
    }
    Ok(Repository { root: root.to_owned(), git_dir: root.join(".git") })
}
