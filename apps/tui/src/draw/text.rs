//! Fits text to terminal cells. All untrusted text passes through here, which strips its escape codes.

use std::time::Duration;

use caf_domain::text::markdown::plain;
use caf_domain::{Cost, Timestamp};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_truncate::UnicodeTruncateStr;

/// On one line of at most `width` cells.
pub fn shortened(text: &str, width: usize) -> String {
    let text = plain(text).replace(['\n', '\t'], " ");
    match text.unicode_truncate(width) {
        (all, _) if all.len() == text.len() => text,
        _ if width == 0 => String::new(),
        _ => format!("{}…", text.unicode_truncate(width - 1).0),
    }
}

/// On one line of exactly `width` cells.
pub fn padded(text: &str, width: usize) -> String {
    shortened(text, width).unicode_pad(width, unicode_truncate::Alignment::Left, true).into_owned()
}

/// Lines of at most `width` cells. The first starts with `margin`, and the others are indented as far.
pub fn wrapped(
    margin: impl Into<Line<'static>>,
    text: &str,
    style: impl Into<Style>,
    width: usize,
) -> Vec<Line<'static>> {
    let (margin, style) = (margin.into(), style.into());
    let indent = margin.width();
    let text = plain(text).replace('\t', "    ");
    let mut margin = Some(margin.spans);
    let line = |part: std::borrow::Cow<str>| {
        let start = margin.take().unwrap_or_else(|| vec![" ".repeat(indent).into()]);
        start.into_iter().chain([Span::styled(part.into_owned(), style)]).collect()
    };
    let options = textwrap::Options::new(width.saturating_sub(indent).max(2));
    textwrap::wrap(&text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)).into_iter().map(line).collect()
}

/// The parts, with `between` between them.
pub fn joined(parts: impl IntoIterator<Item = Line<'static>>, between: Span<'static>) -> Line<'static> {
    parts.into_iter().flat_map(|part| [between.clone()].into_iter().chain(part.spans)).skip(1).collect()
}

/// A duration in at most six cells, even if it is years long.
pub fn span(took: Duration) -> String {
    match took.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.since(then).as_secs() / 60 {
        0 => "just now".into(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// The time of day in UTC.
pub fn clock(at: Timestamp) -> String {
    let seconds = at.0.div_euclid(1000).rem_euclid(86_400);
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds % 3600 / 60, seconds % 60)
}

/// A tilde marks an estimate.
pub fn money(cost: Cost) -> String {
    format!("{}{}", if cost.estimated { "~" } else { "" }, cost.usd)
}
