//! The selected run, under its tabs.

use caf_domain::view::RunPage;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Framed, Region, button, inert};
use super::text::{money, span, wrapped};
use super::theme::{ACCENT, BAD, BOLD, FAINT, PLAIN, WAITING, faint, styled};
use super::{evidence, floor};
use crate::command::Command;
use crate::panel::{Panel, Tab};

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let browser = &panel.browser;
    let framed = canvas.frame(area, if browser.is_inspecting { ACCENT } else { FAINT });
    canvas.on_wheel(framed.inside, Region::Pane);
    let tab = |tab| {
        let style = if tab == browser.tab { ACCENT.bold().underlined() } else { FAINT };
        button(vec![" ".into(), styled(format!("{tab:?}"), style), " ".into()], Command::ShowTab(tab))
    };
    let rest = canvas.row(framed.top, Tab::ALL.map(tab));
    let Some(page) = &browser.page else { return };
    canvas.row_end(rest, [button(styled(format!(" {} ", page.run.key), BOLD), Command::Inspect)]);
    let width = framed.inside.width.into();
    let lines = match browser.tab {
        Tab::Floor => floor::lines(page, panel.now, framed.inside.as_size()),
        Tab::Evidence => evidence::lines(page, width),
        Tab::Reports => reports(page, width),
        Tab::Transcript => return transcript(panel, page, canvas, framed),
    };
    canvas.scrolled(framed, lines.into_iter().map(inert).collect(), &browser.scroll);
}

fn reports(page: &RunPage, width: usize) -> Vec<Line<'static>> {
    if page.documents.is_empty() {
        return wrapped("", "No spec or report has been written yet.", FAINT, width);
    }
    let mut lines = Vec::new();
    for (file, text) in &page.documents {
        lines.push(styled(format!(" {} ", file.file_name()), ACCENT.reversed()).into());
        let style = |line: &str| if line.starts_with('#') { BOLD } else { PLAIN };
        lines.extend(text.trim_end().lines().chain([""]).flat_map(|line| wrapped("", line, style(line), width)));
    }
    lines
}

fn transcript(panel: &Panel, page: &RunPage, canvas: &mut Canvas, framed: Framed) {
    let (browser, width) = (&panel.browser, framed.inside.width.into());
    let Some((place, turn)) = browser.turn() else {
        return canvas.lines(framed.inside, wrapped("", "No agent has started yet.", FAINT, width));
    };
    let state = match turn.end {
        _ if browser.scroll.get() > 0 => styled("held · End resumes ", WAITING),
        None => styled("live ", ACCENT),
        Some(_) => faint(format!("{} {} ", span(turn.took), money(turn.cost))),
    };
    let steps = [
        button(styled(" [", ACCENT), Command::StepAgent(-1)),
        inert(format!(" {} {}/{} ", turn.agent, place + 1, page.turns().count())),
        button(styled("] ", ACCENT), Command::StepAgent(1)),
        inert(state),
    ];
    canvas.row(framed.bottom, steps);
    let Some(transcript) = browser.transcript() else { return };
    let note = match transcript.lines.is_empty() {
        true if turn.end.is_none() => Some("Nothing has been said yet.".into()),
        true => Some("No transcript is kept of this agent.".into()),
        false => transcript.is_cut.then(|| format!("`caf logs {}` has the earlier lines.", page.run.key)),
    };
    let said = transcript.lines.iter().map(|line| {
        let margins = [("> ", ACCENT), ("  | ", FAINT), ("  ! ", BAD)];
        let (margin, style) = margins.into_iter().find(|(margin, _)| line.starts_with(margin)).unwrap_or(("", PLAIN));
        wrapped(styled(margin, style), &line[margin.len()..], style, width)
    });
    let rows = note.iter().map(|note| wrapped("", note, FAINT, width)).chain(said).flatten();
    canvas.tail(framed.inside, rows.rev(), &browser.scroll);
}
