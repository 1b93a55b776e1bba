//! Reads storage and probes services in the background, so that input never blocks on them.

use std::sync::Arc;
use std::time::Duration;

use caf_domain::view::{Board, Endpoint, Group, QueueCounts, RunFilter, RunList, RunPage, Status, Tally};
use caf_domain::{RunId, UniqueId};
use caf_ports::{Monitor, Result};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::transcript::Transcript;
use crate::{Host, Outage, Setup, Storage};

const REFRESH: Duration = Duration::from_secs(2);
const TUNNEL_PROBE: Duration = Duration::from_secs(10);
const TRANSCRIPT_REFRESH: Duration = Duration::from_millis(500);
/// The days that the sparkline covers.
pub const SPEND_DAYS: u16 = 14;
/// One for each of the keys 1 to 9.
const FAILED_SHOWN: usize = 9;

/// What the panel is looking at.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    pub filter: RunFilter,
    pub run: Option<RunId>,
    pub conversation: Option<UniqueId>,
}

/// An update for the panel, which may repeat the previous one of its kind.
pub enum News {
    Setup(Setup),
    Opened(Monitor),
    Outage(Option<Outage>),
    Board(Board),
    Totals {
        tally: Tally,
        failed: RunList,
    },
    Page(Option<Box<RunPage>>),
    Transcript(Transcript),
    Queue(Option<QueueCounts>),
    RedisIsUp(bool),
    ServerIsUp(Option<bool>),
    TunnelIsUp(Option<bool>),
    /// The outcome of something that the person asked for.
    Outcome(Result<String, String>),
    /// An act was refused, or failed.
    Unsent {
        run: RunId,
        typed: String,
        why: String,
    },
    /// No desktop clipboard accepted the text, so send it to the terminal's.
    ToCopy {
        text: String,
        because: &'static str,
    },
}

pub struct Feed {
    pub host: Arc<dyn Host>,
    pub news: UnboundedSender<News>,
}

impl Feed {
    /// Never returns.
    pub async fn run(self, query: watch::Receiver<Query>) {
        let reading = async {
            let storage = self.open().await;
            let monitor = &storage.monitor;
            tokio::join!(self.runs(&storage, query.clone()), self.transcripts(monitor, query), self.queue(&storage))
        };
        tokio::join!(reading, self.server(), self.tunnel());
    }

    fn tell(&self, news: News) {
        // Sending fails only if the panel has closed, which also ends this task.
        let _ = self.news.send(news);
    }

    async fn open(&self) -> Storage {
        loop {
            match self.host.open_storage().await {
                Ok(storage) => {
                    self.tell(News::Opened(storage.monitor.clone()));
                    return storage;
                }
                Err(outage) => self.tell(News::Outage(Some(outage))),
            }
            sleep(REFRESH).await;
        }
    }

    async fn runs(&self, storage: &Storage, mut query: watch::Receiver<Query>) {
        while let Err(failure) = self.follow_runs(&storage.monitor, &mut query).await {
            self.tell(News::Outage(Some(match &storage.redis {
                Some(redis) if !redis.is_up().await => Outage::Redis(failure),
                _ => Outage::Database(failure),
            })));
            sleep(REFRESH).await;
        }
    }

    /// Reads again only what a change, or a new query, has made stale.
    async fn follow_runs(&self, monitor: &Monitor, query: &mut watch::Receiver<Query>) -> Result<()> {
        let mut watch = monitor.watch().await?;
        let mut answered: Option<Query> = None;
        loop {
            let asked = query.borrow_and_update().clone();
            if answered.as_ref().is_none_or(|last| last.filter != asked.filter) {
                self.tell(News::Board(monitor.board(&asked.filter).await?));
            }
            if answered.is_none() {
                let (status, group) = (Some(Status::Failed), Some(Group::Attention));
                let failed =
                    monitor.list(&RunFilter { status, group, limit: FAILED_SHOWN, ..RunFilter::default() }).await?;
                self.tell(News::Totals { tally: monitor.tally(SPEND_DAYS).await?, failed });
            }
            if answered.as_ref().is_none_or(|last| last.run != asked.run) {
                let page = if let Some(id) = &asked.run { monitor.page(id).await? } else { None };
                self.tell(News::Page(page.map(Box::new)));
            }
            self.tell(News::Outage(None));
            answered = tokio::select! {
                Ok(()) = query.changed() => Some(asked),
                changes = watch.changed() => changes.map(|_| None)?,
            };
        }
    }

    async fn transcripts(&self, monitor: &Monitor, mut query: watch::Receiver<Query>) {
        let mut last: Option<Transcript> = None;
        loop {
            let wanted = query.borrow_and_update().conversation;
            last.take_if(|last| Some(last.conversation) != wanted);
            if let Some(conversation) = wanted {
                let transcript = last.get_or_insert_with(|| Transcript::unread(conversation));
                // Ignore errors, since the task that reads the runs reports outages.
                if transcript.catch_up(&*monitor.transcripts).await.is_ok() {
                    self.tell(News::Transcript(transcript.clone()));
                }
            }
            tokio::select! {
                Ok(()) = query.changed() => {}
                () = sleep(TRANSCRIPT_REFRESH), if wanted.is_some() => {}
                else => return,
            }
        }
    }

    async fn queue(&self, storage: &Storage) {
        loop {
            if let Some(redis) = &storage.redis {
                self.tell(News::RedisIsUp(redis.is_up().await));
            }
            self.tell(News::Queue(storage.monitor.queue_counts().await.ok()));
            sleep(REFRESH).await;
        }
    }

    async fn server(&self) {
        loop {
            let setup = self.host.setup();
            self.tell(News::Setup(setup.clone()));
            self.tell(News::ServerIsUp(self.is_healthy(setup.server_url).await));
            sleep(REFRESH).await;
        }
    }

    async fn tunnel(&self) {
        loop {
            self.tell(News::TunnelIsUp(self.is_healthy(self.host.setup().public_url).await));
            sleep(TUNNEL_PROBE).await;
        }
    }

    async fn is_healthy(&self, url: Option<String>) -> Option<bool> {
        Some(self.host.answers(&Endpoint::Health.url(&url?)).await)
    }
}
