//! The runs, under their groups' headings.

use caf_domain::view::{Group, RunCategory};
use caf_domain::{Job, RunSummary};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Button, Canvas, Region, button, inert, keep_in_sight};
use super::text::{age, joined, money, padded, shortened, span, wrapped};
use super::theme::{self, ACCENT, BAD, BOLD, CHOSEN, FAINT, WAITING, dot, faint, styled};
use crate::Outage;
use crate::command::Command;
use crate::panel::Panel;

const WIDEST_KEY: usize = 16;
/// The widths from which a row has room for its time, its cost and its status in words.
const TIME_FROM: usize = 36;
const COST_FROM: usize = 50;
const STATUS_FROM: usize = 72;

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    let browser = &panel.browser;
    let framed = canvas.frame(area, ACCENT);
    let (inside, width) = (framed.inside, usize::from(framed.inside.width));
    canvas.on_wheel(area, Region::List);
    let rest = canvas.row(framed.top, [inert(styled(" Runs ", ACCENT.bold()))]);
    let rest = canvas.row(rest, filters(panel, rest.width.into()));
    let (sign, style) = if browser.is_pinned { (" pinned · F follows ", WAITING) } else { (" following ", FAINT) };
    canvas.row_end(rest, browser.selected.iter().map(|_| button(styled(sign, style), Command::Follow)));
    if let Some((words, style)) = absence(panel) {
        return canvas.lines(inside, wrapped("", &words, style, width));
    }

    // Only the visible rows are formatted.
    let mut places = 0..;
    let mut rows = Vec::new();
    for (group, list) in browser.groups().filter(|(_, list)| !list.runs.is_empty()) {
        rows.push(Row::Heading(group, format!("{}{}", list.runs.len(), if list.next.is_some() { "+" } else { "" })));
        rows.extend(list.runs.iter().zip(&mut places).map(|(run, place)| Row::Run(run, place)));
    }
    let top = &browser.list_top;
    if let Some(at) = rows.iter().position(|row| matches!(row, Row::Run(run, _) if browser.is_selected(run))) {
        keep_in_sight(top, at - 1, inside.height);
        keep_in_sight(top, at, inside.height);
    }
    top.set(top.get().min(rows.len().saturating_sub(inside.height.into())));
    let key_width = browser.rows().map(|run| run.key.as_str().len()).max().unwrap_or(0).min(WIDEST_KEY);
    let shown = rows.into_iter().skip(top.get()).map(|row| match row {
        Row::Heading(group, count) => inert(vec![styled(heading(group), BOLD), faint(format!(" {count}"))]),
        Row::Run(run, _) if browser.is_selected(run) => {
            button(styled(line(panel, run, key_width, width).to_string(), CHOSEN), Command::Inspect)
        }
        Row::Run(run, place) => button(line(panel, run, key_width, width), Command::Select(place)),
    });
    canvas.column(inside, shown);
    let place = browser.rows().position(|run| browser.is_selected(run)).map_or(0, |place| place + 1);
    let more = if browser.groups().any(|(_, list)| list.next.is_some()) { "+" } else { "" };
    canvas.row_end(framed.bottom, [inert(faint(format!(" {place} of {}{more} ", places.start)))]);
}

enum Row<'a> {
    Heading(Group, String),
    Run(&'a RunSummary, usize),
}

fn heading(group: Group) -> &'static str {
    match group {
        Group::Active => "Active",
        Group::Attention => "Needs you",
        Group::Finished => "Finished",
    }
}

/// The message to show in place of the list, if there are no runs to show.
fn absence(panel: &Panel) -> Option<(String, Style)> {
    let browser = &panel.browser;
    Some(match &panel.outage {
        Some(Outage::Config) => ("The runs appear once the config is valid. ! lists its problems.".into(), FAINT),
        Some(Outage::Database(why) | Outage::Redis(why)) => (format!("{why}\n\nTrying again…"), BAD),
        None if browser.board.is_none() => ("Reading…".into(), FAINT),
        None if browser.rows().next().is_some() => return None,
        None if browser.is_filtered() => ("No run matches. c clears the search and the filters.".into(), FAINT),
        None => (
            "No ticket has run yet. Press a to start the server and the worker, then mark a ticket ready.".into(),
            FAINT,
        ),
    })
}

fn filters(panel: &Panel, width: usize) -> Option<Button> {
    let filter = &panel.browser.filter;
    let parts = [
        Some(format!("/{}", filter.search)).filter(|_| !filter.search.is_empty()),
        filter.kind.map(|kind| if kind == RunCategory::Pipeline { "pipelines" } else { "reviews" }.into()),
        filter.status.map(|status| theme::status(status).1.into()),
        filter.repo.clone(),
    ];
    let words = joined(parts.into_iter().flatten().map(Line::from), dot()).to_string();
    let words = format!(" {} ", shortened(&words, width.saturating_sub(2)));
    panel.browser.is_filtered().then(|| button(styled(words, WAITING), Command::ClearFilters))
}

fn line(panel: &Panel, run: &RunSummary, key_width: usize, width: usize) -> Line<'static> {
    let (sign, status, style) = theme::status(run.status());
    let time = if run.result().is_some() { age(run.updated_at, panel.now) } else { span(run.elapsed(panel.now)) };
    let columns = [
        (STATUS_FROM, styled(format!(" {status:14}"), style)),
        (COST_FROM, faint(format!(" {:>7}", money(run.cost)))),
        (TIME_FROM, faint(format!(" {time:>8}"))),
    ];
    let end: Vec<_> = columns.into_iter().filter(|(from, _)| width >= *from).map(|(_, column)| column).collect();
    let job = match run.job {
        Job::Pipeline => "",
        Job::Review => "review: ",
        Job::Fix => "fix: ",
    };
    let start = [styled(sign, style), format!(" {} ", padded(run.key.as_str(), key_width)).into(), faint(job)];
    let taken: usize = start.iter().chain(&end).map(Span::width).sum();
    start.into_iter().chain([padded(&run.title, width.saturating_sub(taken)).into()]).chain(end).collect()
}
