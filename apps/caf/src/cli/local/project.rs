//! The project settings for the user's repository.

use std::path::{Path, PathBuf};

use caf_domain::{Project, UniqueId};
use caf_orchestrator::Config;
use caf_orchestrator::config::ProjectConfig;
use figment::Figment;
use figment::providers::Serialized;
use serde::{Deserialize, Serialize};

use super::records::prefix;
use crate::cli::args::{Commands, Hosts, Run};
use crate::cli::error::Result;
use crate::cli::repository::Repository;
use crate::cli::runners::Runners;
use crate::cli::setup::user_folder;

/// The config, commands and hosts that the user gave, in this run or an earlier one of the ticket.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Choices {
    /// Absolute.
    pub config: Option<PathBuf>,
    commands: Commands,
    #[serde(default)]
    hosts: Hosts,
    #[serde(default)]
    pub runners: Runners,
}

impl Choices {
    /// Merges in this run's options. Its commands override earlier ones, and its hosts are added to them.
    pub fn updated(self, config: Option<&Path>, given: &Run) -> Result<Self> {
        let (earlier, commands) = (Serialized::defaults(self.commands), Serialized::defaults(&given.commands));
        let mut hosts = self.hosts;
        hosts.allowed.retain(|earlier| !given.hosts.allowed.contains(earlier));
        hosts.allowed.extend(given.hosts.allowed.iter().cloned());
        hosts.open_network |= given.hosts.open_network;
        let config = config.map(std::path::absolute).transpose()?.or(self.config);
        Ok(Self {
            config,
            commands: Figment::from(earlier).merge(commands).extract()?,
            hosts,
            runners: self.runners.then(&given.runners),
        })
    }

    pub fn apply_to(&self, project: &mut Project) {
        self.hosts.apply_to(project);
        self.runners.apply_to(project);
        let Commands { setup, mut checks, test_command } = self.commands.clone();
        project.setup = setup.map(|setup| setup.trim().into()).or(project.setup.take());
        if test_command.is_some() {
            // A project has one or the other.
            project.test_runners.take_if(|runners| !runners.is_empty());
            project.test_command = test_command;
        }
        if !checks.is_empty() {
            checks.retain(|check| !check.trim().is_empty());
            (project.checks, project.works_out_checks) = (checks, false);
        }
    }
}

/// A project with no config, whose commands are all detected from its files.
pub fn plain_project(repository: &Repository, base_branch: &str) -> Result<ProjectConfig> {
    let (repo, clone_url) = (format!("local/{}", name_of(repository)).parse()?, repository.git_dir.to_string_lossy());
    Ok(ProjectConfig::new(Project::new(prefix(), repo, clone_url, base_branch), user_cache(repository)?))
}

/// The first configured project that matches one of the repository's remotes.
pub async fn configured_project<'a>(repository: &Repository, config: &'a Config) -> Result<Option<&'a ProjectConfig>> {
    for entry in &config.projects {
        if repository.is_clone_of(&entry.project.repo).await? {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// This repository's own folder in the user's cache.
pub fn user_cache(repository: &Repository) -> Result<PathBuf> {
    let cache = user_folder("XDG_CACHE_HOME", ".cache")?;
    Ok(cache.join("caf").join(UniqueId::derive(&repository.git_dir.to_string_lossy()).to_string()))
}

/// The folder's name, in the characters that a repository's name may have.
fn name_of(repository: &Repository) -> String {
    let name = repository.root.file_name().unwrap_or("repository".as_ref()).to_string_lossy();
    name.chars().take(100).map(|c| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' }).collect()
}
