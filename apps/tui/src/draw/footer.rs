//! The last line: what is being typed, a toast, or the keys that matter now.

use caf_domain::view::Action;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_truncate::UnicodeTruncateStr;

use super::canvas::{Button, Canvas, button, inert};
use super::text::shortened;
use super::theme::{ACCENT, BAD, GOOD, WAITING, faint, styled};
use crate::Service;
use crate::command::{Command, Target};
use crate::panel::{Overlay, Panel, Tab};

pub fn draw(panel: &Panel, canvas: &mut Canvas, area: Rect) {
    if panel.overlay == Some(Overlay::Search) {
        let rest = canvas.row_end(area, [hint(Command::Dismiss, "clear")]);
        return prompt(canvas, rest, " / ", &panel.browser.filter.search);
    }
    if let Some(toast) = &panel.toast {
        let (text, sign, style) = toast.text.as_ref().map_or_else(|bad| (bad, "✗", BAD), |good| (good, "✓", GOOD));
        let text = shortened(&format!(" {sign} {text}"), area.width.into());
        canvas.row(area, [button(styled(text, style.bold()), Command::Dismiss)]);
    } else if panel.is_quitting {
        canvas.line(area, styled(" Stopping… q again kills what is left", WAITING.bold()));
    } else {
        let rest = canvas.row_end(area, [hint(Command::Help, "help"), hint(Command::Quit, "quit")]);
        canvas.row(rest, hints(panel));
    }
}

/// The end of what is typed, with the cursor after it.
pub fn prompt(canvas: &mut Canvas, area: Rect, sign: &'static str, typed: &str) {
    let room = canvas.row(area, [inert(styled(sign, ACCENT.bold()))]);
    let (shown, width) = typed.unicode_truncate_start(usize::from(room.width).saturating_sub(1));
    canvas.line(room, Span::from(shown.to_owned()));
    canvas.frame.set_cursor_position((room.x + width as u16, room.y));
}

fn hints(panel: &Panel) -> impl Iterator<Item = Button> {
    let (browser, run) = (&panel.browser, panel.browser.run());
    let act = |action, label| (run.is_some_and(|run| run.actions().contains(&action)), Command::Act(action), label);
    let is_all_off = Service::ALL.into_iter().all(|it| !panel.runs_elsewhere(it)) && panel.processes.alive().is_empty();
    let hints = [
        (browser.is_inspecting, Command::Dismiss, "back"),
        (browser.is_inspecting, Command::StepTab(1), "tab"),
        (!browser.is_inspecting && run.is_some(), Command::Inspect, "inspect"),
        (!browser.is_inspecting && is_all_off, Command::Toggle(Target::All), "start"),
        act(Action::Approve, "approve"),
        act(Action::Answer, "answer"),
        act(Action::Cancel, "cancel"),
        act(Action::Retry, "retry"),
        (true, Command::Palette, "commands"),
        (browser.is_filtered(), Command::ClearFilters, "clear"),
        (!browser.is_inspecting, Command::Search, "search"),
        (run.is_some_and(|run| run.pull_url.is_some()), Command::OpenPull, "PR"),
        (run.is_some() && browser.tab != Tab::Evidence, Command::ShowTab(Tab::Evidence), "evidence"),
        (run.is_some() && browser.tab != Tab::Transcript, Command::ShowTab(Tab::Transcript), "transcript"),
        (true, Command::ExpandLog, "logs"),
    ];
    hints.into_iter().filter(|(matters, ..)| *matters).map(|(_, command, label)| hint(command, label))
}

pub fn hint(command: Command, label: &str) -> Button {
    keyed(command.key(), label, command)
}

pub fn keyed(key: &str, label: &str, command: Command) -> Button {
    button(vec![styled(format!(" {key} "), ACCENT), faint(format!("{label} "))], command)
}
