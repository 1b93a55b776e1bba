//! The panel's access to the config, the storage and the processes.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use caf_adapters::launcher::{End, Launch};
use caf_adapters::sqlite::Sqlite;
use caf_adapters::web::Http;
use caf_domain::{Failure, Timestamp};
use caf_orchestrator::Caf;
use caf_orchestrator::load::{self, Loaded, Problems, Role};
use caf_ports::{CancellationToken, Clock, Result, SystemClock, async_trait};
use caf_tui::{Host, LineSink, Outage, Service, Setup, Storage};

use super::desktop;
use crate::cli::{setup, tunnel};

const PROBE_TIME_LIMIT: Duration = Duration::from_secs(5);
const SERVER_GRACE: Duration = Duration::from_secs(15);
/// A stopping worker gets this long on top of the agents' time limit.
const WORKER_GRACE: Duration = Duration::from_mins(1);

pub struct Machine {
    /// This executable.
    program: PathBuf,
    config: PathBuf,
    http: Http,
}

impl Machine {
    pub fn new(program: PathBuf, config: PathBuf) -> Self {
        Self { program, config, http: Http::with_time_limit(PROBE_TIME_LIMIT) }
    }

    /// Loads the config without starting the log, which would write over the screen.
    fn load(&self, role: Role) -> Result<Loaded, Problems> {
        load::load(&self.config, &setup::environment(), role)
    }

    fn launch(&self, service: Service, loaded: &Loaded) -> io::Result<Launch> {
        let own = |command, grace| {
            Launch::service(&self.program, grace)
                .args([command, "--config"])
                .arg(&self.config)
                .envs(std::env::vars_os())
        };
        let agent_time = loaded.config.projects.iter().map(|entry| entry.project.policy.agent_time_limit).max();
        match service {
            Service::Server => Ok(own("serve", SERVER_GRACE)),
            Service::Worker => Ok(own("worker", agent_time.unwrap_or_default().saturating_add(WORKER_GRACE))),
            Service::Tunnel => tunnel::cloudflared(loaded),
        }
    }
}

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        SystemClock.now()
    }
}

#[async_trait]
impl Host for Machine {
    fn setup(&self) -> Setup {
        // If the config is not valid for a worker, load it as an operator: the panel can still show the history.
        let (loaded, problems) = match self.load(Role::Worker) {
            Ok(loaded) => (Some(loaded), Vec::new()),
            Err(Problems(problems)) => (self.load(Role::Operator).ok(), problems),
        };
        Setup {
            problems: problems.into_iter().map(|problem| (problem.to_string(), problem.hint)).collect(),
            server_url: loaded.as_ref().map(Loaded::server_url),
            tunnel_target: loaded.as_ref().map(Loaded::tunnel_target).unwrap_or_default(),
            public_url: loaded.and_then(|loaded| loaded.tunnel.public_url),
        }
    }

    async fn open_storage(&self) -> Result<Storage, Outage> {
        let config = self.load(Role::Operator).map_err(|_| Outage::Config)?.config;
        match Caf::open(config.clone()).await {
            Ok(caf) => Ok(Storage { monitor: caf.monitor(), redis: caf.storage_health().first().cloned() }),
            Err(failure) if config.redis.is_some() && Sqlite::open(&config.database, config.lease).await.is_ok() => {
                Err(Outage::Redis(failure))
            }
            Err(failure) => Err(Outage::Database(failure)),
        }
    }

    async fn run(&self, service: Service, stop: CancellationToken, log: LineSink<'_>) -> Result<i32> {
        let loaded = self.load(Role::Operator).map_err(|problems| Failure::refused(problems.to_string()))?;
        let redactor = loaded.config.redactor();
        let ended = async {
            let running = self.launch(service, &loaded)?.spawn().await?;
            running.follow_lines(stop.cancelled(), |line| log(&redactor.text(line))).await
        };
        match ended.await.map_err(|error| Failure::refused(error.to_string()))? {
            End::Exited(code) => Ok(code),
            End::Stopped | End::TimedOut => Ok(0),
        }
    }

    async fn answers(&self, url: &str) -> bool {
        let Ok(url) = url.parse() else { return false };
        self.http.answers(&url).await
    }

    async fn copy(&self, text: &str) -> bool {
        desktop::copy(text).await
    }

    async fn browse(&self, url: &str) -> bool {
        desktop::browse(url).await
    }
}
