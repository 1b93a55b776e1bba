//! Colours and symbols. Only the terminal's palette is used, so that its theme applies. Nothing is shown by colour
//! alone.

use caf_domain::reports::RowStatus;
use caf_domain::view::Status;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WAITING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const CHOSEN: Style = Style::new().fg(Color::Cyan).not_dim().reversed();

pub fn styled(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

pub fn faint(text: impl Into<String>) -> Span<'static> {
    styled(text, FAINT)
}

pub fn dot() -> Span<'static> {
    faint(" · ")
}

/// The status's symbol, label and style.
pub fn status(status: Status) -> (&'static str, &'static str, Style) {
    match status {
        Status::Queued => ("◌", "queued", FAINT),
        Status::Running => ("●", "running", ACCENT),
        Status::Parked => ("◔", "parked", WAITING),
        Status::NeedsAnswers => ("?", "needs answers", WAITING),
        Status::NeedsApproval => ("◆", "needs approval", WAITING),
        Status::NeedsPerson => ("!", "needs a person", BAD),
        Status::Failed => ("✗", "failed", BAD),
        Status::Cancelled => ("–", "cancelled", FAINT),
        Status::Succeeded => ("✓", "done", GOOD),
    }
}

pub fn verdict(status: RowStatus) -> (&'static str, Style) {
    match status {
        RowStatus::Pass => ("✓", GOOD),
        RowStatus::Unverified => ("?", WAITING),
        RowStatus::Fail => ("✗", BAD),
    }
}

pub fn lamp(is_up: Option<bool>) -> Span<'static> {
    match is_up {
        Some(true) => styled("up", GOOD),
        Some(false) => styled("down", BAD),
        None => faint("…"),
    }
}
