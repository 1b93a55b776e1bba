//! Sums up the CLI's output as it comes.

use caf_domain::Timestamp;

use super::events::{Event, ResultEvent, System};
use super::transcript;
use crate::cli::Summary;
use crate::cli::transcript::Transcript;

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

impl Summary for StreamSummary {
    type Event = Event;

    fn take(&mut self, event: Event, transcript: &mut Transcript) {
        transcript::render(&event, transcript);
        self.note(event);
    }

    fn has_result(&self) -> bool {
        self.has_result
    }

    fn is_success(&self) -> bool {
        self.final_result().is_some_and(ResultEvent::is_success)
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
    use caf_domain::Redactor;

    use super::*;
    use crate::cli::stream::Stream;

    const SUCCESS: &str = "{\"type\":\"result\",\"is_error\":false,\"result\":\"é\"}\n";
    const ABORTED: &str = "{\"type\":\"result\",\"is_error\":true,\"subtype\":\"error_during_execution\"}\n";
    const NEW_TURN: &str = "{\"type\":\"system\",\"subtype\":\"init\"}\n";

    /// Whether the stream ends in a success, which must not depend on how it is cut into pieces.
    fn succeeds(lines: &[&str]) -> bool {
        let (text, redactor) = (lines.concat(), Redactor::default());
        let in_pieces_of = |size| {
            let mut stream = Stream::<StreamSummary>::new(&|_| {}, &redactor);
            text.as_bytes().chunks(size).for_each(|piece| stream.feed(piece));
            stream.finish().is_success()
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
