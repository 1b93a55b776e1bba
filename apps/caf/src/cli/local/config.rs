//! The config of one `caf run`.

use std::path::Path;
use std::time::Duration;

use caf_domain::Runner;
use caf_orchestrator::config::ProjectConfig;
use caf_orchestrator::load::{self, Role};
use caf_orchestrator::{Caf, Config};
use caf_ports::CancellationToken;

use super::project::{Choices, configured_project, plain_project};
use super::{Records, machine};
use crate::cli::args::Run;
use crate::cli::error::{Error, Result};
use crate::cli::repository::Repository;
use crate::cli::setup;

/// After a kill, `--resume` waits this long for the lease to expire. It can be short, since the ticket's file lock
/// keeps other processes out.
const LEASE: Duration = Duration::from_secs(3);

/// Builds the config for a run from `base_branch`, and checks that everything it needs works.
pub async fn configure(
    args: &Run,
    choices: &Choices,
    repository: &Repository,
    base_branch: &str,
    shutdown: &CancellationToken,
) -> Result<Config> {
    let no_commit =
        || Error::new(format!("branch {base_branch} has no commit to start from"), "commit your files to it first");
    repository.tip(base_branch).await?.ok_or_else(no_commit)?;
    let mut entry = plain_project(repository, base_branch)?;
    let mut config = Config::new(Records::of(repository).database(), &entry.workspace);
    if let Some(file) = &choices.config {
        adopt(file, repository, &mut config, &mut entry).await?;
    }
    choices.apply_to(&mut entry.project);
    let policy = &mut entry.project.policy;
    // Don't limit resumes: the user asks for each one by hand.
    policy.resumes = u32::MAX;
    policy.sandboxed =
        policy.sandboxed && !args.no_sandbox && machine::keeps_sandbox(policy.open_network, shutdown).await?;
    entry.pass_env.extend(machine::passed_variables(&args.openings)?);

    config.projects.push(entry);
    machine::open_paths(&args.openings, &mut config.sandbox)?;
    if config.uses(Runner::Claude) {
        config.claude = machine::own_claude(args.claude.as_deref(), config.claude)?;
    }
    choices.runners.configure_codex(&mut config, setup::variable("CODEX_API_KEY"));
    check_price(&config)?;
    (config.lease, config.poll_interval, config.workspace.spare_checkouts) = (LEASE, None, false);
    setup::start_quiet_log(&config);
    Caf::check(&config).await?;
    Ok(config)
}

/// Says so in the terms of the command line, before the config's own check does.
fn check_price(config: &Config) -> Result<()> {
    match config
        .codex
        .as_ref()
        .filter(|codex| config.uses(Runner::Codex) && config.prices.given(&codex.model).is_none())
    {
        Some(codex) if config.validate().is_err() => {
            let hint =
                format!("give --codex-price INPUT,CACHED,OUTPUT, or set budget.prices.{} in a config", codex.model);
            Err(Error::new(format!("{} has no price, so no budget would hold", codex.model), hint))
        }
        _ => Ok(()),
    }
}

/// Copies a service config's project, agent and sandbox settings, but not its trackers, storage or workspace.
async fn adopt(file: &Path, repository: &Repository, config: &mut Config, entry: &mut ProjectConfig) -> Result<()> {
    let service = load::load(file, &setup::environment(), Role::Operator)?.config;
    let only = service.projects.first().filter(|_| service.projects.len() == 1);
    let hint = "add a git remote that points at one of those projects, or leave out --config";
    let unknown = || Error::new(format!("this repository matches no project in {}", file.display()), hint);
    let theirs = configured_project(repository, &service).await?.or(only).ok_or_else(unknown)?.clone();

    let own = std::mem::replace(&mut entry.project, theirs.project);
    entry.project.name = own.name;
    entry.project.prefix = own.prefix;
    entry.project.repo = own.repo;
    entry.project.clone_url = own.clone_url;
    entry.project.base_branch = own.base_branch;
    entry.project.spec_gate_labels = own.spec_gate_labels;
    (entry.pass_env, entry.setup_env) = (theirs.pass_env, theirs.setup_env);
    (config.claude, config.prices, config.sandbox) = (service.claude, service.prices, service.sandbox);
    config.codex = service.codex;
    config.sandbox.private_paths.push(service.database);
    config.other_credentials = service.other_credentials;
    let own = std::mem::replace(&mut config.workspace, service.workspace);
    (config.workspace.dir, config.workspace.persistent) = (own.dir, own.persistent);
    Ok(())
}
