//! Tells a chat what happens. It never holds up or fails a run: what cannot be sent is logged and dropped.

#[cfg(feature = "slack")]
mod slack;
#[cfg(feature = "telegram")]
mod telegram;

use std::time::Duration;

use caf_domain::{Event, TicketKey};
use caf_ports::Observer;
use tokio::sync::{mpsc, oneshot};

const ATTEMPTS: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_hours(1);

/// How many messages may wait to be sent.
const BACKLOG: usize = 256;

/// An event's message as plain text, or `None` if it gets none.
pub type Wording = fn(&TicketKey, &Event) -> Option<String>;

/// An [`Observer`] that sends messages in the background, in order.
pub struct Chat {
    name: &'static str,
    outbox: mpsc::Sender<Item>,
    wording: Wording,
}

enum Item {
    Message(String),
    /// Answered once all earlier messages have been handled.
    Flush(oneshot::Sender<()>),
}

/// One service's way to send a message.
trait Sender: Send + Sync + 'static {
    const NAME: &'static str;

    fn send(&self, text: &str) -> impl Future<Output = Result<(), Unsent>> + Send;
}

enum Unsent {
    RateLimited(Duration),
    /// Why, without any credential.
    Failed(String),
}

impl Chat {
    fn start<S: Sender>(sender: S, wording: Wording) -> Self {
        let (outbox, mut items) = mpsc::channel(BACKLOG);
        tokio::spawn(async move {
            while let Some(item) = items.recv().await {
                match item {
                    Item::Message(text) => {
                        if let Err(why) = deliver(&sender, &text).await {
                            tracing::warn!("a {} message was not sent: {why}", S::NAME);
                        }
                    }
                    Item::Flush(done) => done.send(()).unwrap_or_default(),
                }
            }
        });
        Self { name: S::NAME, outbox, wording }
    }

    /// Waits up to `limit` for the queued messages to be sent or dropped. Returns `false` on a time-out.
    pub async fn flush(&self, limit: Duration) -> bool {
        let (done, reached) = oneshot::channel();
        let drained = async { self.outbox.send(Item::Flush(done)).await.is_ok() && reached.await.is_ok() };
        tokio::time::timeout(limit, drained).await.unwrap_or(false)
    }
}

impl Observer for Chat {
    fn observe(&self, key: &TicketKey, event: &Event) {
        let Some(text) = (self.wording)(key, event) else { return };
        if self.outbox.try_send(Item::Message(text)).is_err() {
            tracing::warn!(%key, "a {} message was dropped, because {BACKLOG} are waiting already", self.name);
        }
    }
}

/// Only a rate limit is tried again: after any other failure the message may have arrived.
async fn deliver(sender: &impl Sender, text: &str) -> Result<(), String> {
    for _ in 0..ATTEMPTS {
        match sender.send(text).await {
            Ok(()) => return Ok(()),
            Err(Unsent::Failed(why)) => return Err(why),
            Err(Unsent::RateLimited(wait)) => tokio::time::sleep(wait.min(LONGEST_WAIT)).await,
        }
    }
    Err("its rate limit did not lift".into())
}

/// Plain text, cut to `longest` UTF-16 units. Both services read `&`, `<` and `>` as markup, so those are escaped.
fn escaped(text: &str, longest: usize) -> String {
    let mut units = 0;
    let cut = text.char_indices().find(|(_, letter)| {
        units += letter.len_utf16();
        units >= longest
    });
    let text = cut.map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]));
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
