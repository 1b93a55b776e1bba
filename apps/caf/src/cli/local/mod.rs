//! `caf run`: one ticket on the current repository.

mod config;
mod conversation;
mod machine;
mod project;
mod records;
mod wording;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use caf_adapters::local::Local;
use caf_domain::{Project, TicketKey, text};
use caf_orchestrator::Caf;
use config::configure;
use console::Term;
use conversation::{Conversation, Reply};
pub use machine::lacking_enforcers;
pub use machine::own_credential;
use project::Choices;
pub use project::{configured_project, plain_project, user_cache};
use records::Record;
pub use records::Records;
pub use wording::Wording;

use super::args::Run;
use super::error::{Error, Exit, Result};
use super::live::Live;
use super::repository::{Repository, wait_for};
use super::setup;
use super::terminal::{print, tell};

pub async fn run(config_file: Option<&Path>, args: Run) -> Result<Exit> {
    let reply = match (&args.answer, args.approve) {
        (Some(answer), _) if answer.trim().is_empty() => {
            return Err(Error::new("the answer is empty", "write it after --answer"));
        }
        (Some(answer), _) => Some(Reply::Answer(answer.clone())),
        (None, approve) => approve.then_some(Reply::Approval(None)),
    };
    let shutdown = setup::shutdown_on_signal()?;
    let repository = Repository::around(Path::new(".")).await?;
    let records = Records::of(&repository);

    // Allocate a new ticket's key last, so that a run which cannot start leaves nothing behind.
    let (key, config) = match &args.resume {
        Some(key) => {
            let (mut record, _lock) = records.take(key)?;
            record.choices = record.choices.updated(config_file, &args)?;
            refuse_if_checked_out(&repository, key).await?;
            let config = configure(&args, &record.choices, &repository, &record.base_branch, &shutdown).await?;
            records.write(key, &record)?;
            (key.clone(), config)
        }
        None => {
            let wording = Wording::of_argument(args.ticket.as_deref().unwrap_or_default())?;
            let hint = "the work needs a branch to start from: make one with `git switch -c NAME`";
            let base_branch = repository.current_branch().await?.ok_or_else(|| Error::new("HEAD is detached", hint))?;
            let choices = Choices::default().updated(config_file, &args)?;
            let config = configure(&args, &choices, &repository, &base_branch, &shutdown).await?;
            let key =
                records.claim_key(repository.branches().await?.iter().filter_map(|name| TicketKey::of_branch(name)))?;
            let labels = args.spec_gate.then(|| Project::SPEC_GATE_LABEL.to_owned()).into_iter().collect();
            announce(&repository, &key, &base_branch).await?;
            records.write(&key, &Record { brief: wording.into_brief(&key, labels), base_branch, choices })?;
            (key, config)
        }
    };
    let (Record { brief, .. }, _lock) = records.take(&key)?;

    let local = Arc::new(local_host(&repository).kept_in(records.tracker_file(&key))?);
    let live = Arc::new(Live::default());
    let caf =
        Caf::open(config).await?.with_tracker(local.clone()).with_git_host(local.clone()).with_observer(live.clone());
    let worker = caf.worker().await?;
    Conversation { caf: &caf, worker, local, live, repository: &repository, key: &key, brief, shutdown: &shutdown }
        .run(reply)
        .await
}

/// A tracker and git host whose pull requests are the repository's branches.
pub fn local_host(repository: &Repository) -> Local {
    let repository = repository.clone();
    Local::new(move |branch| wait_for(repository.tip(branch)).ok()?)
}

/// A short text for a person at a terminal, and the Markdown for a pipe.
pub fn print_pull(local: &Local) -> Result<()> {
    let Some(pull) = local.pull_request() else { return Ok(()) };
    tell("");
    match io::stdout().is_terminal() {
        true => {
            let (_, width) = Term::stdout().size();
            print(&format!("{}\n\n{}", pull.title, text::for_terminal(&pull.body, usize::from(width).clamp(40, 100))))
        }
        false => print(&format!("# {}\n\n{}", pull.title, pull.body)),
    }
}

/// Git refuses a push to a branch that is checked out.
async fn refuse_if_checked_out(repository: &Repository, key: &TicketKey) -> Result<()> {
    let branch = key.branch();
    if repository.has_checked_out(&branch).await? {
        let hint = "commit what you changed there, switch to another branch, and resume again";
        return Err(Error::new(format!("{branch} is checked out, so CAF cannot add to it"), hint));
    }
    Ok(())
}

async fn announce(repository: &Repository, key: &TicketKey, base_branch: &str) -> Result<()> {
    tell(&format!("{key} starts from the last commit of {base_branch}."));
    if repository.has_uncommitted_changes().await? {
        tell("You have uncommitted changes. They stay as they are, and the agents do not see them.");
    }
    Ok(())
}
