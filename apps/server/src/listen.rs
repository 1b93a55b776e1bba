//! The accept loop. Unlike `axum::serve`, it limits idle time, the number of connections and the wait at shutdown.

use std::collections::VecDeque;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Half of the usual limit on a process's open files.
const MOST_CONNECTIONS: usize = 512;

/// The time allowed for a request's headers, counted from the end of the previous request.
const HEAD_TIME_LIMIT: Duration = Duration::from_secs(30);
const LARGEST_HEAD: usize = 64 << 10;

const SHUTDOWN_TIME_LIMIT: Duration = Duration::from_secs(3);
const LINGER: Duration = Duration::from_secs(5);

/// What [`serve`] adds to each request.
#[derive(Clone)]
pub(crate) struct Connection {
    pub peer: IpAddr,
    /// Streaming responses must end when this is cancelled.
    pub shutdown: CancellationToken,
}

/// Serves until `shutdown`, and then gives the requests under way three seconds to finish.
///
/// A connection that stays silent for 30 seconds is closed. Past 512 connections, each new one ends the oldest.
pub async fn serve(mut listener: TcpListener, router: Router, shutdown: CancellationToken) -> io::Result<()> {
    tracing::info!(address = %listener.local_addr()?, "listening");
    // Converts the handlers to services once, instead of on each request.
    let router: Router = router.with_state(());
    let mut connections = JoinSet::new();
    let mut oldest_first = VecDeque::new();
    // axum's `accept` retries after errors, such as running out of file descriptors.
    while let Some((stream, _)) = shutdown.run_until_cancelled(Listener::accept(&mut listener)).await {
        while connections.try_join_next().is_some() {}
        make_room(&mut oldest_first);
        oldest_first.push_back(connections.spawn(converse(stream, router.clone(), shutdown.child_token())));
    }
    drop(listener);
    if timeout(SHUTDOWN_TIME_LIMIT, async { while connections.join_next().await.is_some() {} }).await.is_err() {
        tracing::warn!("requests still under way were cut off");
    }
    Ok(())
}

fn make_room(oldest_first: &mut VecDeque<AbortHandle>) {
    oldest_first.retain(|connection| !connection.is_finished());
    if oldest_first.len() >= MOST_CONNECTIONS
        && let Some(oldest) = oldest_first.pop_front()
    {
        oldest.abort();
    }
}

async fn converse(mut stream: TcpStream, router: Router, shutdown: CancellationToken) {
    if let Err(error) = answer_requests(&mut stream, router, &shutdown).await {
        return tracing::debug!(%error, "connection ended");
    }
    // Drain the input first. Closing with unread input resets the connection, so a client that is still sending would
    // never see its 413.
    let mut nowhere = tokio::io::sink();
    shutdown.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut stream, &mut nowhere))).await;
}

async fn answer_requests(stream: &mut TcpStream, router: Router, shutdown: &CancellationToken) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (service, about) =
        (TowerToHyperService::new(router), Connection { peer: stream.peer_addr()?.ip(), shutdown: shutdown.clone() });
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(about.clone());
        service.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME_LIMIT)
        .max_buf_size(LARGEST_HEAD)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = shutdown.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    ended.map_err(io::Error::other)
}
