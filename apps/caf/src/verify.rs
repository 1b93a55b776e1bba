use std::path::Path;
use std::sync::Arc;

use caf_adapters::sandbox::{InPlace, Sandbox};
use caf_domain::toolchain::{self, Toolchain};
use caf_domain::{Evidence, Files, TaskFiles, Work};
use caf_ports::{CancellationToken, CheckTrees, CommandRunner, Result};
use tempfile::TempDir;

use crate::config::{Config, ProjectConfig};
use crate::site::{passing_site, sandbox_settings};

/// Runs the project's set-up, its checks and those of the spec in `files` on the checkout at `root`, with no agent and
/// no store. What the project leaves unset is worked out from the checkout's files.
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
    let (sandbox, checkout, _scratch) = open(config, entry, root).await?;
    caf_worker::verify(Arc::new(checkout), Arc::new(sandbox), &entry.project, files, stop).await
}

/// The commands that [`verify`] would run at `root`, and the files that they were worked out from. Nothing is run.
pub async fn toolchain(config: &Config, entry: &ProjectConfig, root: &Path) -> Result<(Toolchain, Files)> {
    let (sandbox, checkout, _scratch) = open(config, entry, root).await?;
    let files = checkout.sources(&Work::uncommitted(), Arc::new(toolchain::is_input)).await?.change;
    Ok((Toolchain::of(&entry.project, &files, &sandbox.tools().await), files))
}

async fn open(config: &Config, entry: &ProjectConfig, root: &Path) -> Result<(Sandbox, InPlace, TempDir)> {
    let config = Config { projects: vec![entry.clone()], ..config.clone() };
    let mut settings = sandbox_settings(&config, config.redactor());
    // Nothing here makes these files, so one that is absent cannot leak.
    settings.private_paths.retain(|path| path.exists());
    let (mut site, scratch) = passing_site(entry, root)?;
    // The person's own git would run a hook or setting that was planted there. A link could open any folder.
    site.readable.extend(Some(root.join(".git")).filter(|git| !git.is_symlink()));
    Ok((Sandbox::new(settings).await?, InPlace::new(site), scratch))
}
