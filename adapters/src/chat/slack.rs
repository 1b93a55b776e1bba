//! Slack's incoming webhooks.

use std::time::Duration;

use caf_ports::{Clock, SystemClock};
use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::{Chat, Sender, Unsent, Wording, escaped};
use crate::web::{Http, Reply, checked_url};

/// Slack splits or cuts a longer one.
const LONGEST_MESSAGE: usize = 4000;

struct Slack {
    http: Http,
    /// Its path is the credential.
    url: Url,
}

impl Chat {
    /// Call it inside a tokio runtime. It fails only for a URL that cannot be used.
    pub fn slack(http: &Http, webhook_url: &SecretString, wording: Wording) -> caf_ports::Result<Self> {
        let url = checked_url(webhook_url.expose_secret().trim(), "SLACK_WEBHOOK_URL")?;
        Ok(Self::start(Slack { http: http.clone(), url }, wording))
    }
}

impl Sender for Slack {
    const NAME: &str = "Slack";

    async fn send(&self, text: &str) -> Result<(), Unsent> {
        // A mention needs `<`, which is escaped, or `link_names`, which is off.
        let message = json!({
            "text": escaped(text, LONGEST_MESSAGE), "mrkdwn": false, "link_names": false,
            "unfurl_links": false, "unfurl_media": false,
        });
        let sent = async {
            Reply::fetch(Self::NAME, self.http.client(&self.url)?.post(self.url.clone()).json(&message)).await
        };
        let reply = sent.await.map_err(|failure| Unsent::Failed(failure.message))?;
        match reply.head.status {
            status if status.is_success() => Ok(()),
            StatusCode::TOO_MANY_REQUESTS => Err(Unsent::RateLimited(
                reply.retry_after().map_or(Duration::from_secs(1), |until| until.since(SystemClock.now())),
            )),
            // The body is left out: a proxy's error may quote the path.
            status if status.is_server_error() => Err(Unsent::Failed(format!("HTTP {status}"))),
            status => {
                Err(Unsent::Failed(format!("HTTP {status}. Check SLACK_WEBHOOK_URL, and that its channel is open.")))
            }
        }
    }
}
