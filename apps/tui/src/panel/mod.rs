//! The panel's state, and how updates change it.

mod browser;
mod input;
mod obey;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use browser::{Browser, Tab};
use caf_domain::view::{Action, QueueCounts, RunList, Tally};
use caf_domain::{RunId, RunSummary, Timestamp};
use caf_ports::Monitor;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Interval, MissedTickBehavior, interval};

use crate::command::Target;
use crate::draw::Targets;
use crate::feed::{Feed, News, Query};
use crate::logs::Drawer;
use crate::supervisor::Supervisor;
use crate::{Host, Outage, Service, Setup};

const TOAST_TIME: Duration = Duration::from_secs(6);

/// A dialog or input that has the keyboard focus.
#[derive(Debug, Clone, PartialEq)]
pub enum Overlay {
    Help,
    Problems,
    Failed,
    Search,
    Palette { typed: String, chosen: usize },
    Confirm(Question),
    Write { action: Action, run: Box<RunSummary>, typed: String },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    Kill(Vec<Service>),
    Run(Action, Box<RunSummary>),
    Quit,
}

pub struct Toast {
    /// A success message or an error message.
    pub text: Result<String, String>,
    until: Timestamp,
}

/// What only the real terminal can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Request {
    Copy(String),
    Repaint,
}

/// Whether each service is up. `None` means unknown or not in use.
#[derive(Default)]
pub struct Health {
    pub redis: Option<bool>,
    pub server: Option<bool>,
    pub tunnel: Option<bool>,
}

pub struct Panel {
    pub now: Timestamp,
    pub setup: Setup,
    pub outage: Option<Outage>,
    pub health: Health,
    pub queue: Option<QueueCounts>,
    pub tally: Tally,
    pub failed: RunList,
    pub browser: Browser,
    pub drawer: Drawer,
    pub processes: Supervisor,
    pub target: Target,
    pub overlay: Option<Overlay>,
    /// The overlay's scroll position. Drawing clamps it.
    pub overlay_top: Cell<usize>,
    pub toast: Option<Toast>,
    pub is_quitting: bool,
    pub request: Option<Request>,
    /// Where things were last drawn.
    pub targets: Targets,
    /// What was typed for each run and not sent, for the next try.
    unsent: BTreeMap<RunId, String>,
    host: Arc<dyn Host>,
    monitor: Option<Monitor>,
    query: watch::Sender<Query>,
    news: UnboundedReceiver<News>,
    newsroom: UnboundedSender<News>,
    seconds: Interval,
    /// Dropping it ends the feed, and whatever else is under way.
    tasks: JoinSet<()>,
}

impl Panel {
    pub fn open(host: Arc<dyn Host>) -> Self {
        let ((newsroom, news), (query, asked)) = (unbounded_channel(), watch::channel(Query::default()));
        let (setup, drawer, mut tasks) = (host.setup(), Drawer::default(), JoinSet::new());
        tasks.spawn(Feed { host: host.clone(), news: newsroom.clone() }.run(asked));
        let mut seconds = interval(Duration::from_secs(1));
        seconds.set_missed_tick_behavior(MissedTickBehavior::Skip);
        Self {
            now: host.now(),
            overlay: (!setup.problems.is_empty()).then_some(Overlay::Problems),
            overlay_top: Cell::new(0),
            setup,
            outage: None,
            health: Health::default(),
            queue: None,
            tally: Tally::default(),
            failed: RunList::default(),
            browser: Browser::default(),
            processes: Supervisor::new(host.clone(), drawer.log.clone()),
            drawer,
            target: Target::All,
            toast: None,
            is_quitting: false,
            request: None,
            targets: Targets::default(),
            unsent: BTreeMap::new(),
            host,
            monitor: None,
            query,
            news,
            newsroom,
            seconds,
            tasks,
        }
    }

    pub fn is_done(&self) -> bool {
        self.is_quitting && self.processes.alive().is_empty()
    }

    /// Whether a process that was not started here does the service's work. An idle worker leaves no such sign.
    pub fn runs_elsewhere(&self, service: Service) -> bool {
        let is_at_work = match service {
            Service::Server => self.health.server == Some(true),
            Service::Worker => self.queue.is_some_and(|queue| queue.active > 0),
            Service::Tunnel => self.health.tunnel == Some(true),
        };
        // The signs outlast a process that was stopped here.
        is_at_work && !self.processes.has_started(service)
    }

    /// Asks every service to stop or, with `by_force`, kills it.
    pub fn quit(&mut self, by_force: bool) {
        (self.is_quitting, self.overlay, self.toast) = (true, None, None);
        let end = if by_force { Supervisor::kill } else { Supervisor::stop };
        Service::ALL.into_iter().for_each(|service| end(&mut self.processes, service));
    }

    /// Waits until something other than the log needs a redraw. Cancel safe.
    pub async fn changed(&mut self) {
        let mut has_changed = false;
        while !has_changed {
            let wanted = self.browser.query();
            self.query.send_if_modified(|query| update(query, wanted));
            has_changed = tokio::select! {
                Some(news) = self.news.recv() => self.take_news(news),
                trouble = self.processes.next_end() => {
                    trouble.into_iter().for_each(|trouble| self.say(Err(trouble)));
                    true
                }
                _ = self.seconds.tick() => self.tick(),
                Some(_) = self.tasks.join_next() => false,
            };
        }
        while let Ok(news) = self.news.try_recv() {
            self.take_news(news);
        }
    }

    /// Advances the clock, and returns whether a displayed time has changed. Ages are shown to the minute.
    fn tick(&mut self) -> bool {
        let before = std::mem::replace(&mut self.now, self.host.now());
        let toast_is_over = self.toast.take_if(|toast| toast.until <= self.now).is_some();
        let is_timing = !self.processes.alive().is_empty()
            || self.browser.rows().any(|run| run.elapsed(before) != run.elapsed(self.now));
        toast_is_over || is_timing || before.0 / 60_000 != self.now.0 / 60_000
    }

    /// Applies an update, and returns whether it changed anything.
    fn take_news(&mut self, news: News) -> bool {
        match news {
            News::Setup(setup) => {
                if setup.problems.is_empty() && self.overlay.take_if(|it| *it == Overlay::Problems).is_some() {
                    self.say(Ok("The config is valid now".into()));
                }
                return update(&mut self.setup, setup);
            }
            News::Outage(outage) => return update(&mut self.outage, outage),
            News::Queue(counts) => return update(&mut self.queue, counts),
            News::RedisIsUp(is_up) => return update(&mut self.health.redis, Some(is_up)),
            News::ServerIsUp(is_up) => return update(&mut self.health.server, is_up),
            News::TunnelIsUp(is_up) => return update(&mut self.health.tunnel, is_up),
            News::Transcript(transcript) => return self.browser.take_transcript(transcript),
            News::Opened(monitor) => self.monitor = Some(monitor),
            News::Board(board) => {
                self.browser.board = Some(board);
                self.browser.reselect();
            }
            News::Totals { tally, failed } => (self.tally, self.failed) = (tally, failed),
            News::Page(page) => self.browser.page = page,
            News::Outcome(text) => self.say(text),
            News::Unsent { run, typed, why } => {
                self.unsent.entry(run).or_insert(typed);
                self.say(Err(why));
            }
            News::ToCopy { text, because } => {
                self.say(Ok(format!("{because}Sent to the terminal's clipboard: {text}")));
                self.request = Some(Request::Copy(text));
            }
        }
        true
    }

    fn say(&mut self, text: Result<String, String>) {
        self.toast = Some(Toast { text, until: self.host.now() + TOAST_TIME });
    }

    /// Does slow work while the panel goes on.
    fn in_background(&mut self, work: impl Future<Output = News> + Send + 'static) {
        let newsroom = self.newsroom.clone();
        self.tasks.spawn(async move { drop(newsroom.send(work.await)) });
    }
}

/// Stores `value`, and returns whether it differs from the old one.
fn update<T: PartialEq>(slot: &mut T, value: T) -> bool {
    let is_new = *slot != value;
    *slot = value;
    is_new
}
