//! A network of its own for each confined process, with a way out to allowed hosts only.
//!
//! The process has nothing but a loopback interface, on which CAF listens. There are two ways out. CAF answers each
//! allowed name with a loopback address of its own, and forwards what connects there: that works for any program. It
//! is also an HTTP proxy, which takes any port and can say why it refuses.

mod dns;
mod exit;
mod proxy;
mod sources;
mod tunnel;
mod upstream;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use caf_domain::{Destination, Host};
pub(super) use exit::Exit;
pub(super) use sources::{Discovery, SourceFile};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
pub(super) use upstream::Upstream;

use super::kernel::Namespace;

/// Above the ports that the kernel hands out, so that a test's own server does not ask for them.
pub(super) const PROXY_PORT: u16 = 61080;
pub(super) const SERVICE_PORT: u16 = 61081;
/// Further connections of one process wait, so that it cannot use up the worker's descriptors.
const MOST_CONNECTIONS: usize = 256;

/// A program must not send these to a proxy, since they are the process's own servers.
pub(super) const OWN_HOSTS: &str = "localhost,.localhost,127.0.0.1,::1,0.0.0.0";

/// Serves one process's connections.
#[derive(Clone)]
pub(crate) struct Servers {
    stop: CancellationToken,
    connections: Arc<Semaphore>,
}

impl Servers {
    /// All serving ends when `stop` is cancelled.
    pub(super) fn new(stop: CancellationToken) -> Self {
        Self { stop, connections: Arc::new(Semaphore::new(MOST_CONNECTIONS)) }
    }

    pub(super) fn spawn(&self, task: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    /// Calls `serve` for each connection to `listener`.
    pub(super) fn listen<F>(&self, listener: TcpListener, serve: impl Fn(TcpStream) -> F + Send + 'static)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let servers = self.clone();
        self.spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Such as for lack of descriptors, which may pass.
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                    continue;
                };
                let Ok(permit) = servers.connections.clone().acquire_owned().await else { return };
                let _ = stream.set_nodelay(true);
                let served = serve(stream);
                servers.spawn(async move {
                    served.await;
                    drop(permit);
                });
            }
        });
    }
}

/// One process's network.
#[derive(Clone)]
pub(super) struct PrivateNetwork {
    namespace: Arc<Namespace>,
    exit: Arc<Exit>,
    servers: Servers,
}

impl PrivateNetwork {
    pub fn open(namespace: Namespace, exit: Arc<Exit>, servers: Servers) -> io::Result<Self> {
        let network = Self { namespace: namespace.into(), exit, servers };
        let (exit, listener) = (network.exit.clone(), network.listen(PROXY_PORT)?);
        network.servers.listen(listener, move |stream| proxy::serve(stream, exit.clone()));
        let names = network.namespace.bind_udp((Ipv4Addr::LOCALHOST, dns::PORT).into())?;
        network.servers.spawn(dns::serve(names, network.clone()));

        for address in network.exit.reach().addresses() {
            let added = match address {
                IpAddr::V4(address) if !address.is_loopback() => network.namespace.add_address(address),
                _ => Ok(()),
            };
            // The proxy still reaches it.
            if let Err(error) = added.and_then(|()| network.forward(address, &Host::Address(address))) {
                tracing::debug!(%address, %error, "an allowed address cannot be reached directly");
            }
        }
        Ok(network)
    }

    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        self.namespace.listen((Ipv4Addr::LOCALHOST, port).into())
    }

    /// Passes connections to `inside` on to `host`, on each port that the process may want.
    fn forward(&self, inside: IpAddr, host: &Host) -> io::Result<()> {
        for port in self.exit.reach().ports(host) {
            let (exit, to) = (self.exit.clone(), Destination { host: host.clone(), port });
            let listener = match self.namespace.listen(SocketAddr::new(inside, port)) {
                // The process has a server of its own there.
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => continue,
                listener => listener?,
            };
            self.servers.listen(listener, move |stream| proxy::serve_as(stream, to.clone(), exit.clone()));
        }
        Ok(())
    }
}

/// The machine's `/etc/hosts`, without the names of other machines: those must be asked of CAF.
pub(super) fn hosts_file() -> String {
    let machine = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let is_loopback = |line: &&str| {
        line.split_whitespace().next().and_then(|it| it.parse().ok()).is_some_and(|it: IpAddr| it.is_loopback())
    };
    let own = format!("127.0.0.1 localhost {}", rustix::system::uname().nodename().to_string_lossy());
    machine.lines().filter(is_loopback).chain([&*own, ""]).collect::<Vec<_>>().join("\n")
}
