//! Collects what people have answered since the planner last asked.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Step, Verdict};
use crate::triage::Command;
use crate::{Comment, Project, Thread, Timestamp, Voice, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Answers {
    /// Still to be read: the ticket, and its pull request if it has one.
    threads: Vec<Thread>,
    found: Vec<(Timestamp, String)>,
}

impl Answers {
    fn finish_if_read(&mut self, case: &mut Case) -> Option<Verdict> {
        if !self.threads.is_empty() {
            return None;
        }
        self.found.sort_by_key(|(at, _)| *at);
        case.answers = Some(self.found.drain(..).map(|(_, answer)| answer).collect());
        Verdict::PASSED
    }
}

impl Rules for Answers {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        self.threads = case.record.issue_thread().into_iter().chain(case.record.pull_thread(cx.project)).collect();
        self.finish_if_read(case)
    }

    fn next(&self, _: &Case, _: &Project) -> Effect {
        Effect::Step(Step::ReadComments(self.threads[0].clone()))
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let Outcome::Comments { comments, writers } = outcome else { return Verdict::mismatch() };
        self.threads.remove(0);
        let by_writer = |comment: &Comment| writers.contains(&comment.author);
        // A stranger who copies the heading must not hide the answers above it.
        let is_question =
            |comment: &Comment| by_writer(comment) && comment.body.trim_start().starts_with(text::CLARIFY_MARK);
        let is_answer = |comment: &&Comment| {
            let trusted = by_writer(comment) || case.record.author.as_ref() == Some(&comment.author);
            trusted && comment.voice == Voice::Person && Command::of(comment).is_none()
        };
        let since_asked = comments.rsplit(is_question).next().unwrap_or_default();
        self.found.extend(since_asked.iter().filter(is_answer).map(|comment| (comment.at, comment.body.clone())));
        self.finish_if_read(case)
    }
}
