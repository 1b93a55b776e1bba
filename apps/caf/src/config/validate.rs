//! Applies every rule to a [`Config`].

use std::collections::BTreeMap;

use caf_domain::{Policy, Project, Runner, TicketPhase};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::rules::*;
use super::{Config, Problem, Problems, ProjectConfig, Variables};

impl Config {
    /// Every problem at once, each under the key that a config file would use. `Caf::open` and `load::load` call it.
    pub fn validate(&self) -> Result<(), Problems> {
        let mut report = Report::default();
        report.value("queue.workerConcurrency", &self.concurrency, POSITIVE);
        report.value("queue.leaseMs", &self.lease, LEASE);
        self.poll_interval.inspect(|interval| report.value("polling.intervalMs", interval, MILLISECONDS));
        report.value("retention.days", &self.retention, DAYS);
        self.history_retention.inspect(|span| report.value("retention.historyDays", span, DAYS));
        let limits = self.sandbox.limits;
        for (key, limit) in
            [("memoryMb", limits.memory_mb), ("processes", limits.processes), ("diskMb", limits.disk_mb)]
        {
            limit.inspect(|limit| report.value(format!("sandbox.limits.{key}"), &(*limit as usize), POSITIVE));
        }
        self.check_services(&mut report);

        let mut taken = Taken::default();
        for (place, entry) in self.projects.iter().enumerate() {
            let (project, key) = (&entry.project, format!("projects.{}", entry.project.name));
            report.add(format!("{key}.ticketPrefix"), taken.prefix(&key, project.prefix.as_str()));
            // Variables and folders are looked up by name.
            let mut earlier = self.projects[..place].iter().map(|earlier| &earlier.project);
            if earlier.any(|earlier| earlier.name == project.name && earlier.prefix != project.prefix) {
                report.push(Problem::new(&key, "is the name of two projects", "give each project its own name"));
            }
            report.value(format!("{key}.workspaceDir"), &*entry.workspace, FOLDER);
            report.add(format!("{key}.workspaceDir"), taken.folder(&key, &entry.workspace));
            self.check_project(&key, entry, &mut report);
            self.check_prices(project, &mut report);
            check_policy(&key, &project.policy, &mut report);
        }
        if report.0.is_empty() { Ok(()) } else { Err(Problems(report.0)) }
    }

    fn check_services(&self, report: &mut Report) {
        if let Some(github) = &self.github {
            report.phases("github.labels", &github.labels, Some(&github.ready_label));
        }
        if let Some(gitlab) = &self.gitlab {
            report.value("gitlab.apiUrl", &gitlab.api_url, GITLAB_API);
            report.phases("gitlab.labels", &gitlab.labels, Some(&gitlab.ready_label));
        }
        if let Some(linear) = &self.linear {
            report.phases("linear.states", &linear.states, linear.ready_state.as_deref());
        }
        if let Some(jira) = &self.jira {
            report.phases("jira.states", &jira.states, Some(&jira.ready_status));
        }
        // An address that is no URL is refused on connecting.
        if let Some(redis) = &self.redis
            && let Ok(url) = Url::parse(redis.url.expose_secret())
        {
            report.add("REDIS_URL", redis_store_has_password(redis.holds_store, &url));
        }
        // With an empty one, anybody could log in.
        let password = self.dashboard.as_ref().map(|dashboard| &dashboard.password);
        for (key, secret) in
            [("DASHBOARD_BASIC_AUTH_PASSWORD", password), ("METRICS_TOKEN", self.metrics_token.as_ref())]
        {
            if secret.is_some_and(|secret| secret.expose_secret().is_empty()) {
                report.push(Problem::new(key, "is not set", "take a random one, such as from `openssl rand -hex 16`"));
            }
        }
    }

    fn check_project(&self, key: &str, entry: &ProjectConfig, report: &mut Report) {
        let (project, at) = (&entry.project, |name| format!("{key}.{name}"));
        report.value(at("repoCloneUrl"), &*project.clone_url, CLONE_URL);
        report.value(at("baseBranch"), &*project.base_branch, BRANCH);
        report.add(at("passEnv"), passes_no_credential(&self.own_credentials_in(&entry.pass_env)));
        report.add(at("hooks.setupEnv"), passes_no_credential(&self.own_credentials_in(&entry.setup_env)));

        let (command, runners) = (project.test_command.as_deref(), project.test_runners.as_deref());
        command.inspect(|command| report.value(at("verify.testCommand"), *command, TEST_COMMAND));
        report.value(at("verify.testRunners"), runners.unwrap_or_default(), TEST_RUNNERS);
        report.add(at("verify.testRunners"), one_way_to_run_tests(command, runners));
        report.value(at("hooks.setupInputs"), &*project.setup_inputs, GLOBS);
        report.value(at("verify.reports"), project.reports.as_deref().unwrap_or_default(), GLOBS);
    }

    /// Codex reports no cost of its own, so without a price no budget would hold.
    fn check_prices(&self, project: &Project, report: &mut Report) {
        let Some(codex) = &self.codex else { return };
        let models = project.agents_of(Runner::Codex).map(|agent| project.models.get(&agent).unwrap_or(&codex.model));
        for model in models.filter(|model| self.prices.given(model).is_none()) {
            let hint = "give its input, cachedInput and output, in dollars per million tokens; or, if it is \
                        one of Claude's, take it out of agents.modelOverrides";
            report.push(Problem::new(
                format!("budget.prices.{model}"),
                "is not set, and Codex is to use that model",
                hint,
            ));
        }
    }

    /// Each variable whose value is one of CAF's credentials, with that credential's name.
    fn own_credentials_in<'a>(&self, variables: &'a Variables) -> Vec<(&'a str, &'static str)> {
        let credential_of = |value: &SecretString| {
            let value = Some(value.expose_secret()).filter(|value| !value.is_empty())?;
            self.own_credentials().find(|(_, secret)| secret.expose_secret() == value).map(|(name, _)| name)
        };
        variables.iter().filter_map(|(name, value)| Some((name.as_str(), credential_of(value)?))).collect()
    }
}

fn check_policy(project: &str, policy: &Policy, report: &mut Report) {
    report.value("agents.validator.allowedCommands", &*policy.allowed_commands, BASH_PATTERNS);
    report.value("pullRequest.title", &*policy.pull_title, TEMPLATE);
    report.value("git.commitMessage", &*policy.commit_message, TEMPLATE);
    report.value("queue.jobAttempts", &(policy.attempts as usize), POSITIVE);
    report.value("queue.backoffDelayMs", &policy.backoff, MILLISECONDS);
    report.value("claude.agentTimeoutMs", &policy.agent_time_limit, MILLISECONDS);
    report.value("budget.perTicketUsd", &policy.ticket_budget, DOLLARS);
    report.value("budget.perDayUsd", &policy.day_budget, DOLLARS);
    report.value(format!("{project}.verify.timeoutMs"), &policy.command_time_limit, MILLISECONDS);
}

#[derive(Default)]
struct Report(Vec<Problem>);

impl Report {
    /// The value is not shown, since it may hold a credential.
    fn value<T: ?Sized>(&mut self, key: impl Into<String>, value: &T, allowed: Allowed<T>) {
        if !(allowed.holds)(value) {
            self.push(Problem::new(key, "its value is not allowed", format!("give {}", allowed.wanted)));
        }
    }

    fn phases(&mut self, section: &str, names: &BTreeMap<TicketPhase, String>, ready: Option<&str>) {
        for (phase, key) in PHASES {
            self.add(format!("{section}.{key}"), names.get(&phase).and_then(|name| phase_starts_no_run(name, ready)));
        }
    }

    fn add(&mut self, key: impl Into<String>, violation: Option<Violation>) {
        if let Some(Violation { message, hint }) = violation {
            self.push(Problem::new(key, message, hint));
        }
    }

    /// Only a key's first problem is kept: the others follow from it.
    fn push(&mut self, problem: Problem) {
        if self.0.iter().all(|earlier| earlier.key != problem.key) {
            self.0.push(problem);
        }
    }
}
