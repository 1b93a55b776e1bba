//! The one place where a confined process's connections are allowed or refused.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use caf_domain::{Destination, Host, HostRule, Reach};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::timeout;

use super::sources::SourceFile;
use super::upstream::{Proxy, Stream, Upstream};
use crate::sandbox::Sandbox;

/// Behind a company's proxy, outside names often resolve only there, and asking here may hang.
const LOOKUP_BEHIND_PROXY: Duration = Duration::from_secs(1);
const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct Exit {
    sandbox: Sandbox,
    reach: Mutex<Arc<Reach>>,
    sources: SourceFile,
    refused: Mutex<BTreeSet<HostRule>>,
    /// Takes each refused host once.
    refusals: UnboundedSender<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoWay {
    /// This entry of `allowHosts` is missing.
    #[error("{0} is not allowed")]
    Refused(HostRule),
    #[error("{0}")]
    Unreachable(#[from] io::Error),
}

/// How to get to an allowed destination.
pub enum Route {
    Direct(Vec<SocketAddr>),
    Through(Proxy),
}

impl Exit {
    pub fn new(sandbox: Sandbox, reach: Reach, sources: SourceFile, refusals: UnboundedSender<String>) -> Self {
        Self { sandbox, reach: Mutex::new(reach.into()), sources, refused: Mutex::default(), refusals }
    }

    /// What is allowed at this moment.
    pub fn reach(&self) -> Arc<Reach> {
        self.reach.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn add_sources(&self, sources: impl IntoIterator<Item = Destination>) {
        Arc::make_mut(&mut self.reach.lock().unwrap_or_else(PoisonError::into_inner)).sources.extend(sources);
    }

    /// Whether the process may look `host` up.
    pub async fn admit_host(&self, host: &Host) -> Result<(), NoWay> {
        self.admit(|reach| reach.knows(host), host.clone().into()).await
    }

    /// A stream of bytes to `to`.
    pub async fn tunnel_to(&self, to: &Destination) -> Result<Box<dyn Stream>, NoWay> {
        let route = self.route_to(to, "https").await?;
        let stream = route.connect().await?;
        let stream = if let Route::Through(proxy) = route { proxy.tunnel(stream, to).await? } else { Box::new(stream) };
        self.learn(to);
        Ok(stream)
    }

    /// `scheme` picks among the company's proxies.
    pub async fn route_to(&self, to: &Destination, scheme: &str) -> Result<Route, NoWay> {
        self.admit(|reach| reach.allows(to), to.rule()).await?;
        let proxy = self.upstream().proxy_for(scheme, to)?;
        // The addresses that are checked are those that are dialled, so a name cannot change in between.
        let lookup = async { lookup_host(to.to_string()).await.map(Vec::from_iter) };
        let resolved = match proxy {
            Some(_) => timeout(LOOKUP_BEHIND_PROXY, lookup).await.ok().and_then(Result::ok).unwrap_or_default(),
            None => lookup.await?,
        };
        let reach = self.reach();
        let (open, closed): (Vec<_>, Vec<_>) = resolved.into_iter().partition(|address| reach.allows_address(*address));
        if let Some(closed) = closed.iter().min().filter(|_| open.is_empty()) {
            return Err(self.refuse(Destination::from(*closed).rule()));
        }
        // The proxy might pick a closed address, and could not reach this machine's loopback.
        let suits_proxy = closed.is_empty() && !open.iter().any(|address| address.ip().is_loopback());
        Ok(proxy.filter(|_| suits_proxy).map_or(Route::Direct(open), Route::Through))
    }

    /// Notes that the process has reached `to`. If it is the base's set-up, that makes `to` a package source.
    pub fn learn(&self, to: &Destination) {
        let reach = self.reach();
        // Through the company's proxy, a process could reach any host.
        if reach.teaches(to) && !self.upstream().is_proxy(&to.host) && !reach.sources.contains(to) {
            self.add_sources([to.clone()]);
            self.sources.add(to);
        }
    }

    pub fn refuse(&self, missing: HostRule) -> NoWay {
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.len() < HostRule::MOST_REFUSED && refused.insert(missing.clone()) {
            let _ = self.refusals.send(missing.to_string());
        }
        NoWay::Refused(missing)
    }

    /// Before it refuses, this looks for package sources that were not known when the process started.
    async fn admit(&self, is_allowed: impl Fn(&Reach) -> bool, missing: HostRule) -> Result<(), NoWay> {
        if !is_allowed(&self.reach()) && !self.reach().is_trusted {
            let found = self.sandbox.default_sources().await;
            self.add_sources(found.into_iter().chain(self.sources.read()));
        }
        if is_allowed(&self.reach()) { Ok(()) } else { Err(self.refuse(missing)) }
    }

    fn upstream(&self) -> &Upstream {
        &self.sandbox.shared.upstream
    }
}

impl Route {
    /// Connects to the destination, or to the proxy.
    pub async fn connect(&self) -> io::Result<TcpStream> {
        let connect = async {
            match self {
                Self::Direct(addresses) => TcpStream::connect(&addresses[..]).await,
                Self::Through(proxy) => TcpStream::connect(proxy.address.to_string()).await,
            }
        };
        let stream = timeout(CONNECT_TIME_LIMIT, connect).await??;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}
