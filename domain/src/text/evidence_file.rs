//! `evidence.json`.

use serde_json::{Value, json};

use super::findings::reason;
use super::markdown::unstyled;
use super::warnings;
use crate::{CommandEnd, CommandRun, Evidence, Finding, TestChange, TestChangeKind, Work};

/// The file is part of the commit that it speaks of, so it names that commit's code, not its id.
pub(crate) fn evidence_json(evidence: &Evidence, work: &Work) -> String {
    let file = json!({
        "version": 2,
        "baseCommit": work.base,
        "codeTree": work.code,
        "findings": evidence.findings.iter().map(finding).collect::<Value>(),
        "changedTests": evidence.changed_tests.first.iter().map(changed_test).collect::<Value>(),
        "warnings": warnings::all(evidence).iter().map(|warning| unstyled(warning)).collect::<Value>(),
    });
    format!("{file:#}\n")
}

fn finding(finding: &Finding) -> Value {
    json!({
        "criterion": finding.criterion,
        "command": finding.subject,
        "result": finding.result.words(),
        "reason": finding.reason.as_ref().map(|why| unstyled(&reason(why))),
        "onChange": finding.change.as_ref().map(run),
        "onBase": finding.base.as_ref().map(run),
    })
}

fn run(run: &CommandRun) -> Value {
    let exit_code = if let CommandEnd::Exited(code) = run.end { Some(code) } else { None };
    json!({"exitCode": exit_code, "durationMs": run.took.as_millis(), "outputTail": run.tail})
}

fn changed_test(TestChange { name, kind, failure, reason }: &TestChange) -> Value {
    let kind = match kind {
        TestChangeKind::Edited => "edited",
        TestChangeKind::Skipped => "skipped",
        TestChangeKind::Removed => "removed",
    };
    json!({"test": name, "change": kind, "failure": failure, "reason": reason})
}
