//! The log, on standard error, with credentials hidden.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use caf_domain::Redactor;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

static REDACTOR: OnceLock<Redactor> = OnceLock::new();

/// Installs the global logger. Call it only once.
pub fn start(level: Level, json: bool, redactor: Redactor) {
    REDACTOR.get_or_init(|| redactor);
    // Limit libraries to warnings: at lower levels they log raw traffic, in encodings that the redactor misses.
    let filter =
        Targets::new().with_default(level.min(Level::WARN)).with_targets([("caf", level), ("tower_http", level)]);
    // octocrab logs each failed request as an error with no context. CAF reports and retries those itself.
    let filter = filter.with_target("octocrab", LevelFilter::OFF);
    let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let lines =
        tracing_subscriber::fmt::layer().with_writer(|| RedactedStderr).with_target(false).log_internal_errors(false);
    let lines = if json { lines.json().flatten_event(true).boxed() } else { lines.with_ansi(colour).boxed() };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

pub fn redacted(text: &str) -> Cow<'_, str> {
    REDACTOR.get().map_or(text.into(), |redactor| redactor.text(text))
}

/// Redacts each write. The formatter writes one whole event at a time, so no credential is split between writes.
struct RedactedStderr;

impl Write for RedactedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(redacted(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
