//! Rate-limits failed logins, to slow down password guessing.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::http::HeaderMap;
use caf_domain::Timestamp;

const WINDOW: Duration = Duration::from_mins(5);
const FAILURES_PER_CLIENT: usize = 5;

/// A global limit, which applies however many addresses an attacker has or spoofs. It also bounds the list's size.
const FAILURES_IN_ALL: usize = 100;

/// The failed logins within the window, oldest first.
#[derive(Default)]
pub(super) struct Throttle(Mutex<VecDeque<(Timestamp, Option<IpAddr>)>>);

impl Throttle {
    /// Runs `check` and returns its result or, if the client is rate-limited, how long it must wait.
    pub fn attempt(
        &self,
        client: Option<IpAddr>,
        now: Timestamp,
        check: impl FnOnce() -> bool,
    ) -> Result<bool, Duration> {
        let mut failures = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        failures.retain(|(at, _)| *at + WINDOW > now);
        let own = failures.iter().rev().filter(|(_, from)| *from == client).nth(FAILURES_PER_CLIENT - 1);
        if let Some((at, _)) = own.or(failures.iter().rev().nth(FAILURES_IN_ALL - 1)) {
            return Err((*at + WINDOW).since(now));
        }
        let is_right = check();
        if !is_right {
            failures.push_back((now, client));
        }
        Ok(is_right)
    }
}

/// The client's address. `X-Forwarded-For` is trusted only from a loopback or private peer, and only its last entry,
/// which that proxy added.
pub(super) fn client(peer: Option<IpAddr>, headers: &HeaderMap) -> Option<IpAddr> {
    let is_near = peer.is_none_or(|peer| match peer.to_canonical() {
        IpAddr::V4(peer) => peer.is_loopback() || peer.is_private(),
        IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
    });
    let forwarded = headers.get_all("x-forwarded-for").iter().next_back().filter(|_| is_near);
    forwarded.and_then(|line| line.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()).or(peer)
}
