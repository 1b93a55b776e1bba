use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::case::Displaced;
use super::errand::Errands;
use super::stop::Setback;
use crate::reports::{ChangedTest, Question};
use crate::{
    Agent, Artifact, Brief, CommentId, CommitId, Cost, Issue, Project, PullRequest, PullThread, Thread, TicketKey,
    TrackerName, UniqueId, Usd,
};

/// What a ticket carries from run to run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub key: TicketKey,
    pub title: String,
    pub description: String,
    /// Unknown for a branch that CAF first met through its pull request.
    pub issue: Option<Issue>,
    pub author: Option<String>,
    pub url: Option<String>,
    /// A trigger bore the spec gate's label.
    pub gated: bool,
    pub standing: Standing,
    /// Resumes after a failed gate.
    pub resumes: u32,
    /// Counts against the ticket's budget.
    pub spent: Usd,
    pub ledger: Vec<LedgerLine>,
    /// The branch's tip when CAF last pushed it: later commits are people's.
    pub pushed: Option<CommitId>,
    pub pull: Option<PullRequest>,
    /// Review comments that a fix has dealt with.
    pub answered: BTreeSet<CommentId>,
    /// A digest of each file, and of the evidence, as the history has it.
    pub shown: BTreeMap<Artifact, UniqueId>,
    /// What the last change that passed CAF's checks gave as `## Changed Tests`. A follow-up replaces those reports.
    #[serde(default)]
    pub changed_tests: Vec<ChangedTest>,
    pub errands: Errands,
    /// How the fix that stopped the ticket had found it. A later fix that passes puts that back.
    pub displaced: Option<Displaced>,
}

/// Where the pipeline last left the ticket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// The store has seen no run. The branch's state file may know more.
    Unknown,
    /// The spec is not finished, and the planner goes on with it.
    Planning(Vec<Question>),
    AwaitingApproval,
    Stopped(Option<Setback>),
    Done,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LedgerLine {
    /// `None` is CAF's own checks.
    pub agent: Option<Agent>,
    pub runs: u32,
    pub cost: Cost,
    pub took: Duration,
}

impl Standing {
    pub fn is_past_planning(&self) -> bool {
        !matches!(self, Self::Planning(_) | Self::AwaitingApproval)
    }
}

impl Record {
    pub fn new(key: TicketKey) -> Self {
        Self {
            key,
            title: String::new(),
            description: String::new(),
            issue: None,
            author: None,
            url: None,
            gated: false,
            standing: Standing::Unknown,
            resumes: 0,
            spent: Usd::ZERO,
            ledger: Vec::new(),
            pushed: None,
            pull: None,
            answered: BTreeSet::new(),
            shown: BTreeMap::new(),
            changed_tests: Vec::new(),
            errands: Errands::default(),
            displaced: None,
        }
    }

    pub fn adopt(&mut self, brief: &Brief, project: &Project) {
        let gate = project.spec_gate_labels.get(&brief.issue.tracker).map_or(Project::SPEC_GATE_LABEL, String::as_str);
        self.gated |= brief.labels.iter().any(|label| label.trim().to_lowercase() == gate.trim().to_lowercase());
        self.title.clone_from(&brief.title);
        self.description.clone_from(&brief.description);
        self.issue = Some(brief.issue.clone());
        self.author.clone_from(&brief.author);
        self.url.clone_from(&brief.url);
    }

    pub fn is_from(&self, tracker: &TrackerName) -> bool {
        self.issue.as_ref().is_some_and(|issue| issue.tracker == *tracker)
    }

    pub fn issue_thread(&self) -> Option<Thread> {
        self.issue.clone().map(Thread::Issue)
    }

    pub fn pull_thread(&self, project: &Project) -> Option<Thread> {
        self.pull.as_ref().map(|pull| Thread::Pull(PullThread::conversation(&project.repo, pull.number)))
    }

    pub fn book(&mut self, agent: Option<Agent>, runs: u32, cost: Cost, took: Duration) {
        self.spent = self.spent + cost.usd;
        match self.ledger.iter_mut().find(|line| line.agent == agent) {
            Some(line) => {
                line.runs += runs;
                line.cost += cost;
                line.took += took;
            }
            None => self.ledger.push(LedgerLine { agent, runs, cost, took }),
        }
    }

    pub fn total_cost(&self) -> Cost {
        self.ledger.iter().map(|line| line.cost).sum()
    }
}
