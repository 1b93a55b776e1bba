//! What the adapters for web services share: the HTTP client, rate-limit holds, webhook signatures and downloads.
#![cfg_attr(
    not(all(feature = "github", feature = "gitlab", feature = "jira", feature = "linear")),
    allow(dead_code, unused_imports, reason = "each service uses a part of this")
)]

mod client;
#[cfg(any(feature = "github", feature = "gitlab", feature = "jira", feature = "linear"))]
pub(crate) mod delivery;
#[cfg(any(feature = "github", feature = "gitlab", feature = "jira", feature = "linear"))]
pub(crate) mod files;
#[cfg(any(feature = "github", feature = "gitlab", feature = "linear"))]
pub(crate) mod links;
#[cfg(any(feature = "github", feature = "gitlab"))]
pub(crate) mod log;
#[cfg(any(feature = "github", feature = "gitlab"))]
pub(crate) mod mark;
#[cfg(any(feature = "github", feature = "gitlab"))]
pub(crate) mod numbered;
#[cfg(any(feature = "github", feature = "gitlab", feature = "jira", feature = "linear"))]
pub(crate) mod service;
#[cfg(any(feature = "github", feature = "gitlab", feature = "jira", feature = "linear"))]
pub(crate) mod values;

pub use client::Http;
pub(crate) use client::{Reply, authorization, checked_token, checked_url, extended, root_cause};
