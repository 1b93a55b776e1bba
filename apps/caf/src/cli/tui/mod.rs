//! `caf tui`: the panel, on this machine's config, launcher and desktop.

mod desktop;
mod host;

use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{Receiver, channel};

use super::error::{Context, Error, Exit, Result};
use super::setup;

pub async fn run(config: Option<&Path>) -> Result<Exit> {
    if !stdin().is_terminal() || !stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|it| it == "dumb") {
        let hint = "in a script, use `caf runs` and `caf logs`; over ssh, add -t";
        return Err(Error::new("`caf tui` needs an interactive terminal", hint));
    }
    let program = std::env::current_exe().context("cannot find the caf executable")?;
    let host = host::Machine::new(program, setup::config_file(config).into());
    caf_tui::run(Arc::new(host), signals()?).await.context("the panel has closed")?;
    Ok(Exit::Done)
}

/// Catches the signals that would otherwise kill us with the terminal still in raw mode.
fn signals() -> Result<Receiver<()>> {
    let (sender, signals) = channel(2);
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit(), SignalKind::hangup()] {
        let (mut arrivals, sender) = (signal(kind).context("cannot listen for signals")?, sender.clone());
        // Forward SIGHUP only once. Closing the window sends two, from the shell and the kernel, and a second signal
        // would force a kill.
        let repeats = kind != SignalKind::hangup();
        tokio::spawn(
            async move { while arrivals.recv().await.is_some() && sender.send(()).await.is_ok() && repeats {} },
        );
    }
    Ok(signals)
}
