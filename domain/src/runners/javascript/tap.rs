//! The Test Anything Protocol, as AVA and tape print it among whatever the tests print.

use std::io::BufRead;

use super::cut_off;
use crate::runners::arguments::each_line;
use crate::runners::{NoResult, TestResults, TestStatus};

pub(super) enum Entry<'a> {
    /// The text of a line that starts with `# `.
    Comment(&'a str),
    Point(Point),
}

/// An `ok` or `not ok` line.
pub(super) struct Point {
    pub title: String,
    pub status: TestStatus,
    /// The YAML block below it, as text.
    pub details: String,
}

pub(super) struct Totals {
    /// How many points were read.
    pub points: usize,
    /// The `n` of the closing `1..n`.
    pub planned: usize,
    /// The `n` of the closing `# pass n`.
    pub passed: usize,
}

pub(super) fn read(
    output: &mut dyn BufRead,
    mut visit: impl FnMut(Entry) -> Result<(), NoResult>,
) -> Result<Totals, NoResult> {
    let (mut has_begun, mut points, mut planned, mut passed) = (false, 0, None, None);
    // A point is held back until its details have been read.
    let (mut held, mut in_details) = (None::<Point>, false);
    each_line(output, |line| {
        if !has_begun {
            has_begun = line.contains("TAP version ");
        } else if let Some(detail) = line.strip_prefix("  ") {
            match (detail, &mut held) {
                ("---" | "...", _) => in_details = detail == "---",
                (_, Some(point)) if in_details && point.details.len() < TestResults::MAX_MESSAGE_BYTES => {
                    point.details.extend([detail.strip_prefix("  ").unwrap_or(detail), "\n"]);
                }
                _ => {}
            }
        } else if let Some((number, point)) = point(line) {
            if number <= points {
                return Err(NoResult(format!("the output has two results with the number {number}")));
            }
            // A point that is out of sequence was printed by a test, so ignore it.
            if number == points + 1 {
                (points, planned, passed, in_details) = (number, None, None, false);
                held.replace(point).map(Entry::Point).map_or(Ok(()), &mut visit)?;
            }
        } else if let Some(count) = line.strip_prefix("1..").and_then(|count| count.parse().ok()) {
            planned = Some(count);
        } else if let Some(comment) = line.strip_prefix("# ") {
            held.take().map(Entry::Point).map_or(Ok(()), &mut visit)?;
            match comment.strip_prefix("pass ").and_then(|count| count.trim().parse().ok()) {
                Some(count) if planned.is_some() => passed = Some(count),
                _ => visit(Entry::Comment(comment))?,
            }
        }
        Ok(())
    })?;
    if !has_begun {
        return Err(NoResult("the output has no TAP report".into()));
    }
    let (planned, passed) = planned.zip(passed).ok_or_else(cut_off)?;
    Ok(Totals { points, planned, passed })
}

fn point(line: &str) -> Option<(usize, Point)> {
    let (status, rest) = match line.strip_prefix("not ok ") {
        Some(rest) => (TestStatus::Failed, rest),
        None => (TestStatus::Passed, line.strip_prefix("ok ")?),
    };
    let (number, rest) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
    let marked = [" # SKIP", " # TODO"].iter().find_map(|mark| rest.split_once(mark));
    let (title, status) = marked.map_or((rest, status), |(title, _)| (title, TestStatus::Skipped));
    let title = title.strip_prefix(" - ").unwrap_or(title).trim().to_owned();
    Some((number.parse().ok()?, Point { title, status, details: String::new() }))
}
