//! The Agent Floor as text: the steps, a card for each desk, the last handoff and the last events.

use caf_domain::view::{Desk, DeskState, DeskView, Floor, Place, RunPage, Status, Step, StepStatus};
use caf_domain::{Cost, RunSummary, Timestamp, text};
use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::Line;

use super::text::{clock, joined, money, padded, shortened, span, wrapped};
use super::theme::{self, ACCENT, BAD, BOLD, FAINT, GOOD, PLAIN, WAITING, dot, faint, styled};

const CARD_WIDTH: usize = 18;
const CARD_HEIGHT: usize = 4;
/// If cards would leave fewer rows than this for the rest, each desk gets one line instead.
const ROWS_BESIDE_CARDS: usize = 12;
const MOST_EVENTS: usize = 50;

pub fn lines(page: &RunPage, now: Timestamp, room: Size) -> Vec<Line<'static>> {
    let (run, floor, width) = (&page.run, Floor::after(&page.floor_events), usize::from(room.width));
    let across = [6, 3, 2].into_iter().find(|across| width >= across * CARD_WIDTH).unwrap_or(1);
    let is_roomy = usize::from(room.height) >= Desk::ALL.len() / across * CARD_HEIGHT + ROWS_BESIDE_CARDS;
    let gap = || is_roomy.then(Line::default);
    let mut lines = vec![styled(shortened(&format!("{} {}", run.key, run.title), width), BOLD).into(), facts(run, now)];
    lines.extend(gap().into_iter().chain([steps(&floor, width)]).chain(gap()));

    let advice = advice(run, width);
    lines.extend(advice.iter().cloned().chain(gap().filter(|_| !advice.is_empty())));
    let desks = Desk::ALL.map(|desk| DeskCard::new(desk, floor.desk(desk), run, now));
    if is_roomy {
        lines.extend(desks.chunks(across).flat_map(|row| side_by_side(row, width / across)));
    } else {
        lines.extend(desks.iter().map(DeskCard::line));
    }
    if let Some((from, to, file)) = floor.last_handoff {
        let file = file.map(|file| format!(" · {}", file.file_name())).unwrap_or_default();
        lines.extend(wrapped(faint("handoff  "), &format!("{} → {}{file}", place(from), place(to)), PLAIN, width));
    }
    let events = page.events.iter().rev().filter_map(|event| Some((event.at, text::activity(event)?)));
    let event = |(at, words): (_, String)| wrapped(faint(clock(at) + " "), &words, PLAIN, width);
    lines.extend(gap().into_iter().chain(events.take(MOST_EVENTS).flat_map(event)));
    lines
}

fn facts(run: &RunSummary, now: Timestamp) -> Line<'static> {
    let (sign, status, style) = theme::status(run.status());
    let facts = [
        Some(span(run.elapsed(now))),
        Some(money(run.cost)),
        run.pull_number.map(|number| format!("PR #{number}")),
        (run.attempt > 1).then(|| format!("attempt {}", run.attempt)),
        Some(run.repo.to_string()),
    ];
    let status = styled(format!("{sign} {status}"), style);
    joined([status].into_iter().chain(facts.into_iter().flatten().map(faint)).map(Line::from), dot())
}

/// Why the run is not moving, and what to do about it.
fn advice(run: &RunSummary, width: usize) -> Vec<Line<'static>> {
    let (.., style) = theme::status(run.status());
    let reason = run.reason().filter(|reason| !reason.is_empty()).map(|reason| wrapped("", reason, style, width));
    let questions = run.details.questions.iter().map(|question| wrapped(styled("? ", WAITING), question, PLAIN, width));
    let next = run.next_step().map(|step| wrapped(styled("→ ", ACCENT), step, PLAIN, width));
    reason.into_iter().chain(questions).chain(next).flatten().collect()
}

fn steps(floor: &Floor, width: usize) -> Line<'static> {
    let step = |step| {
        let (sign, style) = match floor.steps.get(&step) {
            Some(StepStatus::Pass) => ("✓", GOOD),
            Some(StepStatus::Active) => ("●", ACCENT.bold()),
            Some(StepStatus::Fail) => ("✗", BAD),
            None => ("○", FAINT),
        };
        let name = match step {
            Step::Plan => "plan",
            Step::Spec => "spec",
            Step::Impl => "impl",
            Step::Qa => "validate",
            Step::Review => "review",
            Step::Pr => "PR",
        };
        (sign, name, style)
    };
    let spaced = |(inner, between): (&str, &str)| {
        let steps = Step::ALL.map(step).map(|(sign, name, style)| styled(format!("{sign}{inner}{name}"), style).into());
        joined(steps, faint(between))
    };
    let [wide, middling, narrow] = [(" ", " ─ "), (" ", " "), ("", " ")].map(spaced);
    [wide, middling].into_iter().find(|line| line.width() <= width).unwrap_or(narrow)
}

fn place(place: Place) -> &'static str {
    match place {
        Place::Human => "you",
        Place::Outbox => "pull request",
        Place::Desk(Desk::Planner) => "Planner",
        Place::Desk(Desk::Frontend) => "Frontend",
        Place::Desk(Desk::Backend) => "Backend",
        Place::Desk(Desk::Qa) => "Validator",
        Place::Desk(Desk::Reviewer) => "Reviewer",
        Place::Desk(Desk::Docs) => "Docs",
    }
}

struct DeskCard {
    name: &'static str,
    state: String,
    usage: String,
    style: Style,
}

impl DeskCard {
    fn new(desk: Desk, view: DeskView, run: &RunSummary, now: Timestamp) -> Self {
        let has_worked = !view.took.is_zero() || view.cost != Cost::default();
        let (sign, style) = match view.state {
            DeskState::Idle if has_worked => ("○", PLAIN),
            DeskState::Idle | DeskState::Offduty => ("○", FAINT),
            DeskState::Celebrating => ("✓", GOOD),
            DeskState::Blocked => ("◆", WAITING),
            DeskState::Error => ("✗", BAD),
            _ => ("●", ACCENT),
        };
        let words = match (view.state, view.retry) {
            (DeskState::Offduty, _) => "off duty".into(),
            (_, Some((count, most))) => format!("retry {count}/{most}"),
            (state, None) => format!("{state:?}").to_lowercase(),
        };
        let is_working = view.state.is_working() && run.status() == Status::Running;
        let took = view.took + if is_working { now.since(view.since) } else { Default::default() };
        let usage =
            if has_worked || is_working { format!("{} {}", money(view.cost), span(took)) } else { String::new() };
        Self { name: place(Place::Desk(desk)), state: format!("{sign} {words}"), usage, style }
    }

    fn line(&self) -> Line<'static> {
        let state = styled(format!("{:10}{}", self.name, padded(&self.state, 15)), self.style);
        vec![state, faint(&self.usage)].into()
    }

    fn card(&self, width: usize) -> [Line<'static>; CARD_HEIGHT] {
        let edge = |text: String| styled(text, if self.style == PLAIN { FAINT } else { self.style });
        let (inner, rule) = (width.saturating_sub(4), |taken| "─".repeat(width.saturating_sub(taken)));
        let body = |text, style| vec![edge("│ ".into()), styled(padded(text, inner), style), edge(" │".into())].into();
        let name = styled(self.name, self.style);
        [
            vec![edge("╭ ".into()), name, edge(format!(" {}╮", rule(self.name.len() + 4)))].into(),
            body(&self.state, self.style),
            body(&self.usage, FAINT),
            edge(format!("╰{}╯", rule(2))).into(),
        ]
    }
}

fn side_by_side(desks: &[DeskCard], width: usize) -> [Line<'static>; CARD_HEIGHT] {
    let cards: Vec<_> = desks.iter().map(|desk| desk.card(width)).collect();
    std::array::from_fn(|row| joined(cards.iter().map(|card| card[row].clone()), "".into()))
}
