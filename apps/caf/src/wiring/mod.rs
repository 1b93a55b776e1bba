//! Makes each adapter from the config.

#[cfg(any(feature = "server", feature = "doctor"))]
mod disk;
mod machine;
mod runners;
mod services;
mod storage;

use caf_domain::Failure;
use caf_ports::Result;
#[cfg(feature = "server")]
pub use disk::Disk;
pub use machine::Machine;
pub use services::Services;
#[cfg(feature = "server")]
pub use services::webhooks;
pub use storage::{Storage, open as open_storage};
#[cfg(feature = "doctor")]
pub use {
    disk::probe as probe_disk,
    machine::git,
    runners::{claude_runner, claude_settings, codex_runner, codex_settings},
};

use crate::Config;

/// Fails if a service is configured but its cargo feature is off, since it would otherwise be ignored.
pub fn check_features(config: &Config) -> Result<()> {
    let lacking = [
        ("github", config.github.is_some() && !cfg!(feature = "github")),
        ("gitlab", config.gitlab.is_some() && !cfg!(feature = "gitlab")),
        ("linear", config.linear.is_some() && !cfg!(feature = "linear")),
        ("jira", config.jira.is_some() && !cfg!(feature = "jira")),
        ("slack", config.slack.is_some() && !cfg!(feature = "slack")),
        ("telegram", config.telegram.is_some() && !cfg!(feature = "telegram")),
        ("redis", config.redis.is_some() && !cfg!(feature = "redis")),
    ];
    match lacking.into_iter().find(|(_, is_lacking)| *is_lacking) {
        Some((name, _)) => Err(missing_feature(name)),
        None => Ok(()),
    }
}

fn missing_feature(name: &str) -> Failure {
    Failure::refused(format!("`Config::{name}` needs caf-orchestrator's `{name}` feature."))
}
