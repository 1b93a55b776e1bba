//! Each criterion's result, and whose word that is.

use super::markdown::{cut, inline};
use super::page::{Page, lines};
use super::{findings, warnings};
use crate::reports::RowStatus;
use crate::state::{RunData, Validation};
use crate::{Agent, Basis, Score, Scorecard};

/// `None` in a repository with `caf-qa`, which judges no criteria, and for a spec that has none.
pub(super) fn scorecard(run: &RunData) -> Option<Scorecard> {
    Some(run.scorecard()).filter(|scorecard| !scorecard.0.is_empty() && run.gate_agent() == Agent::Validator)
}

/// The count line, with how many of the passes are proven.
pub(super) fn tally(run: &RunData) -> Option<String> {
    let scorecard = scorecard(run)?;
    let count = |status| format!("{}: {}", RowStatus::word(status), scorecard.with_status(status).count());
    let counts = [RowStatus::Pass, RowStatus::Fail, RowStatus::Unverified].map(count).join(" · ");
    match scorecard.0.iter().filter(|score| score.basis == Basis::Proven).count() {
        0 => Some(counts),
        proven => Some(format!("{counts} ({proven} proven by CAF)")),
    }
}

pub(crate) fn commit_status(run: &RunData) -> String {
    let gate = match run.validation_passed() {
        Some(true) if run.current_validation() == Some(&Validation::Skipped) => "Validation was skipped",
        Some(true) => "Validation passed",
        Some(false) | None => "Validation did not pass",
    };
    cut(&tally(run).map_or_else(|| gate.into(), |tally| format!("{gate}. {tally}")), 140).into()
}

pub(super) fn add_criteria(page: &mut Page, run: &RunData) {
    if let Some(scorecard) = scorecard(run) {
        page.say("## AC Summary");
        page.say_all(tally(run));
        let head = ["| Criterion | Result | Checked by |".into(), "|---|---|---|".into()];
        page.say(lines(head.into_iter().chain(scorecard.0.iter().map(|score| row(score, run))), 20_000));
        let checklist = lines(scorecard.with_status(RowStatus::Unverified).map(checklist_item), 6_000);
        if !checklist.is_empty() {
            page.say(format!("UNVERIFIED: a person must check these.\n\n{checklist}"));
        }
    }
    page.say_all(provenance(run));
}

pub(super) fn warnings(run: &RunData) -> Vec<String> {
    run.current_evidence().map(warnings::all).unwrap_or_default()
}

fn row(score: &Score, run: &RunData) -> String {
    let (sign, result, word) = judgement(score, run, |said| inline(said, 200));
    format!("| **{}** {} | {sign} {result} | {word} |", inline(&score.id, 20), inline(&score.text, 240))
}

/// A sign, the result, and whose word that is. `quote` makes the validator's words fit.
pub(super) fn judgement(
    score: &Score,
    run: &RunData,
    quote: fn(&str) -> String,
) -> (&'static str, &'static str, String) {
    let said = score.row.as_ref().map(|row| quote(&row.reason)).filter(|reason| !reason.is_empty());
    let validator = said.map_or("Validator".into(), |said| format!("Validator: {said}"));
    let why = score.reason.as_ref().map(|reason| quote(&findings::reason(reason)));
    let caf = |usual: &str| format!("CAF: {}", why.as_deref().unwrap_or(usual));
    match score.basis {
        Basis::Proven => ("✅", "proven", "CAF: fails on the base, passes here".into()),
        Basis::NewCode => ("🆕", "tests new code", format!("{}. {validator}", caf("passes here"))),
        Basis::PassesOnBaseToo => {
            ("☑️", "passes on the base too", format!("CAF: passes with or without this change. {validator}"))
        }
        Basis::ValidatorsWord if why.is_some() => ("☑️", "validator's word", format!("{}. {validator}", caf(""))),
        Basis::ValidatorsWord => ("☑️", "validator's word", validator),
        Basis::FailedForCaf => ("❌", "failed", caf("its check fails here")),
        Basis::CannotRun => ("⬜", "unverified", caf("it cannot be run here")),
        Basis::FailedForValidator => ("❌", "failed", validator),
        Basis::Unverified if score.manual => {
            ("⬜", "unverified", "Nobody yet: a person must check this by hand".into())
        }
        Basis::Unverified if score.row.is_some() => ("⬜", "unverified", validator),
        Basis::Unverified if run.gate_report().is_some() => {
            ("⬜", "unverified", "Nobody: the validator's report omits this criterion".into())
        }
        Basis::Unverified => ("⬜", "unverified", "Nobody: the validator has not checked this code".into()),
    }
}

fn checklist_item(score: &Score) -> String {
    format!("- [ ] {}: {}", inline(&score.id, 20), inline(&score.text, 400))
}

fn provenance(run: &RunData) -> Option<String> {
    let caf_ran = run.current_evidence().is_some_and(|evidence| !evidence.findings.is_empty());
    let work = &run.snapshot.work;
    let (commit, base) = (work.parent.short(), work.base.short());
    let before_docs = if run.documented_after_gates() { ", before its documentation was written" } else { "" };
    let judged =
        run.gate_report().map(|_| format!("`{}` judged the code of `{commit}`{before_docs}.", run.gate_agent()));
    let ran = caf_ran.then(|| format!("CAF ran its checks on the code of `{commit}`; the base is `{base}`."));
    Some(ran.into_iter().chain(judged).collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}
