//! The sandbox, and a place for commands that belong to no run.

use std::path::Path;

use caf_adapters::sandbox::{HostEnv, ProjectEnv, SandboxMode, SandboxSettings};
use caf_domain::{Failure, Redactor};
use caf_ports::{Result, Site};
use tempfile::TempDir;

use crate::config::{ProjectConfig, SandboxConfig};

/// A site at `root` with the project's package caches. Keep the returned scratch folder for as long as it is used.
pub fn passing_site(entry: &ProjectConfig, root: &Path) -> Result<(Site, TempDir)> {
    let caches = entry.workspace.join("caches");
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
    let variables = projects.iter().map(|entry| {
        (entry.project.name.clone(), ProjectEnv { pass: entry.pass_env.clone(), setup: entry.setup_env.clone() })
    });
    SandboxSettings {
        mode: if is_off { SandboxMode::Off } else { SandboxMode::Enforce },
        read_paths: paths.read_paths.clone(),
        write_paths: paths.write_paths.clone(),
        private_paths: paths.private_paths.clone(),
        host: HostEnv::from_env(std::env::vars_os()),
        projects: variables.collect(),
        redactor,
    }
}
