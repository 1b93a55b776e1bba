//! Runs a spec's checks on a checkout, with no agent and no database.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caf_adapters::sandbox::{InPlace, Sandbox};
use caf_domain::toolchain::{self, Toolchain};
use caf_domain::{Evidence, Failure, Files, Project, Redactor, TaskFiles, Work};
use caf_ports::{CancellationToken, CheckTrees, CommandRunner, Result, Site};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use crate::config::{Config, ProjectConfig, SandboxConfig};
use crate::site::{passing_site, settings_for};

/// Checks a checkout against a spec, in the sandbox.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verifier {
    /// The set-up, checks and variables. Commands that are left unset are worked out from the checkout's files.
    pub entry: ProjectConfig,
    /// Paths to open or close to the commands.
    pub sandbox: SandboxConfig,
    redactor: Redactor,
}

impl Verifier {
    /// With default rules. Package caches are kept under the folder `workspace`.
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        // Checks read none of these: nothing is cloned, and there is no ticket.
        let (prefix, repo) = "LOCAL".parse().ok().zip("local/checkout".parse().ok()).expect("both are well formed");
        let entry = ProjectConfig::new(Project::new(prefix, repo, "", "HEAD"), workspace);
        Self { entry, sandbox: SandboxConfig::default(), redactor: Redactor::default() }
    }

    /// With the sandbox paths of `config`, whose credentials are hidden in the commands' output.
    fn of(config: &Config, entry: &ProjectConfig) -> Self {
        Self { entry: entry.clone(), sandbox: config.sandbox_with_database(), redactor: config.redactor() }
    }

    /// Runs the project's set-up and checks, and the checks of the spec in `files`. They may write in `root`.
    pub async fn verify(&self, root: &Path, files: &TaskFiles, stop: &CancellationToken) -> Result<Evidence> {
        let (sandbox, site, _scratch) = self.open(root).await?;
        let checkout = if !sandbox.is_landlock() || !root.join(".git").exists() {
            InPlace::new(site)
        } else {
            let copied = spawn_blocking(|| InPlace::in_copy(site)).await.map_err(Failure::crashed)?;
            copied.map_err(|error| Failure::crashed(format!("Cannot copy the checkout: {error}")))?
        };
        caf_worker::verify(Arc::new(checkout), Arc::new(sandbox), &self.entry.project, files, stop).await
    }

    /// The commands that [`Verifier::verify`] would run, and the files that they were worked out from. Nothing is run.
    pub async fn toolchain(&self, root: &Path) -> Result<(Toolchain, Files)> {
        let (sandbox, site, _scratch) = self.open(root).await?;
        let files = InPlace::new(site).sources(&Work::uncommitted(), Arc::new(toolchain::is_input)).await?.change;
        Ok((Toolchain::of(&self.entry.project, &files, &sandbox.tools().await), files))
    }

    async fn open(&self, root: &Path) -> Result<(Sandbox, Site, TempDir)> {
        self.redactor.learn(self.entry.passed_credentials());
        let mut settings = settings_for(std::slice::from_ref(&self.entry), &self.sandbox, self.redactor.clone());
        // A private file that does not exist cannot leak, since nothing here creates it.
        settings.private_paths.retain(|path| path.exists());
        let (mut site, scratch) = passing_site(&self.entry, root)?;
        // `.git` is read-only, or a command could plant a hook for the user's own git to run. A symlink is left out,
        // since it could open any folder.
        site.readable.extend(Some(root.join(".git")).filter(|git| !git.is_symlink()));
        Ok((Sandbox::new(settings).await?, site, scratch))
    }
}

/// [`Verifier::verify`], for a project of an installation: with the sandbox paths and credentials of `config`.
pub async fn verify(
    config: &Config,
    entry: &ProjectConfig,
    root: &Path,
    files: &TaskFiles,
    stop: &CancellationToken,
) -> Result<Evidence> {
    Verifier::of(config, entry).verify(root, files, stop).await
}

/// [`Verifier::toolchain`], for a project of an installation.
pub async fn toolchain(config: &Config, entry: &ProjectConfig, root: &Path) -> Result<(Toolchain, Files)> {
    Verifier::of(config, entry).toolchain(root).await
}
