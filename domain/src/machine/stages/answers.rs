//! Collects what people have answered since the planner last asked.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::step::{Outcome, Step};
use crate::state::RunView;
use crate::triage::Command;
use crate::{Comment, Thread, Timestamp, Voice, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Answers {
    reading: Thread,
    /// The pull request, which is read after the ticket.
    then: Option<Thread>,
    found: Vec<(Timestamp, String)>,
}

impl StageLogic for Answers {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        let mut threads = cx.ticket.issue_thread().into_iter().chain(cx.ticket.pull_thread(cx.world.project));
        let Some(reading) = threads.next() else {
            cx.run.briefing.answers = Some(Vec::new());
            return Err(Verdict::PASSED);
        };
        Ok(Self { reading, then: threads.next(), found: Vec::new() })
    }

    fn next(&self, _: RunView) -> Effect {
        Effect::Step(Step::ReadComments(self.reading.clone()))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Outcome::Comments { comments, writers } = outcome else { return Some(Verdict::bug()) };
        let by_writer = |comment: &Comment| writers.contains(&comment.author);
        // A stranger who copies the heading must not hide the answers above it.
        let is_question =
            |comment: &Comment| by_writer(comment) && comment.body.trim_start().starts_with(text::CLARIFY_MARK);
        let is_answer = |comment: &&Comment| {
            let trusted = by_writer(comment) || cx.ticket.author.as_ref() == Some(&comment.author);
            trusted && comment.voice == Voice::Person && Command::of(comment).is_none()
        };
        let since_asked = comments.rsplit(is_question).next().unwrap_or_default();
        self.found.extend(since_asked.iter().filter(is_answer).map(|comment| (comment.at, comment.body.clone())));
        if let Some(thread) = self.then.take() {
            self.reading = thread;
            return None;
        }
        self.found.sort_by_key(|(at, _)| *at);
        cx.run.briefing.answers = Some(self.found.drain(..).map(|(_, answer)| answer).collect());
        Some(Verdict::PASSED)
    }
}
