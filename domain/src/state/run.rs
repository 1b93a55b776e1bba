use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::parsed::ParsedSnapshot;
use super::run_kind::RunKind;
use super::stop::GateFailure;
use super::verdicts::Verdicts;
use crate::reports::{Passage, Skip, Spec, Tasks, VerifyReport, excerpt};
use crate::{
    Agent, Artifact, Baseline, CodeId, CommitId, Edit, RemoteState, StoredAttachment, TaskFiles, Thread, TicketKey,
    Timestamp, UniqueId,
};

const MOST_PASSAGES: usize = 20;

/// What the stages of one run share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunData {
    /// Also names its checkout.
    pub id: UniqueId,
    pub key: TicketKey,
    pub kind: RunKind,
    pub started_at: Timestamp,
    /// Where its comments go.
    pub thread: Option<Thread>,
    /// The agents that the base branch defines.
    pub own_agents: Vec<Agent>,
    /// The base branch's template for a pull request's description.
    pub pull_template: Option<String>,
    /// The work so far.
    pub snapshot: ParsedSnapshot,
    /// The ticket's branch on the remote, as last seen.
    pub remote: Option<BranchTip>,
    /// A later tip of that branch, which the work has been merged with or replayed on.
    #[serde(default)]
    pub joined_tip: Option<CommitId>,
    /// The pull request that was open when the run last started is not any more, so the run opens no other.
    #[serde(default)]
    pub has_lost_pull: bool,
    /// A person asked for the run though the ticket was closed.
    #[serde(default)]
    pub is_for_closed_ticket: bool,
    /// This run has pushed, perhaps unfinished work when it stopped.
    pub has_pushed: bool,
    /// It may be of an earlier base: use [`RunData::baseline`].
    pub base_checks: Option<Baseline>,
    pub briefing: Briefing,
    pub notes: AgentNotes,
    pub retries: Retries,
    pub verdicts: Verdicts,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BranchTip {
    pub commit: CommitId,
    pub code: CodeId,
}

/// What agents are told, besides the ticket.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Briefing {
    /// `None` until they have been fetched.
    pub attachments: Option<Vec<StoredAttachment>>,
    /// The planner goes on with a draft.
    pub continues_spec: bool,
    /// Where the conversation has been read since an agent last started.
    #[serde(default)]
    pub read_threads: Vec<Thread>,
    /// Why the work was sent back.
    pub gate_failure: Option<GateFailure>,
    /// A diff stat of what people committed while the ticket was stopped.
    pub manual_changes: String,
}

/// What agents did that the pull request must show.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentNotes {
    pub skips: Vec<Skip>,
    /// Each implementer's report. Kept here because they all write the same file.
    pub verify_reports: Vec<(Agent, String)>,
    /// Edits of the spec that were undone, each with its agent and diff.
    pub spec_edits: Vec<(Agent, Artifact, String)>,
    /// Files that the documentation agent changed, and that were put back because they are not documentation.
    pub undone_docs: BTreeSet<String>,
    /// The hosts that agents and commands were not allowed to reach, since the run last started.
    #[serde(default)]
    pub refused_hosts: BTreeSet<String>,
    /// Where the comments could not be read at the last try.
    #[serde(default)]
    pub unread_threads: Vec<Thread>,
    /// A person asked for a change to finished work, and the implementers left the code as it was.
    #[serde(default)]
    pub changed_nothing: bool,
}

/// How often each gate has sent the work back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub validation: u32,
    pub review: u32,
}

impl BranchTip {
    pub fn of(remote: &RemoteState) -> Option<Self> {
        remote.branch.as_ref().map(|branch| Self { commit: branch.work.head.clone(), code: branch.work.code.clone() })
    }
}

impl RunData {
    pub fn new(
        id: UniqueId,
        key: TicketKey,
        kind: RunKind,
        remote: RemoteState,
        thread: Option<Thread>,
        started_at: Timestamp,
    ) -> Self {
        Self {
            id,
            key,
            kind,
            started_at,
            thread,
            remote: BranchTip::of(&remote),
            own_agents: remote.agents,
            pull_template: remote.pull_template,
            snapshot: remote.branch.unwrap_or(remote.base).into(),
            joined_tip: None,
            has_lost_pull: false,
            is_for_closed_ticket: false,
            has_pushed: false,
            base_checks: None,
            briefing: Briefing::default(),
            notes: AgentNotes::default(),
            retries: Retries::default(),
            verdicts: Verdicts::default(),
        }
    }

    /// The last tip of the ticket's branch that the work builds on.
    pub fn seen_tip(&self) -> Option<CommitId> {
        self.joined_tip.clone().or_else(|| Some(self.remote.as_ref()?.commit.clone()))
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
        artifacts.iter().map(|artifact| artifact.path(&self.key)).collect()
    }

    /// Whether anything, even a spec, differs from the base branch. Always true for a follow-up.
    pub fn has_work(&self) -> bool {
        self.snapshot.work.head != self.snapshot.work.base
    }

    /// Whether a follow-up has code that must pass the gates. What it pushed when it stopped still counts.
    pub fn has_new_code(&self) -> bool {
        let Some(remote) = &self.remote else { return true };
        // A merge that keeps the branch's side of every conflict changes no code, but must still be pushed.
        let is_merge = matches!(self.kind, RunKind::ResolveConflict { .. }) && remote.commit != self.snapshot.work.head;
        self.has_pushed || remote.code != *self.code() || is_merge
    }

    /// The base branch is merged in, and no agent has touched the conflicts.
    pub fn is_unresolved_merge(&self) -> bool {
        matches!(&self.kind, RunKind::ResolveConflict { merged: Some(merged), .. } if merged == self.code())
    }

    pub fn early_review(&self) -> Option<&Edit> {
        self.verdicts.early_review.as_ref().filter(|it| it.code == *self.code()).map(|it| &it.verdict)
    }

    pub fn is_built_in(&self, agent: Agent) -> bool {
        !self.own_agents.contains(&agent)
    }

    /// `caf-qa` runs only in a repository that has it and no validator.
    pub fn gate_agent(&self) -> Agent {
        let has = |agent| self.own_agents.contains(&agent);
        if has(Agent::Qa) && !has(Agent::Validator) { Agent::Qa } else { Agent::Validator }
    }

    /// The implementers' reports as they were written in this run, or else the branch's.
    pub fn parsed_verify_reports(&self) -> Vec<VerifyReport> {
        match self.notes.verify_reports.as_slice() {
            [] => self.files().text(Artifact::VerifyReport).map(VerifyReport::read).into_iter().collect(),
            reports => reports.iter().map(|(_, text)| VerifyReport::read(text)).collect(),
        }
    }

    /// Whether the last implementer's report has `## Proposed Spec Changes`.
    pub fn proposes_spec_change(&self) -> bool {
        self.files().text(Artifact::VerifyReport).is_ok_and(|report| VerifyReport::read(report).proposals.is_some())
    }

    /// What the implementers of this run say that they changed, and why.
    pub fn summary(&self) -> Vec<Passage> {
        let passages = self.notes.verify_reports.iter().flat_map(|(_, text)| excerpt::section(text, &["summary"]));
        passages.take(MOST_PASSAGES).map(|it| Passage { text: it.text.chars().take(2000).collect(), ..it }).collect()
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.base_checks.as_ref().filter(|baseline| baseline.commit == self.snapshot.work.base)
    }
}
