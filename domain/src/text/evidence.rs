//! What CAF ran and saw, in words.

use std::collections::BTreeSet;

use super::markdown::{code_block, code_span, cut, plain, unstyled};
use super::page::{lines, tail};
use super::reason::some_of;
use super::{duration, findings};
use crate::reports::{Criterion, Expect, Spec, Verify};
use crate::{Artifact, CheckResult, CommandEnd, CommandRun, Evidence, Finding, TaskFiles, TestChange};

/// Of a passing command's output, a few last lines are enough.
const PASSING_TAIL: usize = 600;
const ROOM: usize = 40_000;

pub(crate) fn failure_reason(evidence: &Evidence) -> String {
    let mut failed: Vec<_> = evidence
        .with_result(CheckResult::Failed)
        .map(|finding| finding.criterion.clone().unwrap_or_else(|| subject(finding)))
        .collect();
    failed.dedup();
    let checks = format!("CAF ran the checks itself, and these failed: {}.", some_of(&failed, String::clone));
    let tests = "The change breaks or drops existing tests, and gives no reason.";
    match (failed.is_empty(), evidence.unexplained_changes().next()) {
        (false, None) => checks,
        (false, Some(_)) => format!("{checks} {tests}"),
        (true, _) => tests.into(),
    }
}

pub(crate) fn failures(evidence: &Evidence) -> String {
    // Otherwise an implementer for whom it passes cannot tell why it fails.
    let ground = evidence
        .with_result(CheckResult::Failed)
        .next()
        .map(|_| "These ran on a clean copy of the committed files, without the files that git ignores.\n".to_owned());
    let failed = evidence.with_result(CheckResult::Failed).map(finding).chain(ground);
    let advice = evidence.unexplained_changes().next().map(|_| {
        "Keep each of these tests as it is on the base, and make it pass. Only if the ticket really changes what a \
         test checks, list that test under `## Changed Tests` with the reason.\n"
            .to_owned()
    });
    lines(failed.chain(advice).chain(evidence.unexplained_changes().map(changed_test)), ROOM)
}

pub(super) fn all(evidence: &Evidence) -> String {
    lines(evidence.findings.iter().map(finding), ROOM)
}

/// For a terminal: a line for each command and test, and the output of those that did not pass.
pub fn evidence_plain(evidence: &Evidence) -> String {
    let mut text = String::new();
    for finding in &evidence.findings {
        let name = finding.criterion.as_deref().unwrap_or("check");
        let took = finding.change.as_ref().map(|run| format!("  ({}, {})", ending(run), duration(run.took)));
        text += &format!("{:<11}{name:<7}{}{}\n", finding.result.words(), finding.subject, took.unwrap_or_default());
        let why = finding.reason.as_ref().map(|why| format!("Because {}.", unstyled(&findings::reason(why))));
        let expected = finding.expect.as_ref().map(|expect| format!("Expected {}.", expectation(expect)));
        let output = finding.reason.as_ref().and_then(findings::details).or(finding.change.clone().map(|run| run.tail));
        let said = if finding.result.is_pass() {
            why
        } else {
            Some([why.or(expected), output].map(Option::unwrap_or_default).join("\n"))
        };
        let said = said.iter().flat_map(|said| said.trim().lines()).filter(|line| !line.starts_with("```"));
        text.extend(said.map(|line| format!("    {line}\n")));
    }
    plain(&text)
}

/// For a terminal, after [`evidence_plain`]: the spec's criteria for which there was nothing to run, and why.
pub fn unrun_plain(files: &TaskFiles, evidence: &Evidence) -> String {
    let spec = Spec::read(files.text(Artifact::Requirements).unwrap_or_default());
    let was_run: BTreeSet<_> = evidence.findings.iter().filter_map(|finding| finding.criterion.as_ref()).collect();
    let line = |Criterion { id, text, verify }: &Criterion| {
        let why = match verify {
            Verify::Manual => "A person must check this by hand.",
            Verify::Test(_) => "Neither the spec nor verify-report.md names a test for this criterion.",
            Verify::Command { .. } | Verify::Unstated => "This criterion has no `Verify:` that CAF can read.",
        };
        format!("{:<11}{id:<7}{}\n    {why}\n", "not run", cut(text, 200))
    };
    plain(&spec.criteria.iter().filter(|criterion| !was_run.contains(&criterion.id)).map(line).collect::<String>())
}

fn subject(finding: &Finding) -> String {
    code_span(cut(&finding.subject, 300))
}

pub(super) fn ending(run: &CommandRun) -> String {
    match run.end {
        CommandEnd::Exited(code) => format!("exit {code}"),
        CommandEnd::TimedOut => "timed out".into(),
        CommandEnd::OverLimit(_) => "over a limit".into(),
        CommandEnd::Interrupted => "interrupted".into(),
    }
}

fn finding(finding: &Finding) -> String {
    let name = finding.criterion.as_deref().unwrap_or("Project check");
    let mut text = format!("**{name}: {}.** {}", finding.result.words(), subject(finding));
    text.extend(finding.expect.as_ref().map(|expect| format!(" should give {}", expectation(expect))));
    text.extend(finding.reason.as_ref().map(|why| format!(": {}", findings::reason(why))));
    text += ".\n";
    if let Some(details) = finding.reason.as_ref().and_then(findings::details) {
        return format!("{text}\n{details}\n");
    }
    for (side, run) in [("change", &finding.change), ("base", &finding.base)] {
        let Some(run) = run else { continue };
        let lacking = if run.found_all { "" } else { ", without the expected text" };
        text += &format!("\nOn the {side}: {}{lacking}, in {}.\n", ending(run), duration(run.took));
        let whole = run.tail.trim_end();
        let shown = match finding.result {
            // A suite's last lines say nothing that its result does not.
            CheckResult::Passed if finding.criterion.is_none() => "",
            result if result.is_pass() => tail(whole, PASSING_TAIL),
            _ => whole,
        };
        if !shown.is_empty() {
            text += &format!("\n{}\n", code_block(shown));
        }
    }
    text
}

fn changed_test(change: &TestChange) -> String {
    let failure = change.failure.as_deref().filter(|failure| !failure.is_empty()).map(code_block);
    format!("{}\n\n{}", findings::test_change(change), failure.map(|block| block + "\n").unwrap_or_default())
}

fn expectation(expect: &Expect) -> String {
    let span = |text: &String| code_span(cut(text, 200));
    match expect {
        Expect::Understood { exit, contains } => {
            let output = (!contains.is_empty()).then(|| format!("output with {}", some_of(contains, span)));
            exit.map(|code| format!("exit {code}")).into_iter().chain(output).collect::<Vec<_>>().join(" and ")
        }
        Expect::Other(wording) => span(wording),
    }
}
