//! A criterion's command, and whether it meets its `expect:`.

use super::baseline::NOT_RUN;
use super::checks::Checks;
use super::environments::Environment;
use super::log::{Asked, CheckLog, Job, Ran};
use super::proof::{Candidate, OnBase, OnChange, Subject, tries};
use super::{CheckResult, Finding, Reason};
use crate::change::Change;
use crate::reports::Expect;
use crate::toolchain::missing_tool;
use crate::{CommandEnd, ShellCommand};

pub(super) fn on_change(
    log: &mut CheckLog,
    environment: &Environment,
    checks: &Checks,
    command: &str,
    expect: &Expect,
) -> Asked<OnChange> {
    let look_for = match expect {
        Expect::Understood { contains, .. } => contains.clone(),
        Expect::Other(_) => Vec::new(),
    };
    let job = Job {
        label: command.into(),
        command: ShellCommand { look_for, ..checks.command(checks.toolchain.script(command)) },
    };
    let mut run = |nth| -> Asked<_> {
        let ran = log.run(environment, checks.builds_for(None), &job, nth)?;
        log.undo(environment, &ran);
        Ok(ran)
    };
    let finding = |result, ran: &Ran| Finding::new(command, result).on_change(ran.run().clone());

    let first = run(0)?;
    if !meets(expect, &first) {
        let tool = missing_tool(first.run()).filter(|tool| !tool.name.contains('/'));
        let (result, reason) = match (tool, expect) {
            _ if first.timed_out() => (CheckResult::Failed, Some(Reason::OutOfTime)),
            (Some(tool), _) if NOT_RUN.contains(&first.run().end) => {
                (CheckResult::Unverified, Some(Reason::MissingTool(tool.cure)))
            }
            (_, Expect::Other(_)) => (CheckResult::NoVerdict, Some(Reason::OtherWording)),
            (_, Expect::Understood { .. }) => (CheckResult::Failed, None),
        };
        return Ok(Finding { reason, ..finding(result, &first) }.into());
    }
    let took = first.run().took;
    for nth in 1..tries(took) {
        let again = run(nth)?;
        if !meets(expect, &again) {
            return Ok(finding(CheckResult::Failed, &again).because(Reason::Flaky).into());
        }
    }
    let candidate = Candidate { job, step: None, took, subject: Subject::Command(expect.clone()) };
    Ok(OnChange { finding: finding(CheckResult::Passed, &first), candidate: Some(candidate) })
}

pub(super) fn on_base(command: &str, expect: &Expect, ran: &Ran, change: &Change) -> OnBase {
    if meets(expect, ran) {
        return OnBase::Passes;
    }
    OnBase::of_lack(&ran.output.text, command, change).unwrap_or(match ran.run().end {
        _ if ran.timed_out() => OnBase::Unknown(Reason::OutOfTimeOnBase),
        end if NOT_RUN.contains(&end) => OnBase::Unknown(Reason::DidNotRunOnBase),
        _ => OnBase::Fails(Vec::new()),
    })
}

fn meets(expect: &Expect, ran: &Ran) -> bool {
    match (ran.run().end, expect) {
        (CommandEnd::Exited(code), Expect::Understood { exit: Some(wanted), .. }) => {
            code == *wanted && ran.run().found_all
        }
        // A shell's "not found" may quote the very text that is looked for.
        (end @ CommandEnd::Exited(_), Expect::Understood { exit: None, .. }) => {
            ran.run().found_all && !NOT_RUN.contains(&end)
        }
        _ => false,
    }
}
