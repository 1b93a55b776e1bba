//! Keeps the part of a job's log that explains its failure, in bounded memory.

use std::collections::VecDeque;

use caf_domain::text::markdown::plain;
use caf_domain::{FailedJob, Redactor, Timestamp};

/// How many of a commit's failed jobs are read.
pub(crate) const MOST_JOBS: usize = 5;
const LONGEST_LINE: usize = 2000;

/// How a CI service's runner writes its logs.
#[derive(Clone, Copy)]
pub(crate) struct LogFormat {
    /// How the line of an error starts, if the runner marks errors. Only clean-up follows the last one.
    pub error: Option<&'static str>,
    /// Takes the runner's own marks off a line that has already lost its time and colours.
    pub unmarked: fn(&str) -> &str,
}

pub(crate) struct Excerpt<'a> {
    format: LogFormat,
    redactor: &'a Redactor,
    /// Extra bytes to drop from a line that was cut. They may be part of a credential, which the redactor would miss.
    margin: usize,
    line: Vec<u8>,
    up_to_error: Lines,
    since_error: Lines,
}

/// The latest lines that fit.
#[derive(Default)]
struct Lines {
    lines: VecDeque<String>,
    bytes: usize,
    overflowed: bool,
}

impl Lines {
    fn push(&mut self, line: String) {
        self.bytes += line.len() + 1;
        self.lines.push_back(line);
        while self.bytes > FailedJob::LOG_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |oldest| oldest.len() + 1);
            self.overflowed = true;
        }
    }
}

impl<'a> Excerpt<'a> {
    pub fn new(format: LogFormat, redactor: &'a Redactor) -> Self {
        let (up_to_error, since_error) = Default::default();
        Self { format, redactor, margin: redactor.longest(), line: Vec::new(), up_to_error, since_error }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in bytes.split_inclusive(is_end) {
            let ends = piece.last().is_some_and(is_end);
            let room = LONGEST_LINE + self.margin - self.line.len();
            self.line.extend_from_slice(&piece[..room.min(piece.len() - usize::from(ends))]);
            if ends {
                self.end_line();
            }
        }
    }

    /// The excerpt of a text that is already in memory.
    pub fn of(mut self, text: &str) -> String {
        self.push(text.as_bytes());
        self.finish()
    }

    /// The lines up to the last error, or else the last lines.
    pub fn finish(mut self) -> String {
        self.end_line();
        let kept = if self.up_to_error.lines.is_empty() { self.since_error } else { self.up_to_error };
        Vec::from(kept.lines).join("\n")
    }

    fn end_line(&mut self) {
        let plain = plain(&String::from_utf8_lossy(&self.line));
        let mut line = self.redactor.text((self.format.unmarked)(without_time(&plain))).into_owned();
        if self.line.len() == LONGEST_LINE + self.margin {
            // The cut may also have split a character or a colour code.
            line.truncate(line.floor_char_boundary(line.len().saturating_sub(self.margin + 3).min(LONGEST_LINE)));
            line.push('…');
        }
        self.line.clear();
        if line.trim().is_empty() {
            return;
        }
        let is_error = self.format.error.is_some_and(|error| line.starts_with(error));
        self.since_error.push(line);
        if is_error {
            match std::mem::take(&mut self.since_error) {
                later if later.overflowed => self.up_to_error = later,
                later => later.lines.into_iter().for_each(|line| self.up_to_error.push(line)),
            }
        }
    }
}

/// The runner starts each line with its time.
fn without_time(line: &str) -> &str {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    if first.ends_with('Z') && first.parse::<Timestamp>().is_ok() { rest } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "QWERTYUIOPASDFGHJKLZXCVBNM";

    fn excerpt(log: &str, piece: usize) -> String {
        let redactor = Redactor::new([SECRET.to_owned()]);
        let mut excerpt = Excerpt::new(LogFormat { error: Some("##[error]"), unmarked: |line| line }, &redactor);
        log.as_bytes().chunks(piece).for_each(|bytes| excerpt.push(bytes));
        excerpt.finish()
    }

    #[test]
    fn it_is_plain_and_ends_at_the_last_error_however_the_log_arrives() {
        let lines = ["##[error]lint", "\u{1b}[31;1mgot 1 €\u{1b}[0m", "", "##[error]exit code 1", "Cleaning up"];
        let log = lines.map(|line| format!("2026-03-01T10:00:00.1234567Z {line}\r\n")).concat();
        for piece in [1, 7, 1000] {
            assert_eq!(excerpt(&format!("\u{feff}{log}"), piece), "##[error]lint\ngot 1 €\n##[error]exit code 1");
        }
    }

    #[test]
    fn a_long_log_keeps_whole_lines_with_no_gap() {
        let rows: String = (0..20_000).map(|row| format!("row {row}\n")).collect();
        for (log, last) in [(format!("##[error]\n{rows}##[error]end\n{rows}"), "##[error]end"), (rows, "row 19999")] {
            let kept = excerpt(&log, 4096);
            assert!((FailedJob::LOG_BYTES - 20..=FailedJob::LOG_BYTES).contains(&kept.len()));
            assert!(kept.ends_with(last) && log.contains(&format!("\n{kept}\n")));
        }
    }

    #[test]
    fn no_cut_leaves_a_part_of_a_credential() {
        for before in LONGEST_LINE - 60..LONGEST_LINE + 60 {
            let kept = excerpt(&format!("{}\u{1b}[1m{SECRET}{}", "x".repeat(before), "y".repeat(100)), 64);
            assert!(kept.starts_with("xxx") && !kept.contains('Q'), "{before}");
        }
    }
}
