//! `caf inspect` and `caf verify`: a task folder, with no agent.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use caf_domain::{Artifact, Inspection, TaskFile, TaskFiles, text};
use caf_orchestrator::Config;
use caf_orchestrator::config::ProjectConfig;
use caf_orchestrator::load::Role;

use super::args::Hosts;
use super::error::{Context, Error, Exit, Result};
use super::local::{configured_project, lacking_enforcers, plain_project, user_cache};
use super::repository::Repository;
use super::setup;
use super::terminal::{print, print_json, tell};

const HINT: &str = "name one ticket's folder, such as .caf/tasks/SHOP-7";

pub fn inspect(dir: &Path, json: bool) -> Result<Exit> {
    let inspection = Inspection::of(&read_folder(dir)?);
    if json {
        print_json(&inspection)?
    } else {
        print(&inspection.to_string())?
    }
    Ok(Exit::Done)
}

pub async fn verify(config_file: Option<&Path>, dir: &Path, hosts: &Hosts, no_sandbox: bool) -> Result<Exit> {
    let files = read_folder(dir)?;
    files.text(Artifact::Requirements).map_err(|why| Error::new(format!("there is no spec to verify: {why}"), HINT))?;
    let repository = Repository::around(dir).await?;
    let cache = user_cache(&repository)?;
    let mut config = match setup::has_config(config_file) {
        true => setup::load(config_file, Role::Operator)?.config,
        false => {
            let config = Config::new(cache.join("no-database"), &cache);
            setup::start_quiet_log(&config);
            config
        }
    };
    // Don't hide the config from the sandbox: in CI it is part of the checkout, and it holds no credential.
    config.sandbox.private_paths.retain(|path| path.file_name() != setup::config_file(config_file).file_name());
    let mut entry = project_of(&repository, &config).await?;
    entry.workspace = cache;
    if no_sandbox {
        // With `--no-sandbox`, the user trusts this spec's commands.
        (entry.project.policy.sandboxed, entry.project.policy.allowed_commands) = (false, vec!["*".into()]);
    }
    hosts.apply_to(&mut entry.project);
    if entry.project.policy.sandboxed {
        lacking_enforcers(entry.project.policy.open_network).await?;
    }

    // Skip the set-up if the checkout seems set up already: `npm ci` would replace what the user has installed.
    if let Some(setup) = caf_orchestrator::toolchain(&config, &entry, &repository.root).await?.0.setup {
        if repository.has_ignored_files().await? {
            tell(&format!("This checkout has ignored files, so CAF assumes that it is set up. Skipped: {setup}"));
            entry.project.setup = Some(String::new());
        } else {
            tell(&format!("Set-up: {setup}"));
        }
    }

    let stop = setup::shutdown_on_signal()?;
    let evidence = caf_orchestrator::verify(&config, &entry, &repository.root, &files, &stop).await;
    if stop.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    let evidence = evidence?;
    print(&(text::evidence_plain(&evidence) + &text::unrun_plain(&files, &evidence)))?;
    Ok(if evidence.failed() { Exit::Failed } else { Exit::Done })
}

async fn project_of(repository: &Repository, config: &Config) -> Result<ProjectConfig> {
    if let Some(entry) = configured_project(repository, config).await? {
        return Ok(entry.clone());
    }
    if !config.projects.is_empty() {
        tell("This checkout matches no project in the config, so CAF works out the commands from its files.");
    }
    plain_project(repository, "HEAD")
}

fn read_folder(dir: &Path) -> Result<TaskFiles> {
    fs::read_dir(dir).map_err(|error| Error::new(format!("cannot read {}: {error}", dir.display()), HINT))?;
    let mut files = TaskFiles::default();
    for artifact in Artifact::ALL {
        let path = dir.join(artifact.file_name());
        match fs::symlink_metadata(&path).and_then(|found| read_file(&path, &found)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            read => drop(files.0.insert(artifact, read.context(format_args!("cannot read {}", path.display()))?)),
        }
    }
    if files.0.is_empty() {
        return Err(Error::new(format!("{} contains no spec or report", dir.display()), HINT));
    }
    Ok(files)
}

fn read_file(path: &Path, found: &Metadata) -> io::Result<TaskFile> {
    Ok(match found.len() {
        _ if !found.is_file() => TaskFile::NotPlain,
        size if size > Artifact::MAX_BYTES => TaskFile::TooLarge,
        _ => TaskFile::from_bytes(&fs::read(path)?),
    })
}
