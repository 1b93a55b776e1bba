use std::collections::BTreeMap;
use std::time::Duration;

use super::{Agent, Dialects, HostRule, RepoName, Runner, TicketPrefix, TrackerName, Usd};

/// A repository that takes tickets, with every rule that holds for it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Project {
    /// Unique; names the project's folders.
    pub name: String,
    pub prefix: TicketPrefix,
    pub repo: RepoName,
    /// An HTTP(S) or SSH address, or a local path.
    pub clone_url: String,
    pub base_branch: String,
    /// Run in each new working tree, before anything else. `None` is worked out from the files, and an empty one is
    /// no set-up.
    pub setup: Option<String>,
    /// Globs of the files that the set-up depends on. If there are any, its whole result is reused until one changes.
    pub setup_inputs: Vec<String>,
    /// The set-up is given variables that agents must not have.
    pub setup_has_credentials: bool,
    /// The names of the variables that its commands get. Part of the base's cache key: a new one can fix a red test.
    pub variables: Vec<String>,
    /// The hosts that its agents and commands may reach, besides its package sources.
    pub allow_hosts: Vec<HostRule>,
    /// Commands that every change must pass.
    pub checks: Vec<String>,
    /// While `checks` is empty, they are worked out from the files.
    pub works_out_checks: bool,
    /// Runs one test, given as `{file}` and `{name}`.
    pub test_command: Option<String>,
    /// Commands that start a known test runner, for named tests. `None` is worked out.
    pub test_runners: Option<Vec<String>>,
    /// Globs of the JUnit XML files that checks write. `None` is worked out.
    pub reports: Option<Vec<String>>,
    /// An agent that is not listed is run by the default runner.
    pub runners: BTreeMap<Agent, Runner>,
    /// An agent that is not listed uses the model of its definition, or else of its runner.
    pub models: BTreeMap<Agent, String>,
    /// A tracker that is not listed uses [`Project::SPEC_GATE_LABEL`].
    pub spec_gate_labels: BTreeMap<TrackerName, String>,
    pub policy: Policy,
    /// The worker sets this, from its adapters.
    #[doc(hidden)]
    pub dialects: Dialects,
}

impl Project {
    pub const SPEC_GATE_LABEL: &str = "spec-approval";

    /// A project with default rules, named after its prefix.
    pub fn new(prefix: TicketPrefix, repo: RepoName, clone_url: impl Into<String>, base: impl Into<String>) -> Self {
        Self {
            name: prefix.as_str().to_lowercase(),
            prefix,
            repo,
            clone_url: clone_url.into(),
            base_branch: base.into(),
            setup: None,
            setup_inputs: Vec::new(),
            setup_has_credentials: false,
            variables: Vec::new(),
            allow_hosts: Vec::new(),
            checks: Vec::new(),
            works_out_checks: true,
            test_command: None,
            test_runners: None,
            reports: None,
            runners: BTreeMap::new(),
            models: BTreeMap::new(),
            spec_gate_labels: BTreeMap::new(),
            policy: Policy::default(),
            dialects: Dialects::default(),
        }
    }

    pub fn runner_of(&self, agent: Agent) -> Runner {
        self.runners.get(&agent).copied().unwrap_or_default()
    }

    /// A model that was chosen for another runner is dropped.
    pub fn set_runner(&mut self, agent: Agent, runner: Runner) {
        if self.runner_of(agent) != runner {
            self.runners.insert(agent, runner);
            self.models.remove(&agent);
        }
    }

    pub fn agents_of(&self, runner: Runner) -> impl Iterator<Item = Agent> {
        Agent::ALL.into_iter().filter(move |agent| self.runner_of(*agent) == runner)
    }
}

/// Limits and switches. Each field names its config key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// `agents.qa.maxRetries`
    pub validation_retries: u32,
    /// `agents.reviewer.maxRetries`
    pub review_retries: u32,
    /// `agents.reviewer.besideValidator`
    pub reviews_early: bool,
    /// `orchestration.maxOrchestrationRetries`
    pub resumes: u32,
    /// `queue.jobAttempts`: tries of one step that crashes, the first included.
    pub attempts: u32,
    /// `queue.backoffDelayMs`
    pub backoff: Duration,
    /// `claude.agentTimeoutMs`
    pub agent_time_limit: Duration,
    /// `verify.timeoutMs`, which also bounds `hooks.setup`.
    pub command_time_limit: Duration,
    /// `budget.perTicketUsd`
    pub ticket_budget: Usd,
    /// `budget.perDayUsd`
    pub day_budget: Usd,
    /// `followUp.maxRunsPerDay`
    pub follow_ups_per_day: u32,
    /// `followUp.maxCiFixes`
    pub build_fixes: u32,
    /// `followUp.resolveConflicts`
    pub resolve_conflicts: bool,
    /// `pullRequest.title`
    pub pull_title: String,
    /// `git.commitMessage`: the first line.
    pub commit_message: String,
    /// `AGENT_SKIP_ENABLED`
    pub agents_may_be_skipped: bool,
    /// `agents.validator.restrictBash`
    pub restrict_validator: bool,
    /// `agents.validator.allowedCommands`
    pub allowed_commands: Vec<String>,
    /// `sandbox.mode` is `enforce`. Otherwise a spec's commands run only if `allowed_commands` admits them.
    pub sandboxed: bool,
    /// `sandbox.network` is `open`.
    pub open_network: bool,
    /// The kill switch is on. The worker sets this, from `ENABLE_PIPELINE_TRIGGER`.
    #[doc(hidden)]
    pub is_paused: bool,
}

impl Default for Policy {
    fn default() -> Self {
        let allowed_commands = [
            "pnpm run *",
            "pnpm test",
            "pnpm test *",
            "pnpm --filter * run *",
            "pnpm --filter * test",
            "pnpm --filter * test *",
            "npm run *",
            "npm test",
            "npm test *",
        ];
        Self {
            validation_retries: 1,
            review_retries: 1,
            reviews_early: true,
            resumes: 2,
            attempts: 3,
            backoff: Duration::from_secs(10),
            agent_time_limit: Duration::from_mins(30),
            command_time_limit: Duration::from_mins(15),
            ticket_budget: Usd::from_dollars(50.0),
            day_budget: Usd::from_dollars(200.0),
            follow_ups_per_day: 10,
            build_fixes: 2,
            resolve_conflicts: false,
            pull_title: "{key}: {title}".into(),
            commit_message: "{key}: {summary}".into(),
            is_paused: false,
            agents_may_be_skipped: false,
            restrict_validator: true,
            allowed_commands: allowed_commands.map(String::from).into(),
            sandboxed: true,
            open_network: false,
        }
    }
}

impl Policy {
    /// `allowed_commands`. Unless they were configured, the project's own tools take the place of the defaults.
    pub(crate) fn admitted_commands<'a>(&'a self, worked_out: &'a [String]) -> &'a [String] {
        let is_default = self.allowed_commands == Self::default().allowed_commands;
        if is_default && !worked_out.is_empty() { worked_out } else { &self.allowed_commands }
    }

    /// How long to wait after this many failures in a row: it doubles, up to five minutes.
    pub fn backoff_after(&self, failures: u32) -> Duration {
        let ceiling = self.backoff.max(Duration::from_mins(5));
        self.backoff.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(ceiling)
    }
}
