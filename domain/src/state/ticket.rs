use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Conversation;
use crate::reports::{ChangedTest, Passage};
use crate::{
    Agent, Artifact, AttachmentSource, Brief, CommentId, CommitId, Cost, Issue, Job, Project, PullRequest, PullThread,
    Start, Thread, TicketKey, Timestamp, Tokens, TrackerDialect, UniqueId, Usd,
};

/// The facts about a ticket that last from run to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TicketData {
    pub key: TicketKey,
    pub title: String,
    pub description: String,
    /// Unknown for a branch that CAF first met through its pull request.
    pub issue: Option<Issue>,
    pub author: Option<String>,
    pub url: Option<String>,
    /// A trigger had the spec gate's label, so a person must approve the spec.
    pub needs_approval: bool,
    /// How often it was retried after a failed gate.
    pub resumes: u32,
    /// Counts against the ticket's budget.
    pub spent: Usd,
    pub ledger: Vec<LedgerLine>,
    /// The time of its runs that have ended.
    #[serde(default)]
    pub run_time: Duration,
    /// How long two agents have worked at once.
    #[serde(default)]
    pub overlap: Duration,
    /// The branch's tip when CAF last pushed it. Later commits are people's.
    pub pushed: Option<CommitId>,
    /// The time of the latest commit that CAF has set out to make. It outlasts a rebase, which the id does not.
    #[serde(default)]
    pub committed_at: Timestamp,
    /// CAF has heard of its closing, and it has not been made ready since.
    #[serde(default)]
    pub is_closed: bool,
    /// The open pull request, as last seen. Change it with [`TicketData::set_pull`].
    pub pull: Option<PullRequest>,
    /// The highest number among all its pull requests that CAF has seen open, or 0.
    #[serde(default)]
    pub newest_pull: u64,
    /// Who made it a Draft. `None` if it is ready, or has been a Draft since CAF first saw it.
    pub drafted_by: Option<Drafter>,
    /// CAF's part of the description, as CAF last wrote it. Whatever else is there now is a person's.
    pub own_description: Option<String>,
    /// Format 1 overwrote the description when a follow-up stopped. This is the text to put back.
    pub overwritten_description: Option<String>,
    /// What the change does and why, in the implementers' words. Kept, since an automatic fix replaces their reports.
    #[serde(default)]
    pub summary: Vec<Passage>,
    pub conversation: Conversation,
    /// Review comments that a fix has dealt with.
    pub answered: BTreeSet<CommentId>,
    /// A digest of each task file as the history last got it, so that only changes are recorded.
    pub in_history: BTreeMap<Artifact, UniqueId>,
    /// The same for the change's diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff_in_history: Option<UniqueId>,
    /// The `## Changed Tests` of the last change that passed CAF's checks. Kept, since a follow-up replaces the reports.
    pub changed_tests: Vec<ChangedTest>,
    pub auto_fixes: AutoFixHistory,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Drafter {
    Person,
    /// A run of this job, when it stopped.
    Caf(Job),
}

/// What one agent has cost the ticket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerLine {
    /// `None` for CAF's own set-up and checks.
    pub agent: Option<Agent>,
    pub runs: u32,
    pub cost: Cost,
    pub took: Duration,
    #[serde(default)]
    pub tokens: Tokens,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub models: BTreeSet<String>,
}

/// Past automatic fixes, so that none is made twice or without end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AutoFixHistory {
    /// The pull request that this installation opened. No other gets an automatic fix.
    pub own_pull: Option<u64>,
    pub build_fixes: u32,
    /// Where a merge may have left conflict markers. Every run checks these, until one has passed all gates.
    pub conflicted: Vec<String>,
    /// The commit of the last red build that was fixed.
    pub last_red: Option<CommitId>,
    /// The branch's and the base branch's tips at the last conflict.
    pub last_conflict: Option<(CommitId, CommitId)>,
}

impl TicketData {
    pub fn new(key: TicketKey) -> Self {
        Self {
            key,
            title: String::new(),
            description: String::new(),
            issue: None,
            author: None,
            url: None,
            needs_approval: false,
            resumes: 0,
            spent: Usd::ZERO,
            ledger: Vec::new(),
            run_time: Duration::ZERO,
            overlap: Duration::ZERO,
            pushed: None,
            committed_at: Timestamp::default(),
            is_closed: false,
            pull: None,
            newest_pull: 0,
            drafted_by: None,
            own_description: None,
            overwritten_description: None,
            summary: Vec::new(),
            conversation: Conversation::default(),
            answered: BTreeSet::new(),
            in_history: BTreeMap::new(),
            diff_in_history: None,
            changed_tests: Vec::new(),
            auto_fixes: AutoFixHistory::default(),
        }
    }

    pub fn update_from(&mut self, brief: &Brief, project: &Project) {
        let gate = project.spec_gate_labels.get(&brief.issue.tracker).map_or(Project::SPEC_GATE_LABEL, String::as_str);
        let is_gate = |label: &String| label.trim().to_lowercase() == gate.trim().to_lowercase();
        self.needs_approval |= brief.labels.iter().any(is_gate);
        self.is_closed = false;
        if self.issue.as_ref().is_some_and(|earlier| *earlier != brief.issue) {
            self.conversation = Conversation::default();
        }
        self.title.clone_from(&brief.title);
        self.description.clone_from(&brief.description);
        self.issue = Some(brief.issue.clone());
        self.author.clone_from(&brief.author);
        self.url.clone_from(&brief.url);
    }

    /// Takes the pull request as the git host shows it now, and forgets what no longer holds for it.
    pub fn set_pull(&mut self, pull: Option<PullRequest>) {
        match (&self.pull, &pull) {
            (Some(was), Some(is)) if was.number == is.number => match (was.draft, is.draft) {
                (_, false) => self.drafted_by = None,
                (false, true) => self.drafted_by = Some(Drafter::Person),
                (true, true) => {}
            },
            _ => {
                self.drafted_by = None;
                self.own_description = None;
                self.overwritten_description = None;
            }
        }
        self.newest_pull = pull.iter().chain(&self.pull).map(|pull| pull.number).fold(self.newest_pull, u64::max);
        self.pull = pull;
    }

    /// Takes the description of `latest`, if that is the same pull request.
    pub fn take_description(&mut self, latest: Option<&PullRequest>) {
        if let Some((known, latest)) = self.pull.as_mut().zip(latest).filter(|(a, b)| a.number == b.number) {
            known.body.clone_from(&latest.body);
        }
    }

    /// A run of this kind has put the pull request back to Draft.
    pub fn mark_drafted(&mut self, job: Job) {
        self.pull.iter_mut().for_each(|pull| pull.draft = true);
        self.drafted_by = Some(Drafter::Caf(job));
    }

    pub fn pull_number(&self) -> Option<u64> {
        self.pull.as_ref().map(|pull| pull.number)
    }

    pub fn tracker(&self, project: &Project) -> TrackerDialect {
        self.issue.as_ref().map(|issue| project.dialects.of_issue(issue)).unwrap_or_default()
    }

    /// It was started with `caf run`, so nobody can comment on it.
    pub fn is_from_terminal(&self, project: &Project) -> bool {
        self.tracker(project).start == Start::Terminal
    }

    pub fn issue_thread(&self) -> Option<Thread> {
        self.issue.clone().map(Thread::Issue)
    }

    pub fn pull_thread(&self, project: &Project) -> Option<Thread> {
        self.pull_number().map(|number| Thread::Pull(PullThread::conversation(&project.repo, number)))
    }

    /// Where a run's comments go: to the pull request once there is one.
    pub fn thread(&self, project: &Project) -> Option<Thread> {
        self.pull_thread(project).or_else(|| self.issue_thread())
    }

    pub fn attachment_source(&self) -> Option<AttachmentSource> {
        self.issue.clone().map(|issue| AttachmentSource { issue, description: self.description.clone() })
    }

    pub fn add_to_ledger(&mut self, agent: Option<Agent>, runs: u32, cost: Cost, took: Duration) {
        self.spent = self.spent + cost.usd;
        match self.ledger.iter_mut().find(|line| line.agent == agent) {
            Some(line) => {
                line.runs += runs;
                line.cost += cost;
                line.took += took;
            }
            None => self.ledger.push(LedgerLine {
                agent,
                runs,
                cost,
                took,
                tokens: Tokens::default(),
                models: BTreeSet::new(),
            }),
        }
    }

    pub fn add_use(&mut self, agent: Agent, tokens: Tokens, model: Option<String>) {
        if let Some(line) = self.ledger.iter_mut().find(|line| line.agent == Some(agent)) {
            line.tokens = line.tokens + tokens;
            line.models.extend(model);
        }
    }

    pub fn total_cost(&self) -> Cost {
        self.ledger.iter().map(|line| line.cost).sum()
    }
}
