//! The summary cards, or a one-line summary in their place.

use caf_domain::view::{Count, Group, Status, Totals};
use caf_domain::{Cost, Timestamp};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, inert};
use super::text::money;
use super::theme::{ACCENT, BAD, FAINT, GOOD, PLAIN, WAITING, faint, styled};
use crate::feed::SPEND_DAYS;
use crate::panel::Panel;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    if panel.browser.board.is_none() {
        return;
    }
    let totals = panel.tally.totals(panel.browser.filter.repo.as_deref());
    let runs = |status| totals.get(Count::Runs(status));
    let figure = |count: u64, style: Style| styled(count.to_string(), if count == 0 { FAINT } else { style.bold() });
    let awaiting = |statuses: [Status; 2]| statuses.map(|status| totals.get(Count::Awaiting(status))).iter().sum();
    let waiting = figure(awaiting([Status::NeedsAnswers, Status::NeedsApproval]), WAITING);
    let stuck = figure(awaiting([Status::NeedsPerson, Status::Failed]), BAD);
    let (active, done) = (figure(totals.get(Count::In(Group::Active)), ACCENT), figure(runs(Status::Succeeded), GOOD));
    let rate = totals.success_rate().map(|rate| format!("{:.0}%", rate * 100.0));
    let estimated = totals.get(Count::Estimates) > 0;
    let spent = styled(money(Cost { usd: totals.spent(), estimated }), PLAIN.bold());
    let average = totals.cost_per_ticket().map(|cost| format!("{cost} a ticket")).unwrap_or_default();
    let spark = sparkline(&totals, panel.now);

    if area.height == 1 {
        let part = |figure: Span<'static>, words: &str| inert(vec![" ".into(), figure, faint(format!(" {words} "))]);
        let done_words = rate.map_or("done".into(), |rate| format!("done ({rate})"));
        let parts = [
            part(active, "active"),
            part(waiting, "waiting on you"),
            part(stuck, "stuck"),
            part(done, &done_words),
            part(spent, "spent"),
            part(spark, &average),
        ];
        canvas.row(area, parts);
        return;
    }
    let cards: [(_, Line, _); 5] = [
        ("Active", active.into(), format!("{} parked", runs(Status::Parked))),
        ("Completed", done.into(), rate.map(|rate| format!("{rate} success")).unwrap_or_default()),
        ("Waiting on you", waiting.into(), "answers, specs".into()),
        ("Needs attention", stuck.into(), "stopped, failed".into()),
        ("Spend", vec![spent, " ".into(), spark].into(), average),
    ];
    let widths = [4, 4, 5, 5, 8].map(Constraint::Fill);
    for ((title, figure, note), area) in cards.into_iter().zip(area.layout::<5>(&Layout::horizontal(widths))) {
        let framed = canvas.frame(area, FAINT);
        canvas.line(framed.top, format!(" {title} "));
        canvas.lines(framed.inside, [figure, faint(note).into()]);
    }
}

/// A bar for each day, up to today. Heights round up, so any spend looks different from none.
fn sparkline(totals: &Totals, now: Timestamp) -> Span<'static> {
    let days: Vec<_> =
        (0..SPEND_DAYS).rev().map(|back| totals.spent_on(now.day() - i64::from(back)).dollars()).collect();
    let most = days.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bars = days.iter().map(|day| BARS[(day / most * (BARS.len() - 1) as f64).ceil() as usize]);
    styled(bars.collect::<String>(), ACCENT)
}
