//! `caf cancel` and `caf retry`.

use std::path::Path;

use caf_domain::{Request, RunResult, TicketKey};

use super::error::{Error, Exit, Result};
use super::history::{has_work_ahead, unknown_ticket};
use super::setup::{has_config, open_existing};
use super::terminal::tell;

/// Leaves the request for whichever worker has the ticket, or takes it next.
pub async fn ask(config: Option<&Path>, key: &TicketKey, request: Request) -> Result<Exit> {
    let caf = open_existing(config).await?;
    let is_retry = matches!(request, Request::Retry { .. });
    if is_retry && !has_config(config) {
        return Err(Error::new("no service runs this repository's tickets", format!("use `caf run --resume {key}`")));
    }
    let run = caf.history().run(key).await?;
    let is_queued = has_work_ahead(&caf, key).await?;
    let follow = format!("`caf logs {key}` shows what happened");
    match run.as_ref().map(|run| run.result()) {
        // A retry needs no history: the ticket's branch can hold its state.
        None if is_retry && caf.config().rules().of_key(key).is_some() => {}
        None if !is_queued => return Err(unknown_ticket(key)),
        Some(None) if is_retry => return Err(Error::new(format!("{key} is still under way"), follow)),
        Some(Some(RunResult::Succeeded)) if is_retry => return Err(Error::new(format!("{key} succeeded"), follow)),
        Some(Some(_)) if !is_retry && !is_queued => return Err(Error::new(format!("{key} is not running"), follow)),
        _ => {}
    }
    caf.submit(key, request).await?;
    let asked = if is_retry { "resume" } else { "stop" };
    tell(&format!("Asked {key} to {asked}. Follow it with `caf logs {key} --follow`."));
    Ok(Exit::Done)
}
