//! The log drawer.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Region, button};
use super::text::{clock, wrapped};
use super::theme::{ACCENT, BAD, FAINT, PLAIN, WAITING, faint, styled};
use crate::Service;
use crate::command::Command;
use crate::logs::{Level, LogLine};
use crate::panel::Panel;

/// A narrower drawer leaves the times out.
const TIMES_FROM: usize = 60;

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let drawer = &panel.drawer;
    let framed = canvas.frame(area, FAINT);
    canvas.on_wheel(framed.inside, Region::Log);
    let tab = |tab: Option<Service>| {
        let style = if tab == drawer.tab { ACCENT.bold().underlined() } else { FAINT };
        let name = tab.map_or("all".into(), |service| service.to_string());
        button(vec![" ".into(), styled(name, style), " ".into()], Command::ShowLog(tab))
    };
    let tabs = [None].into_iter().chain(Service::ALL.map(Some)).map(tab);
    let rest = canvas.row(framed.top, [button(" Logs ", Command::ExpandLog)].into_iter().chain(tabs));
    let level = match drawer.least {
        Level::Debug => faint(" every level "),
        least => styled(format!(" {least:?} and up ").to_lowercase(), WAITING),
    };
    canvas.row_end(rest, [button(level, Command::NextLevel)]);
    let paused = button(styled(" paused · Space resumes ", WAITING), Command::PauseLog);
    canvas.row_end(framed.bottom, drawer.is_paused().then_some(paused));

    let (lines, width) = (drawer.lines(), framed.inside.width.into());
    if lines.is_empty() {
        return canvas
            .lines(framed.inside, wrapped("", "What the processes started here print appears here.", FAINT, width));
    }
    let rows = lines.iter().flat_map(|line| rows(line, drawer.tab.is_none(), width));
    canvas.tail(framed.inside, rows.rev(), &drawer.back);
}

fn rows(line: &LogLine, names_service: bool, width: usize) -> Vec<Line<'static>> {
    let (sign, style) = match line.level {
        None => ("»", ACCENT),
        Some(Level::Debug) => (" ", FAINT),
        Some(Level::Info) => (" ", PLAIN),
        Some(Level::Warn) => ("!", WAITING),
        Some(Level::Error) => ("✗", BAD),
    };
    let margin = [
        (width >= TIMES_FROM).then(|| faint(clock(line.at) + " ")),
        names_service.then(|| faint(format!("{} ", line.service))),
        Some(styled(format!("{sign} "), style)),
    ];
    wrapped(Line::from_iter(margin.into_iter().flatten()), &line.text, style, width)
}
