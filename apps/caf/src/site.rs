//! The sandbox, and a place for commands that belong to no run.

use std::path::Path;

use caf_adapters::sandbox::{HostEnv, Network, ProjectEnv, SandboxMode, SandboxSettings};
use caf_domain::{Failure, Redactor};
use caf_ports::{Result, Site};
use tempfile::TempDir;

use crate::config::{ProjectConfig, SandboxConfig};

/// A site at `root`. Keep the returned scratch folder for as long as it is used.
pub fn passing_site(entry: &ProjectConfig, root: &Path) -> Result<(Site, TempDir)> {
    // Not the tickets' caches: `root` may hold any code, and its set-up writes these.
    let caches = entry.workspace.join("verify-caches");
    let scratch = std::fs::create_dir_all(&caches).and_then(|()| tempfile::tempdir());
    let scratch = scratch.map_err(|error| {
        Failure::crashed(format!("Cannot make {} or a temporary folder: {error}", caches.display()))
    })?;
    let site = Site::new(&entry.project.name, root, scratch.path(), caches, scratch.path().join("busy"));
    Ok((site, scratch))
}

#[cfg(feature = "engine")]
pub fn sandbox_settings(config: &crate::Config, redactor: Redactor) -> SandboxSettings {
    settings_for(&config.projects, &config.sandbox_with_database(), redactor)
}

pub fn settings_for(projects: &[ProjectConfig], paths: &SandboxConfig, redactor: Redactor) -> SandboxSettings {
    let is_off = projects.iter().all(|entry| !entry.project.policy.sandboxed);
    let is_open = projects.iter().all(|entry| entry.project.policy.open_network);
    let variables = projects.iter().map(|ProjectConfig { project, pass_env, setup_env, .. }| {
        let (pass, setup, allow_hosts) = (pass_env.clone(), setup_env.clone(), project.allow_hosts.clone());
        (project.name.clone(), ProjectEnv { pass, setup, allow_hosts })
    });
    SandboxSettings {
        mode: if is_off { SandboxMode::Off } else { SandboxMode::Enforce },
        network: if is_open { Network::Open } else { Network::Allowlist },
        limits: paths.limits,
        read_paths: paths.read_paths.clone(),
        write_paths: paths.write_paths.clone(),
        private_paths: paths.private_paths.clone(),
        host: HostEnv::from_env(std::env::vars_os()),
        projects: variables.collect(),
        redactor,
    }
}
