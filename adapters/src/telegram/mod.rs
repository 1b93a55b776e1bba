//! Tells a Telegram chat what happens. It never holds up or fails a run: what cannot be sent is logged and dropped.

mod sender;

use std::time::Duration;

use caf_domain::{Event, TicketKey};
use caf_ports::{Observer, Result};
use secrecy::SecretString;
use tokio::sync::{mpsc, oneshot};

use crate::web::Http;

/// The address of Telegram's Bot API.
pub const API_URL: &str = "https://api.telegram.org";

/// How many messages may wait to be sent.
const BACKLOG: usize = 256;

/// An event's message as plain text, or `None` if it gets none.
pub type Wording = fn(&TicketKey, &Event) -> Option<String>;

/// An [`Observer`] that sends messages in the background, in order.
pub struct Telegram {
    outbox: mpsc::Sender<Item>,
    wording: Wording,
}

enum Item {
    Message(String),
    /// Answered once all earlier messages have been handled.
    Flush(oneshot::Sender<()>),
}

impl Telegram {
    /// Call it inside a tokio runtime. It fails only for a URL or token that cannot be used.
    pub fn new(http: &Http, api_url: &str, token: &SecretString, chat_id: &str, wording: Wording) -> Result<Self> {
        let sender = sender::Sender::new(http, api_url, token, chat_id)?;
        let (outbox, mut items) = mpsc::channel(BACKLOG);
        tokio::spawn(async move {
            while let Some(item) = items.recv().await {
                match item {
                    Item::Message(html) => sender.deliver(&html).await,
                    Item::Flush(done) => done.send(()).unwrap_or_default(),
                }
            }
        });
        Ok(Self { outbox, wording })
    }

    /// Waits up to `limit` for the queued messages to be sent or dropped. Returns `false` on a time-out.
    pub async fn flush(&self, limit: Duration) -> bool {
        let (done, reached) = oneshot::channel();
        let drained = async { self.outbox.send(Item::Flush(done)).await.is_ok() && reached.await.is_ok() };
        tokio::time::timeout(limit, drained).await.unwrap_or(false)
    }
}

impl Observer for Telegram {
    fn observe(&self, key: &TicketKey, event: &Event) {
        let Some(text) = (self.wording)(key, event) else { return };
        if self.outbox.try_send(Item::Message(sender::html(&text))).is_err() {
            tracing::warn!(%key, "a Telegram message was dropped, because {BACKLOG} are waiting already");
        }
    }
}
