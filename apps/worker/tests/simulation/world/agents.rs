//! Scripted agents.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use caf_domain::*;
use caf_ports::*;
use tokio::time::sleep;

use super::graph::{Files, outside};
use super::{Process, State};

pub const SPEC: &str = "Status: DRAFT\n\n- AC-1: Orders export as CSV. Verify: command: has csv | expect: exit 0\n";
pub const TASKS: &str = "## Frontend Tasks\nTidak ada\n\n## Backend Tasks\n- [ ] Add the export.\n";
pub const SUCCESS: &str = "Status: SUCCESS\n";
pub const APPROVE: &str = "Verdict: APPROVE\n";
pub const PASS: &str =
    "Status: PASS\n\n| AC | Status | Kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | Ran it |\n";

/// What an agent does in one conversation.
#[derive(Debug, Clone, Default)]
pub struct Act {
    /// A name with no folder is in the task folder.
    writes: Vec<(String, String)>,
    /// How its first attempts end.
    mishaps: VecDeque<AgentEnd>,
    /// What it writes when it is asked for its report again, or is given a note.
    amends: Vec<(String, String)>,
    left_out: Vec<LeftOut>,
    refused_hosts: Vec<String>,
    dollars: f64,
    hangs: bool,
    /// How much longer than usual it takes.
    slowness: Duration,
    awaits_note: bool,
    burns: Usd,
    is_killed: bool,
}

impl Act {
    pub fn usual(agent: Agent) -> Self {
        let writes: &[_] = match agent {
            Agent::Planner => &[("requirements.md", SPEC), ("tasks.md", TASKS)],
            Agent::Frontend => &[("web/button", "button"), ("verify-report.md", SUCCESS)],
            Agent::Backend => &[("src/export", "csv"), ("verify-report.md", SUCCESS)],
            Agent::Validator => &[("validate-report.md", PASS)],
            Agent::Qa => &[("qa-report.md", "Status: PASS\n")],
            Agent::Reviewer => &[("review-notes.md", APPROVE)],
            Agent::Documentation => &[("docs/export.md", "How to export")],
        };
        let mut act = Self { dollars: 1.0, ..Self::default() };
        writes.iter().fold(&mut act, |act, (path, text)| act.writes(path, text));
        act
    }

    pub fn writes(&mut self, path: &str, text: &str) -> &mut Self {
        self.omits(path).writes.push((path.into(), text.into()));
        self
    }

    pub fn omits(&mut self, path: &str) -> &mut Self {
        self.writes.retain(|(written, _)| written != path);
        self
    }

    pub fn amends(&mut self, path: &str, text: &str) -> &mut Self {
        self.amends.push((path.into(), text.into()));
        self
    }

    pub fn first_ends(&mut self, ends: impl IntoIterator<Item = AgentEnd>) -> &mut Self {
        self.mishaps.extend(ends);
        self
    }

    pub fn is_refused(&mut self, hosts: impl IntoIterator<Item = String>) -> &mut Self {
        self.refused_hosts.extend(hosts);
        self
    }

    pub fn leaves_out(&mut self, path: &str, why: Uncommittable) -> &mut Self {
        self.left_out.push(LeftOut { path: path.into(), why });
        self
    }

    /// It goes on until it is told to stop.
    pub fn hangs(&mut self) -> &mut Self {
        self.hangs = true;
        self
    }

    /// It goes on until it has been told something.
    pub fn awaits_note(&mut self) -> &mut Self {
        self.awaits_note = true;
        self
    }

    /// Each attempt pays this for a reply, once a second, until it is told to stop or its budget is spent.
    pub fn burns(&mut self, dollars: f64) -> &mut Self {
        self.burns = Usd::from_dollars(dollars);
        self
    }

    /// Each attempt is killed after its third reply, and so reports no cost.
    pub fn is_killed(&mut self) -> &mut Self {
        self.is_killed = true;
        self
    }

    pub fn is_slow(&mut self) -> &mut Self {
        self.slowness = Duration::from_secs(5);
        self
    }

    pub fn costs(&mut self, dollars: f64) -> &mut Self {
        self.dollars = dollars;
        self
    }
}

#[derive(Default)]
pub struct Cast {
    /// An agent with nothing left here does the usual.
    pub scripts: HashMap<(TicketKey, Agent), VecDeque<Act>>,
    acts: HashMap<UniqueId, Act>,
    /// Every attempt, with the definition that it was given.
    pub starts: Vec<(TicketKey, AgentCall, String)>,
    /// What the model's provider would bill.
    pub billed: Usd,
    /// The runner's estimates are too high by this much for each reply.
    pub overestimate: Usd,
    pub validated: Vec<Files>,
    pub reviewed: Vec<Files>,
    /// The set-up command fails wherever the working tree's path ends like this.
    pub breaks_set_up: Option<&'static str>,
    /// How often each `flaky` command has run.
    pub tosses: HashMap<String, usize>,
}

/// What the gates judge: documentation may follow them.
pub fn code(files: &Files) -> Files {
    outside("docs/export.md", &outside(".caf/", files))
}

impl State {
    fn begin_attempt(&mut self, key: &TicketKey, start: &AgentStart) {
        let AgentCall { agent, conversation, .. } = *start.call;
        let script = self.cast.scripts.entry((key.clone(), agent)).or_default();
        self.cast.acts.entry(conversation).or_insert_with(|| script.pop_front().unwrap_or_else(|| Act::usual(agent)));
        self.cast.starts.push((key.clone(), start.call.clone(), start.definition.into()));
        self.audit_start(key, start.call);
    }

    /// An attempt that is cut off has written the first of its files.
    fn end_attempt(&mut self, key: &TicketKey, start: &AgentStart, burnt: Usd) -> AgentExit {
        let AgentCall { conversation, budget, .. } = *start.call;
        let act = self.cast.acts.get_mut(&conversation).unwrap();
        let price = Usd::from_dollars(act.dollars);
        let (end, usd) = match act.mishaps.pop_front_if(|_| !start.stop.is_cancelled()) {
            _ if act.is_killed => (AgentEnd::TimedOut, Usd::ZERO),
            _ if burnt >= budget => (AgentEnd::OutOfBudget, Usd::ZERO),
            _ if start.stop.is_cancelled() && burnt > Usd::ZERO => (AgentEnd::Interrupted, Usd::ZERO),
            _ if start.stop.is_cancelled() => (AgentEnd::Interrupted, Usd(100_000)),
            Some(mishap) => (mishap, Usd(100_000)),
            None if price > budget => (AgentEnd::OutOfBudget, budget),
            None => (AgentEnd::Succeeded, price),
        };
        let mut act = act.clone();
        act.writes.extend(act.amends.iter().filter(|_| start.call.reminder.is_some()).cloned());
        self.cast.billed = self.cast.billed + usd;
        let tree = self.tree(&start.site.root, key);
        let (judged, is_done) = (code(&tree.files), end == AgentEnd::Succeeded);
        // A verdict given under the change's own settings is none.
        let counts = is_done && tree.trusted_settings;
        for (path, text) in act.writes.iter().take(if is_done { usize::MAX } else { 1 }) {
            tree.files.insert(if path.contains('/') { path.clone() } else { key.task_dir() + path }, text.clone());
            (start.transcript)(&format!("Write {path}: {}\n", text.lines().next().unwrap_or_default()));
        }
        tree.left_out = act.left_out;
        act.refused_hosts.into_iter().for_each(start.refused);
        let total = tree.conversations.entry(conversation).or_default();
        *total = burnt + usd + if start.continuing { *total } else { Usd::ZERO };
        let cost = Cost { usd: if act.is_killed { Usd::ZERO } else { *total }, estimated: false };
        let says = |word| counts && act.writes.iter().any(|(_, text)| text.starts_with(word));
        match start.call.agent {
            Agent::Validator | Agent::Qa if says("Status: PASS") => self.cast.validated.push(judged),
            Agent::Reviewer if says("Verdict: APPROVE") || says("Verdict: DEFER") => self.cast.reviewed.push(judged),
            _ => {}
        }
        AgentExit { end, cost, continued: start.continuing, took: Duration::from_secs(90) }
    }
}

#[async_trait]
impl AgentRunner for Process {
    async fn can_continue(&self, site: &Site, call: &AgentCall) -> bool {
        self.world.state().trees.get(&site.root).is_some_and(|tree| tree.conversations.contains_key(&call.conversation))
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let key = self.world.state().trees[&start.site.root].key.clone();
        self.world.state().begin_attempt(&key, &start);
        self.read("start_agent", |_| ()).await?;
        let Act { hangs, slowness, awaits_note, burns, is_killed, .. } =
            self.world.state().cast.acts[&start.call.conversation];
        let hangs = hangs || (awaits_note && start.call.reminder.is_none());
        let (mut burnt, mut estimate) = (Usd::ZERO, Usd::ZERO);
        for _ in 0..if is_killed { 3 } else { usize::MAX } {
            let has_budget = burns > Usd::ZERO && burnt < start.call.budget;
            if !has_budget || start.stop.run_until_cancelled(sleep(Duration::from_secs(1))).await.is_none() {
                break;
            }
            self.awake().await;
            let cast = &mut self.world.state().cast;
            (cast.billed, burnt, estimate) = (cast.billed + burns, burnt + burns, estimate + burns + cast.overestimate);
            (start.meter)(estimate);
        }
        start
            .stop
            .run_until_cancelled(sleep(if hangs { Duration::MAX } else { Duration::from_millis(900) + slowness }))
            .await;
        self.write("end_agent", |state| state.end_attempt(&key, &start, burnt)).await
    }
}
