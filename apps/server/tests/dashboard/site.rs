//! A server with a dashboard, on storage of its own and a clock that moves only when told.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use caf_adapters::redis::{RedisSettings, Storage};
use caf_domain::triage::Projects;
use caf_domain::{Project, Timestamp};
use caf_fixtures::contracts::LEASE;
use caf_fixtures::history::{PROJECTS, Story};
use caf_ports::{CancellationToken, Clock, Monitor};
use caf_server::DashboardSettings;
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinHandle;

pub const PASSWORD: &str = "made-up pässword";
pub const METRICS_TOKEN: &str = "made-up-metrics-token";

/// 2030-01-02 15:00 UTC
pub const NOW: Timestamp = Timestamp(1_893_596_400_000);

pub struct ManualClock(AtomicI64);

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.load(Ordering::SeqCst))
    }
}

pub struct Site {
    pub monitor: Monitor,
    pub settings: DashboardSettings,
    pub address: SocketAddr,
    /// Sent with each request, once logged in.
    pub cookie: String,
    clock: Arc<ManualClock>,
    client: Client,
    server: Option<(CancellationToken, JoinHandle<std::io::Result<()>>)>,
    /// Keeps the port from other tests while the server is stopped.
    _port: TcpSocket,
    _disk: TempDir,
}

pub fn database(disk: &TempDir) -> PathBuf {
    disk.path().join("caf.sqlite")
}

/// Ticket `number`, whose story begins `minutes` before [`NOW`].
pub fn story(number: u64, minutes: u64) -> Story {
    Story::new(number, NOW.earlier_by(Duration::from_mins(minutes)))
}

fn socket(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).and(socket.set_reuseport(true)).and(socket.bind(address)).unwrap();
    socket
}

impl Site {
    /// Logged in.
    pub async fn new() -> Self {
        Self::on(tempfile::tempdir().unwrap(), None).await
    }

    pub async fn on(disk: TempDir, redis: Option<&RedisSettings>) -> Self {
        let Storage { history, transcripts, store, queue, .. } =
            Storage::open(&database(&disk), LEASE, redis).await.unwrap();
        let project = |(prefix, repo): (&str, &str)| {
            Project::new(prefix.parse().unwrap(), repo.parse().unwrap(), "unused", "main")
        };
        let (clock, projects) = (Arc::new(ManualClock(NOW.0.into())), Projects(PROJECTS.map(project).into()).into());
        let port = socket(([127, 0, 0, 1], 0).into());
        let mut site = Self {
            monitor: Monitor { history, transcripts, store, queue, clock: clock.clone(), projects },
            settings: DashboardSettings { user: "admin".into(), password: PASSWORD.into(), floor_first: false },
            address: port.local_addr().unwrap(),
            cookie: String::new(),
            clock,
            client: Client::builder()
                .no_proxy()
                .pool_max_idle_per_host(0)
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .unwrap(),
            server: None,
            _port: port,
            _disk: disk,
        };
        site.start();
        site.cookie = cookie_of(&site.log_in(PASSWORD).send().await.unwrap());
        site
    }

    pub fn start(&mut self) {
        let router = caf_server::dashboard(self.monitor.clone(), self.settings.clone());
        let router = router.merge(caf_server::metrics(self.monitor.clone(), &METRICS_TOKEN.into()));
        let (listener, shutdown): (TcpListener, _) =
            (socket(self.address).listen(1024).unwrap(), CancellationToken::new());
        self.server = Some((shutdown.clone(), tokio::spawn(caf_server::serve(listener, router, shutdown))));
    }

    pub async fn stop(&mut self) {
        let (shutdown, task) = self.server.take().unwrap();
        shutdown.cancel();
        task.await.unwrap().unwrap();
    }

    pub fn pass(&self, time: Duration) {
        self.clock.0.store((self.clock.now() + time).0, Ordering::SeqCst);
    }

    pub async fn save(&self, story: &mut Story) {
        story.save(&*self.monitor.store).await;
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.url(path))
    }

    pub fn log_in(&self, password: &str) -> RequestBuilder {
        self.anonymous(Method::POST, "/dashboard/login").json(&json!({"username": "admin", "password": password}))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).header("Cookie", format!("other=1; {}", self.cookie))
    }

    pub async fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    /// Of an answer that must be 200.
    pub async fn json(&self, path: &str) -> Value {
        self.get(path).await.error_for_status().unwrap().json().await.unwrap()
    }
}

pub fn cookie_of(response: &Response) -> String {
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// One field of each item of an array.
pub fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// An array with one item on each line, without the fields `dropped`.
pub fn lines(items: &Value, dropped: &[&str]) -> String {
    let line = |item: &Value| {
        let fields = item.as_object().unwrap().iter().filter(|(name, _)| !dropped.contains(&name.as_str()));
        format!("{}\n", json!(fields.collect::<std::collections::BTreeMap<_, _>>()))
    };
    items.as_array().unwrap().iter().map(line).collect()
}
