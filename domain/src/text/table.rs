//! The evidence as data, for the history.

use super::evidence::ending;
use super::findings;
use super::markdown::{cut, plain, unstyled};
use super::page::tail;
use super::summary::{judgement, scorecard};
use crate::reports::RowStatus;
use crate::state::RunData;
use crate::{
    ChangedTestLine, CheckResult, CommandLine, CommandRun, CriteriaCount, CriterionLine, Evidence, EvidenceTable,
    Finding, Score, TestChange,
};

const MOST_LINES: usize = 50;
const OUTPUT_BYTES: usize = 1000;

/// `None` until CAF has examined this code, and where there is nothing to show.
pub(crate) fn evidence_table(run: &RunData) -> Option<EvidenceTable> {
    let Evidence { findings, changed_tests, pictures, tests, .. } = run.current_evidence()?;
    let commands = findings.iter().map(command).chain(changed_tests.first.iter().map(changed_test));
    let scores = scorecard(run).map(|scorecard| scorecard.0).unwrap_or_default();
    let table = EvidenceTable {
        criteria: scores.iter().take(MOST_LINES).map(|score| criterion(score, run)).collect(),
        commands: commands.take(MOST_LINES).collect(),
        pictures: pictures.clone(),
        changed_tests: changed_tests.first.iter().map(changed_test_line).collect(),
        tests: *tests,
        left_out: scores.len().saturating_sub(MOST_LINES)
            + (findings.len() + changed_tests.total).saturating_sub(MOST_LINES),
    };
    (table != EvidenceTable::default()).then_some(table)
}

pub(crate) fn criteria_count(run: &RunData) -> Option<CriteriaCount> {
    let scorecard = run.validation_passed().and_then(|_| scorecard(run))?;
    let [pass, fail, unverified] = [RowStatus::Pass, RowStatus::Fail, RowStatus::Unverified]
        .map(|status| scorecard.with_status(status).count() as u32);
    Some(CriteriaCount { pass, fail, unverified })
}

fn criterion(score: &Score, run: &RunData) -> CriterionLine {
    let (_, result, whose_word) = judgement(score, run, |said| cut(said, 400).into());
    let (id, text) = (cut(&score.id, 20).into(), cut(&score.text, 400).into());
    CriterionLine { id, text, status: score.status(), result: result.into(), whose_word }
}

fn command(finding: &Finding) -> CommandLine {
    let ended = |run: &CommandRun| ending(run) + if run.found_all { "" } else { ", without the expected text" };
    let why = finding.reason.as_ref().map(|why| format!("Because {}.\n", unstyled(&findings::reason(why))));
    let output = finding.change.as_ref().map_or("", |run| run.tail.trim_end());
    CommandLine {
        criterion: finding.criterion.as_deref().map(|id| cut(id, 20).into()),
        command: cut(&finding.subject, 300).into(),
        status: match finding.result {
            CheckResult::Failed => RowStatus::Fail,
            result if result.is_pass() => RowStatus::Pass,
            _ => RowStatus::Unverified,
        },
        result: finding.result.words().into(),
        on_change: finding.change.as_ref().map(ended),
        on_base: finding.base.as_ref().map(ended),
        output: plain(&(why.unwrap_or_default() + tail(output, OUTPUT_BYTES))).trim_end().into(),
    }
}

fn changed_test(change: &TestChange) -> CommandLine {
    CommandLine {
        criterion: None,
        command: change.name.clone(),
        status: if change.reason.is_some() { RowStatus::Unverified } else { RowStatus::Fail },
        result: "changed test".into(),
        on_change: None,
        on_base: Some("passed".into()),
        output: unstyled(&findings::test_change(change)),
    }
}

fn changed_test_line(change: &TestChange) -> ChangedTestLine {
    ChangedTestLine {
        name: cut(&change.name, 300).into(),
        what: findings::how_changed(change).into(),
        reason: change.reason.as_deref().map(|why| cut(why, 300).into()),
    }
}
