//! The sandbox, and a place for commands that belong to no run.

use std::path::Path;

use caf_adapters::sandbox::{Host, ProjectEnv, SandboxMode, SandboxSettings};
use caf_domain::{Failure, Redactor};
use caf_ports::{Result, Site};
use tempfile::TempDir;

use crate::config::{Config, ProjectConfig};

/// A site at `root` with the project's package caches. It lasts as long as the folder that comes with it.
pub fn passing_site(entry: &ProjectConfig, root: &Path) -> Result<(Site, TempDir)> {
    let caches = entry.workspace.join("caches");
    let scratch = std::fs::create_dir_all(&caches).and_then(|()| tempfile::tempdir());
    let scratch = scratch.map_err(|error| {
        Failure::crashed(format!("Cannot make {} or a temporary folder: {error}", caches.display()))
    })?;
    let site = Site {
        project: entry.project.name.clone(),
        root: root.to_owned(),
        scratch: scratch.path().to_owned(),
        caches,
        readable: Vec::new(),
        busy_lock: scratch.path().join("busy"),
        is_for_checks: false,
    };
    Ok((site, scratch))
}

pub fn sandbox_settings(config: &Config, redactor: Redactor) -> SandboxSettings {
    let is_off = config.projects.iter().all(|entry| !entry.project.policy.sandboxed);
    let variables = config.projects.iter().map(|entry| {
        (entry.project.name.clone(), ProjectEnv { pass: entry.pass_env.clone(), setup: entry.setup_env.clone() })
    });
    SandboxSettings {
        mode: if is_off { SandboxMode::Off } else { SandboxMode::Enforce },
        read_paths: config.sandbox.read_paths.clone(),
        write_paths: config.sandbox.write_paths.clone(),
        private_paths: config.sandbox.private_paths.iter().chain([&config.database]).cloned().collect(),
        host: Host::from_env(std::env::vars_os()),
        projects: variables.collect(),
        redactor,
    }
}
