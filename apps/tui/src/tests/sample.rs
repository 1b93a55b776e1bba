//! A history with a run in each state. Its titles contain characters that are hard for a terminal to draw.

use std::time::Duration;

use caf_domain::reports::RowStatus;
use caf_domain::{
    Agent, AgentEnd, Artifact, CommandLine, Cost, CriterionLine, Event, EventKind, EvidenceTable, Gate, Job, Origin,
    RunDetails, RunId, RunResult, StageName, TicketKey, Timestamp, UniqueId, Usd,
};

/// 2030-01-02, at noon.
pub const NOW: Timestamp = Timestamp(1_893_585_600_000);

pub struct Story {
    pub key: TicketKey,
    pub events: Vec<Event>,
    at: Timestamp,
}

impl Story {
    pub fn new(key: &str, title: &str, minutes_ago: u64) -> Self {
        let at = NOW.earlier_by(Duration::from_mins(minutes_ago));
        Self { key: key.parse().unwrap(), events: Vec::new(), at }.starts(Job::Pipeline, title)
    }

    fn starts(self, job: Job, title: &str) -> Self {
        let repo = if self.key.as_str().starts_with("API") { "acme/api" } else { "acme/shop" }.parse().unwrap();
        let id = (job != Job::Pipeline).then(|| RunId::pull_job(UniqueId::derive(title)));
        let mut origin = Origin::default();
        (origin.id, origin.ticket_url) = (id, Some("file:///not-a-page".into()));
        self.then(EventKind::RunStarted { job, title: title.into(), repo, origin })
    }

    fn then(mut self, kind: EventKind) -> Self {
        self.events.push(Event { at: self.at, kind });
        self
    }

    fn working(self, stage: StageName, agent: Agent) -> Self {
        let conversation = conversation(self.key.as_str(), agent);
        self.then(EventKind::StageEntered { stage }).then(EventKind::AgentStarted {
            agent,
            conversation,
            first: true,
            beside: false,
        })
    }

    fn worked(mut self, stage: StageName, agent: Agent, dollars: f64) -> Self {
        let (took, cost) = (Duration::from_secs(95), Cost { usd: Usd::from_dollars(dollars), estimated: false });
        self = self.working(stage, agent);
        self.at = self.at + took;
        self.then(EventKind::AgentEnded { agent, end: AgentEnd::Succeeded, cost, took, model: None })
    }

    fn planned(self) -> Self {
        self.worked(StageName::Plan, Agent::Planner, 0.42)
    }

    pub fn ends(self, result: RunResult, reason: &str, details: RunDetails) -> Self {
        let pull_url = details.pull_number.map(|number| format!("https://git.example.com/pull/{number}"));
        self.then(EventKind::RunEnded { result, reason: reason.into(), gate: None, pull_url, details })
    }
}

pub fn conversation(key: &str, agent: Agent) -> UniqueId {
    UniqueId::derive(&format!("{key} {agent}"))
}

fn advice(step: &str) -> RunDetails {
    let mut details = RunDetails::default();
    details.next_step = Some(step.into());
    details
}

pub fn stories() -> Vec<Story> {
    let (mut asked, mut opened) = (advice("Answer on the ticket."), RunDetails::default());
    asked.questions.push("Q-1: Which fields are searched?".into());
    opened.pull_number = Some(31);
    let spec = "# Export orders\nStatus: APPROVED\n\n- AC-1: Each order is one row.\t\x1b[31mVerify: automated test";
    let sent_back = EventKind::GateRetried { gate: Gate::Validate, count: 1, limit: 2, reason: "AC-2 fails.".into() };
    vec![
        Story::new("SHOP-7", "Export orders as CSV", 5)
            .planned()
            .then(EventKind::FileChanged { file: Artifact::Requirements, text: Some(spec.into()) })
            .worked(StageName::Implement, Agent::Backend, 1.3)
            .then(EventKind::StageEntered { stage: StageName::Check })
            .then(EventKind::Examined(evidence()))
            .then(sent_back)
            .working(StageName::Implement, Agent::Backend),
        Story::new("SHOP-6", "注文の検索を速くする 🚀 and a title that goes on for much too long", 40).planned().ends(
            RunResult::NeedsAnswers,
            "The planner has a question.",
            asked,
        ),
        Story::new("API-12", "\x1b[2J\x1b]0;stolen\x07Rate\tlimits\r\nfor \u{202e}login", 200).planned().ends(
            RunResult::Failed,
            "caf-backend crashed three times.",
            advice("Run `caf retry API-12`."),
        ),
        Story::new("SHOP-5", "Show stock levels", 3000)
            .planned()
            .worked(StageName::Implement, Agent::Frontend, 2.1)
            .worked(StageName::Validate, Agent::Validator, 0.5)
            .worked(StageName::Review, Agent::Reviewer, 0.6)
            .then(EventKind::StageEntered { stage: StageName::Publish })
            .ends(RunResult::Succeeded, "Ready for review.", opened)
            .starts(Job::Review, "Show stock levels")
            .worked(StageName::ReviewPull, Agent::Reviewer, 0.3)
            .ends(RunResult::Succeeded, "Approved.", RunDetails::default()),
        Story::new("SHOP-4", "Drop the old cart", 9000).ends(RunResult::Cancelled, "Cancelled.", RunDetails::default()),
    ]
}

fn evidence() -> EvidenceTable {
    let criterion = |id: &str, text: &str, status, result: &str| CriterionLine {
        id: id.into(),
        text: text.into(),
        status,
        result: result.into(),
        whose_word: "CAF ran it".into(),
    };
    let command = CommandLine {
        criterion: Some("AC-2".into()),
        command: "pnpm test export".into(),
        status: RowStatus::Fail,
        result: "failed".into(),
        on_change: Some("exit 1".into()),
        on_base: None,
        output: "\x1b[31mexpected \"a,b\" to be quoted\n1 test failed".into(),
    };
    let criteria = vec![
        criterion("AC-1", "Each order is one row.", RowStatus::Pass, "proven"),
        criterion("AC-2", "A comma in a name is quoted.", RowStatus::Fail, "failed"),
    ];
    EvidenceTable { criteria, commands: vec![command], ..EvidenceTable::default() }
}
