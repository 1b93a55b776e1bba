//! Git, the sandbox, the runners and their credentials.

use caf_adapters::claude::ANTHROPIC;
use caf_adapters::sandbox::{Enforcer, Sandbox};
use caf_adapters::web::Http;
use caf_domain::{Failure, Runner};
use caf_ports::Result;

use super::Health::{Doubtful, Good};
use super::Reporter;
use crate::site::{passing_site, sandbox_settings};
use crate::{Config, wiring};

/// Returns the sandbox, if it works.
pub(super) async fn examine(config: &Config, reporter: &mut Reporter<'_>) -> Option<Sandbox> {
    if let Some(version) =
        reporter.need("git", async { wiring::git(config, config.redactor(), None)?.check().await }.await)
    {
        match version.check_merges() {
            Ok(()) => reporter.note("git", Good, version.to_string()),
            Err(lack) => reporter.note("git", Doubtful, lack.message),
        }
    }
    let sandbox = reporter.need("sandbox", Sandbox::new(sandbox_settings(config, config.redactor())).await);
    if let Some(sandbox) = &sandbox {
        match sandbox.enforcer() {
            Enforcer::Off => {
                reporter.note("sandbox", Doubtful, format!("{}. Set sandbox.mode to enforce.", sandbox.describe()));
            }
            _ if sandbox.has_private_networks() => reporter.note("sandbox", Good, sandbox.describe()),
            _ => {
                let cure = "With bubblewrap, set sandbox.network to allowlist.";
                reporter.note("sandbox", Doubtful, format!("{}. {cure}", sandbox.describe()));
            }
        }
        reporter.note("limits", Good, sandbox.describe_limits());
    }
    for runner in Runner::ALL.into_iter().filter(|runner| config.uses(*runner)) {
        if let Some(sandbox) = &sandbox
            && let Some(version) = reporter.need(runner.name(), version(runner, config, sandbox).await)
        {
            reporter.note(runner.name(), Good, version);
        }
        let subject = if runner == Runner::Codex { "codex's model" } else { "model" };
        match reporter.need(subject, accepts_credential(runner, config).await) {
            Some(true) => reporter.note(subject, Good, "the credential is accepted"),
            Some(false) => {
                let gap = "The credential could not be tested without a paid request. Watch the first run.";
                reporter.note(subject, Doubtful, gap);
            }
            None => {}
        }
    }
    sandbox
}

/// What the runner says of itself when it is started as an agent is.
async fn version(runner: Runner, config: &Config, sandbox: &Sandbox) -> Result<String> {
    let entry = config.projects.first().ok_or_else(|| Failure::refused("There is no project."))?;
    let root =
        tempfile::tempdir().map_err(|error| Failure::crashed(format!("There is no temporary folder: {error}")))?;
    let (site, _scratch) = passing_site(entry, root.path())?;
    match runner {
        Runner::Codex => wiring::codex_runner(config, sandbox).await?.version(&site).await,
        _ => wiring::claude_runner(config, sandbox)?.version(&site).await,
    }
}

async fn accepts_credential(runner: Runner, config: &Config) -> Result<bool> {
    match runner {
        Runner::Codex => wiring::codex_settings(config)?.is_accepted(&Http::default()).await,
        _ => wiring::claude_settings(config).credential.is_accepted(&Http::default(), ANTHROPIC).await,
    }
}
