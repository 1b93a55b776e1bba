//! `caf demo --serve`: the dashboard on loopback, behind a random password.

use std::io::{self, Write};
use std::net::Ipv4Addr;

use caf_orchestrator::config::DashboardConfig;
use caf_orchestrator::{Caf, Config, Worker};
use caf_ports::CancellationToken;
use tokio::net::TcpListener;

use crate::cli::error::{Context, Result};

const USER: &str = "demo";

pub struct DemoServer {
    listener: TcpListener,
    invitation: String,
}

impl DemoServer {
    /// Takes a free port, and turns the dashboard on in `config`.
    pub async fn open(config: &mut Config) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on loopback")?;
        let password = format!("{:016x}", getrandom::u64().context("cannot make a password")?);
        let link = format!("http://{}/dashboard/login#{USER}:{password}", listener.local_addr()?);
        config.dashboard = Some(DashboardConfig::new(USER, password.into()));
        Ok(Self { listener, invitation: format!("The dashboard and the Agent Floor, until Ctrl-C:\n  {link}\n") })
    }

    /// Serves while `ticket` runs and afterwards, until `shutdown`.
    pub async fn show<T>(
        self,
        caf: &Caf,
        worker: &Worker,
        ticket: impl Future<Output = Result<T>>,
        shutdown: &CancellationToken,
    ) -> Result<()> {
        // Bypass `tell`, which would redact the password in the link.
        let invite = || drop(writeln!(io::stderr(), "\n{}", self.invitation));
        invite();
        let working = async {
            let _stops_the_server = shutdown.drop_guard_ref();
            ticket.await?;
            if !shutdown.is_cancelled() {
                invite();
                // Keep a worker running, so that a run can still be retried from the dashboard.
                worker.run(shutdown.clone()).await;
            }
            Ok(())
        };
        let (served, worked) = tokio::join!(caf_server::serve(self.listener, caf.router(), shutdown.clone()), working);
        served?;
        worked
    }
}
