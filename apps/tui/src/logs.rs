//! What the services print: kept in bounded memory, and shown in the drawer.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use caf_domain::Timestamp;
use caf_domain::text::markdown::cut;
use serde_json::{Map, Value};
use tokio::sync::Notify;

use crate::Service;

/// The limit is per service, so that a noisy one cannot evict another's lines.
const MOST_LINES: usize = 2000;
const LONGEST_LINE: usize = 2000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Debug,
    Info,
    Warn,
    Error,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Debug, Self::Info, Self::Warn, Self::Error];

    /// As CAF or cloudflared writes it.
    fn named(word: &str) -> Option<Self> {
        match word {
            "TRACE" | "DEBUG" | "DBG" => Some(Self::Debug),
            "INFO" | "INF" => Some(Self::Info),
            "WARN" | "WRN" => Some(Self::Warn),
            "ERROR" | "ERR" | "FTL" => Some(Self::Error),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct LogLine {
    number: u64,
    pub at: Timestamp,
    pub service: Service,
    /// `None` for the panel's own notes, which no filter hides.
    pub level: Option<Level>,
    /// As it was printed, escape codes and all.
    pub text: String,
}

#[derive(Default)]
pub struct Log {
    kept: Mutex<Kept>,
    growth: Notify,
}

#[derive(Default)]
struct Kept {
    count: u64,
    lines: [VecDeque<Arc<LogLine>>; Service::ALL.len()],
}

impl Log {
    pub fn printed(&self, service: Service, line: &str, at: Timestamp) {
        if !line.trim().is_empty() {
            let (level, text) = parse(line);
            self.push(service, Some(level), text, at);
        }
    }

    pub fn note(&self, service: Service, text: impl Into<String>, at: Timestamp) {
        self.push(service, None, text.into(), at);
    }

    /// Waits until a line has been added since this last returned.
    pub async fn grown(&self) {
        self.growth.notified().await;
    }

    fn push(&self, service: Service, level: Option<Level>, text: String, at: Timestamp) {
        let kept = &mut *self.kept();
        kept.count += 1;
        let lines = &mut kept.lines[service as usize];
        if lines.len() == MOST_LINES {
            lines.pop_front();
        }
        lines.push_back(Arc::new(LogLine { number: kept.count, at, service, level, text }));
        self.growth.notify_one();
    }

    fn all(&self) -> Vec<Arc<LogLine>> {
        let mut lines: Vec<_> = self.kept().lines.iter().flatten().cloned().collect();
        lines.sort_by_key(|line| line.number);
        lines
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The level, and the text without its time and level. A line with no level is usually a crash message.
fn parse(line: &str) -> (Level, String) {
    let as_text = || {
        let (level, text) = line.split_once(' ')?.1.trim_start().split_once(' ')?;
        Some((Level::named(level)?, cut(text, LONGEST_LINE).to_owned()))
    };
    let as_json = || {
        let mut fields: Map<String, Value> = line.starts_with('{').then(|| serde_json::from_str(line).ok())??;
        let level = Level::named(fields.remove("level")?.as_str()?)?;
        let mut text = fields.remove("message")?.as_str()?.to_owned();
        text.extend(fields.iter().filter(|(name, _)| *name != "timestamp").map(|(name, it)| format!(" {name}={it}")));
        Some((level, cut(&text, LONGEST_LINE).to_owned()))
    };
    as_json().or_else(as_text).unwrap_or_else(|| (Level::Error, cut(line, LONGEST_LINE).to_owned()))
}

/// The log drawer's view state.
#[derive(Default)]
pub struct Drawer {
    pub log: Arc<Log>,
    /// The service whose lines are shown. `None` shows all.
    pub tab: Option<Service>,
    pub least: Level,
    pub is_expanded: bool,
    /// How many rows the view is scrolled back from the end. Drawing clamps it.
    pub back: Cell<usize>,
    /// The lines as they were at the pause.
    paused: Option<Vec<Arc<LogLine>>>,
}

impl Drawer {
    /// Oldest first.
    pub fn lines(&self) -> Vec<Arc<LogLine>> {
        let mut lines = self.paused.clone().unwrap_or_else(|| self.log.all());
        lines.retain(|line| {
            let is_chatter = self.tab.is_none() && line.service == Service::Tunnel;
            let least = if is_chatter { self.least.max(Level::Warn) } else { self.least };
            self.tab.is_none_or(|tab| tab == line.service) && line.level.is_none_or(|level| level >= least)
        });
        lines
    }

    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.paused = is_paused.then(|| self.log.all());
        self.back.set(0);
    }

    /// Scrolling back pauses the log, and returning to the end resumes it.
    pub fn scroll(&mut self, rows: isize) {
        let back = self.back.get().saturating_add_signed(-rows);
        if back == 0 || !self.is_paused() {
            self.set_paused(back > 0);
        }
        self.back.set(back);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_s_lines_are_understood() {
        for (line, level, text) in [
            ("2030-01-02T03:04:05.678901Z  INFO listening port=3000", Level::Info, "listening port=3000"),
            ("2030-01-02T03:04:05Z WRN slow", Level::Warn, "slow"),
            (r#"{"timestamp":"t","level":"DEBUG","message":"a INFO b","n":1}"#, Level::Debug, "a INFO b n=1"),
            ("Error: cannot listen", Level::Error, "Error: cannot listen"),
            ("{", Level::Error, "{"),
        ] {
            assert_eq!(parse(line), (level, text.into()));
        }
    }

    #[test]
    fn a_flood_is_bounded_and_spares_the_other_services_and_a_paused_view() {
        let mut drawer = Drawer::default();
        drawer.log.printed(Service::Server, "first", Timestamp(0));
        drawer.set_paused(true);
        (0..3 * MOST_LINES).for_each(|_| drawer.log.printed(Service::Worker, &"é".repeat(3000), Timestamp(0)));
        assert_eq!(drawer.lines().len(), 1);

        drawer.set_paused(false);
        let lines = drawer.lines();
        assert_eq!((lines.len(), &*lines[0].text, lines[1].text.len()), (MOST_LINES + 1, "first", 2 * LONGEST_LINE));
    }
}
