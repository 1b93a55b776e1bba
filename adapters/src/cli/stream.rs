//! Reads a CLI's output as it comes: one JSON event on each line.

use caf_domain::Redactor;
use serde::de::DeserializeOwned;

use super::transcript::Transcript;
use crate::launcher::Lines;

/// What a runner keeps of its CLI's events.
pub trait Summary: Default {
    type Event: DeserializeOwned;

    /// Notes an event, and renders it.
    fn take(&mut self, event: Self::Event, transcript: &mut Transcript);

    /// Whether the CLI has said how its turn ended, and has begun no other.
    fn has_result(&self) -> bool;

    /// Whether that result is a success.
    fn is_success(&self) -> bool;
}

pub struct Stream<'a, S> {
    lines: Lines,
    total: u64,
    reader: Reader<'a, S>,
}

struct Reader<'a, S> {
    transcript: &'a (dyn Fn(&str) + Send + Sync),
    redactor: &'a Redactor,
    summary: S,
}

impl<'a, S: Summary> Stream<'a, S> {
    pub fn new(transcript: &'a (dyn Fn(&str) + Send + Sync), redactor: &'a Redactor) -> Self {
        Self { lines: Lines::default(), total: 0, reader: Reader { transcript, redactor, summary: S::default() } }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.lines.feed(bytes, |line| self.reader.read(line));
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn has_result(&self) -> bool {
        self.reader.summary.has_result()
    }

    pub fn finish(mut self) -> S {
        self.lines.finish(|line| self.reader.read(line));
        self.reader.summary
    }
}

impl<S: Summary> Reader<'_, S> {
    fn read(&mut self, line: Option<&[u8]>) {
        // A real line that is too long holds an image or a whole file.
        let Some(line) = line else { return (self.transcript)("[a message too long to show]\n") };
        // Other kinds of event, and whatever a wrapper script prints, mean nothing to CAF.
        if line.starts_with(b"{")
            && let Ok(event) = serde_json::from_slice(line)
        {
            let mut transcript = Transcript::new(self.redactor);
            self.summary.take(event, &mut transcript);
            if !transcript.text.is_empty() {
                (self.transcript)(&transcript.text);
            }
        }
    }
}
