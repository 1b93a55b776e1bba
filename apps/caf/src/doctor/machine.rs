//! Git, the sandbox, `claude` and its credential.

use caf_adapters::claude::{ANTHROPIC, ClaudeRunner};
use caf_adapters::sandbox::{Enforcer, Sandbox};
use caf_adapters::web::Http;
use caf_domain::Failure;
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
        let tried = try_claude(config, sandbox, reporter).await;
        reporter.need("claude", tried);
    }
    let claude = wiring::claude_settings(config);
    match reporter.need("model", claude.credential.is_accepted(&Http::default(), ANTHROPIC).await) {
        Some(true) => reporter.note("model", Good, "the credential is accepted"),
        Some(false) => reporter.note(
            "model",
            Doubtful,
            "The credential could not be tested without a paid request. Watch the first run.",
        ),
        None => {}
    }
    sandbox
}

async fn try_claude(config: &Config, sandbox: &Sandbox, reporter: &mut Reporter<'_>) -> Result<()> {
    let Some(entry) = config.projects.first() else { return Ok(()) };
    let root =
        tempfile::tempdir().map_err(|error| Failure::crashed(format!("There is no temporary folder: {error}")))?;
    let (site, _scratch) = passing_site(entry, root.path())?;
    let claude = ClaudeRunner::new(wiring::claude_settings(config), sandbox).map_err(Failure::refused)?;
    reporter.note("claude", Good, claude.version(&site).await?);
    Ok(())
}
