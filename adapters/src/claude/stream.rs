//! Reads the CLI's output as it comes, in bounded memory.

use caf_domain::{Redactor, Timestamp};

use super::events::{Event, ResultEvent, System};
use super::transcript;

/// A longer line is skipped. Real ones this long hold an image or a whole file.
const LONGEST_LINE: usize = 8 << 20;

/// What CAF needs to know of the CLI's whole output.
#[derive(Debug, Default)]
pub(super) struct StreamSummary {
    /// The last result.
    pub last_result: Option<ResultEvent>,
    /// No new turn began after that result.
    has_result: bool,
    /// The error code of the last API request, if that failed.
    pub api_error: Option<String>,
    pub limit_resets_at: Option<Timestamp>,
    pub model_answered: bool,
}

pub(super) struct Stream<'a> {
    transcript: &'a (dyn Fn(&str) + Send + Sync),
    redactor: &'a Redactor,
    /// The line so far. `None` while an overlong line is being skipped.
    line: Option<Vec<u8>>,
    total: u64,
    summary: StreamSummary,
}

impl<'a> Stream<'a> {
    pub fn new(transcript: &'a (dyn Fn(&str) + Send + Sync), redactor: &'a Redactor) -> Self {
        Self { transcript, redactor, line: Some(Vec::new()), total: 0, summary: StreamSummary::default() }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.take_if(|line| line.len() + piece.len() > LONGEST_LINE);
            if let Some(line) = &mut self.line {
                line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn has_result(&self) -> bool {
        self.summary.has_result
    }

    pub fn finish(mut self) -> StreamSummary {
        self.end_line();
        self.summary
    }

    fn end_line(&mut self) {
        let Some(line) = self.line.replace(Vec::new()) else {
            return (self.transcript)("[a message too long to show]\n");
        };
        // Other kinds of event, and whatever a wrapper script prints, mean nothing to CAF.
        if line.starts_with(b"{")
            && let Ok(event) = serde_json::from_slice(&line)
        {
            let text = transcript::render(&event, self.redactor);
            if !text.is_empty() {
                (self.transcript)(&text);
            }
            self.summary.note(event);
        }
    }
}

impl StreamSummary {
    /// The result of the last turn. `None` if that turn did not finish.
    pub fn final_result(&self) -> Option<&ResultEvent> {
        if self.has_result { self.last_result.as_ref() } else { None }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::System(System::Init { .. }) => self.has_result = false,
            Event::Assistant { error, .. } => {
                self.has_result = false;
                self.model_answered |= error.is_none();
                self.api_error = error;
            }
            Event::RateLimit { rate_limit_info: limit } => {
                let resets_at = limit.resets_at.filter(|_| limit.status == "rejected");
                self.limit_resets_at = resets_at.map(|seconds| Timestamp((seconds * 1000.0) as i64));
            }
            // A CLI that is interrupted after its result may print a second, failed one. Ignore that.
            Event::Result(late) if self.has_result && late.subtype.as_deref() == Some("error_during_execution") => {}
            Event::Result(result) => {
                self.last_result = Some(result);
                self.has_result = true;
            }
            Event::System(System::ApiRetry { .. }) | Event::User { .. } => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUCCESS: &str = "{\"type\":\"result\",\"is_error\":false,\"result\":\"é\"}\n";
    const ABORTED: &str = "{\"type\":\"result\",\"is_error\":true,\"subtype\":\"error_during_execution\"}\n";
    const NEW_TURN: &str = "{\"type\":\"system\",\"subtype\":\"init\"}\n";

    /// Whether the stream ends in a success, which must not depend on how it is cut into pieces.
    fn succeeds(lines: &[&str]) -> bool {
        let (text, redactor) = (lines.concat(), Redactor::default());
        let in_pieces_of = |size| {
            let mut stream = Stream::new(&|_| {}, &redactor);
            text.as_bytes().chunks(size).for_each(|piece| stream.feed(piece));
            stream.finish().final_result().is_some_and(ResultEvent::is_success)
        };
        let whole = in_pieces_of(text.len());
        assert!((1..text.len()).all(|size| in_pieces_of(size) == whole));
        whole
    }

    #[test]
    fn only_the_last_turns_result_counts() {
        assert!(succeeds(&[NEW_TURN, SUCCESS]));
        assert!(succeeds(&[ABORTED, NEW_TURN, SUCCESS]));
        assert!(succeeds(&[SUCCESS, ABORTED]));
        assert!(!succeeds(&[SUCCESS, NEW_TURN]));
        assert!(!succeeds(&[SUCCESS, NEW_TURN, ABORTED]));
    }
}
