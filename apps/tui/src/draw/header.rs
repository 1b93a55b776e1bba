//! The processes, the health of what they need, and the queue.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::canvas::{Button, Canvas, button, inert};
use super::text::{joined, span};
use super::theme::{ACCENT, BAD, BOLD, FAINT, GOOD, PLAIN, WAITING, dot, faint, lamp, styled};
use crate::command::Command;
use crate::panel::Panel;
use crate::supervisor::State;
use crate::{Outage, Service};

/// Below this width, a process shows only its status symbol, and the queue only initials.
const WORDS_FROM: u16 = 72;

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let [first, second] = area.layout(&Layout::vertical([Constraint::Length(1); 2]));
    let has_words = area.width >= WORDS_FROM;
    let process = |service| {
        let (sign, words) = process(panel, service);
        let name = [Span::from("  "), sign, format!(" {service}").into()];
        inert(Line::from_iter(name.into_iter().chain([" ".into(), words].into_iter().filter(|_| has_words))))
    };
    let name = inert(styled(" CAF ", ACCENT.bold().reversed()));
    let rest = canvas.row(first, [name].into_iter().chain(Service::ALL.map(process)));
    canvas.row_end(rest, [notice(panel)]);
    let rest = canvas.row_end(second, health(panel));
    canvas.line(rest, queue(panel, has_words));
}

/// The service's status symbol, and its state in a word or two.
pub fn process(panel: &Panel, service: Service) -> (Span<'static>, Span<'static>) {
    let (sign, words, style) = match panel.processes.state(service) {
        State::Off if panel.runs_elsewhere(service) => ("●", "elsewhere".into(), GOOD),
        State::Off => ("○", "off".into(), FAINT),
        State::Running { since } => ("●", span(panel.now.since(since)), GOOD),
        State::Stopping => ("◐", "stopping".into(), WAITING),
        State::Restarting => ("◐", "restarting".into(), WAITING),
        State::Crashed(Some(code)) => ("✗", format!("exit {code}"), BAD),
        State::Crashed(None) => ("✗", "no start".into(), BAD),
    };
    (styled(sign, style), styled(words, style))
}

fn notice(panel: &Panel) -> Button {
    if panel.setup.problems.is_empty() {
        button(vec![faint(" target "), format!("{} ", panel.target).into()], Command::NextTarget)
    } else {
        button(styled(" ! invalid config ", BAD.reversed()), Command::Problems)
    }
}

fn health(panel: &Panel) -> impl Iterator<Item = Button> {
    let (database, redis) = match panel.outage {
        Some(Outage::Config) => (None, None),
        Some(Outage::Database(_)) => (Some(false), panel.health.redis),
        Some(Outage::Redis(_)) => (Some(true), Some(false)),
        None => (panel.browser.board.is_some().then_some(true), panel.health.redis),
    };
    // A server that nobody started is not a fault.
    let is_off = panel.health.server == Some(false) && panel.processes.state(Service::Server) == State::Off;
    let http = if is_off { faint("down") } else { lamp(panel.health.server) };
    let lamps = redis.map(|_| ("redis", lamp(redis))).into_iter().chain([("db", lamp(database)), ("http", http)]);
    lamps.map(|(name, lamp)| inert(vec![faint(format!(" {name} ")), lamp, " ".into()]))
}

fn queue(panel: &Panel, has_words: bool) -> Line<'static> {
    let Some(queue) = panel.queue else { return faint(" queue …").into() };
    let counts = [
        (queue.waiting, "waiting", PLAIN),
        (queue.active, "active", ACCENT),
        (queue.delayed, "delayed", WAITING),
        (queue.failed, "failed", BAD),
    ];
    let count = |(count, name, style): (u64, &str, _)| {
        let name = if has_words { format!(" {name}") } else { name[..1].into() };
        Line::from(vec![styled(count.to_string(), if count == 0 { FAINT } else { BOLD.patch(style) }), faint(name)])
    };
    let mut line = joined(counts.map(count), if has_words { dot() } else { " ".into() });
    line.spans.insert(0, faint(" queue "));
    line
}
