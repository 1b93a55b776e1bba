//! `caf init`: a config and `.env` for the current repository.

mod credentials;
mod draft;
mod files;

use std::path::Path;

use caf_domain::{Agent, TrackerName, builtin};
use caf_orchestrator::doctor;
use caf_orchestrator::load::{self, FILE_NAME, Role};
use credentials::Credentials;
use draft::Draft;
use files::NewFile;

use super::args::Init;
use super::error::{Context, Error, Exit, Result};
use super::repository::Repository;
use super::setup;
use super::terminal::tell;

/// `caf init`. Writes nothing until the config and credentials have been tested.
pub async fn config(file: Option<&Path>, args: &Init) -> Result<Exit> {
    let repository = Repository::around(".".as_ref()).await?;
    let config_file = std::path::absolute(setup::config_file(file))?;
    let dotenv_file = config_file.with_file_name(".env");
    if let Some(taken) = [&config_file, &dotenv_file].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        let hint = format!("check it with `caf doctor`, or give CAF a folder of its own: --config ~/caf/{FILE_NAME}");
        return Err(Error::new(format!("{} exists, and `caf init` overwrites nothing", taken.display()), hint));
    }

    let draft = Draft::of(&repository, args).await?;
    tell(&draft.summary());
    let credentials = Credentials::gather(args, draft.is_on_gitlab()).await?;
    let yaml = draft.yaml(&credentials.gateway)?;
    try_out(&yaml, &credentials).await?;

    repository.ignore(&dotenv_file).await?;
    files::create_all(&[NewFile::plain(&config_file, &yaml), NewFile::private(&dotenv_file, &credentials.dotenv())])?;
    let option = file.map(|file| format!(" --config {}", file.display())).unwrap_or_default();
    tell(&format!("\nWrote {} and .env beside it.\n{}", config_file.display(), draft.next_steps(&option)));
    Ok(Exit::Done)
}

/// Reads the config as the service will, and tries its credentials.
async fn try_out(yaml: &str, credentials: &Credentials) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let file = folder.path().join(FILE_NAME);
    std::fs::write(&file, yaml).context("cannot write in a temporary folder")?;
    let config = load::load(&file, &credentials.variables(), Role::Worker)?.config;
    setup::start_quiet_log(&config);
    let unwritten = |failure| {
        Error::new(
            failure,
            "nothing was written; fix the problem, and run `caf init` again; `caf init --help` lists the options",
        )
    };
    for project in config.rules().0 {
        doctor::branches(&config, &project).await.map_err(unwritten)?;
    }
    doctor::check_tracker(&config, &TrackerName::LINEAR).await.map_err(unwritten)
}

/// `caf init agents`
pub async fn agents() -> Result<Exit> {
    let repository = Repository::around(".".as_ref()).await?;
    let folder = repository.root.join(".claude/agents");
    let path_of = |agent: Agent| folder.join(format!("{agent}.md"));
    // If the repository has a QA agent, don't add a validator, which would replace it at the gate.
    let is_there =
        |agent| path_of(agent).symlink_metadata().is_ok() || agent == Agent::Validator && path_of(Agent::Qa).exists();
    let (mut new, mut lines) = (Vec::new(), Vec::new());
    for (agent, text) in Agent::ALL.into_iter().filter_map(|agent| Some((agent, builtin::definition(agent)?))) {
        if is_there(agent) {
            lines.push(format!("Kept your own definition of {agent}"));
        } else {
            new.push(NewFile::plain(&path_of(agent), text));
            lines.push(format!("Wrote .claude/agents/{agent}.md"));
        }
    }
    files::create_all(&new)?;
    tell(&format!("{}\nEdit them as you like. Runs use them once they are on the base branch.", lines.join("\n")));
    Ok(Exit::Done)
}
