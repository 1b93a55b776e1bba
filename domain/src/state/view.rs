use super::run::RunData;
use super::status::TicketStatus;
use super::ticket::TicketData;
use crate::reports::{Passage, VerifyReport, excerpt};
use crate::{Artifact, CheckPlan, Project};

/// A run with its ticket and project, to be read.
#[derive(Clone, Copy)]
pub struct RunView<'a> {
    pub project: &'a Project,
    pub ticket: &'a TicketData,
    /// As the run found it. It changes only when the run has ended.
    pub status: &'a TicketStatus,
    pub run: &'a RunData,
}

impl RunView<'_> {
    /// All of the work is on the branch, and CAF put it there.
    pub fn is_pushed(self) -> bool {
        self.ticket.pushed.as_ref() == Some(&self.run.snapshot.work.head)
    }

    /// On a stopped ticket a retry means the pipeline, so a review that was cut short is not kept for it.
    pub fn may_be_suspended(self) -> bool {
        !self.run.kind.is_review() || matches!(self.status, TicketStatus::Unknown | TicketStatus::Done)
    }

    /// What the change does and why: in the implementers' words, or else the spec's, or else the ticket's.
    pub fn what_and_why(self) -> Vec<Passage> {
        let spec = self.run.files().text(Artifact::Requirements).unwrap_or_default();
        let of_spec = || Some(excerpt::section(spec, &["outcome", "summary", "goal"])).filter(|it| !it.is_empty());
        let of_ticket = || excerpt::prose(&self.ticket.description).into_iter().take(1).collect();
        Some(self.ticket.summary.clone()).filter(|it| !it.is_empty()).or_else(of_spec).unwrap_or_else(of_ticket)
    }

    pub fn check_plan(self) -> CheckPlan {
        let Self { ticket, run, .. } = self;
        let mut plan = CheckPlan::new(run.spec(), &run.parsed_verify_reports());
        let in_fix_log = run.files().text(Artifact::FixLog).map(|log| VerifyReport::read(log).changed_tests);
        plan.declare(in_fix_log.into_iter().flatten().chain(ticket.changed_tests.clone()));
        plan.conflicted.clone_from(&ticket.auto_fixes.conflicted);
        plan
    }
}
