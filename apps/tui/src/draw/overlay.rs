//! What opens over the rest: the help, the palette, the failed runs, the config's problems and questions.

use caf_domain::RunSummary;
use caf_domain::view::Action;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Clear;

use super::canvas::{Button, Canvas, Framed, Region, button, inert, keep_in_sight};
use super::footer::{hint, keyed, prompt};
use super::text::{joined, padded, shortened, wrapped};
use super::theme::{ACCENT, BAD, BOLD, CHOSEN, FAINT, PLAIN, WAITING, faint, styled};
use crate::command::{Binding, Command, SECTIONS, matching};
use crate::panel::{Overlay, Panel, Question};

const WIDTH: u16 = 72;
const HELP_COLUMN: u16 = 44;
const PALETTE_WIDTH: u16 = 56;
const PALETTE_ROWS: usize = 14;
/// A box's edges and padding.
const SIDES: u16 = 4;

struct Dialog {
    title: &'static str,
    style: Style,
    rows: Vec<Button>,
    keys: Vec<Button>,
}

pub fn draw(panel: &Panel, canvas: &mut Canvas, screen: Rect) {
    let has_two_columns = panel.overlay == Some(Overlay::Help) && screen.width >= 2 * HELP_COLUMN + SIDES;
    let width = if has_two_columns { 2 * HELP_COLUMN + SIDES } else { WIDTH.min(screen.width) };
    let inner = width.saturating_sub(SIDES).into();
    let close = || vec![hint(Command::Dismiss, "close")];
    let Dialog { title, style, rows, keys } = match &panel.overlay {
        None | Some(Overlay::Search) => return,
        Some(Overlay::Palette { typed, chosen }) => return palette(panel, canvas, screen, typed, *chosen),
        Some(Overlay::Help) => {
            Dialog { title: "Keys", style: ACCENT, rows: help(panel, has_two_columns), keys: close() }
        }
        Some(Overlay::Failed) => {
            Dialog { title: "Failed runs", style: ACCENT, rows: failed(panel, inner), keys: close() }
        }
        Some(Overlay::Problems) => {
            let keys = [close(), vec![hint(Command::Quit, "quit")]].concat();
            Dialog { title: "Invalid config", style: BAD, rows: problems(panel, inner), keys }
        }
        Some(Overlay::Write { action, run, typed }) => return write(panel, canvas, screen, (*action, run), typed),
        Some(Overlay::Confirm(question)) => {
            let keys = vec![keyed("y", "yes", Command::Agree), keyed("n", "no", Command::Dismiss)];
            Dialog { title: "Confirm", style: WAITING, rows: confirm(question, inner), keys }
        }
    };
    let framed = open(canvas, screen, (width, rows.len()), title, style);
    canvas.row(framed.bottom, keys);
    canvas.scrolled(framed, rows, &panel.overlay_top);
}

/// What is asked, and on the screen's last line the reply.
fn write(panel: &Panel, canvas: &mut Canvas, screen: Rect, (action, run): (Action, &RunSummary), typed: &str) {
    let width = WIDTH.min(screen.width);
    let inner = width.saturating_sub(SIDES).into();
    let (title, asked) = match (action, &run.details.questions[..]) {
        (Action::Steer, _) => ("Steer", "What should its agents know?".into()),
        (_, []) => ("Ask for changes", "What should change in the spec?".into()),
        (_, questions) => ("Answer", questions.join("\n")),
    };
    let name = format!("{}, “{}”", run.key, shortened(&run.title, 60));
    let rows = [wrapped("", &name, BOLD, inner), wrapped("", &asked, PLAIN, inner)].concat();
    let framed = open(canvas, screen, (width, rows.len()), title, ACCENT);
    canvas.row(framed.bottom, [keyed("Enter", "send", Command::Agree), hint(Command::Dismiss, "close")]);
    canvas.scrolled(framed, rows.into_iter().map(inert).collect(), &panel.overlay_top);

    let last = Rect { y: screen.bottom().saturating_sub(1), height: 1, ..screen };
    canvas.frame.render_widget(Clear, last);
    prompt(canvas, last, " > ", typed);
}

/// Dims the screen and draws a dialog, whose top stays fixed as its rows change. A click outside dismisses it.
fn open(canvas: &mut Canvas, screen: Rect, (width, rows): (u16, usize), title: &str, style: Style) -> Framed {
    let height = (rows + 2).min(screen.height.into()) as u16;
    let area = Rect::new((screen.width - width) / 2, (screen.height - height).min(screen.height / 5), width, height);
    canvas.frame.buffer_mut().set_style(screen, FAINT);
    canvas.frame.render_widget(Clear, area);
    // A wide character that starts just outside would cover the box's edge.
    for row in area.rows().filter(|_| area.x > 0) {
        let outside = &mut canvas.frame.buffer_mut()[(area.x - 1, row.y)];
        if Line::from(outside.symbol()).width() > 1 {
            outside.set_symbol(" ");
        }
    }
    let framed = canvas.frame(area, style);
    canvas.on_click(screen, Some(Command::Dismiss));
    canvas.on_click(area, None);
    canvas.on_wheel(screen, Region::Overlay);
    canvas.on_wheel(framed.inside, Region::Overlay);
    canvas.line(framed.top, styled(format!(" {title} "), style.bold()));
    framed
}

fn palette(panel: &Panel, canvas: &mut Canvas, screen: Rect, typed: &str, chosen: usize) {
    let found = matching(typed, panel.target);
    let size = (screen.width.min(PALETTE_WIDTH), found.len().clamp(1, PALETTE_ROWS) + 1);
    let framed = open(canvas, screen, size, "Commands", ACCENT);
    let inside = framed.inside;
    let below = Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside };
    prompt(canvas, Rect { height: inside.height.min(1), ..inside }, "> ", typed);
    let entry = |(place, binding): (usize, &Binding)| {
        let key = binding.command.key();
        let label = padded(&binding.label(panel.target), usize::from(inside.width).saturating_sub(key.chars().count()));
        let (style, key_style) = if place == chosen { (CHOSEN, CHOSEN) } else { (PLAIN, ACCENT) };
        button(vec![styled(label, style), styled(key, key_style)], binding.command)
    };
    let mut rows: Vec<_> = found.into_iter().enumerate().map(entry).collect();
    rows.extend(rows.is_empty().then(|| inert(faint("No command matches."))));
    keep_in_sight(&panel.overlay_top, chosen, below.height);
    canvas.scrolled(Framed { inside: below, ..framed }, rows, &panel.overlay_top);
}

fn help(panel: &Panel, has_two_columns: bool) -> Vec<Button> {
    const KEYS_WIDTH: usize = 10;
    let label_width = usize::from(HELP_COLUMN) - KEYS_WIDTH;
    let [processes, runs, search, logs, other] = SECTIONS.map(|(name, bindings)| {
        let row = |binding: &Binding| {
            let keys = styled(padded(&binding.keys.join(" "), KEYS_WIDTH), ACCENT);
            Line::from(vec![keys, padded(&binding.label(panel.target), label_width).into()])
        };
        let heading = |name| Line::from(styled(padded(name, HELP_COLUMN.into()), BOLD));
        let keyed = bindings.iter().filter(|binding| !binding.keys.is_empty()).map(row);
        [heading(name)].into_iter().chain(keyed).chain([heading("")]).collect::<Vec<_>>()
    });
    let (left, right) = ([runs, search].concat(), [processes, logs, other].concat());
    let mut rows: Vec<_> = if has_two_columns {
        let pair = |row| joined([left.get(row), right.get(row)].into_iter().flatten().cloned(), "".into());
        (0..left.len().max(right.len())).map(pair).collect()
    } else {
        [left, right].concat()
    };
    rows.pop();
    rows.into_iter().map(inert).collect()
}

fn failed(panel: &Panel, width: usize) -> Vec<Button> {
    let mut rows = Vec::new();
    for (place, run) in panel.failed.runs.iter().enumerate() {
        let title = shortened(&format!("{} {}", run.key, run.title), width.saturating_sub(3));
        let reason = shortened(&format!("   {}", run.reason().unwrap_or_default()), width);
        let lines = [vec![styled(format!("{}  ", place + 1), ACCENT.bold()), title.into()], vec![faint(reason)]];
        rows.extend(lines.map(|line| button(line, Command::RetryFailed(place))));
    }
    let note = match (rows.is_empty(), panel.failed.next) {
        (true, _) => "No failed run is waiting.",
        (false, None) => "\nA run's number retries it, after asking.",
        (false, Some(_)) => "\nA run's number retries it, after asking. The status filter, f, finds the older ones.",
    };
    rows.extend(wrapped("", note, FAINT, width).into_iter().map(inert));
    rows
}

fn problems(panel: &Panel, width: usize) -> Vec<Button> {
    let problem = |(fault, cure): &(String, String)| {
        [wrapped(styled("✗ ", BAD), fault, BOLD, width), wrapped("  ", &format!("{cure}\n"), PLAIN, width)].concat()
    };
    let note =
        wrapped("", "No process is started until these are fixed. The files are read again as you save.", FAINT, width);
    panel.setup.problems.iter().flat_map(problem).chain(note).map(inert).collect()
}

fn confirm(question: &Question, width: usize) -> Vec<Button> {
    let (question, consequence) = match question {
        Question::Kill(services) => {
            let names: Vec<_> = services.iter().map(|service| format!("the {service}")).collect();
            (format!("Kill {}?", names.join(" and ")), "What is killed gets no time to finish or hand back its work.")
        }
        Question::Run(Action::Cancel, run) => (
            format!("Cancel {}, “{}”?", run.key, shortened(&run.title, 60)),
            "Its agent is stopped, and the work so far is pushed to the branch.",
        ),
        Question::Run(Action::Approve, run) => (
            format!("Approve the spec of {}, “{}”?", run.key, shortened(&run.title, 60)),
            "The agents go on to build it, which costs money. If its branch has moved since, the approval is refused.",
        ),
        Question::Run(_, run) => (
            format!("Retry {}, “{}”?", run.key, shortened(&run.title, 60)),
            "It goes on from where it stopped. Its agents cost money.",
        ),
        Question::Quit => (
            "Quit, and stop the worker?".into(),
            "A run is under way. Its agent is stopped, and it goes on when a worker next starts.",
        ),
    };
    [wrapped("", &question, BOLD, width), wrapped("", consequence, PLAIN, width)]
        .concat()
        .into_iter()
        .map(inert)
        .collect()
}
