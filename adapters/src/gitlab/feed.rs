//! Reads what is new in one of a project's lists of issues, merge requests or pipelines.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use caf_domain::{Timestamp, Trigger};
use caf_ports::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::{Api, Call};
use super::wire::UPDATE_LAG;
use crate::web::service::unless_refused;

/// How far back each read looks again, since a change can be listed some time after it was dated.
const OVERLAP: Duration = Duration::from_secs(45);

/// Triggers, each with the time at which it happened.
pub(super) type Found = Vec<(Timestamp, Trigger)>;

/// A list whose items can hold triggers.
pub(super) trait Source: Sync {
    type Item: DeserializeOwned + Send + Sync;

    fn list(&self) -> Call<'_>;

    /// The item's number, and its update time.
    fn stamp(item: &Self::Item) -> (u64, Timestamp);

    /// The item's triggers from `floor` on. Earlier ones may be among them.
    fn triggers(&self, item: &Self::Item, floor: Timestamp) -> impl Future<Output = Result<Found>> + Send;
}

/// How far a list has been read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Feed {
    /// All that happened before this time, by GitLab's clock, has been returned.
    floor: Timestamp,
    /// The times of the later triggers that have been returned too, by source id.
    returned: BTreeMap<String, Timestamp>,
    /// The update times of the items that an interrupted read has finished. Without them, a backlog that is larger
    /// than the rate limit would never be read to its end.
    finished: BTreeMap<u64, Timestamp>,
}

impl Feed {
    /// Adds to `found` the triggers from `since` on that no earlier call added. After a failure, the next call goes on
    /// from there.
    pub async fn advance<S: Source>(
        &mut self,
        api: &Api,
        source: &S,
        since: Timestamp,
        found: &mut Found,
    ) -> Result<()> {
        let floor = self.floor.max(since);
        let (items, listed_at) = updated_since::<S::Item>(api, source.list(), floor.earlier_by(UPDATE_LAG)).await?;
        let next_floor = listed_at.earlier_by(OVERLAP);
        for item in items {
            let (number, updated_at) = S::stamp(&item);
            if self.finished.get(&number) == Some(&updated_at) {
                continue;
            }
            // One item that was deleted meanwhile must not block every later poll.
            for (at, trigger) in unless_refused(source.triggers(&item, floor).await)?.unwrap_or_default() {
                if at >= floor && self.returned.insert(trigger.source_id(), at).is_none() {
                    found.push((at, trigger));
                }
            }
            if updated_at + UPDATE_LAG < next_floor {
                self.finished.insert(number, updated_at);
            }
        }
        self.floor = next_floor;
        self.returned.retain(|_, at| *at >= next_floor);
        self.finished.clear();
        Ok(())
    }
}

/// The items, and when GitLab began to list them. They are sorted by creation, so an update moves none between pages.
async fn updated_since<T: DeserializeOwned>(
    api: &Api,
    list: Call<'_>,
    since: Timestamp,
) -> Result<(Vec<T>, Timestamp)> {
    let (list, listed_at) = (&list.with("updated_after", &since.to_string()), &OnceLock::new());
    let page = |number| async move {
        let page = list.page::<Value>(number).await?;
        listed_at.get_or_init(|| page.sent_at);
        Ok((page.items, page.next))
    };
    let skipped = |error: &_| tracing::warn!(url = %list.url, %error, "an entry cannot be read, and is left out");
    let entries = api.service.newest_pages(page).await?.into_iter();
    let items = entries.filter_map(|entry| serde_json::from_value(entry).inspect_err(skipped).ok()).collect();
    Ok((items, listed_at.get().copied().unwrap_or(since)))
}
