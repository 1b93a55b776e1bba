//! Git, the sandbox, `claude` and its credential.

use std::collections::BTreeSet;

use caf_adapters::claude::ClaudeRunner;
use caf_adapters::sandbox::{Enforcer, Sandbox};
use caf_adapters::web::Http;
use caf_domain::{Failure, Project, Purpose, ShellCommand};
use caf_ports::{CancellationToken, CommandRunner, Result, Site};

use super::Chart;
use super::Health::{Doubtful, Good};
use crate::site::{passing_site, sandbox_settings};
use crate::{Config, wiring};

const ANTHROPIC: &str = "https://api.anthropic.com";

pub(super) async fn examine(config: &Config, chart: &mut Chart<'_>) {
    if let Some(version) = chart.need("git", async { wiring::git(config, config.redactor())?.check().await }.await) {
        match version.check_merges() {
            Ok(()) => chart.note("git", Good, version.to_string()),
            Err(lack) => chart.note("git", Doubtful, lack.message),
        }
    }
    if let Some(sandbox) = chart.need("sandbox", Sandbox::new(sandbox_settings(config, config.redactor())).await) {
        match sandbox.enforcer() {
            Enforcer::Off => {
                chart.note("sandbox", Doubtful, format!("{}. Set sandbox.mode to enforce.", sandbox.describe()));
            }
            _ => chart.note("sandbox", Good, sandbox.describe()),
        }
        let tried = try_programs(config, &sandbox, chart).await;
        chart.need("claude", tried);
    }
    let claude = wiring::claude_settings(config);
    match chart.need("model", claude.credential.is_accepted(&Http::default(), ANTHROPIC).await) {
        Some(true) => chart.note("model", Good, "the credential is accepted"),
        Some(false) => {
            chart.note("model", Doubtful, "The credential could not be tried for free. Watch the first run.")
        }
        None => {}
    }
}

async fn try_programs(config: &Config, sandbox: &Sandbox, chart: &mut Chart<'_>) -> Result<()> {
    let root =
        tempfile::tempdir().map_err(|error| Failure::crashed(format!("There is no temporary folder: {error}")))?;
    for (position, entry) in config.projects.iter().enumerate() {
        let (site, _scratch) = passing_site(entry, root.path())?;
        let missing = missing_programs(sandbox, &site, &entry.project).await?;
        if !missing.is_empty() {
            let name = &entry.project.name;
            let cure = "Unless the set-up installs them, put them on CAF's PATH.";
            chart.note("tools", Doubtful, format!("The sandbox lacks programs that {name} uses: {missing}. {cure}"));
        }
        if position == 0 {
            let claude = ClaudeRunner::new(wiring::claude_settings(config), sandbox).map_err(Failure::refused)?;
            chart.note("claude", Good, claude.version(&site).await?);
        }
    }
    Ok(())
}

/// Of the plain names with which the project's set-up and checks start.
async fn missing_programs(sandbox: &Sandbox, site: &Site, project: &Project) -> Result<String> {
    let first_words = project.setup.iter().chain(&project.checks).filter_map(|script| script.split_whitespace().next());
    let is_plain = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let programs: BTreeSet<_> = first_words.filter(is_plain).collect();
    let script = programs.iter().map(|name| format!("command -v '{name}' >/dev/null || echo '{name}'\n")).collect();
    let time_limit = project.policy.command_time_limit;
    let command = ShellCommand { script, purpose: Purpose::Check, time_limit, look_for: Vec::new() };
    let run = sandbox.run(site, &command, &CancellationToken::new()).await?;
    Ok(run.tail.lines().collect::<Vec<_>>().join(", "))
}
