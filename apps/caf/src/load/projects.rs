//! The projects, and the rules that they inherit from the top level.

use std::collections::BTreeMap;

use caf_domain::{HostRule, Policy, Project, Runner, TrackerName};

use super::reader::Reader;
use super::rules::*;
use super::runners::{Casting, allowed_model};
use super::services::CREDENTIALS;
use super::{Role, Sources, set};
use crate::config::rules::{Taken, one_way_to_run_tests, passes_no_credential};
use crate::config::{ProjectConfig, Variables};

/// What a project has unless it says otherwise.
struct Inherited {
    policy: Policy,
    allowed_models: Vec<String>,
    /// `openai.defaultModel`
    default_model: Option<String>,
    casting: Casting,
    spec_gate_labels: BTreeMap<TrackerName, String>,
    pass_env: Variables,
    allow_hosts: Vec<HostRule>,
}

impl Sources<'_> {
    pub(super) fn projects(&self, order: &[String]) -> Vec<ProjectConfig> {
        let inherited = self.inherited();
        let mut names = self.file.require("projects", PROJECTS).unwrap_or_default();
        names.sort_by_cached_key(|name| order.iter().position(|written| written == name));
        let (mut projects, mut taken) = (Vec::new(), Taken::default());
        for name in names {
            let entry = self.file.entry("projects", &name);
            projects.extend(self.project(&entry, &inherited, &mut taken));
            entry.refuse_unknown_keys();
        }
        projects
    }

    fn inherited(&self) -> Inherited {
        let file = &self.file;
        let allowed_models = file.get("openai.allowedModels", TEXTS).unwrap_or_default();
        let default_model = allowed_model(file, "openai.defaultModel", &allowed_models).filter(|_| self.uses_gateway());
        let casting = Casting::read(file, None, &allowed_models);
        let (policy, pass_env) = (self.policy(), self.passed(file, "agents.passEnv"));
        let allow_hosts = file.get("sandbox.allowHosts", HOST_RULES).unwrap_or_default();
        Inherited {
            policy,
            allowed_models,
            default_model,
            casting,
            spec_gate_labels: spec_gate_labels(file),
            pass_env,
            allow_hosts,
        }
    }

    fn policy(&self) -> Policy {
        let (file, mut policy) = (&self.file, Policy::default());
        set(&mut policy.validation_retries, file.get("agents.qa.maxRetries", COUNT));
        set(&mut policy.review_retries, file.get("agents.reviewer.maxRetries", COUNT));
        set(&mut policy.reviews_early, file.get("agents.reviewer.besideValidator", BOOLEAN));
        set(&mut policy.restrict_validator, file.get("agents.validator.restrictBash", BOOLEAN));
        set(&mut policy.allowed_commands, file.get("agents.validator.allowedCommands", BASH_PATTERNS));
        set(&mut policy.resumes, file.get("orchestration.maxOrchestrationRetries", COUNT));
        set(&mut policy.attempts, file.get("queue.jobAttempts", POSITIVE));
        set(&mut policy.backoff, file.get("queue.backoffDelayMs", MILLISECONDS));
        set(&mut policy.agent_time_limit, file.get("claude.agentTimeoutMs", MILLISECONDS));
        set(&mut policy.ticket_budget, file.get("budget.perTicketUsd", DOLLARS));
        set(&mut policy.day_budget, file.get("budget.perDayUsd", DOLLARS));
        set(&mut policy.follow_ups_per_day, file.get("followUp.maxRunsPerDay", COUNT));
        set(&mut policy.build_fixes, file.get("followUp.maxCiFixes", COUNT));
        set(&mut policy.resolve_conflicts, file.get("followUp.resolveConflicts", BOOLEAN));
        set(&mut policy.pull_title, file.get("pullRequest.title", TEMPLATE));
        set(&mut policy.commit_message, file.get("git.commitMessage", TEMPLATE));
        set(&mut policy.sandboxed, file.get("sandbox.mode", IS_ENFORCED));
        set(&mut policy.open_network, file.get("sandbox.network", IS_OPEN));
        set(&mut policy.agents_may_be_skipped, self.env.get("AGENT_SKIP_ENABLED", SWITCH));
        policy
    }

    /// Reads every key before it gives up, so that all problems are found.
    fn project(&self, entry: &Reader, inherited: &Inherited, taken: &mut Taken) -> Option<ProjectConfig> {
        let prefix = entry.require("ticketPrefix", PREFIX);
        entry.report("ticketPrefix", prefix.as_ref().and_then(|prefix| taken.prefix(&entry.name(""), prefix.as_str())));
        let address = entry.require("repoCloneUrl", CLONE_URL);
        let base_branch = entry.require("baseBranch", BRANCH);
        let workspace = entry.require("workspaceDir", FOLDER);
        entry.report("workspaceDir", workspace.as_ref().and_then(|dir| taken.folder(&entry.name(""), dir)));

        let mut policy = inherited.policy.clone();
        set(&mut policy.resumes, entry.get("orchestration.maxOrchestrationRetries", COUNT));
        set(&mut policy.command_time_limit, entry.get("verify.timeoutMs", MILLISECONDS));
        let casting = Casting::read(entry, Some(&inherited.casting), &inherited.allowed_models);
        let spec_gate_labels = overlay(&inherited.spec_gate_labels, spec_gate_labels(entry));
        let pass_env = overlay(&inherited.pass_env, self.passed(entry, "passEnv"));
        let allow_hosts =
            [inherited.allow_hosts.clone(), entry.get("allowHosts", HOST_RULES).unwrap_or_default()].concat();
        let setup_env = self.passed(entry, "hooks.setupEnv");
        let setup = entry.get("hooks.setup", TEXT).or_else(|| entry.is_blank("hooks.setup").then(String::new));
        let setup_inputs = entry.get("hooks.setupInputs", GLOBS).unwrap_or_default();
        let (checks, reports) = (entry.get("verify.checks", TEXTS), entry.get("verify.reports", GLOBS));
        let (test_command, test_runners) = named_tests(entry);

        let (clone_url, repo) = address?;
        let mut project = Project::new(prefix?, repo, clone_url, base_branch?);
        project.setup = setup;
        project.setup_inputs = setup_inputs;
        project.allow_hosts = allow_hosts;
        project.works_out_checks = checks.is_none();
        project.checks = checks.unwrap_or_default();
        project.test_command = test_command;
        project.test_runners = test_runners;
        project.reports = reports;
        inherited.casting.apply_to(&mut project);
        casting.apply_to(&mut project);
        for (agent, model) in
            Vec::from_iter(project.agents_of(Runner::Claude)).into_iter().zip(inherited.default_model.iter().cycle())
        {
            project.models.entry(agent).or_insert_with(|| model.clone());
        }
        project.spec_gate_labels = spec_gate_labels;
        project.policy = policy;
        Some(ProjectConfig { project, workspace: workspace?, pass_env, setup_env })
    }

    /// The variables that the list at `key` names.
    fn passed(&self, reader: &Reader, key: &str) -> Variables {
        let (mut passed, mut own, mut unset) = (Variables::new(), Vec::new(), Vec::new());
        for name in reader.get(key, VARIABLES).unwrap_or_default() {
            let value = self.env.variable(&name).filter(|value| !value.is_empty());
            let is_same = |own: &&str| *own == name || value.is_some() && self.env.variable(own) == value;
            match (CREDENTIALS.into_iter().find(is_same), value) {
                (Some(credential), _) => own.push((name, credential)),
                (None, Some(value)) => drop(passed.insert(name, value.into())),
                (None, None) => unset.push(name),
            }
        }
        reader.report(key, passes_no_credential(&own));
        if !unset.is_empty() && self.role == Role::Worker {
            reader.warn(key, format!("names variables that are not set: {}", unset.join(", ")), "set them in .env");
        }
        passed
    }
}

fn overlay<K: Ord + Clone, V: Clone>(inherited: &BTreeMap<K, V>, own: BTreeMap<K, V>) -> BTreeMap<K, V> {
    inherited.clone().into_iter().chain(own).collect()
}

fn named_tests(entry: &Reader) -> (Option<String>, Option<Vec<String>>) {
    let (own, runners) = (entry.get("verify.testCommand", TEST_COMMAND), entry.get("verify.testRunners", TEST_RUNNERS));
    entry.report("verify.testRunners", one_way_to_run_tests(own.as_deref(), runners.as_deref()));
    (own, runners)
}

fn spec_gate_labels(reader: &Reader) -> BTreeMap<TrackerName, String> {
    let of = |tracker: TrackerName| reader.get(&format!("{tracker}.specGateLabel"), LINE).map(|label| (tracker, label));
    [TrackerName::GITHUB, TrackerName::GITLAB, TrackerName::LINEAR, TrackerName::JIRA]
        .into_iter()
        .filter_map(of)
        .collect()
}
