//! What the panel needs of the program around it.

use std::fmt;
use std::sync::Arc;

use caf_domain::Failure;
use caf_ports::{CancellationToken, Clock, HealthCheck, Monitor, Result, async_trait};

/// The config, the processes and the desktop. Every call but [`Host::run`] has a time-out.
#[async_trait]
pub trait Host: Clock + 'static {
    /// Reads the config as it now stands.
    fn setup(&self) -> Setup;

    /// Opens the storage. The panel retries this until it succeeds.
    async fn open_storage(&self) -> Result<Storage, Outage>;

    /// Runs the service until it exits, passes each line of its output to `log`, and returns its exit code. `stop` asks
    /// it to exit, and kills it after a grace period. Dropping the future kills it and its children.
    async fn run(&self, service: Service, stop: CancellationToken, log: LineSink<'_>) -> Result<i32>;

    /// Whether a GET is answered with success.
    async fn answers(&self, url: &str) -> bool;

    /// Copies `text` to the desktop clipboard. Returns whether that worked.
    async fn copy(&self, text: &str) -> bool;

    /// Opens `url` in a browser. Returns whether that worked.
    async fn browse(&self, url: &str) -> bool;
}

/// Takes one line of a service's output.
pub type LineSink<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// A process that the panel can start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Server,
    Worker,
    Tunnel,
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Server, Self::Worker, Self::Tunnel];
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Server => "server",
            Self::Worker => "worker",
            Self::Tunnel => "tunnel",
        })
    }
}

/// What the config says. Whatever cannot be read from it is left empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Setup {
    /// Each config problem, with a hint. No service is started while there are any.
    pub problems: Vec<(String, String)>,
    /// Where this machine reaches the server.
    pub server_url: Option<String>,
    /// Where the tunnel sends requests.
    pub tunnel_target: String,
    /// `TUNNEL_URL`
    pub public_url: Option<String>,
}

/// The open history, and the services behind it that can be down.
#[derive(Clone)]
pub struct Storage {
    pub monitor: Monitor,
    pub redis: Option<Arc<dyn HealthCheck>>,
}

/// Why the runs cannot be read.
#[derive(Debug, Clone, PartialEq)]
pub enum Outage {
    Config,
    Database(Failure),
    Redis(Failure),
}
