//! What a reader must know of the agents' work, on the pull request and in comments alike.

use super::markdown::{code_block, code_span, prose};
use super::page::Page;
use crate::reports::{GateReport, Reading, ReviewNotes, ReviewVerdict, Skip};
use crate::state::{Docs, Review, RunData};
use crate::{Agent, Artifact};

const MOST_UNFOLDED_LINES: usize = 6;

/// What a reader must not miss, though every gate counts as passed.
pub(super) fn warnings(run: &RunData) -> Vec<String> {
    let skipped = |skip: &Skip| {
        let gate = match skip.agent {
            Agent::Validator | Agent::Qa => "validation",
            Agent::Reviewer => "reviewer",
            _ => return None,
        };
        Some(format!("⚠️ **The {gate} gate was skipped** at the planner's request: {}", prose(&skip.reason, 300)))
    };
    let is_unreviewed = run.kind.fixes().is_some() && !run.files().has(Artifact::ReviewNotes);
    let earlier = run.tasks().skips.iter().filter(|skip| is_unreviewed && skip.agent == Agent::Reviewer);
    let deferred = review(run).filter(|(verdict, _)| *verdict == Some(ReviewVerdict::Defer));
    let deferred = deferred
        .map(|_| "⚠️ **A person must decide.** The reviewer's verdict is `DEFER`: read why before merging.".into());
    let unread = (!run.notes.unread_threads.is_empty())
        .then(|| "⚠️ **CAF could not read the latest comments**, so the agents may have missed some.".into());
    let unchanged = (run.notes.changed_nothing)
        .then(|| "⚠️ **The agents changed no code** for the latest request. `verify-report.md` may say why.".into());
    run.notes.skips.iter().chain(earlier).filter_map(skipped).chain(deferred).chain(unread).chain(unchanged).collect()
}

/// The reviewer's verdict and notes. No reviewer runs for a fix of comments, so the last one's still hold then.
pub(super) fn review(run: &RunData) -> Option<(Option<ReviewVerdict>, &str)> {
    let text = run.files().text(Artifact::ReviewNotes).ok()?;
    match (run.current_review(), run.kind.fixes()) {
        (Some(Review::Reported(verdict)), _) => Some((*verdict, text)),
        (_, Some(_)) if let Reading::Clear(verdict) = ReviewNotes::read(text).verdict => Some((Some(verdict), text)),
        _ => None,
    }
}

pub(super) fn docs_note(run: &RunData) -> Option<String> {
    let note = match run.verdicts.docs.as_ref()? {
        Docs::Written { .. } => "Documentation: updated by `caf-documentation`.".into(),
        Docs::NotWritten(why) => format!("Documentation: **the Docs Tasks are not done.** {why}"),
    };
    let undone: Vec<_> = run.notes.undone_docs.iter().map(|path| code_span(path)).collect();
    Some(match undone[..] {
        [] => note,
        _ => format!(
            "{note} **Its changes to {} were undone**, because no gate runs after that agent.",
            undone.join(", ")
        ),
    })
}

pub(super) fn add_gate_reports(page: &mut Page, run: &RunData) {
    if let Some((artifact, text)) = run.gate_report() {
        page.fold_report(artifact, text);
    }
    if let Some((_, text)) = review(run) {
        page.fold_report(Artifact::ReviewNotes, text);
    }
}

/// With `since_fix`, only those that a fix of comments has added.
pub(super) fn add_proposals(page: &mut Page, run: &RunData, since_fix: bool) {
    let from_gate = run.gate_report().and_then(|(_, text)| GateReport::read(text).proposals);
    let from_implementers =
        run.parsed_verify_reports().into_iter().filter_map(|it| it.proposals.filter(|_| !since_fix));
    let from_fixer = run.kind.fixes().and_then(|fixes| fixes.proposals.clone());
    let undone = run.notes.spec_edits.iter().map(|(agent, artifact, diff)| {
        format!(
            "`{agent}` edited `{artifact}`, which only the planner may edit. The edit was undone:\n\n{}",
            code_block(diff)
        )
    });
    let proposals: Vec<_> = from_gate.into_iter().chain(from_implementers).chain(from_fixer).chain(undone).collect();
    if !proposals.is_empty() {
        let text = proposals.join("\n\n");
        page.say("Proposed Spec Changes: none of these is applied. A person decides.");
        let is_long = text.lines().count() > MOST_UNFOLDED_LINES;
        page.quote(is_long.then_some("The proposed changes"), &text, "the reports".into());
    }
}

/// `verify-report.md` with every implementer's report in it, and the agents that were skipped.
pub(crate) fn joint_verify_report(reports: &[(Agent, String)], skips: &[Skip]) -> Option<String> {
    let mut joint = match reports {
        [] => return None,
        [(_, only)] => only.clone(),
        _ => reports
            .iter()
            .map(|(agent, text)| format!("# Report of {agent}\n\n{}\n", text.trim()))
            .collect::<Vec<_>>()
            .join("\n"),
    };
    let is_listed = |skip: &&Skip| matches!(skip.agent, Agent::Frontend | Agent::Backend | Agent::Documentation);
    let skipped: String =
        skips.iter().filter(is_listed).map(|skip| format!("- {}: SKIPPED — {}\n", skip.agent, skip.reason)).collect();
    if !skipped.is_empty() {
        joint = format!("{}\n\n## Skipped Agents\n{skipped}", joint.trim_end());
    }
    Some(joint)
}
