//! Server-sent events that tell pages to reload their data. All viewers share one watcher of the history, which runs
//! only while someone is connected.

use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::IntoResponse;
use caf_ports::{Monitor, Result, Watch};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::session::Session;
use super::{Dashboard, Problem, Shared};
use crate::listen::Connection;

const HEARTBEAT: Duration = Duration::from_secs(15);

/// Padding for proxies that buffer a response until it is this long.
const PADDING: usize = 2048;

#[derive(Default)]
pub(super) struct Feed(Mutex<Weak<Watcher>>);

/// Keeps only the latest notifications, so a stalled viewer costs no memory. It reloads when it catches up.
struct Watcher {
    cues: watch::Sender<Bytes>,
    _task: AbortOnDropHandle<()>,
}

impl Feed {
    async fn join(&self, monitor: &Monitor) -> Result<Arc<Watcher>> {
        let mut current = self.0.lock().await;
        if let Some(watcher) = current.upgrade() {
            return Ok(watcher);
        }
        let cues = watch::Sender::default();
        let task = tokio::spawn(tell(monitor.watch().await?, monitor.clone(), cues.clone()));
        let watcher = Arc::new(Watcher { cues, _task: AbortOnDropHandle::new(task) });
        *current = Arc::downgrade(&watcher);
        Ok(watcher)
    }
}

async fn tell(mut watch: Watch, monitor: Monitor, cues: watch::Sender<Bytes>) {
    loop {
        match watch.changed().await {
            Ok(changes) => {
                let timestamp = monitor.clock.now().to_string();
                let frames = changes.iter().map(|change| {
                    let kind = if change.is_new { "add" } else { "change" };
                    let cue =
                        json!({"repoId": change.repo, "ticketId": change.key, "eventType": kind, "timestamp": timestamp});
                    format!("data: {cue}\n\n")
                });
                cues.send_replace(frames.collect::<String>().into());
            }
            Err(failure) => tracing::debug!(%failure, "the history cannot be watched; trying again"),
        }
    }
}

struct Viewer {
    dashboard: Arc<Dashboard>,
    session: Session,
    cues: watch::Receiver<Bytes>,
    heartbeat: Interval,
    _watcher: Arc<Watcher>,
}

impl Viewer {
    /// `None` once the viewer's session is over.
    async fn next(&mut self) -> Option<Bytes> {
        let frames = tokio::select! {
            changed = self.cues.changed() => changed.ok().map(|()| self.cues.borrow_and_update().clone()),
            _ = self.heartbeat.tick() => Some(Bytes::from_static(b": heartbeat\n\n")),
        };
        let holds = self.dashboard.sessions.holds(&self.session).await;
        frames.filter(|_| holds == Ok(true))
    }
}

pub(super) async fn open(
    State(dashboard): Shared,
    Extension(session): Extension<Session>,
    connection: Option<Extension<Connection>>,
) -> Result<impl IntoResponse, Problem> {
    let watcher = dashboard.feed.join(&dashboard.monitor).await?;
    let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let viewer = Viewer { dashboard, session, cues: watcher.cues.subscribe(), heartbeat, _watcher: watcher };
    let shutdown = connection.map_or_else(CancellationToken::new, |connection| connection.0.shutdown);

    let opening = stream::iter([Bytes::from(format!(":{:PADDING$}\n\n", ""))]);
    let frames = stream::unfold(viewer, async |mut viewer| Some((viewer.next().await?, viewer)));
    let body = opening.chain(frames).take_until(shutdown.cancelled_owned()).map(Ok::<_, Infallible>);
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-store, no-transform"),
        ("x-accel-buffering", "no"),
    ];
    Ok((headers, Body::from_stream(body)))
}
