use std::sync::Arc;
use std::time::{Duration, Instant};

use caf_adapters::sandbox::{AgentSandbox, Sandbox};
use caf_adapters::sqlite::Sqlite;
use caf_domain::{Brief, Failure, FailureKind, TicketKey};
use caf_ports::{
    AgentRunner, CancellationToken, Clock, GitHost, History, Monitor, Observer, Poller, Result, SystemClock, Tracker,
    Transcripts, Webhook,
};
use caf_worker::{Ports, Settings, Worker};

use crate::config::Config;
use crate::site::sandbox_settings;
use crate::wiring::{self, Machine, Services, Storage};

const TRY_EVERY: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_hours(1);
const WARN_EVERY: Duration = Duration::from_mins(1);

/// One installation: its config, its open storage, and the parts that an embedder gave it.
pub struct Caf {
    config: Config,
    pub(crate) storage: Storage,
    pub(crate) services: Services,
    trackers: Vec<Arc<dyn Tracker>>,
    git_host: Option<Arc<dyn GitHost>>,
    agents: Option<Arc<dyn AgentRunner>>,
    observers: Vec<Arc<dyn Observer>>,
    pollers: Vec<Arc<dyn Poller>>,
    webhooks: Vec<Arc<dyn Webhook>>,
}

impl Caf {
    /// Opens the store and the queue, creating them if need be. Nothing else is started or called.
    ///
    /// It refuses a config that fails [`Config::validate`].
    pub async fn open(config: Config) -> Result<Self> {
        config.validate().map_err(Failure::refused)?;
        wiring::check_features(&config)?;
        Ok(Self {
            storage: wiring::open_storage(&config).await?,
            config,
            services: Services::default(),
            trackers: Vec::new(),
            git_host: None,
            agents: None,
            observers: Vec::new(),
            pollers: Vec::new(),
            webhooks: Vec::new(),
        })
    }

    /// Like [`Caf::open`], but waits for a Redis that is down or still starting, as after a reboot. A refusal, such
    /// as of a wrong password, fails at once.
    pub async fn open_when_ready(config: Config) -> Result<Self> {
        let mut next_warning = Instant::now();
        loop {
            match Self::open(config.clone()).await {
                Err(failure) if failure.kind == FailureKind::Transient && config.redis.is_some() => {
                    // If it is SQLite that fails, waiting will not help.
                    Sqlite::open(&config.database, config.lease).await?;
                    if next_warning <= Instant::now() {
                        tracing::warn!("waiting for Redis: {failure}");
                        next_warning = Instant::now() + WARN_EVERY;
                    }
                    tokio::time::sleep(TRY_EVERY).await;
                }
                opened => return opened,
            }
        }
    }

    /// Fails unless the config is valid, and git, the runners and the sandbox work. It creates nothing.
    pub async fn check(config: &Config) -> Result<()> {
        config.validate().map_err(Failure::refused)?;
        Machine::check(config, None).await.map(drop)
    }

    /// Adds a tracker. It replaces one of the same name.
    pub fn with_tracker(mut self, tracker: Arc<dyn Tracker>) -> Self {
        self.trackers.retain(|earlier| earlier.name() != tracker.name());
        self.trackers.push(tracker);
        self
    }

    /// Opens pull requests here, and not on GitHub or GitLab.
    pub fn with_git_host(self, git_host: Arc<dyn GitHost>) -> Self {
        Self { git_host: Some(git_host), ..self }
    }

    /// Runs agents with this, and not with `claude` or `codex`. It must confine them itself, as with [`Caf::sandbox`].
    pub fn with_agents(self, agents: Arc<dyn AgentRunner>) -> Self {
        Self { agents: Some(agents), ..self }
    }

    /// Tells the observer of every event that this process's worker saves.
    pub fn with_observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observers.push(observer);
        self
    }

    /// Looks for triggers here too, every [`Config::poll_interval`].
    pub fn with_poller(mut self, poller: Arc<dyn Poller>) -> Self {
        self.pollers.push(poller);
        self
    }

    /// Serves `/webhooks/<its name>`. It replaces one of the same name.
    pub fn with_webhook(mut self, webhook: Arc<dyn Webhook>) -> Self {
        self.webhooks.retain(|earlier| earlier.name() != webhook.name());
        self.webhooks.push(webhook);
        self
    }

    /// The engine that runs tickets. Fails, and says what to fix, unless git, the runners and the sandbox all work.
    pub async fn worker(&self) -> Result<Worker> {
        let config = &self.config;
        let Machine { git, sandbox, agents, redactor } = Machine::check(config, self.agents.clone()).await?;
        tracing::info!("sandbox: {}", sandbox.describe());
        self.storage.enlist_worker().await?;
        let mut outside = self.services.connect(config)?;
        outside.trackers.retain(|built_in| self.trackers.iter().all(|own| own.name() != built_in.name()));
        let (projects, mut git_hosts) = (config.rules(), outside.git_hosts);
        for repo in projects.0.iter().map(|project| &project.repo) {
            if let Some(own) = &self.git_host {
                git_hosts = git_hosts.with(repo.host(), own.clone());
            }
            let cure = "set `Config::github` or `Config::gitlab`, or call `with_git_host`";
            git_hosts
                .of(repo)
                .map_err(|_| Failure::refused(format!("There is nowhere to open pull requests: {cure}.")))?;
        }
        let ports = Ports {
            store: self.storage.store.clone(),
            queue: self.storage.queue.clone(),
            transcripts: self.storage.transcripts.clone(),
            workspace: Arc::new(git),
            agents,
            commands: Arc::new(sandbox),
            git_hosts,
            trackers: [outside.trackers, self.trackers.clone()].concat(),
            pollers: [outside.pollers, self.pollers.clone()].concat(),
            observers: [outside.observers, self.observers.clone()].concat(),
            clock: Arc::new(SystemClock),
        };
        let settings = Settings {
            projects,
            concurrency: config.concurrency,
            lease: config.lease,
            poll_interval: config.poll_interval,
            triggers_enabled: config.triggers_enabled,
            retention: config.retention,
            redactor,
        };
        Ok(Worker::new(ports, settings))
    }

    /// The sandbox that the config describes, for an [`AgentRunner`] of your own.
    pub async fn sandbox(&self) -> Result<AgentSandbox> {
        Ok(Sandbox::new(sandbox_settings(&self.config, self.config.redactor())).await?.into())
    }

    /// Runs a worker and keeps the history until `shutdown`. Then it hands its runs back, and sends pending notices.
    pub async fn run_until(&self, shutdown: CancellationToken) -> Result<()> {
        let worker = self.worker().await?;
        tokio::join!(worker.run(shutdown.clone()), self.keep_history(&shutdown));
        self.services.flush().await;
        Ok(())
    }

    /// The routes `/`, `/health` and `/webhooks/<name>` and, where configured, the dashboard and `/metrics`: to serve,
    /// or to nest in a router of your own. The dashboard works only at the root. They need no git, `claude` or sandbox.
    #[cfg(feature = "server")]
    pub fn router(&self) -> axum::Router {
        let mut webhooks = wiring::webhooks(&self.config);
        webhooks.retain(|built_in| self.webhooks.iter().all(|own| own.name() != built_in.name()));
        let disk: Arc<dyn caf_ports::HealthCheck> = Arc::new(wiring::Disk(self.config.workspace.dir.clone()));
        let mut router = caf_server::router(caf_server::Intake {
            projects: self.config.rules(),
            webhooks: [webhooks, self.webhooks.clone()].concat(),
            queue: self.storage.queue.clone(),
            health: self
                .storage_health()
                .iter()
                .cloned()
                .chain([disk, Arc::new(self.storage.database.clone())])
                .collect(),
            clock: Arc::new(SystemClock),
            triggers_enabled: self.config.triggers_enabled,
        });
        if let Some(crate::config::DashboardConfig { user, password, floor_first }) = self.config.dashboard.clone() {
            let settings = caf_server::DashboardSettings { user, password, floor_first };
            router = router.merge(caf_server::dashboard(self.monitor(), settings));
        }
        if let Some(token) = &self.config.metrics_token {
            router = router.merge(caf_server::metrics(self.monitor(), token));
        }
        router
    }

    /// The ticket's current text, from each tracker that has it marked ready. Give one to [`Caf::submit`] to start it.
    pub async fn find_ready(&self, key: &TicketKey) -> Result<Vec<Brief>> {
        let (rules, mut found) = (self.config.rules(), Vec::new());
        for poller in self.services.connect(&self.config)?.pollers.iter().chain(&self.pollers) {
            let ready = poller.ready_tickets().await?.into_iter();
            found
                .extend(ready.filter(|(target, _)| rules.key_of(target).as_ref() == Some(key)).map(|(_, brief)| brief));
        }
        Ok(found)
    }

    /// With the Redis store, copies the history into this machine's database until `shutdown`, since Redis keeps only
    /// the latest events. It also deletes what is older than [`Config::history_retention`]. [`Caf::run_until`] includes it.
    pub async fn keep_history(&self, shutdown: &CancellationToken) {
        let prune = async {
            while let Some(span) = self.config.history_retention {
                if let Err(error) = self.storage.database.prune_history(SystemClock.now().earlier_by(span)).await {
                    tracing::warn!(%error, "old history could not be deleted");
                }
                tokio::time::sleep(PRUNE_EVERY).await;
            }
        };
        tokio::join!(self.storage.follow(shutdown), shutdown.run_until_cancelled(prune));
    }

    /// Waits a few seconds for pending notices to be sent.
    pub async fn close(self) {
        self.services.flush().await;
    }

    /// The config that it was opened with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The view that the dashboard and the terminal panel draw: rows, run pages, totals and changes.
    #[doc(hidden)]
    pub fn monitor(&self) -> Monitor {
        Monitor {
            history: self.storage.history.clone(),
            transcripts: self.storage.transcripts.clone(),
            store: self.storage.store.clone(),
            queue: self.storage.queue.clone(),
            clock: Arc::new(SystemClock),
            projects: Arc::new(self.config.rules()),
        }
    }

    /// Whether the services behind the storage are up: Redis, if it is used.
    #[cfg(feature = "server")]
    #[doc(hidden)]
    pub fn storage_health(&self) -> &[Arc<dyn caf_ports::HealthCheck>] {
        &self.storage.health
    }

    /// Each ticket's events, and how its latest run stands.
    pub fn history(&self) -> &dyn History {
        &*self.storage.history
    }

    /// What agents said and did.
    pub fn transcripts(&self) -> &dyn Transcripts {
        &*self.storage.transcripts
    }
}
