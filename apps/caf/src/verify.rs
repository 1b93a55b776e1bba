use std::path::Path;

use caf_adapters::sandbox::Sandbox;
use caf_domain::{CommandEnd, Evidence, Failure, Project, TaskFiles};
use caf_ports::{CancellationToken, CommandRunner, Result, Site};

use crate::config::{Config, ProjectConfig};
use crate::site::{passing_site, sandbox_settings};

/// Runs the project's set-up hook, its checks and those of the spec in `files` on the checkout at `root`, with no agent
/// and no store.
///
/// The commands run in the sandbox that `config` describes, and may write in `root`. Their package caches go in the
/// project's workspace.
pub async fn verify(
    config: &Config,
    entry: &ProjectConfig,
    root: &Path,
    files: &TaskFiles,
    stop: &CancellationToken,
) -> Result<Evidence> {
    let config = Config { projects: vec![entry.clone()], ..config.clone() };
    let mut settings = sandbox_settings(&config, config.redactor());
    // Nothing here makes these files, so one that is absent cannot leak.
    settings.private_paths.retain(|path| path.exists());
    let sandbox = Sandbox::new(settings).await?;

    let (mut site, _scratch) = passing_site(entry, root)?;
    // The person's own git would run a hook or setting that was planted there. A link could open any folder.
    site.readable.extend(Some(root.join(".git")).filter(|git| !git.is_symlink()));
    set_up(&sandbox, &site, &entry.project, stop).await?;
    caf_worker::verify(&sandbox, &site, &entry.project, files, stop).await
}

async fn set_up(sandbox: &Sandbox, site: &Site, project: &Project, stop: &CancellationToken) -> Result<()> {
    let Some(command) = project.setup_command() else { return Ok(()) };
    let run = sandbox.run(site, &command, stop).await?;
    match run.end {
        CommandEnd::Exited(0) | CommandEnd::Interrupted => Ok(()),
        CommandEnd::Exited(code) => Err(Failure::refused(format!("The set-up exited {code}:\n{}", run.tail))),
        CommandEnd::TimedOut => Err(Failure::refused(format!("The set-up ran out of time:\n{}", run.tail))),
    }
}
