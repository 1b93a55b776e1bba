//! One confined process, from its start to its end.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use caf_domain::{CommandEnd, Purpose, Reach, text};
use caf_ports::{CancellationToken, Site};
use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::spawn_blocking;

use super::bubblewrap::Gate;
use super::caches::Caches;
use super::limits::{Excess, Folders, Machine, Watch};
use super::network::{self, Exit, OWN_HOSTS, PROXY_PORT, PrivateNetwork, SERVICE_PORT, Servers, SourceFile};
use super::policy::Permit;
use super::{PrivateHome, Sandbox, SandboxError};
use crate::launcher::{End, Launch, Tail};

/// A hard link would let a change to an installed package reach the cache, and uv warns where it cannot make one.
const UV_COPIES: (&str, &str) = ("UV_LINK_MODE", "copy");
/// From `passEnv`. It may hold a key to the model, so no command gets it. An agent's runner hands it to the gateway.
pub(crate) const MODEL_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

/// What a process is, which decides what it gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// See [`Purpose::Setup`].
    BaseSetup,
    /// CAF's own script, which asks the package managers for their sources.
    Discovery,
    Agent,
    Check,
}

/// One program to start in a [`PrivateHome`].
pub(crate) struct LaunchSpec<'a> {
    pub site: &'a Site,
    pub home: &'a PrivateHome,
    pub program: &'a Path,
    pub role: Role,
    pub time_limit: Duration,
    pub service: Option<Service>,
    /// Takes each host that is refused, as an entry for `allowHosts`.
    pub refused: &'a (dyn Fn(String) + Send + Sync),
}

/// A server of CAF's own, which one process reaches on its loopback.
pub(crate) struct Service {
    /// `None` in a private network, which exists only once the process has started.
    listener: Option<TcpListener>,
    #[cfg(feature = "cli")]
    pub port: u16,
    serve: Arc<dyn Fn(TcpStream) -> BoxFuture<'static, ()> + Send + Sync>,
}

pub(crate) struct Ended {
    /// [`CommandEnd::Interrupted`] if the caller stopped it.
    pub end: CommandEnd,
    /// If it passed a limit, a line that says so.
    pub note: Option<String>,
}

impl Role {
    fn is_trusted(self) -> bool {
        matches!(self, Self::BaseSetup | Self::Discovery)
    }
}

impl From<Purpose> for Role {
    fn from(purpose: Purpose) -> Self {
        if purpose == Purpose::Setup { Self::BaseSetup } else { Self::Check }
    }
}

impl<'a> LaunchSpec<'a> {
    pub fn new(site: &'a Site, home: &'a PrivateHome, program: &'a Path, role: Role, time_limit: Duration) -> Self {
        Self { site, home, program, role, time_limit, service: None, refused: &drop }
    }
}

impl Sandbox {
    /// A [`Service`] that gives each connection to `serve`.
    #[cfg(feature = "cli")]
    pub(crate) async fn service(
        &self,
        serve: impl Fn(TcpStream) -> BoxFuture<'static, ()> + Send + Sync + 'static,
    ) -> io::Result<Service> {
        let (serve, is_private) = (Arc::new(serve), self.has_private_networks());
        let listener = if is_private { None } else { Some(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?) };
        let port = listener.as_ref().map_or(Ok(SERVICE_PORT), |it| it.local_addr().map(|address| address.port()))?;
        Ok(Service { listener, port, serve })
    }

    /// Runs the spec's program until it ends, passes a limit, or `stop` resolves. `finish` adds its arguments, and
    /// `take` gets its output. Nothing that it started is alive on return, or once the future is dropped.
    pub(crate) async fn run_confined(
        &self,
        mut spec: LaunchSpec<'_>,
        finish: impl FnOnce(Launch) -> Launch,
        stop: impl Future<Output = ()>,
        take: impl FnMut(&[u8]),
        stderr: &mut Tail,
    ) -> Result<Ended, SandboxError> {
        let caches = self.caches(spec.site, spec.role.is_trusted()).await;
        let (sandbox, theirs) = (self.clone(), caches.clone());
        blocking(move || theirs.prepare(sandbox.settings.host.mirrors().cargo_config())).await?;

        let folders = Folders {
            tree: spec.site.root.clone(),
            caches: caches.written(),
            home: spec.home.path(),
            tmp: spec.home.tmp(&self.enforcer)?.real,
            is_persons_tree: spec.site.is_persons_own,
            are_caches_shared: caches.written() == spec.site.caches,
        };
        let watch = Watch::begin(self.settings.limits, Machine::get(), folders);
        let (launch, mut gate) = self.confine(&spec, &caches, &watch)?;
        let running = finish(launch).spawn().await?;

        let serving = CancellationToken::new();
        let _stops_serving = serving.drop_guard_ref();
        let (refusals, mut refused) = mpsc::unbounded_channel();
        if let Err(error) = self.connect(&mut spec, gate.as_mut(), Servers::new(serving.clone()), refusals).await {
            // Before the gate is dropped, which would let the program start.
            drop(running);
            return Err(error.into());
        }
        drop(gate);

        let (watcher, kill_switch, mut passed) = (running.process.id(), running.process.kill_switch(), None);
        let hold_to_limits = async {
            passed = Some(watch.passed(watcher?).await);
            kill_switch.cancel();
            None::<()>
        };
        let report_refusals = async {
            while let Some(host) = refused.recv().await {
                (spec.refused)(host);
            }
        };
        let beside = async {
            tokio::join!(hold_to_limits, report_refusals);
            std::future::pending::<Infallible>().await
        };
        let end = tokio::select! {
            end = running.follow(stop, take, stderr) => end?,
            never = beside => match never {},
        };
        serving.cancel();
        std::iter::from_fn(|| refused.try_recv().ok()).for_each(spec.refused);

        let settle = move || {
            let excess = watch.finish(passed);
            // This must not fail the step: what the process did is done, and may be paid for.
            if let Err(error) = caches.finish(excess.is_none() && end.is_success()) {
                tracing::warn!(%error, "the package caches were not brought up to date");
            }
            Ok(excess)
        };
        Ok(match (blocking(settle).await?, end) {
            (Some(Excess { limit, deleted }), _) => {
                Ended { end: CommandEnd::OverLimit(limit), note: Some(text::ended_over_limit(limit, &deleted)) }
            }
            (None, End::Exited(code)) => Ended { end: CommandEnd::Exited(code), note: None },
            (None, End::TimedOut) => Ended { end: CommandEnd::TimedOut, note: None },
            (None, End::Stopped) => Ended { end: CommandEnd::Interrupted, note: None },
        })
    }

    /// The spec's program, confined and with its environment, ready for its arguments.
    fn confine(
        &self,
        spec: &LaunchSpec,
        caches: &Caches,
        watch: &Watch,
    ) -> Result<(Launch, Option<Gate>), SandboxError> {
        let mut policy = self.policy.as_ref().clone();
        policy.allow_program(spec.program)?;
        policy.allow_at(&spec.site.root, &self.root_as_seen(spec.site)?, Permit::Write)?;
        spec.site.readable.iter().for_each(|path| policy.seal(path));
        let tmp = spec.home.tmp(&self.enforcer)?;
        policy.allow_at(&tmp.real, &tmp.seen, Permit::Write)?;
        spec.home.open_in(&mut policy)?;
        caches.open_in(&mut policy)?;
        if self.has_private_networks() {
            let hosts = spec.home.dir().join("hosts");
            std::fs::write(&hosts, network::hosts_file())?;
            policy.allow_at(&hosts, Path::new("/etc/hosts"), Permit::Read)?;
        }
        self.keeps_secrets(&policy)?;

        let project = self.settings.projects.get(&spec.site.project);
        let for_setup = project.filter(|_| spec.role == Role::BaseSetup).into_iter().flat_map(|env| &env.setup);
        let is_for_it = |(name, _): &(&String, _)| spec.role == Role::Agent || *name != MODEL_HEADERS;
        let passed = project.into_iter().flat_map(|env| &env.pass).filter(is_for_it).chain(for_setup);
        let launch = caches.mount(watch.apply_to(self.enforcer.start(spec))?)?;
        let (launch, gate) = self.enforcer.confine(launch, spec, &policy, self.settings.network)?;
        let launch = launch
            .dir(&spec.site.root)
            .envs(caches.variables())
            .envs(self.settings.host.passed_on())
            .envs(self.proxy_variables(spec))
            .envs([("CAF_HEADLESS", "1"), UV_COPIES])
            .envs([("HOME", spec.home.path()), ("TMPDIR", tmp.seen)])
            .envs(passed.map(|(name, value)| (name, value.expose_secret())));
        Ok((launch, gate))
    }

    fn proxy_variables(&self, spec: &LaunchSpec) -> Vec<(&str, String)> {
        let direct = |hosts: String| ["NO_PROXY", "no_proxy"].map(|name| (name, hosts.clone()));
        if !self.has_private_networks() {
            let mut variables: Vec<_> =
                self.settings.host.proxy_variables().map(|(name, value)| (name, value.into())).collect();
            if spec.service.is_some() && !variables.is_empty() {
                let [.., listed] = self.settings.host.proxy_settings();
                variables.extend(direct(if listed == "*" { listed.into() } else { format!("127.0.0.1,{listed}") }));
            }
            return variables;
        }
        let ours = format!("http://{}:{PROXY_PORT}", Ipv4Addr::LOCALHOST);
        // Cargo's settings may name the company's proxy, which the process cannot reach.
        let mut variables = vec![("CARGO_HTTP_PROXY", ours.clone())];
        variables.extend(direct(OWN_HOSTS.into()));
        // Tests that mock HTTP often fail where a proxy is set. Checks reach the same hosts without one.
        if spec.role != Role::Check {
            variables.extend(PROXY_VARIABLES.map(|name| (name, ours.clone())));
        }
        variables
    }

    /// Starts the servers of a process that waits at `gate`, or that shares the machine's network.
    async fn connect(
        &self,
        spec: &mut LaunchSpec<'_>,
        gate: Option<&mut Gate>,
        servers: Servers,
        refusals: UnboundedSender<String>,
    ) -> io::Result<()> {
        let mut network = None;
        if let Some(gate) = gate
            && let Some(namespace) = gate.namespace().await?
        {
            let (file, project) = (SourceFile::of(spec.site), self.settings.projects.get(&spec.site.project));
            let mut sources = file.read();
            sources.extend(self.settings.host.mirrors().sources().iter().cloned().chain(self.shared.discovery.known()));
            let listed = project.map(|project| project.allow_hosts.clone()).unwrap_or_default();
            let reach = Reach { listed, sources, is_trusted: spec.role.is_trusted() };
            let exit = Arc::new(Exit::new(self.clone(), reach, file, refusals));
            network = Some(PrivateNetwork::open(namespace, exit, servers.clone())?);
        }
        if let Some(Service { listener, serve, .. }) = spec.service.take()
            && let Some(listener) = listener.map(Ok).or_else(|| Some(network?.listen(SERVICE_PORT)))
        {
            servers.listen(listener?, move |stream| serve(stream));
        }
        Ok(())
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    spawn_blocking(work).await?
}
