//! The lines of the CLI's `--json` output: what CAF keeps of them, and how a transcript shows them.

use serde::Deserialize;

use crate::cli::Summary;
use crate::cli::transcript::{CALL, FAILED_OUTPUT, MESSAGE_TEXT, OUTPUT, TOOL_TEXT, Transcript};

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
pub(super) enum Event {
    #[serde(rename = "item.started")]
    Started { item: Item },
    #[serde(rename = "item.completed")]
    Completed { item: Item },
    /// A request has failed. The CLI may try it again.
    #[serde(rename = "error")]
    Error(Message),
    #[serde(rename = "turn.completed")]
    Finished {},
    #[serde(rename = "turn.failed")]
    Failed { error: Message },
}

#[derive(Debug, Deserialize)]
pub(super) struct Message {
    message: String,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution {
        command: String,
        aggregated_output: String,
        /// `None` if it did not run.
        exit_code: Option<i64>,
    },
    FileChange {
        changes: Vec<Change>,
        status: String,
    },
    /// Only a warning. Successful turns have them too.
    Error(Message),
}

#[derive(Debug, Deserialize)]
pub(super) struct Change {
    path: String,
    kind: String,
}

/// What CAF needs to know of the CLI's whole output.
#[derive(Debug, Default)]
pub(super) struct Turn {
    /// A failure holds the CLI's message.
    result: Option<Result<(), String>>,
    /// A command has run, whatever its exit code, or a file was changed.
    pub has_working_tool: bool,
    last_warning: String,
}

impl Turn {
    pub fn failure(&self) -> Option<&String> {
        self.result.as_ref()?.as_ref().err()
    }

    pub fn why_idle(&self) -> String {
        format!("codex finished without running a command or changing a file. {}", self.last_warning)
    }

    fn complete(&mut self, item: Item, transcript: &mut Transcript) {
        match item {
            Item::AgentMessage { text } => transcript.add("", &text, MESSAGE_TEXT),
            Item::CommandExecution { aggregated_output: output, exit_code, .. } => {
                self.has_working_tool |= exit_code.is_some();
                match exit_code {
                    Some(0) => transcript.add(OUTPUT, &output, TOOL_TEXT),
                    Some(code) => transcript.add(FAILED_OUTPUT, &format!("Exit code {code}\n{output}"), TOOL_TEXT),
                    None => transcript.add(FAILED_OUTPUT, &format!("Not run\n{output}"), TOOL_TEXT),
                }
            }
            Item::FileChange { changes, status } => {
                let changes: Vec<_> = changes.iter().map(|Change { path, kind }| format!("{kind} {path}")).collect();
                transcript.add(CALL, &format!("Patch: {}", changes.join(", ")), TOOL_TEXT);
                match &*status {
                    "completed" => self.has_working_tool = true,
                    _ => transcript.add(FAILED_OUTPUT, "Not applied", TOOL_TEXT),
                }
            }
            Item::Error(Message { message }) => self.last_warning = message,
        }
    }
}

impl Summary for Turn {
    type Event = Event;

    fn take(&mut self, event: Event, transcript: &mut Transcript) {
        match event {
            Event::Started { item: Item::CommandExecution { command, .. } } => {
                transcript.add(CALL, &format!("Bash: {}", script(&command)), TOOL_TEXT);
            }
            Event::Started { .. } => {}
            Event::Completed { item } => self.complete(item, transcript),
            Event::Error(Message { message }) => transcript.note(&format!("the model's API failed: {message}")),
            Event::Finished {} => {
                transcript.note("finished");
                self.result = Some(Ok(()));
            }
            Event::Failed { error } => {
                transcript.note("stopped: error");
                self.result = Some(Err(error.message));
            }
        }
    }

    fn has_result(&self) -> bool {
        self.result.is_some()
    }

    fn is_success(&self) -> bool {
        self.result == Some(Ok(()))
    }
}

/// The CLI shows a command as `/bin/bash -c 'SCRIPT'`.
fn script(command: &str) -> String {
    command.split_once(" -c ").map_or_else(|| command.into(), |(_, script)| caf_domain::shell::Word::new(script).text)
}
