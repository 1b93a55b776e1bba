//! What arrives in pieces: the claude CLI's output, and a CI job's log.
#![allow(dead_code, reason = "the adapters use more of these modules")]

#[path = "../../adapters/src/claude/events.rs"]
mod events;
#[path = "../../adapters/src/web/log.rs"]
mod log;
#[path = "../../adapters/src/claude/stream.rs"]
mod stream;
#[path = "../../adapters/src/claude/transcript.rs"]
mod transcript;

use std::sync::Mutex;

use caf_domain::{FailedJob, Redactor};
use serde_json::json;

use crate::cli::stream::Stream;
use crate::{SECRET, Target, assert_fit_for_a_terminal};

pub const TARGET: Target = Target { check, seeds };

fn seeds() -> Vec<String> {
    let message = |role, block| json!({"type": role, "message": {"content": [block]}});
    let events = [
        json!({"type": "system", "subtype": "init", "model": "opus"}),
        json!({"type": "system", "subtype": "api_retry", "attempt": 1, "error": "server_error"}),
        message("assistant", json!({"type": "text", "text": format!("It is {SECRET}.")})),
        message("assistant", json!({"type": "tool_use", "name": "Bash", "input": {"command": "env"}})),
        message("user", json!({"type": "tool_result", "is_error": true, "content": format!("KEY={SECRET}")})),
        json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1_900_000_000}}),
        json!({"type": "result", "is_error": false, "total_cost_usd": 0.5, "modelUsage": {"opus": {"costBasis": "list"}}}),
    ];
    let lines = events.map(|event| format!("{event}\n"));
    let log = format!("2030-01-01T10:00:00.1234567Z \x1b[31m{SECRET}\x1b[0m\r\n##[error]exit 1\nCleaning up\n");
    [lines.concat(), format!("{}{log}", "x".repeat(1960)), log].into_iter().chain(lines).collect()
}

/// No output depends on where the pieces end, holds the credential, or acts on a terminal.
fn check(text: &str) {
    let (redactor, piece) = (Redactor::new([SECRET.to_owned()]), 1 + text.len() % 13);
    // Now and then the log is made long enough to be cut.
    let log = text.repeat(if piece == 1 { 2 * FailedJob::LOG_BYTES / text.len().max(1) } else { 1 });
    let read = |piece| [conversation(text, piece, &redactor), excerpt(&log, piece, &redactor)];
    let outputs = read(usize::MAX);
    assert_eq!(read(piece), outputs);
    assert!(outputs[1].len() <= FailedJob::LOG_BYTES);
    for output in outputs {
        assert_fit_for_a_terminal(&output);
        assert!(!output.contains(SECRET), "{output:?}");
    }
}

fn conversation(text: &str, piece: usize, redactor: &Redactor) -> String {
    let shown = Mutex::new(String::new());
    let show = |lines: &str| shown.lock().expect("nobody else has it").push_str(lines);
    let mut stream = Stream::<stream::StreamSummary>::new(&show, redactor);
    text.as_bytes().chunks(piece).for_each(|bytes| stream.feed(bytes));
    show(&format!("{:?}", stream.finish().final_result().map(events::ResultEvent::is_success)));
    shown.into_inner().expect("nobody else has it")
}

fn excerpt(log: &str, piece: usize, redactor: &Redactor) -> String {
    let format = log::LogFormat { error: Some("##[error]"), unmarked: |line| line };
    let mut excerpt = log::Excerpt::new(format, redactor);
    log.as_bytes().chunks(piece).for_each(|bytes| excerpt.push(bytes));
    excerpt.finish()
}
