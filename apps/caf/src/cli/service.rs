//! `caf up`, `caf serve` and `caf worker`.

use std::path::Path;

use caf_orchestrator::Caf;
use caf_orchestrator::load::Role;
use tokio::net::TcpListener;

use super::error::{Error, Exit, Result};
use super::setup;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parts {
    Server,
    Worker,
    Both,
}

pub async fn run(config: Option<&Path>, parts: Parts) -> Result<Exit> {
    let loaded = setup::load(config, if parts == Parts::Server { Role::Server } else { Role::Worker })?;
    for warning in &loaded.warnings {
        tracing::warn!("{warning}; {}", warning.hint);
    }
    let shutdown = setup::shutdown_on_signal()?;
    let Some(opened) = shutdown.run_until_cancelled(Caf::open_when_ready(loaded.config)).await else {
        return Ok(Exit::Done);
    };
    let caf = opened?;

    // Create both before starting either, so that a failure leaves nothing running.
    let worker = if parts == Parts::Server { None } else { Some(caf.worker().await?) };
    let listener = if parts == Parts::Worker { None } else { Some(listen(&loaded.host, loaded.port).await?) };
    let working = async {
        let Some(worker) = worker else { return };
        if let Some(interval) = caf.config().poll_interval {
            tracing::info!("looking for ready tickets every {interval:?}");
        }
        let _stops_the_server = shutdown.drop_guard_ref();
        worker.run(shutdown.clone()).await;
    };
    let serving = async {
        let Some(listener) = listener else { return Ok(()) };
        let _stops_the_worker = shutdown.drop_guard_ref();
        caf_server::serve(listener, caf.router(), shutdown.clone()).await
    };
    let (served, ..) = tokio::join!(serving, working, caf.keep_history(&shutdown));
    caf.close().await;
    served?;
    tracing::info!("stopped");
    Ok(Exit::Done)
}

async fn listen(host: &str, port: u16) -> Result<TcpListener> {
    TcpListener::bind((host, port)).await.map_err(|error| {
        let hint = "stop the process that uses the port, or change server.host or server.port";
        Error::new(format!("cannot listen on {host}:{port}: {error}"), hint)
    })
}
