//! Takes the JSON of a ticket that an earlier release saved up to today's form, one version at a time.

mod json;
mod version_1;

use serde_json::Value;

/// The first takes version 1 to version 2.
const MIGRATIONS: [fn(&Value) -> Value; 1] = [version_1::ticket];

pub(super) const VERSION: u32 = MIGRATIONS.len() as u32 + 1;

pub(super) fn upgrade(version: u32, ticket: Value) -> Value {
    let pending = MIGRATIONS.iter().skip(version.saturating_sub(1) as usize);
    pending.fold(ticket, |ticket, migrate| migrate(&ticket))
}
