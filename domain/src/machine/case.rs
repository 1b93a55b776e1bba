use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::errand::Errand;
use super::parsed::Parsed;
use super::record::{Record, Standing};
use super::stages::fix::Fixes;
use super::stop::Setback;
use super::verdicts::{Docs, Judged, Review, Validation};
use super::{CheckoutOp, Context, Step};
use crate::reports::{Skip, Spec, Tasks, VerifyReport};
use crate::{
    Agent, Artifact, AttachmentSource, Baseline, CheckPlan, CodeId, CommitId, Cost, Edit, Evidence, Job, PullRequest,
    RemoteState, ReviewResult, StoredAttachment, TaskFiles, Thread, TicketKey, Timestamp, UniqueId,
};

/// What the stages of one run know and have found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub id: UniqueId,
    pub job: Job,
    pub errand: Option<Errand>,
    pub started_at: Timestamp,
    /// Goes back to the ticket when the run ends.
    pub record: Record,
    /// Where the run's comments go.
    pub thread: Option<Thread>,
    /// The agents that the base branch defines.
    pub own_agents: Vec<Agent>,
    pub snapshot: Parsed,
    /// The branch's tip and its code, as last seen.
    pub remote: Option<(CommitId, CodeId)>,
    /// The spec is past Clarify and approval.
    pub planned: bool,
    /// `None` until they have been fetched.
    pub attachments: Option<Vec<StoredAttachment>>,
    /// People's answers, when the planner goes on with a draft.
    pub answers: Option<Vec<String>>,
    /// Why the work is back with those who write code.
    pub setback: Option<Setback>,
    /// A diff stat of what people committed while the ticket was stopped.
    pub manual_changes: String,
    pub validation_retries: u32,
    pub review_retries: u32,
    pub skips: Vec<Skip>,
    /// Each implementer's verify report. They share one file, so each would replace the other's.
    pub verify_reports: Vec<(Agent, String)>,
    /// Edits of the spec that were undone, each with its agent and diff.
    pub spec_edits: Vec<(Agent, Artifact, String)>,
    /// What the documentation agent changed that is not documentation.
    pub undone_docs: BTreeSet<String>,
    /// As last seen. It may be of an earlier base: use [`Case::baseline`].
    pub base_checks: Option<Baseline>,
    pub evidence: Option<Judged<Evidence>>,
    pub validation: Option<Judged<Validation>>,
    pub review: Option<Judged<Review>>,
    pub docs: Option<Docs>,
    pub fixes: Fixes,
    /// What a review job posted.
    pub posted_review: Option<ReviewResult>,
    /// Set once this follow-up has stopped, and published its unfinished work.
    pub displaced: Option<Displaced>,
}

/// How a follow-up found the ticket. It is put back when a resume finishes the job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Displaced {
    pub standing: Standing,
    pub pull: Option<PullRequest>,
}

impl Case {
    /// For the pipeline, until admission makes it another job.
    pub(super) fn new(id: UniqueId, record: Record, remote_state: RemoteState, cx: &Context) -> Self {
        Self {
            id,
            job: Job::Pipeline,
            errand: None,
            started_at: cx.now,
            thread: record.pull_thread(cx.project).or_else(|| record.issue_thread()),
            record,
            own_agents: remote_state.agents,
            remote: remote_state.branch.as_ref().map(|branch| (branch.work.head.clone(), branch.work.code.clone())),
            snapshot: remote_state.branch.unwrap_or(remote_state.base).into(),
            planned: false,
            attachments: None,
            answers: None,
            setback: None,
            manual_changes: String::new(),
            validation_retries: 0,
            review_retries: 0,
            skips: Vec::new(),
            verify_reports: Vec::new(),
            spec_edits: Vec::new(),
            undone_docs: BTreeSet::new(),
            base_checks: None,
            evidence: None,
            validation: None,
            review: None,
            docs: None,
            fixes: Fixes::default(),
            posted_review: None,
            displaced: None,
        }
    }

    pub fn key(&self) -> &TicketKey {
        &self.record.key
    }

    /// It takes the ticket towards a pull request, rather than following one up.
    pub fn carries_ticket(&self) -> bool {
        self.job == Job::Pipeline && self.errand.is_none()
    }

    /// A review must not take the resume that a stopped pipeline is waiting for.
    pub fn may_be_resumed(&self) -> bool {
        self.job != Job::Review || matches!(self.record.standing, Standing::Unknown | Standing::Done)
    }

    pub fn attachment_source(&self) -> Option<AttachmentSource> {
        self.record.issue.clone().map(|issue| AttachmentSource { issue, description: self.record.description.clone() })
    }

    pub fn files(&self) -> &TaskFiles {
        &self.snapshot.files
    }

    pub fn code(&self) -> &CodeId {
        &self.snapshot.work.code
    }

    pub fn spec(&self) -> &Spec {
        self.snapshot.spec()
    }

    pub fn tasks(&self) -> &Tasks {
        self.snapshot.tasks()
    }

    pub fn paths(&self, artifacts: &[Artifact]) -> Vec<String> {
        artifacts.iter().map(|artifact| artifact.path(self.key())).collect()
    }

    /// For review and fix jobs, which are admitted only with a pull request.
    pub fn pull_number(&self) -> u64 {
        self.record.pull.as_ref().map_or(0, |pull| pull.number)
    }

    pub fn in_checkout(&self, op: CheckoutOp) -> Step {
        Step::InCheckout { run: self.id, work: self.snapshot.work.clone(), op }
    }

    /// Anything, a spec included, that is not on the base branch.
    pub fn has_work(&self) -> bool {
        self.snapshot.work.head != self.snapshot.work.base
    }

    /// Whether a follow-up has code that must pass the gates. What it pushed at a stop still counts.
    pub fn has_new_code(&self) -> bool {
        // A merge that keeps the branch's side of every conflict changes no code, and must be pushed all the same.
        let is_merging = matches!(self.errand, Some(Errand::Conflict(_)));
        let differs = |(tip, code): &(_, _)| code != self.code() || (is_merging && *tip != self.snapshot.work.head);
        self.displaced.is_some() || self.remote.as_ref().is_none_or(differs)
    }

    /// All of the work is on the branch, and CAF put it there.
    pub fn is_pushed(&self) -> bool {
        self.record.pushed.as_ref() == Some(&self.snapshot.work.head)
    }

    pub fn note_pushed(&mut self) {
        let tip = self.snapshot.work.parent.clone();
        self.record.pushed = Some(tip.clone());
        self.remote = Some((tip, self.code().clone()));
    }

    /// `caf-qa` runs only in a repository that has it and no validator.
    pub fn gate_agent(&self) -> Agent {
        let has = |agent| self.own_agents.contains(&agent);
        if has(Agent::Qa) && !has(Agent::Validator) { Agent::Qa } else { Agent::Validator }
    }

    /// The implementers' reports as they were written in this run, or else the branch's.
    pub fn parsed_verify_reports(&self) -> Vec<VerifyReport> {
        match self.verify_reports.as_slice() {
            [] => self.files().text(Artifact::VerifyReport).map(VerifyReport::read).into_iter().collect(),
            reports => reports.iter().map(|(_, text)| VerifyReport::read(text)).collect(),
        }
    }

    pub fn check_plan(&self) -> CheckPlan {
        let mut plan = CheckPlan::new(self.spec(), &self.parsed_verify_reports());
        let in_fix_log = self.files().text(Artifact::FixLog).map(|log| VerifyReport::read(log).changed_tests);
        plan.declare(in_fix_log.into_iter().flatten().chain(self.record.changed_tests.clone()));
        plan.conflicted.clone_from(&self.record.errands.conflicted);
        plan
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.base_checks.as_ref().filter(|baseline| baseline.commit == self.snapshot.work.base)
    }

    /// Enters a wait for CAF's own commands in the ledger. Only an examination counts as a run of them.
    pub fn book_commands(&mut self, runs: u32, took: Duration) {
        self.record.book(None, runs, Cost::default(), took);
    }

    /// Puts what CAF has gathered into the task folder, for the gate agents and the branch.
    pub fn filings(&self) -> Vec<Edit> {
        let evidence = match self.current_evidence().filter(|evidence| !evidence.findings.is_empty()) {
            Some(evidence) => {
                Edit::Write(Artifact::Evidence, crate::text::evidence_json(evidence, &self.snapshot.work))
            }
            None => Edit::Remove(Artifact::Evidence),
        };
        let verify_report = crate::text::joint_verify_report(&self.verify_reports, &self.skips);
        verify_report.map(|text| Edit::Write(Artifact::VerifyReport, text)).into_iter().chain([evidence]).collect()
    }
}
