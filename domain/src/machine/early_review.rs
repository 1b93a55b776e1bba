//! The built-in reviewer's turn beside the validator. If it goes wrong, it is given up, and the Review stage runs the
//! reviewer in the usual way.

use serde::{Deserialize, Serialize};

use super::agents::{Agents, note_undone_changes};
use super::context::RunContext;
use super::stages::{read_verdict, review_task};
use super::step::{Beside, Outcome};
use crate::state::RunView;
use crate::{Agent, AgentEnd, Artifact, Edit, Job, StageName, Timestamp, Usd};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct EarlyReview {
    pub agents: Agents,
    /// Since when the run has had nothing else to wait for.
    alone_since: Option<Timestamp>,
    /// It has failed, so the Review stage takes its task over.
    pub is_given_up: bool,
}

impl EarlyReview {
    pub fn new(agents: Agents) -> Self {
        Self { agents, alone_since: None, is_given_up: false }
    }

    /// A repository's own reviewer keeps its turn, since it may read the validator's report.
    pub fn is_wanted(RunView { project, ticket, run, .. }: RunView) -> bool {
        let is_skipped =
            project.policy.agents_may_be_skipped && run.tasks().skips.iter().any(|skip| skip.agent == Agent::Reviewer);
        project.policy.reviews_early
            && run.kind.job() == Job::Pipeline
            && run.is_built_in(Agent::Reviewer)
            && run.early_review().is_none()
            && !is_skipped
            && !ticket.conversation.has_unheeded_notes()
    }

    pub fn begin(&mut self, budget: Usd, cx: &mut RunContext) {
        self.alone_since = None;
        self.agents.begin_attempt(Agent::Reviewer, budget, cx);
    }

    pub fn is_running(&self) -> bool {
        self.agents.attempt().is_some()
    }

    pub fn note_alone(&mut self, now: Timestamp) {
        self.alone_since.get_or_insert(now);
    }

    pub fn wanted(&self, stage: StageName, view: RunView) -> Beside {
        match self.agents.turn(review_task(view), false, view) {
            None => Beside::Nobody,
            Some(turn) if is_of_use(stage) => {
                let (checkout, work) = (Beside::checkout_of(view.run.id), view.run.snapshot.work.clone());
                Beside::Run { checkout, work, turn: turn.into() }
            }
            Some(_) => Beside::Stop,
        }
    }

    /// Counts the attempt's cost, and keeps its notes. `true` if its task is still to be finished.
    pub fn attempt_ended(&mut self, outcome: Outcome, stage: StageName, cx: &mut RunContext) -> bool {
        let Outcome::AgentRan { exit, used, changes } = outcome else {
            self.agents.abandon_attempt(cx);
            self.is_given_up = true;
            return true;
        };
        self.agents.charge(&exit, used, cx);
        let alone_for = self.alone_since.map(|since| cx.world.now.since(since)).unwrap_or_default();
        cx.ticket.overlap += exit.took.saturating_sub(alone_for);
        match (exit.end, changes) {
            _ if !is_of_use(stage) => false,
            (AgentEnd::Succeeded, Ok(changes)) => {
                note_undone_changes(Agent::Reviewer, &changes, cx.run);
                cx.ticket.conversation.mark_read(Agent::Reviewer, false);
                let files = changes.snapshot.files;
                if read_verdict(&files).is_err_and(|why| self.agents.remind(why)) {
                    return true;
                }
                let notes =
                    files.text(Artifact::ReviewNotes).map(|text| Edit::Write(Artifact::ReviewNotes, text.into()));
                cx.run.verdicts.early_review = cx.run.judged(notes.unwrap_or(Edit::Remove(Artifact::ReviewNotes)));
                false
            }
            (end, changes) => {
                self.is_given_up = changes.is_err() || !matches!(end, AgentEnd::Interrupted | AgentEnd::OutOfBudget);
                true
            }
        }
    }
}

pub(super) fn is_of_use(stage: StageName) -> bool {
    matches!(stage, StageName::Validate | StageName::Review)
}
