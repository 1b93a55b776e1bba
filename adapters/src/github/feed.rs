//! Reads what is new in one of a repository's newest-first lists. An unchanged list costs no quota.

use std::collections::BTreeSet;
use std::time::Duration;

use caf_domain::Timestamp;
use caf_ports::{Clock, Result, SystemClock};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::api::{Api, Resource};
use crate::web::service::MOST_PAGES;

/// How far back each poll looks again, since an entry can be listed later than a newer one.
const OVERLAP: Duration = Duration::from_secs(120);
/// How long to wait before asking again for a list that was refused. Refusals use quota, unlike a 304.
pub(super) const REFUSAL_BACKOFF: Duration = Duration::from_hours(1);

/// How far a list has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Feed {
    etag: Option<String>,
    newest: Timestamp,
    /// The ids of the entries within [`OVERLAP`] of the newest.
    recent: BTreeSet<u64>,
    /// Set if the repository has this list turned off: when to ask for it again.
    off_until: Option<Timestamp>,
}

impl Feed {
    /// The time before which entries are ignored, because they predate `since` or were already returned.
    pub fn floor(&self, since: Timestamp) -> Timestamp {
        since.max(self.newest.earlier_by(OVERLAP))
    }

    /// The entries from `since` on that no earlier call returned, newest first. `stamp` gives the time by which the
    /// list is sorted, and the id.
    pub async fn advance<T: DeserializeOwned>(
        &mut self,
        api: &Api,
        action: &str,
        url: Resource,
        since: Timestamp,
        stamp: fn(&T) -> (Timestamp, u64),
    ) -> Result<Vec<T>> {
        let (url, now) = (url.with("per_page", "50"), SystemClock.now());
        if self.off_until > Some(now) {
            return Ok(Vec::new());
        }
        let mut page = api.get(action, &url, self.etag.as_deref()).await?;
        // A repository whose issues are turned off answers 410.
        self.off_until = (page.status() == StatusCode::GONE).then(|| now + REFUSAL_BACKOFF);
        if self.off_until.is_some() || page.status() == StatusCode::NOT_MODIFIED {
            return Ok(Vec::new());
        }
        let etag = page.etag();
        let floor = self.floor(since);

        let mut entries = Vec::new();
        for pages_read in 1.. {
            let read = |entry| {
                let skipped =
                    |error: &_| tracing::warn!(url = %url.url, %error, "an entry cannot be read, and is left out");
                serde_json::from_value::<T>(entry).inspect_err(skipped).ok()
            };
            let listed: Vec<T> = page.json::<Vec<_>>()?.into_iter().filter_map(read).collect();
            let reached_floor = listed.last().is_none_or(|last| stamp(last).0 < floor);
            entries.extend(listed.into_iter().filter(|entry| stamp(entry).0 >= floor));
            match page.next_page().await?.filter(|_| !reached_floor) {
                Some(next) if pages_read < MOST_PAGES => page = api.get(action, &next, None).await?,
                Some(_) => {
                    tracing::warn!(url = %url.url, "more than {MOST_PAGES} pages are new since the last poll; older ones are left out");
                    break;
                }
                None => break,
            }
        }

        let newest = entries.iter().map(|entry| stamp(entry).0).fold(self.newest, Timestamp::max);
        let recent = entries.iter().map(stamp).filter(|(at, _)| *at >= newest.earlier_by(OVERLAP)).map(|(_, id)| id);
        let mut known =
            std::mem::replace(self, Self { etag, newest, recent: recent.collect(), off_until: None }).recent;
        // Drop repeats: a new entry that arrives while paging pushes another onto two pages.
        entries.retain(|entry| known.insert(stamp(entry).1));
        Ok(entries)
    }
}
