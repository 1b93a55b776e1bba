use std::sync::{Arc, Mutex};
use std::time::Duration;

use caf_adapters::sqlite::Sqlite;
use caf_domain::triage::Projects;
use caf_domain::{Agent, Timestamp};
use caf_ports::{CancellationToken, Clock, Monitor, Result, Transcripts, async_trait};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use tempfile::TempDir;
use tokio::time::timeout;

use super::sample::{NOW, Story, conversation, stories};
use crate::panel::Panel;
use crate::{Host, LineSink, Outage, Service, Setup, Storage, draw};

const PATIENCE: Duration = Duration::from_mins(1);

/// Its services print two lines and wait to be stopped, and its clock stands still.
pub struct ScriptedHost {
    pub sqlite: Arc<Sqlite>,
    pub setup: Mutex<Setup>,
    /// What it was asked to do.
    pub deeds: Mutex<Vec<String>>,
}

struct Noon;

impl Clock for Noon {
    fn now(&self) -> Timestamp {
        NOW
    }
}

impl Clock for ScriptedHost {
    fn now(&self) -> Timestamp {
        NOW
    }
}

#[async_trait]
impl Host for ScriptedHost {
    fn setup(&self) -> Setup {
        self.setup.lock().unwrap().clone()
    }

    async fn open_storage(&self) -> Result<Storage, Outage> {
        let monitor = Monitor {
            history: self.sqlite.clone(),
            transcripts: self.sqlite.clone(),
            store: self.sqlite.clone(),
            queue: self.sqlite.clone(),
            clock: Arc::new(Noon),
            projects: Arc::new(Projects(Vec::new())),
        };
        Ok(Storage { monitor, redis: None })
    }

    async fn run(&self, service: Service, stop: CancellationToken, log: LineSink<'_>) -> Result<i32> {
        self.deeds.lock().unwrap().push(format!("start {service}"));
        log(&format!("2030-01-02T12:00:00Z  INFO {service} is \x1b[1mready\x1b[0m"));
        log(&format!("2030-01-02T12:00:00Z  WARN {service} is slow"));
        stop.cancelled().await;
        self.deeds.lock().unwrap().push(format!("stop {service}"));
        Ok(0)
    }

    async fn answers(&self, _: &str) -> bool {
        true
    }

    async fn copy(&self, _: &str) -> bool {
        true
    }

    async fn browse(&self, url: &str) -> bool {
        self.deeds.lock().unwrap().push(format!("browse {url}"));
        true
    }
}

pub struct World {
    pub host: Arc<ScriptedHost>,
    pub panel: Panel,
    pub size: (u16, u16),
    _folder: TempDir,
}

impl World {
    /// Opens a panel, and waits until it has loaded its data.
    pub async fn open(width: u16, height: u16) -> Self {
        let folder = TempDir::new().unwrap();
        let sqlite = Arc::new(Sqlite::open(&folder.path().join("history"), PATIENCE).await.unwrap());
        let setup = Setup {
            problems: Vec::new(),
            server_url: Some("http://localhost:3000".into()),
            tunnel_target: "http://localhost:3000".into(),
            public_url: Some("https://caf.example.com".into()),
        };
        let host = Arc::new(ScriptedHost { sqlite, setup: setup.into(), deeds: Mutex::default() });
        host.record(stories()).await;
        host.say(Agent::Planner, "The spec is written.\n").await;
        host.say(Agent::Backend, "Quoting names.\n> Bash: pnpm test\n  ! \x1b[31m1 failed\n  | 12 passed\n").await;
        let mut world = Self { panel: Panel::open(host.clone()), host, size: (width, height), _folder: folder };
        let is_read =
            |panel: &Panel| panel.browser.page.is_some() && panel.queue.is_some() && panel.health.tunnel.is_some();
        world.until(|world| is_read(&world.panel)).await;
        world
    }

    pub fn screen(&mut self) -> String {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.panel.targets = draw::screen(&self.panel, frame)).unwrap();
        let mut screen = String::new();
        for row in terminal.backend().buffer().content.chunks(self.size.0.max(1).into()) {
            let (mut line, mut at) = (String::new(), 0);
            while let Some(cell) = row.get(at) {
                line += cell.symbol();
                at += Span::raw(cell.symbol()).width().max(1);
            }
            screen.extend([line.trim_end(), "\n"]);
        }
        screen
    }

    /// Each character is a key. Like the real loop, it draws between them.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\r' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                '⌫' => KeyCode::Backspace,
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                '⇞' => KeyCode::PageUp,
                '⇟' => KeyCode::PageDown,
                letter => KeyCode::Char(letter),
            };
            self.screen();
            self.panel.take_input(Event::Key(KeyEvent::new(code, KeyModifiers::NONE)));
        }
        self
    }

    pub async fn until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let waiting = async {
            while !holds(self) {
                let log = self.panel.drawer.log.clone();
                tokio::select! { () = self.panel.changed() => {}, () = log.grown() => {} }
            }
        };
        assert!(timeout(PATIENCE, waiting).await.is_ok(), "it never came to hold:\n{}", self.screen());
        self
    }

    pub async fn shows(&mut self, text: &str) -> &mut Self {
        self.until(|world| world.screen().contains(text)).await
    }

    pub async fn lists(&mut self, keys: &[&str]) -> &mut Self {
        self.until(|world| world.panel.browser.rows().map(|run| run.key.as_str()).eq(keys.iter().copied())).await
    }

    /// Waits for the host's actions since the last call, and asserts that they are exactly `deeds`, in any order.
    pub async fn did(&mut self, deeds: &[&str]) -> &mut Self {
        self.until(|world| world.host.deeds.lock().unwrap().len() >= deeds.len()).await;
        let mut done = std::mem::take(&mut *self.host.deeds.lock().unwrap());
        done.sort();
        assert_eq!(done, deeds);
        self
    }
}

impl ScriptedHost {
    pub async fn record(&self, stories: impl IntoIterator<Item = Story>) {
        for Story { key, events, .. } in stories {
            let mut ticket = caf_fixtures::history::Story::new(0, NOW);
            (ticket.key, ticket.events) = (key, events);
            ticket.save(&*self.sqlite).await;
        }
    }

    /// Adds to the transcript of one of SHOP-7's agents.
    pub async fn say(&self, agent: Agent, text: &str) {
        Transcripts::append(&*self.sqlite, conversation("SHOP-7", agent), text, NOW).await.unwrap();
    }
}
