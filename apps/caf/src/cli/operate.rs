//! `caf answer`, `caf approve`, `caf cancel`, `caf retry` and `caf steer`.

use std::path::Path;

use caf_domain::view::{Act, Action, TicketRuns};
use caf_domain::{CommitId, Note, Request, RunId, TicketKey};
use caf_orchestrator::{Caf, doctor};
use caf_ports::{Clock, SystemClock};

use super::error::{Error, Exit, Result};
use super::history::unknown_ticket;
use super::setup::{has_config, open_existing};
use super::terminal::tell;

pub async fn cancel(config: Option<&Path>, key: &TicketKey) -> Result<Exit> {
    let caf = open_existing(config).await?;
    if !caf.has_work_ahead(key).await? {
        let run = caf.history().run(key).await?.ok_or_else(|| unknown_ticket(key))?;
        run.allows(Action::Cancel).map_err(|why| refused(key, why))?;
    }
    submit(&caf, key, Request::Cancel { from: None }, "stop").await
}

pub async fn retry(config: Option<&Path>, key: &TicketKey, note: Option<&str>) -> Result<Exit> {
    let caf = open_service(config, key).await?;
    if let Some(text) = note {
        caf.history().run(key).await?.ok_or_else(|| unknown_ticket(key))?;
        return submit(&caf, key, Request::Resume(Note::new(text, SystemClock.now())), "go on with your note").await;
    }
    let runs = TicketRuns(caf.history().runs_of(key).await?);
    let request = runs.retry(caf.has_work_ahead(key).await?).map_err(|why| refused(key, why))?;
    if caf.has_taken_up(key).await? { submit(&caf, key, request, "resume").await } else { take_up(&caf, key).await }
}

pub async fn steer(config: Option<&Path>, key: &TicketKey, text: &str) -> Result<Exit> {
    let caf = open_existing(config).await?;
    let (note, is_under_way) = (Note::new(text, SystemClock.now()), caf.has_work_ahead(key).await?);
    if is_under_way {
        return submit(&caf, key, Request::Steer(note), "take in your note").await;
    }
    caf.history().run(key).await?.ok_or_else(|| unknown_ticket(key))?;
    let hint = match has_config(config) {
        true => format!("to start it with your note, use `caf retry {key} --note TEXT`"),
        false => format!("to start it with your note, use `caf run --resume {key} --answer TEXT`"),
    };
    Err(Error::new(format!("{key} is not running"), hint))
}

pub async fn answer(config: Option<&Path>, key: &TicketKey, text: &str) -> Result<Exit> {
    reply(config, key, Action::Answer, text, None).await
}

/// Without `commit`, it is the one that the run stopped with.
pub async fn approve(config: Option<&Path>, key: &TicketKey, commit: Option<CommitId>) -> Result<Exit> {
    reply(config, key, Action::Approve, "", commit).await
}

async fn reply(
    config: Option<&Path>,
    key: &TicketKey,
    action: Action,
    text: &str,
    commit: Option<CommitId>,
) -> Result<Exit> {
    let caf = open_service(config, key).await?;
    let (monitor, latest) = (caf.monitor(), caf.history().run(key).await?.ok_or_else(|| unknown_ticket(key))?);
    let run = monitor.run(&RunId::pipeline(&latest.repo, key)).await?.unwrap_or(latest);
    let shown = commit.or(run.details.commit.clone());
    let act = run.allows(action).and_then(|()| Act::new(action, text, shown, SystemClock.now()));
    monitor.ask(&run, act.map_err(|why| refused(key, why))?).await?;
    Ok(tell_asked(key, "go on"))
}

/// For a request that only a service's worker would take up.
async fn open_service(config: Option<&Path>, key: &TicketKey) -> Result<Caf> {
    let caf = open_existing(config).await?;
    if !has_config(config) {
        return Err(Error::new("no service runs this repository's tickets", format!("use `caf run --resume {key}`")));
    }
    Ok(caf)
}

fn refused(key: &TicketKey, why: String) -> Error {
    Error::new(why, format!("`caf logs {key}` shows what happened"))
}

/// Starts or resumes a ticket that is not in the store. If the ticket has a branch, its state is read from there.
async fn take_up(caf: &Caf, key: &TicketKey) -> Result<Exit> {
    let rules = caf.config().rules();
    let project = rules.of_key(key).ok_or_else(|| unknown_ticket(key))?;
    let has_branch = doctor::branches(caf.config(), project).await?.contains(key);
    match (&caf.find_ready(key).await?[..], has_branch) {
        ([brief], _) => {
            let asked = format!("{}: {:?}", if has_branch { "resume" } else { "start" }, brief.title);
            submit(caf, key, Request::Ready { brief: brief.clone(), at: SystemClock.now() }, &asked).await
        }
        ([], true) => submit(caf, key, Request::Retry { pull: None }, "resume").await,
        ([], false) => {
            let message = format!("{key} has no run and no branch, and no tracker has it marked ready");
            Err(Error::new(message, "give it the ready label or state"))
        }
        ([first, second, ..], _) => {
            let message =
                format!("{key} is a ready ticket in both {} and {}", first.issue.tracker, second.issue.tracker);
            Err(Error::new(message, "leave only one of them marked ready"))
        }
    }
}

/// Leaves the request for whichever worker has the ticket, or takes it next.
async fn submit(caf: &Caf, key: &TicketKey, request: Request, asked: &str) -> Result<Exit> {
    caf.submit(key, request).await?;
    Ok(tell_asked(key, asked))
}

fn tell_asked(key: &TicketKey, asked: &str) -> Exit {
    tell(&format!("Asked {key} to {asked}. Follow it with `caf logs {key} --follow`."));
    Exit::Done
}
