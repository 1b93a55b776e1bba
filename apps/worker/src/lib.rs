//! The loop that drives runs through the ports. It performs the steps that the domain asks for.

mod beside;
mod checkout;
mod checks;
mod comments;
mod dispatch;
mod drive;
mod evidence;
mod exhibits;
mod indexes;
mod lease;
mod perform;
mod poll;
mod prune;
mod refusals;
mod supervise;
mod transcript;
mod triage;
mod turn;
mod verify;
mod writers;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::{Dialects, Failure, Issue, Next, Redactor, RepoName, TicketKey, Timestamp};
pub use caf_ports::submit;
use caf_ports::{
    AgentRunner, CancellationToken, Clock, CommandRunner, GitHosts, Observer, Poller, Queue, Result, Store, Tracker,
    Transcripts, Workspace,
};
use tokio::sync::Notify;
pub use verify::{try_base, verify};

use crate::drive::Slot;
use crate::writers::Writers;

/// How often due times and a running ticket's inbox are looked at.
const TICK: Duration = Duration::from_millis(500);

/// Everything outside that a worker uses.
#[derive(Clone)]
pub struct Ports {
    pub store: Arc<dyn Store>,
    pub queue: Arc<dyn Queue>,
    pub transcripts: Arc<dyn Transcripts>,
    pub workspace: Arc<dyn Workspace>,
    pub agents: Arc<dyn AgentRunner>,
    pub commands: Arc<dyn CommandRunner>,
    pub git_hosts: GitHosts,
    pub trackers: Vec<Arc<dyn Tracker>>,
    pub pollers: Vec<Arc<dyn Poller>>,
    pub observers: Vec<Arc<dyn Observer>>,
    pub clock: Arc<dyn Clock>,
}

impl Ports {
    fn tracker(&self, issue: &Issue) -> Result<&dyn Tracker> {
        let unknown = || Failure::refused(format!("The tracker `{}` is not configured.", issue.tracker));
        self.trackers.iter().find(|tracker| tracker.name() == issue.tracker).map(Arc::as_ref).ok_or_else(unknown)
    }

    fn dialects(&self, repo: &RepoName) -> Dialects {
        let trackers = self.trackers.iter().map(|tracker| (tracker.name(), tracker.dialect())).collect();
        Dialects { host: self.git_hosts.of(repo).map(|host| host.dialect()).unwrap_or_default(), trackers }
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub projects: Projects,
    /// How many tickets may run agents or checks at once.
    pub concurrency: usize,
    /// How long a silent worker keeps a ticket.
    pub lease: Duration,
    pub poll_interval: Option<Duration>,
    /// The kill switch: with `false`, only cancels and closings are taken, and runs that have begun go on.
    pub triggers_enabled: bool,
    /// How long unused checkouts, checkpoints, transcripts and source ids are kept.
    pub retention: Duration,
    pub redactor: Redactor,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Worker {
    ports: Arc<Ports>,
    settings: Arc<Settings>,
    /// The tickets that this worker is driving, so that after a freeze it does not take over its own expired lease.
    active_tickets: Arc<Mutex<HashSet<TicketKey>>>,
    /// This worker has released a ticket, which may now be in line.
    line_changed: Arc<Notify>,
    writers: Arc<Writers>,
}

impl Worker {
    #[doc(hidden)]
    pub fn new(ports: Ports, mut settings: Settings) -> Self {
        for project in &mut settings.projects.0 {
            project.dialects = ports.dialects(&project.repo);
        }
        let (active_tickets, line_changed, writers) = Default::default();
        Self { ports: ports.into(), settings: settings.into(), active_tickets, line_changed, writers }
    }

    /// Triages, polls, cleans up and works on tickets. Within seconds of `shutdown` it has handed its runs back.
    pub async fn run(&self, shutdown: CancellationToken) {
        // Only here: a ticket that is given to `drive` was asked for by name.
        let mut settings = Settings::clone(&self.settings);
        settings.projects.0.iter_mut().for_each(|project| project.policy.is_paused = !settings.triggers_enabled);
        let worker = Self { settings: settings.into(), ..self.clone() };
        let background = async { tokio::join!(self.triage(), self.poll(), self.sweep(), self.prune()) };
        tokio::join!(worker.dispatch(&shutdown), shutdown.run_until_cancelled(background));
    }

    /// Works on one ticket until it waits for a person or is done, or until `shutdown`.
    pub async fn drive(&self, key: &TicketKey, shutdown: &CancellationToken) -> Result<()> {
        let project = self.project_of(key)?;
        while !shutdown.is_cancelled() {
            if let Some(leased) = self.lease(key).await? {
                self.work_on(leased, Slot::Held, shutdown).await;
            }
            let ticket = self.ports.store.load(key).await?;
            let is_idle = ticket.is_none_or(|ticket| ticket.next(self.now(), project) == Next::AwaitInput);
            if is_idle && self.ports.store.inbox(key).await?.is_empty() {
                break;
            }
            shutdown.run_until_cancelled(tokio::time::sleep(TICK)).await;
        }
        Ok(())
    }

    fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }
}
