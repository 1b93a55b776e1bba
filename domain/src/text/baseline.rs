//! How the checks stand on the base, in words.

use super::duration;
use super::evidence::ending;
use super::markdown::{code_span, cut, plain};
use super::reason::listed;
use super::sandbox::how_to_raise;
use crate::toolchain::missing_tool;
use crate::{BaseCheck, BaseResult, Baseline, CommandEnd, CommandRun, SetupProblem};

pub(super) const NO_CHECKS: &str = "CAF found no checks to run in this project, so it cannot see what a change breaks. \
    Add checks with `verify.checks` or `caf run --check`.";

/// One line, for a terminal or a log.
pub fn base_summary(baseline: &Baseline) -> String {
    if baseline.checks.is_empty() {
        return NO_CHECKS.into();
    }
    format!("On the base, {}.", baseline.checks.first.iter().map(standing).collect::<Vec<_>>().join("; "))
}

/// For an agent's prompt.
pub(super) fn check_list(baseline: &Baseline) -> Option<String> {
    let lines: String = baseline.checks.first.iter().map(|check| format!("\n- {}", standing(check))).collect();
    let intro =
        "The orchestrator runs these checks on your change. Whatever passes on the base must still pass. On the base:";
    (!lines.is_empty()).then(|| format!("{intro}{lines}"))
}

fn standing(BaseCheck { command, result, took }: &BaseCheck) -> String {
    let (command, took) = (code_span(cut(command, 300)), duration(*took));
    match result {
        BaseResult::Running => format!("{command} is still running"),
        BaseResult::Passes(0) => format!("{command} passes in {took}"),
        BaseResult::Passes(1) => format!("{command} passes 1 test in {took}"),
        BaseResult::Passes(tests) => format!("{command} passes {tests} tests in {took}"),
        BaseResult::Fails(red) if red.is_empty() => format!("{command} already fails (in {took})"),
        BaseResult::Fails(red) => {
            format!("{command} takes {took}, and these tests already fail: {}", listed(red, |name| code_span(name)))
        }
        BaseResult::TooSlow => format!("{command} does not finish within the time limit, so CAF skips it"),
    }
}

/// What is wrong, and its cure. The command's output is to be shown beside it.
pub fn setup_problem(SetupProblem { check, run }: &SetupProblem) -> String {
    let what = match check.as_deref().map(|check| code_span(cut(check, 300))) {
        None => format!("The set-up failed on the base ({})", ending(run)),
        Some(check) if matches!(run.end, CommandEnd::Exited(_)) => {
            format!("The check {check} cannot start on the base")
        }
        Some(check) => format!("The check {check} does not finish on the base"),
    };
    let cure = match (missing_tool(run), check, run.end) {
        (_, _, CommandEnd::TimedOut) => "Make the command exit by itself, or raise `verify.timeoutMs`.".into(),
        (_, _, CommandEnd::OverLimit(limit)) => format!("It {limit}. If it needs that much, {}.", how_to_raise(limit)),
        (Some(tool), _, _) => format!("{} is missing. {}", code_span(cut(&tool.name, 100)), tool.cure),
        (None, None, _) => "Set the right command with `hooks.setup` or `caf run --setup`.".into(),
        (None, Some(_), _) => {
            "Install what the check needs with `hooks.setup`, or set other checks with `verify.checks` \
            (`--setup` and `--check` for `caf run`)."
                .into()
        }
    };
    format!("{what}, so the problem exists without any change. {cure}")
}

/// One line, for a terminal or a log.
pub fn command_ended(activity: &str, run: &CommandRun) -> String {
    let activity = plain(cut(activity, 300)).split_whitespace().collect::<Vec<_>>().join(" ");
    format!("Ran {activity} ({}, {})", ending(run), duration(run.took))
}
