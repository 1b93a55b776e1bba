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

    /// Is asked again until it succeeds.
    async fn open_storage(&self) -> Result<Storage, Outage>;

    /// Runs the service to its end, hands `log` each line that it prints, and gives its exit code. `stop` asks it to
    /// end, and forces it in time. Dropping the future kills it and all that it started.
    async fn run(&self, service: Service, stop: CancellationToken, log: LineSink<'_>) -> Result<i32>;

    /// Whether a GET is answered with success.
    async fn answers(&self, url: &str) -> bool;

    /// Whether there is a desktop clipboard, and it took the text.
    async fn copy(&self, text: &str) -> bool;

    /// Whether there is a browser, and it was given the address.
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
    /// Each fault, and its cure. While there is one, nothing is started.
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
