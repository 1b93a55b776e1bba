//! Runs on the base what passed on the change. A failure there proves that the change made the difference.

use std::time::Duration;

use super::checks::{Checks, Step};
use super::environments::Environment;
use super::log::{Blocked, CheckLog, Job, JobResult, Pending};
use super::{CheckResult, Finding, Reason, commands, named_tests};
use crate::CommandRun;
use crate::change::{Change, is_missing_package};
use crate::reports::Expect;
use crate::runners::TestId;

/// A command faster than this is run several times, so that a flaky result does not count as proof.
pub(super) const QUICK: Duration = Duration::from_secs(30);
pub(super) const TRIES: usize = 3;

pub(super) fn tries(took: Duration) -> usize {
    if took < QUICK { TRIES } else { 1 }
}

/// A criterion's command or test, after its runs on the change.
pub(super) struct OnChange {
    pub finding: Finding,
    /// What to run on the base. `None` if the criterion did not pass, or cannot be proven.
    pub candidate: Option<Candidate>,
}

impl From<Finding> for OnChange {
    fn from(finding: Finding) -> Self {
        Self { finding, candidate: None }
    }
}

/// What is to be run on the base, exactly as it was on the change.
pub(super) struct Candidate {
    pub job: Job,
    /// The criterion's own tests alone, if `job` also runs those of other criteria.
    pub solo: Option<Job>,
    /// The check step whose runner runs the job. `None` for a criterion's command.
    pub step: Option<Step>,
    pub took: Duration,
    pub tries: usize,
    /// A second job, with a test report, that must confirm a failure on the base. It runs a named test with the rest of
    /// its file, or reports a command's tests individually.
    pub witness: Option<Job>,
    pub subject: Subject,
}

pub(super) enum Subject {
    Command(Expect),
    Tests(Vec<TestId>),
}

/// The result of one run on the base.
pub(super) enum OnBase {
    Passes,
    /// A real failure. Holds the failing tests, and is empty for a command.
    Fails(Vec<TestId>),
    /// Failed only because this name or file, which the change adds, is missing.
    Lacks(String),
    Unknown(Reason),
}

impl OnBase {
    /// `Some` if the message blames a missing name, file or package. Such a failure says nothing about behaviour.
    pub fn of_lack(message: &str, command: &str, change: &Change) -> Option<Self> {
        let of_package = || is_missing_package(message).map(|_| Self::Unknown(Reason::DidNotRunOnBase));
        change.lacked_name(message, command).map(Self::Lacks).or_else(of_package)
    }
}

pub(super) struct Proof<'a> {
    /// The base with the change's tests and, if the change adds packages, the same with the change's packages.
    pub environments: &'a [Environment],
    pub on_change: &'a Environment,
    /// The change's checks.
    pub checks: &'a Checks,
    pub change: &'a Change<'a>,
    /// The total time of the checks on both sides, used as an upper bound for a cold build.
    pub build_time: Duration,
}

impl Proof<'_> {
    pub fn judge(&self, log: &mut CheckLog, OnChange { finding, candidate }: &OnChange) -> Pending<Finding> {
        let mut finding = finding.clone();
        let Some(candidate) = candidate else { return Ok(finding) };
        for environment in self.environments {
            let (on_base, run) = match self.try_in(log, environment, candidate) {
                Err(Blocked::SetupFailed(_, run)) => (OnBase::Unknown(Reason::DidNotRunOnBase), run),
                tried => tried?,
            };
            finding.base = Some(run);
            (finding.result, finding.reason) = match on_base {
                OnBase::Passes => return Ok(Finding { result: CheckResult::PassesOnBaseToo, reason: None, ..finding }),
                OnBase::Fails(_) => (CheckResult::Proven, None),
                OnBase::Lacks(name) => (CheckResult::NewCode, Some(Reason::BaseLacks(name))),
                OnBase::Unknown(reason) => (CheckResult::Passed, Some(reason)),
            };
        }
        Ok(finding)
    }

    /// Runs the candidate in one environment. A failure counts only if the same test fails each time.
    fn try_in(&self, log: &mut CheckLog, place: &Environment, candidate: &Candidate) -> Pending<(OnBase, CommandRun)> {
        // The bug on the base may be an endless loop, so use a shorter time limit.
        let patience = Duration::from_mins(1) + 2 * self.build_time + 10 * candidate.took;
        let mut run_in = |place, job: &Job, nth| -> Pending<_> {
            let mut job = job.clone();
            job.command.time_limit = job.command.time_limit.min(patience);
            let ran = log.run(place, self.checks.builds_for(candidate.step.as_ref()), &job, nth)?;
            log.undo(place, &ran);
            Ok(ran)
        };
        let (mut job, mut tried) = (&candidate.job, self.read(candidate, &*run_in(place, &candidate.job, 0)?));
        // Another criterion's test may have crashed the process, or hung. These can do without it if they pass alone.
        if let (OnBase::Unknown(_), Some(solo)) = (&tried.0, &candidate.solo)
            && let (OnBase::Passes, _) = self.read(candidate, &*run_in(self.on_change, solo, 0)?)
        {
            (job, tried) = (solo, self.read(candidate, &*run_in(place, solo, 0)?));
        }
        let mut run = |job, nth| run_in(place, job, nth);
        let (mut first, shown) = tried;
        for nth in 1..candidate.tries {
            let OnBase::Fails(failing) = &mut first else { break };
            // The last try is alone, since a test may fail only because of what a failing neighbour left behind.
            let job = candidate.solo.as_ref().filter(|_| nth + 1 == candidate.tries).unwrap_or(job);
            let fails_again = match self.read(candidate, &*run(job, nth)?) {
                (OnBase::Passes, run) if job.command != candidate.job.command => return Ok((OnBase::Passes, run)),
                (OnBase::Fails(again), _) => {
                    failing.retain(|id| again.contains(id));
                    again.is_empty() || !failing.is_empty()
                }
                _ => false,
            };
            if !fails_again {
                first = OnBase::Unknown(Reason::FlakyOnBase);
            }
        }
        if let (OnBase::Fails(failing), Some(witness)) = (&first, &candidate.witness) {
            first = self.contradiction(candidate, failing, &*run(witness, 0)?).unwrap_or(first);
        }
        Ok((first, shown))
    }

    /// `None` if the witness's run confirms the failure, and otherwise the result to use instead.
    fn contradiction(&self, candidate: &Candidate, failing: &[TestId], ran: &JobResult) -> Option<OnBase> {
        match candidate.subject {
            // A test that passes with its neighbours failed only because it depends on state that they leave behind.
            Subject::Tests(_) => {
                Some(named_tests::on_base(failing, ran, self.change).0).filter(|it| matches!(it, OnBase::Passes))
            }
            Subject::Command(_) => commands::contradiction(ran, self.change),
        }
    }

    fn read(&self, candidate: &Candidate, ran: &JobResult) -> (OnBase, CommandRun) {
        match &candidate.subject {
            Subject::Command(expect) => {
                (commands::on_base(&candidate.job.label, expect, ran, self.change), ran.run().clone())
            }
            Subject::Tests(tests) => named_tests::on_base(tests, ran, self.change),
        }
    }
}
