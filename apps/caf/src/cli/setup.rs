//! What commands share before they begin: the config, the log and signals.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use caf_orchestrator::load::{self, FILE_NAME, Loaded, Role};
use caf_orchestrator::{Caf, Config};
use caf_ports::CancellationToken;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;

use super::error::{Context, Error, Result};
use super::local::{Records, user_cache};
use super::log;
use super::repository::Repository;

/// Loads the config, and starts the log that it asks for.
pub fn load(file: Option<&Path>, role: Role) -> Result<Loaded> {
    let loaded = load::load(config_file(file), &environment(), role)?;
    log::start(loaded.log_level, loaded.json_logs, loaded.config.redactor());
    Ok(loaded)
}

/// This process's variables, as the loader takes them.
pub fn environment() -> BTreeMap<String, String> {
    let as_text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(as_text).collect()
}

/// One of this process's variables, unless it is blank.
pub fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The file that `--config` names, or else the usual one.
pub fn config_file(given: Option<&Path>) -> &Path {
    given.unwrap_or(FILE_NAME.as_ref())
}

pub fn has_config(file: Option<&Path>) -> bool {
    file.is_some() || Path::new(FILE_NAME).exists()
}

/// The folder that an XDG `variable` names, or else its `usual` place in the home.
pub fn user_folder(variable: &str, usual: &str) -> Result<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(usual)));
    folder.ok_or_else(|| Error::new("this user has no home folder", format!("set HOME or {variable}")))
}

/// For commands that show their own progress: only warnings, unless `LOG_LEVEL` asks for more.
pub fn start_quiet_log(config: &Config) {
    let asked = variable("LOG_LEVEL").and_then(|level| level.parse().ok());
    log::start(asked.unwrap_or(Level::WARN), false, config.redactor());
}

/// Opens the service's store or, if there is no config, that of `caf run` in this repository.
pub async fn open_existing(file: Option<&Path>) -> Result<Caf> {
    let config = if has_config(file) {
        load(file, Role::Operator)?.config
    } else {
        let repository = Repository::around(".".as_ref()).await.ok();
        let Some(repository) = repository.filter(|repository| Records::of(repository).database().exists()) else {
            let message = format!("there is no {FILE_NAME} here, and `caf run` has not been used here");
            return Err(Error::new(message, "go to the service's folder, or name its config with --config"));
        };
        let config = Config::new(Records::of(&repository).database(), user_cache(&repository)?);
        start_quiet_log(&config);
        config
    };
    Ok(Caf::open(config).await?)
}

/// A token that SIGINT or SIGTERM cancels. A second signal exits at once.
pub fn shutdown_on_signal() -> Result<CancellationToken> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let shutdown = CancellationToken::new();
    let trigger = shutdown.clone();
    tokio::spawn(async move {
        let mut next = async || tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () };
        next().await;
        trigger.cancel();
        next().await;
        std::process::exit(super::error::Exit::Interrupted as i32);
    });
    Ok(shutdown)
}
