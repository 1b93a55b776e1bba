//! What happened, as a text to read.

use caf_domain::{Event, EventKind, text};

use super::State;
use super::host::is_progress;

#[derive(Default)]
pub struct Trace {
    pub text: String,
    /// Otherwise progress comments, folded reports, lists of files, cost tables and empty lines are left out.
    pub verbatim: bool,
}

impl State {
    pub fn log(&mut self, line: String) {
        self.trace.text += &(line + "\n");
    }

    pub fn note_event(&mut self, event: &Event) {
        use EventKind::*;
        if !matches!(event.kind, StageEntered { .. } | AgentStarted { .. } | TurnedAway { .. })
            && let Some(line) = text::activity(event)
        {
            let is_end = matches!(event.kind, RunEnded { .. });
            self.log(if is_end { line.split_inclusive('.').next().unwrap().into() } else { line });
        }
    }

    pub fn show(&mut self, heading: String, body: &str) {
        self.audit_text(body);
        if is_progress(body) && !self.trace.verbatim {
            return;
        }
        self.log(heading + ":");
        let mut is_folded = false;
        for line in body.lines() {
            let is_routine = line.is_empty() || line.starts_with("- [`.caf/") || line.starts_with("|---");
            if !self.trace.verbatim && line == "## Cost and time" {
                break;
            }
            if self.trace.verbatim || !(is_folded || is_routine) {
                self.log(format!("    {}", &line[..line.floor_char_boundary(400)]).trim_end().into());
            }
            is_folded = line.starts_with("<details>") || (is_folded && line != "</details>");
        }
    }
}
