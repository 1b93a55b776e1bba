//! Searches the projects that CAF serves.

use std::time::Duration;

use caf_domain::{Failure, TicketPrefix, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::api::{Api, PAGE_SIZE};
use super::wire::Ticket;

const KEYS_LAST: Duration = Duration::from_hours(1);
const KEYS_PER_LOOKUP: usize = 50;

pub(super) struct Projects {
    prefixes: Vec<TicketPrefix>,
    /// The `prefixes` that are Jira projects, and when that was looked up. One unknown key would fail a whole search.
    keys: Mutex<(Vec<String>, Timestamp)>,
}

#[derive(Deserialize)]
struct Project {
    key: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found<F> {
    issues: Vec<Ticket<F>>,
    next_page_token: Option<String>,
}

impl Projects {
    pub fn new(prefixes: Vec<TicketPrefix>) -> Self {
        Self { prefixes, keys: Mutex::default() }
    }

    pub async fn keys(&self, api: &Api) -> Result<Vec<String>> {
        let (mut known, now) = (self.keys.lock().await, SystemClock.now());
        let (keys, looked_up) = &mut *known;
        if keys.is_empty() || now.since(*looked_up) > KEYS_LAST {
            let mut found = Vec::new();
            for prefixes in self.prefixes.chunks(KEYS_PER_LOOKUP) {
                let call = api.call("list the projects", &["project", "search"]);
                let call = prefixes.iter().fold(call, |call, prefix| call.with("keys", prefix.as_str()));
                found.extend(call.get_all::<Project>().await?.into_iter().map(|project| project.key));
            }
            (*keys, *looked_up) = (found, now);
        }
        if keys.is_empty() {
            return Err(Failure::refused(
                "Jira shows no project whose key is a ticketPrefix. Check those, and that JIRA_EMAIL may browse it.",
            ));
        }
        Ok(keys.clone())
    }

    /// The tickets that meet the JQL `condition`, latest first. `fields` names those of `F`.
    pub async fn search<F: DeserializeOwned>(
        &self,
        api: &Api,
        condition: &str,
        fields: &str,
    ) -> Result<Vec<Ticket<F>>> {
        let keys = self.keys(api).await?.iter().map(|key| quoted(key)).collect::<Vec<_>>().join(", ");
        let jql = format!("project IN ({keys}) AND {condition} ORDER BY updated DESC");
        let jql = &jql;
        let page = |token: Option<String>| async move {
            let call = api.call("search for tickets", &["search", "jql"]).with("jql", jql);
            let call = call.with("fields", fields).with("maxResults", PAGE_SIZE);
            let page: Found<F> = token.iter().fold(call, |call, token| call.with("nextPageToken", token)).get().await?;
            Ok((page.issues, page.next_page_token))
        };
        api.service.newest_pages(page).await
    }
}

/// `text` as one value in JQL.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.trim().replace('\\', "\\\\").replace('"', "\\\""))
}
