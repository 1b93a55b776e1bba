//! The order of an examination: the change's checks and criteria, the base's tests on the change, and then the proof.

mod base_tests;
mod edited_files;
mod installs;
mod pictures;
mod summary;
mod test_list;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::baseline::{BaseTrial, SetupProblem};
use super::checks::{Checks, Step};
use super::environments::Environment;
use super::log::{Blocked, CheckLog, Job, JobResult, Need, Pending, complete};
use super::named_tests::NamedTests;
use super::plan::{CheckPlan, Claim};
use super::proof::{OnChange, Proof};
use super::regressions::{Compared, Comparison};
use super::{CheckResult, Evidence, Finding, Reason, TestChange, commands};
use crate::change::Change;
use crate::view::Parts;
use crate::{CommandRun, Layout, Picture, PictureFile, Project, Side, Sources, Tools, Work, shell};

/// Commands and tests beyond this many in one spec get no verdict.
const MOST_CRITERIA: usize = 200;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Examined {
    Judged(Evidence),
    /// The base is at fault, not the change.
    Broken(SetupProblem),
    /// The change's packages cannot be installed without `hooks.setupEnv`, which its code is never given.
    NeedsCredentials(CommandRun),
}

/// Judges one change. Call [`Examination::next`] until it returns the result.
pub struct Examination<'a> {
    project: &'a Project,
    plan: &'a CheckPlan,
    sources: &'a Sources,
    change: Change<'a>,
    /// `None` when a working tree is judged with no base. Then nothing is proven, and no failure is excused.
    base: Option<(&'a BaseTrial, &'a Work)>,
    /// The change's checks, without the steps that timed out on the base.
    checks: Checks,
    left_out: Vec<Step>,
    progress: Progress,
}

/// What has been judged so far.
#[derive(Default)]
struct Progress {
    environment: Option<Environment>,
    steps: Vec<Compared>,
    on_change: Vec<OnChange>,
    changed_tests: Vec<Vec<TestChange>>,
    criteria: Vec<Finding>,
    exhibits: Exhibits,
}

/// What the evidence names, and is too large to hold.
#[derive(Default)]
pub struct Exhibits {
    pub pictures: Vec<(PictureFile, Picture)>,
    pub tests: Option<Parts>,
}

impl<'a> Examination<'a> {
    /// The base's checks must have finished, with their results in `log`.
    pub fn new(
        project: &'a Project,
        plan: &'a CheckPlan,
        sources: &'a Sources,
        tools: &Tools,
        base: Option<(&'a BaseTrial, &'a Work)>,
        log: &mut CheckLog,
    ) -> Self {
        let mut checks = Checks::of(project, &sources.change, tools);
        let is_too_slow = |step: &mut Step| {
            base.is_some_and(|(base, _)| {
                base.checks.counterpart_of(step).is_some_and(|twin| base.is_too_slow(log, twin))
            })
        };
        let left_out = checks.steps.extract_if(.., is_too_slow).collect();
        if plan.before_docs.is_none() {
            log.keep_only(base.map(|(base, _)| &base.environment));
        }
        let change = Change::of(sources);
        Self { project, plan, sources, change, base, checks, left_out, progress: Progress::default() }
    }

    pub fn next(&mut self, log: &mut CheckLog) -> Result<Examined, Box<Need>> {
        if let Some(problem) =
            self.base.filter(|_| self.progress.environment.is_none()).and_then(|(base, _)| base.baseline(log).problem)
        {
            return Ok(Examined::Broken(problem));
        }
        let mut progress = std::mem::take(&mut self.progress);
        let examined = self.examine(log, &mut progress);
        self.progress = progress;
        match examined {
            Ok(examined) => Ok(examined),
            Err(Blocked::Need(need)) => Err(need),
            Err(Blocked::SetupFailed(Side::Base, run)) => Ok(Examined::Broken(SetupProblem { check: None, run })),
            Err(Blocked::SetupFailed(Side::Change, run)) => {
                let setup = self.checks.toolchain.setup.clone().unwrap_or_default();
                let findings = vec![Finding::new(setup, CheckResult::Failed).on_change(run)];
                Ok(Examined::Judged(Evidence { findings, ..Evidence::default() }))
            }
        }
    }

    /// Call it once [`Examination::next`] has given the result.
    pub fn into_exhibits(self) -> Exhibits {
        self.progress.exhibits
    }

    fn examine(&self, log: &mut CheckLog, progress: &mut Progress) -> Pending<Examined> {
        let Progress { environment, steps, on_change, changed_tests, criteria, exhibits } = progress;
        let environment = &*match environment {
            Some(environment) => environment,
            None => match self.set_up(log)? {
                Ok(install) => environment.insert(Environment::new(
                    install,
                    Layout::of(Side::Change),
                    self.code(),
                    "on the change",
                )),
                Err(run) => return Ok(Examined::NeedsCredentials(run)),
            },
        };
        let markers = self.find_conflict_markers(log, environment)?;
        complete(steps, &self.checks.steps, |step| {
            let base = self.base.and_then(|(base, _)| Some((base, base.checks.counterpart_of(step)?)));
            Comparison { environment, checks: &self.checks, step, base }.judge(log)
        })?;
        let named_tests = self.named_tests(log, environment, steps);
        complete(on_change, self.claims().enumerate(), |(index, (id, claim))| {
            let mut judged = self.on_change(log, &named_tests, claim, index)?;
            judged.finding.criterion = Some(id.clone());
            Ok(judged)
        })?;

        if let Some((base, _)) = self.base {
            self.run_base_tests(log, base, environment, steps, on_change, changed_tests)?;
        }
        let environments = self.base.map(|(base, work)| self.proof_environments(base, work)).unwrap_or_default();
        let build_time = steps.iter().map(|step| &step.ran).chain(&named_tests.on_base).map(|ran| ran.run().took).sum();
        let proof = Proof {
            environments: &environments,
            on_change: environment,
            checks: &self.checks,
            change: &self.change,
            build_time,
        };
        complete(criteria, &*on_change, |judged| proof.judge(log, judged))?;

        let mut changed_tests = changed_tests.concat();
        let mut seen = HashSet::new();
        changed_tests.retain(|change| seen.insert(change.name.clone()));
        changed_tests.sort_by_key(|change| change.reason.is_some());
        let (pairs, pictures) = self.pair_pictures(log, environment, &environments);
        let (tests, parts) = Parts::of_tests(self.list_tests(log, steps));
        *exhibits = Exhibits { pictures, tests: Some(parts) };
        Ok(Examined::Judged(Evidence {
            pictures: pairs,
            tests,
            findings: markers.into_iter().chain(self.check_findings(steps)).chain(criteria.clone()).collect(),
            changed_tests: changed_tests.into_iter().collect(),
            warnings: self.warnings(steps, criteria),
        }))
    }

    fn find_conflict_markers(&self, log: &mut CheckLog, environment: &Environment) -> Pending<Option<Finding>> {
        if self.plan.conflicted.is_empty() {
            return Ok(None);
        }
        let files: Vec<_> = self.plan.conflicted.iter().take(MOST_CRITERIA).map(|path| shell::quote(path)).collect();
        let script = format!("! grep -sHnE '^(<<<<<<<|>>>>>>>) ' -- {} | grep .", files.join(" "));
        let job = Job { label: script.clone(), command: self.checks.command(script) };
        let ran = log.run(environment, [], &job, 0)?;
        let result = if ran.succeeded() { CheckResult::Passed } else { CheckResult::Failed };
        Ok(Some(Finding::new(job.label, result).on_change(ran.run().clone())))
    }

    fn claims(&self) -> impl Iterator<Item = &(String, Claim)> {
        let is_moot = |claim: &Claim| matches!(claim, Claim::PlannedTest(test) if !self.sources.change.has(&test.file));
        self.plan.criteria.iter().filter(move |(_, claim)| !is_moot(claim))
    }

    fn runs_on_base(&self, log: &CheckLog) -> Vec<Arc<JobResult>> {
        let Some((base, _)) = self.base else { return Vec::new() };
        base.checks.steps.iter().filter_map(|step| log.find(&base.environment, &step.job, 0)).collect()
    }

    fn named_tests<'s>(&'s self, log: &CheckLog, environment: &'s Environment, steps: &[Compared]) -> NamedTests<'s> {
        let on_base = self.runs_on_base(log);
        let mut time_limit = self.checks.time_limit;
        // The suite has already timed out once, so don't give the hanging test the full time limit again.
        if self.base.is_some() && steps.iter().any(|step| step.ran.was_cut_off()) {
            let usual: Duration = on_base.iter().map(|ran| ran.run().took).sum();
            time_limit = time_limit.min(Duration::from_mins(1) + 3 * usual);
        }
        NamedTests {
            environment,
            checks: &self.checks,
            files: &self.sources.change,
            test_command: self.project.test_command.as_deref(),
            suites: self.checks.steps.iter().zip(steps.iter().map(|step| step.ran.clone())).collect(),
            left_out: &self.left_out,
            on_base,
            time_limit,
            claimed: self.plan.named_tests().filter(|test| test.name.is_some()).collect(),
        }
    }

    fn on_change(&self, log: &mut CheckLog, tests: &NamedTests, claim: &Claim, index: usize) -> Pending<OnChange> {
        let no_verdict =
            |subject: &str, reason| Ok(Finding::new(subject, CheckResult::NoVerdict).because(reason).into());
        let (policy, worked_out) = (&self.project.policy, &self.checks.toolchain.allowed_commands);
        match claim {
            Claim::Test(test) if index < MOST_CRITERIA => tests.on_change(log, test),
            // Drop the candidate: only the implementers' own tests can prove the criterion.
            Claim::PlannedTest(test) if index < MOST_CRITERIA => Ok(tests.on_change(log, test)?.finding.into()),
            Claim::Test(test) | Claim::PlannedTest(test) => no_verdict(&test.file, Reason::TooManyCriteria),
            Claim::Command(command, _) if index >= MOST_CRITERIA => no_verdict(command, Reason::TooManyCriteria),
            Claim::Command(command, _)
                if !policy.sandboxed && !shell::is_admitted(command, policy.admitted_commands(worked_out)) =>
            {
                no_verdict(command, Reason::NotAdmitted)
            }
            Claim::Command(command, expect) => {
                let mut judged = commands::on_change(log, tests, command, expect)?;
                judged.finding.expect = Some(expect.clone());
                Ok(judged)
            }
        }
    }
}
