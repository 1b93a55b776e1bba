//! The order of an examination: the change's checks and criteria, the base's tests on the change, and then the proof.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::baseline::{BaseTrial, SetupProblem};
use super::changed_tests::ChangedTests;
use super::checks::{Checks, Step};
use super::environments::{Environment, Install};
use super::log::{Asked, CheckLog, Halt, Job, Need, Ran, complete};
use super::named_tests::{NamedTests, find_file};
use super::plan::{CheckPlan, Claim};
use super::proof::{OnChange, Proof, Subject};
use super::regressions::{Compared, Comparison};
use super::{CheckResult, Evidence, Finding, Listed, Reason, TestChange, Warning, commands, failures};
use crate::change::Change;
use crate::toolchain::{self, StepKind};
use crate::{CommandRun, FileEdit, Layout, Project, Purpose, Side, Sources, Tools, Work, shell};

/// Further commands and tests of one spec get no verdict.
const MOST_CRITERIA: usize = 200;
const MOST_FAILED_STEPS: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Examined {
    Judged(Evidence),
    /// The base is at fault, not the change.
    Broken(SetupProblem),
    /// The change's packages cannot be installed without `hooks.setupEnv`, which its code is never given.
    NeedsCredentials(CommandRun),
}

/// Judges one change. Call [`Examination::next`] until it gives the result.
pub struct Examination<'a> {
    project: &'a Project,
    plan: &'a CheckPlan,
    sources: &'a Sources,
    change: Change<'a>,
    /// `None` for a working tree that is judged by itself: nothing is then proven, and nothing excused.
    base: Option<(&'a BaseTrial, &'a Work)>,
    /// The change's own, without those that are too slow.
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
}

impl<'a> Examination<'a> {
    /// The trial of the `base` must be over, with its results in `log`.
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
            base.is_some_and(|(base, _)| base.checks.twin_of(step).is_some_and(|twin| base.is_too_slow(log, twin)))
        };
        let left_out = checks.steps.extract_if(.., is_too_slow).collect();
        if plan.before_docs.is_none() {
            log.keep_only(base.map(|(base, _)| &base.environment));
        }
        let change = Change::of(sources);
        Self { project, plan, sources, change, base, checks, left_out, progress: Progress::default() }
    }

    pub fn next(&mut self, log: &mut CheckLog) -> Result<Examined, Need> {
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
            Err(Halt::Need(need)) => Err(*need),
            Err(Halt::SetupFailed(Side::Base, run)) => Ok(Examined::Broken(SetupProblem { check: None, run })),
            Err(Halt::SetupFailed(Side::Change, run)) => {
                let setup = self.checks.toolchain.setup.clone().unwrap_or_default();
                let findings = vec![Finding::new(setup, CheckResult::Failed).on_change(run)];
                Ok(Examined::Judged(Evidence { findings, ..Evidence::default() }))
            }
        }
    }

    fn examine(&self, log: &mut CheckLog, progress: &mut Progress) -> Asked<Examined> {
        let Progress { environment, steps, on_change, changed_tests, criteria } = progress;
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
            let base = self.base.and_then(|(base, _)| Some((base, base.checks.twin_of(step)?)));
            Comparison { environment, checks: &self.checks, step, base }.judge(log)
        })?;
        let named_tests = self.named_tests(log, environment, steps);
        complete(on_change, self.claims().enumerate(), |(index, (id, claim))| {
            let mut judged = self.on_change(log, &named_tests, claim, index)?;
            judged.finding.criterion = Some(id.clone());
            Ok(judged)
        })?;

        if let Some((base, _)) = self.base {
            self.hold_base_tests(log, base, environment, steps, on_change, changed_tests)?;
        }
        let environments = self.base.map(|(base, work)| self.proof_environments(base, work)).unwrap_or_default();
        let build_time = steps.iter().map(|step| &step.ran).chain(&named_tests.on_base).map(|ran| ran.run().took).sum();
        let proof = Proof { environments: &environments, checks: &self.checks, change: &self.change, build_time };
        complete(criteria, &*on_change, |judged| proof.judge(log, judged))?;

        let mut changed_tests = changed_tests.concat();
        let mut seen = HashSet::new();
        changed_tests.retain(|change| seen.insert(change.name.clone()));
        changed_tests.sort_by_key(|change| change.reason.is_some());
        Ok(Examined::Judged(Evidence {
            findings: markers.into_iter().chain(self.check_findings(steps)).chain(criteria.clone()).collect(),
            changed_tests: changed_tests.into_iter().collect(),
            warnings: self.warnings(steps, criteria),
        }))
    }

    fn code(&self) -> Option<&crate::CodeId> {
        self.base.map(|(_, work)| &work.code)
    }

    /// The code whose packages and tests the change has.
    fn judged_code(&self) -> Option<&crate::CodeId> {
        self.plan.before_docs.as_ref().or(self.code())
    }

    /// `Err` is a set-up that fails only because it lacks credentials.
    fn set_up(&self, log: &mut CheckLog) -> Asked<Result<Install, CommandRun>> {
        // A working tree that is judged by itself is the person's own.
        let purpose = if self.base.is_some() { Purpose::Check } else { Purpose::Setup };
        let own = Install::new(Side::Change, Layout::of(Side::Change), self.judged_code(), self.checks.setup(purpose));
        if own.command.is_none() {
            return Ok(Ok(own));
        }
        let ((base, work), failed) = match (log.install(&own), self.base) {
            (Err(Halt::SetupFailed(_, run)), Some(base)) if self.project.setup_has_credentials => (base, run),
            (installed, _) => return installed.map(|()| Ok(own)),
        };
        let of_base = |purpose| {
            let code = (&work.base, self.judged_code());
            Install::new(Side::Change, Layout::of(Side::Base), code, base.checks.setup(purpose))
        };
        if !failures::is_unauthorized(&failed.tail) {
            match log.install(&of_base(Purpose::Check)) {
                Ok(()) => return Err(Halt::SetupFailed(Side::Change, failed)),
                Err(Halt::SetupFailed(..)) => {}
                Err(need) => return Err(need),
            }
        }
        let has_same_packages = !self.sources.changed.iter().any(|path| toolchain::is_manifest(path));
        Ok(if has_same_packages { Ok(of_base(Purpose::Setup)) } else { Err(failed) })
    }

    fn find_conflict_markers(&self, log: &mut CheckLog, environment: &Environment) -> Asked<Option<Finding>> {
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

    fn named_tests<'s>(&'s self, log: &CheckLog, environment: &'s Environment, steps: &[Compared]) -> NamedTests<'s> {
        let on_base: Vec<Arc<Ran>> = self
            .base
            .iter()
            .flat_map(|(base, _)| base.checks.steps.iter().filter_map(|step| log.find(&base.environment, &step.job, 0)))
            .collect();
        let mut time_limit = self.checks.time_limit;
        // A test that has hung the suite is not worth the whole time limit a second time.
        if self.base.is_some() && steps.iter().any(|step| step.ran.timed_out()) {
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

    fn on_change(&self, log: &mut CheckLog, tests: &NamedTests, claim: &Claim, index: usize) -> Asked<OnChange> {
        let no_verdict =
            |subject: &str, reason| Ok(Finding::new(subject, CheckResult::NoVerdict).because(reason).into());
        let (policy, worked_out) = (&self.project.policy, &self.checks.toolchain.allowed_commands);
        match claim {
            Claim::Test(test) if index < MOST_CRITERIA => tests.on_change(log, test),
            // The implementers' own tests are what can prove the criterion.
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

    /// Runs the base's checks, with the base's tests, settings and scripts, on the change's code.
    fn hold_base_tests(
        &self,
        log: &mut CheckLog,
        base: &BaseTrial,
        on_change: &Environment,
        steps: &[Compared],
        criteria: &[OnChange],
        found: &mut Vec<Vec<TestChange>>,
    ) -> Asked<()> {
        if found.len() == base.checks.steps.len() {
            return Ok(());
        }
        let scripts = check_scripts(base);
        let layout = self.change.base_tests_on_change(&scripts);
        let environment = &on_change.with(layout, self.code(), "on the change, with the base's tests");
        let has_new_settings = !self.change.changed_settings(&scripts).is_empty();
        let named = criteria.iter().filter_map(|judged| match &judged.candidate.as_ref()?.subject {
            Subject::Tests(tests) if tests.len() == 1 => tests.first(),
            _ => None,
        });
        let changed_tests = ChangedTests {
            base,
            sources: self.sources,
            change: &self.change,
            declared: &self.plan.declared,
            on_change: steps.iter().map(|step| step.ran.clone()).collect(),
            named: named.collect(),
            restored: environment.layout.edits.keys().collect(),
        };
        complete(found, base.checks.steps.iter().enumerate(), |(index, step)| {
            let twin = self.checks.twin_of(step).map(Step::script);
            let own = self.checks.steps.iter().zip(steps).find(|(own, _)| Some(own.script()) == twin);
            let has_failed_whole = own.is_some_and(|(_, own)| {
                own.result == CheckResult::Failed
                    && (own.broken.is_empty() || own.broken.keys().any(failures::is_load_error))
            });
            let is_same = self.checks.has(step) && !has_new_settings;
            let adds_nothing = match step.source.kind {
                StepKind::Lint => is_same,
                // A build is run for the tests that follow it, which are judged in its place.
                StepKind::Other => is_same && base.checks.steps[index..].iter().any(|later| later.suite().is_some()),
                StepKind::Tests(_) => false,
            };
            if has_failed_whole || adds_nothing || base.is_too_slow(log, step) {
                return Ok(Vec::new());
            }
            let held = Comparison { environment, checks: &base.checks, step, base: Some((base, step)) }.judge(log)?;
            changed_tests.of_step(log, step, &held)
        })
    }

    fn proof_environments(&self, base: &BaseTrial, work: &Work) -> Vec<Environment> {
        let files = &self.sources.change;
        let named: Vec<_> = self.plan.test_files().filter_map(|path| Some(find_file(path, files)?.into())).collect();
        let mut layout = self.change.tests_on_base(&named);
        let code = (&work.base, self.judged_code());
        let mut environments = vec![base.environment.with(layout.clone(), code, "on the base, with the new tests")];
        if !toolchain::added_packages(self.sources).is_empty() {
            let manifests = self.sources.changed.iter().filter(|path| toolchain::is_manifest(path));
            layout.edits.extend(manifests.map(|path| (path.clone(), FileEdit::FromOtherSide)));
            // The change's tree is free by now, so neither is set up again for each criterion.
            let install = Install::new(Side::Change, layout.clone(), code, self.checks.setup(Purpose::Check));
            environments.push(Environment::new(install, layout, code, "on the base, with the new tests and packages"));
        }
        environments
    }

    /// One for each check that passed, and one for each step that did not.
    fn check_findings(&self, compared: &[Compared]) -> Vec<Finding> {
        let steps: Vec<_> = self.checks.steps.iter().zip(compared).collect();
        let of_check = |steps: &[(&Step, &Compared)]| {
            let unpassed = steps.iter().filter(|(_, compared)| compared.result != CheckResult::Passed);
            let mut findings: Vec<_> = unpassed.map(|(step, compared)| compared.finding(step)).collect();
            if let (Some((step, last)), []) = (steps.last(), &findings[..]) {
                let took = steps.iter().map(|(_, compared)| compared.ran.run().took).sum();
                let run = CommandRun { took, ..last.ran.run().clone() };
                findings.push(Finding::new(&step.check, CheckResult::Passed).on_change(run));
            }
            findings.sort_by_key(|finding| finding.result != CheckResult::Failed);
            findings.into_iter().take(MOST_FAILED_STEPS)
        };
        steps.chunk_by(|(a, _), (b, _)| a.check == b.check).flat_map(of_check).collect()
    }

    fn warnings(&self, steps: &[Compared], criteria: &[Finding]) -> Vec<Warning> {
        let label = |step: &Step| step.job.label.clone();
        let unread = self.checks.steps.iter().zip(steps).filter(|(_, compared)| {
            compared.result != CheckResult::Failed && matches!(compared.ran.output.tests, Some(Err(_)))
        });
        let edited = self.base.into_iter().flat_map(|(base, _)| {
            let is_dropped = |step: &&Step| {
                !self.checks.has(step) && self.left_out.iter().all(|slow| slow.script() != step.script())
            };
            let dropped = base.checks.steps.iter().filter(is_dropped).map(label);
            dropped.chain(self.change.changed_settings(&check_scripts(base)))
        });
        let excused = steps.iter().filter(|step| step.result == CheckResult::FailsOnBaseToo);
        let crashes = excused.flat_map(|step| failures::red_tests(&step.ran)).filter(|(_, it)| failures::is_crash(it));
        let lists: [(fn(_) -> _, Listed<String>); 5] = [
            (Warning::Crashes, crashes.map(|(id, _)| failures::name(&id)).collect()),
            (Warning::TooSlow, self.left_out.iter().map(label).collect()),
            (Warning::ChangedChecks, edited.collect()),
            (Warning::Flaky, steps.iter().flat_map(|step| step.flaky.clone()).collect()),
            (Warning::NoReport, unread.map(|(step, _)| label(step)).collect()),
        ];
        // Whoever configures no checks knows it, and is told only if nothing at all was run.
        let is_unchecked = self.checks.toolchain.checks.is_empty()
            && (self.project.works_out_checks || criteria.iter().all(|finding| finding.change.is_none()));
        let listed = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(warning, list)| warning(list));
        is_unchecked.then_some(Warning::NoChecks).into_iter().chain(listed).collect()
    }
}

/// The files that the base's checks execute.
fn check_scripts(base: &BaseTrial) -> Vec<String> {
    base.checks.steps.iter().flat_map(|step| step.source.program_files()).collect()
}
