//! A criterion's command, and whether it meets its `expect:`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::baseline::NOT_RUN;
use super::checks::Checks;
use super::log::{CheckLog, Job, JobResult, Pending};
use super::named_tests::{self, NamedTests};
use super::proof::{Candidate, OnBase, OnChange, Subject, tries};
use super::{CheckResult, Finding, Reason, failures};
use crate::change::Change;
use crate::reports::Expect;
use crate::runners::{TestId, TestStatus};
use crate::toolchain::missing_tool;
use crate::{CommandEnd, ShellCommand};

pub(super) fn job(checks: &Checks, command: &str, expect: &Expect) -> Job {
    let look_for = match expect {
        Expect::Understood { contains, .. } => contains.clone(),
        Expect::Other(_) => Vec::new(),
    };
    let plain = checks.command(checks.toolchain.script(command));
    Job { label: command.into(), command: ShellCommand { look_for, takes_pictures: true, ..plain } }
}

pub(super) fn on_change(
    log: &mut CheckLog,
    NamedTests { environment, checks, files, on_base, .. }: &NamedTests,
    command: &str,
    expect: &Expect,
) -> Pending<OnChange> {
    // If the command runs tests and should pass, also prepare a run with a test report: an exit code alone does not say
    // why it failed.
    let is_meant_to_pass = matches!(expect, Expect::Understood { exit: None | Some(0), .. });
    let with_report = checks.step_of(command, command, files).filter(|step| is_meant_to_pass && step.suite().is_some());
    let witness =
        with_report.map(|step| Job { command: ShellCommand { takes_pictures: true, ..step.job.command }, ..step.job });
    let job = job(checks, command, expect);
    let mut run = |job: &Job, nth| -> Pending<_> {
        let ran = log.run(environment, checks.builds_for(None), job, nth)?;
        log.undo(environment, &ran);
        Ok(ran)
    };
    let finding = |result, ran: &JobResult| Finding::new(command, result).on_change(ran.run().clone());

    let first = run(&job, 0)?;
    if !meets(expect, &first) {
        let tool = missing_tool(first.run()).filter(|tool| !tool.name.contains('/'));
        let (result, reason) = match (tool, expect) {
            _ if first.was_cut_off() => (CheckResult::Failed, Some(first.why_cut_off())),
            (Some(tool), _) if NOT_RUN.contains(&first.run().end) => {
                (CheckResult::Unverified, Some(Reason::MissingTool(tool.cure)))
            }
            (_, Expect::Other(_)) => (CheckResult::NoVerdict, Some(Reason::OtherWording)),
            _ if let Some(witness) = &witness
                && let Some(count) = red_on_base_too(&*run(witness, 0)?, on_base) =>
            {
                (CheckResult::Unverified, Some(Reason::RedOnBase(count)))
            }
            (_, Expect::Understood { .. }) => (CheckResult::Failed, None),
        };
        return Ok(Finding { reason, ..finding(result, &first) }.into());
    }
    let took = first.run().took;
    for nth in 1..tries(took) {
        let again = run(&job, nth)?;
        if !meets(expect, &again) {
            return Ok(finding(CheckResult::Failed, &again).because(Reason::Flaky).into());
        }
    }
    let candidate = Candidate {
        job,
        solo: None,
        step: None,
        took,
        tries: tries(took),
        witness,
        subject: Subject::Command(expect.clone()),
    };
    Ok(OnChange { finding: finding(CheckResult::Passed, &first), candidate: Some(candidate) })
}

pub(super) fn on_base(command: &str, expect: &Expect, ran: &JobResult, change: &Change) -> OnBase {
    if meets(expect, ran) {
        return OnBase::Passes;
    }
    OnBase::of_lack(&ran.output.text, command, change).unwrap_or(match ran.run().end {
        _ if ran.was_cut_off() => OnBase::Unknown(Reason::OutOfTimeOnBase),
        end if NOT_RUN.contains(&end) => OnBase::Unknown(Reason::DidNotRunOnBase),
        _ => OnBase::Fails(Vec::new()),
    })
}

/// Checks a command's failure on the base against its test report. Returns `None` if a test really failed, and
/// otherwise the result to use instead.
pub(super) fn contradiction(ran: &JobResult, change: &Change) -> Option<OnBase> {
    let failed: Vec<_> = ran.tests().into_iter().flat_map(|it| it.with_status(TestStatus::Failed)).cloned().collect();
    match named_tests::on_base(&failed, ran, change).0 {
        OnBase::Fails(_) => None,
        OnBase::Passes => {
            let lack = OnBase::of_lack(&failures::why_nothing_ran(ran), "", change);
            Some(lack.unwrap_or(OnBase::Unknown(Reason::DidNotRunOnBase)))
        }
        other => Some(other),
    }
}

/// The number of failing tests, if each fails because this machine lacks something, as it does on the base.
fn red_on_base_too(ran: &JobResult, on_base: &[Arc<JobResult>]) -> Option<usize> {
    let was_red: BTreeMap<_, _> = on_base.iter().flat_map(|ran| failures::red_tests(ran)).collect();
    let is_old = |(id, message): (&TestId, &&str)| {
        failures::shared_environment_failure(message, was_red.get(id).copied().into_iter()).is_some()
    };
    let red = failures::red_tests(ran);
    (!red.is_empty() && red.iter().all(is_old)).then_some(red.len())
}

fn meets(expect: &Expect, ran: &JobResult) -> bool {
    match (ran.run().end, expect) {
        (CommandEnd::Exited(code), Expect::Understood { exit: Some(wanted), .. }) => {
            code == *wanted && ran.run().found_all
        }
        // A shell's "not found" error may quote the expected text, so it must not count as a match.
        (end @ CommandEnd::Exited(_), Expect::Understood { exit: None, .. }) => {
            ran.run().found_all && !NOT_RUN.contains(&end)
        }
        _ => false,
    }
}
