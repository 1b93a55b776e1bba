//! Telegram's Bot API.

use std::time::Duration;

use caf_domain::Redactor;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::{Chat, Sender, Unsent, Wording, escaped};
use crate::web::{Http, Reply, checked_token, checked_url, extended};

const LONGEST_MESSAGE: usize = 4096;

struct Telegram {
    http: Http,
    api: Url,
    token: SecretString,
    chat_id: String,
}

impl Chat {
    /// Call it inside a tokio runtime. It fails only for a URL or token that cannot be used.
    pub fn telegram(
        http: &Http,
        api_url: &str,
        token: &SecretString,
        chat_id: &str,
        wording: Wording,
    ) -> caf_ports::Result<Self> {
        let telegram = Telegram {
            http: http.clone(),
            api: checked_url(api_url, "Telegram's API URL")?,
            token: checked_token(token, "TELEGRAM_BOT_TOKEN")?,
            chat_id: chat_id.trim().to_owned(),
        };
        Ok(Self::start(telegram, wording))
    }
}

impl Sender for Telegram {
    const NAME: &str = "Telegram";

    async fn send(&self, text: &str) -> Result<(), Unsent> {
        // A proxy's error may quote the path, which holds the token.
        let failed = |why: &str| Unsent::Failed(Redactor::new([self.token.expose_secret().into()]).text(why).into());
        let url = extended(self.api.clone(), &[&format!("bot{}", self.token.expose_secret()), "sendMessage"]);
        let message = json!({"chat_id": self.chat_id, "text": escaped(text, LONGEST_MESSAGE), "parse_mode": "HTML"});
        let sent = async { Reply::fetch(Self::NAME, self.http.client(&self.api)?.post(url).json(&message)).await };
        let reply = sent.await.map_err(|failure| failed(&failure.message))?;
        if reply.head.status.is_success() {
            return Ok(());
        }

        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(seconds) = body["parameters"]["retry_after"].as_u64() {
            return Err(Unsent::RateLimited(Duration::from_secs(seconds)));
        }
        let (status, reason) = (reply.head.status, body["description"].as_str().unwrap_or("no reason"));
        let cure = match body["parameters"]["migrate_to_chat_id"].as_i64() {
            Some(new_id) => format!(" Set TELEGRAM_CHAT_ID to {new_id}."),
            None if status.is_server_error() => String::new(),
            None => " Check TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID.".into(),
        };
        Err(failed(&format!("HTTP {status}: {reason:.300}.{cure}")))
    }
}
