//! What the sandbox refused or ended, and the key that would allow it.

use super::markdown::{code_span, cut};
use crate::Limit;

/// Lists hosts that were refused, in Markdown.
pub fn refused_hosts<'a>(hosts: impl IntoIterator<Item = &'a String>) -> String {
    let hosts: Vec<_> = hosts.into_iter().map(|host| code_span(cut(host, 300))).collect();
    format!(
        "The sandbox refused connections to {}. To allow a host, add it to `sandbox.allowHosts` (`--allow-host` for `caf run`), as `host:port` unless its port is 80 or 443.",
        hosts.join(", ")
    )
}

/// The line that ends the output of an agent or command that passed `limit`.
pub fn ended_over_limit(limit: Limit, deleted: &[String]) -> String {
    let deleted = if deleted.is_empty() { String::new() } else { format!(" Deleted: {}.", deleted.join(", ")) };
    format!("[CAF ended it, because it {limit}.{deleted}]")
}

/// Completes "If it needs that much, …".
pub(super) fn how_to_raise(limit: Limit) -> &'static str {
    if limit == Limit::FreeSpace { "give the worker's disk more free space" } else { "raise that limit" }
}
