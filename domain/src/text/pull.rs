//! A pull request's title and body.

use super::advice::next_step;
use super::markdown::{code_block, code_span, cut, inline, plain};
use super::page::Page;
use super::{duration, stop_reason, summary};
use crate::machine::case::Case;
use crate::machine::record::{LedgerLine, Record};
use crate::machine::stop::Stop;
use crate::machine::verdicts::{Docs, Review};
use crate::reports::{GateReport, ReviewVerdict, Skip};
use crate::{Agent, Artifact, Job, Project, TrackerName};

/// A fix replaces what is above this line, and leaves the rest, which a person may have edited.
const SUMMARY_END: &str = "<!-- caf:summary-end -->";

pub(crate) fn pull_title(record: &Record) -> String {
    // A squash merge puts the title in a commit message, where `fixes #1` would count.
    let words = plain(&record.title).replace('#', "#\u{200b}").replace('@', "@\u{200b}");
    let title = format!("{}: {}", record.key, words.split_whitespace().collect::<Vec<_>>().join(" "));
    cut(&title, 256).trim_end().into()
}

pub(crate) fn pull_body(case: &Case, stop: Option<&Stop>, project: &Project) -> String {
    let mut page = Page::for_pull(case, project);
    if case.planned {
        summary::add_to(&mut page, case);
    }
    if !case.record.is_from(&TrackerName::LOCAL) && case.planned {
        page.say(SUMMARY_END);
    }
    let earlier = case
        .displaced
        .as_ref()
        .map_or(&case.record.pull, |displaced| &displaced.pull)
        .as_ref()
        .map(|pull| pull.body.as_str());
    if let Some(earlier) = earlier.filter(|_| case.job == Job::Fix && stop.is_none()) {
        let Some((_, rest)) = earlier.split_once(SUMMARY_END) else { return earlier.into() };
        return cut(&(page.render() + rest), 65_000).into();
    }
    if let Some(stop) = stop {
        page.say(format!("⏸️ **This is a Draft.** {}", stop_reason(stop)));
        page.say(format!("**Next:** {}", next_step(case, Some(stop), project, true)));
    }
    page.say_all(warnings(case));
    add_proposals(&mut page, case);
    add_ticket(&mut page, case);
    page.say(if case.planned { "## Reports" } else { "## Spec" });
    let listed =
        Artifact::ALL.into_iter().filter(|artifact| *artifact != Artifact::State && case.files().has(*artifact));
    page.say_all([listed.map(|artifact| format!("- {}", page.link(artifact))).collect::<Vec<_>>().join("\n")]);
    page.say_all(docs_note(case));
    add_reports(&mut page, case, stop);
    page.say_all(ledger(&case.record));
    page.render()
}

/// What a reader must not miss, though every gate counts as passed.
pub(super) fn warnings(case: &Case) -> Vec<String> {
    let skipped = |skip: &Skip| {
        let gate = match skip.agent {
            Agent::Validator | Agent::Qa => "validation",
            Agent::Reviewer => "reviewer",
            _ => return None,
        };
        Some(format!("⚠️ **The {gate} gate was skipped**, on the planner's word: {}", inline(&skip.reason, 300)))
    };
    let deferred = (case.current_review() == Some(&Review::Reported(Some(ReviewVerdict::Defer)))).then(|| {
        "⚠️ **A person must decide.** The reviewer's verdict is `DEFER`: read `review-notes.md` before merging.".into()
    });
    case.skips.iter().filter_map(skipped).chain(deferred).collect()
}

pub(super) fn docs_note(case: &Case) -> Option<String> {
    let note = match case.docs.as_ref()? {
        Docs::Written { .. } => "Documentation: updated by `caf-documentation`.".into(),
        Docs::NotWritten(why) => format!("Documentation: **the Docs Tasks are not done.** {why}"),
    };
    let undone: Vec<_> = case.undone_docs.iter().map(|path| code_span(path)).collect();
    Some(match undone[..] {
        [] => note,
        _ => format!("{note} **Its changes to {} were undone**, as no gate would judge them.", undone.join(", ")),
    })
}

/// The reports on this very code, and whatever else made the run stop.
fn add_reports(page: &mut Page, case: &Case, stop: Option<&Stop>) {
    let joint = joint_verify_report(&case.verify_reports, &case.skips);
    page.fold_report(Artifact::VerifyReport, &joint.unwrap_or_default());
    add_gate_reports(page, case);
    if let Some(Stop::Setup(problem)) = stop {
        page.say(code_block(&problem.run.tail));
    }
}

pub(super) fn add_gate_reports(page: &mut Page, case: &Case) {
    if let Some((artifact, text)) = case.gate_report() {
        page.fold_report(artifact, text);
    }
    if let Some(Review::Reported(_)) = case.current_review() {
        page.fold_report(Artifact::ReviewNotes, case.files().text(Artifact::ReviewNotes).unwrap_or_default());
    }
}

pub(super) fn add_proposals(page: &mut Page, case: &Case) {
    let from_gate = case.gate_report().and_then(|(_, text)| GateReport::read(text).proposals);
    let from_implementers = case.parsed_verify_reports().into_iter().filter_map(|report| report.proposals);
    let undone = case.spec_edits.iter().map(|(agent, artifact, diff)| {
        format!(
            "`{agent}` edited `{artifact}`, which only the planner may. The edit was undone:\n\n{}",
            code_block(diff)
        )
    });
    let written = from_gate.into_iter().chain(from_implementers.filter(|_| case.job == Job::Pipeline));
    let proposals: Vec<_> = written.chain(case.fixes.proposals.clone()).chain(undone).collect();
    if !proposals.is_empty() {
        page.say("Proposed Spec Changes: none of these is applied. A person decides.");
        page.quote(None, &proposals.join("\n\n"), "the reports".into());
    }
}

fn add_ticket(page: &mut Page, case: &Case) {
    let record = &case.record;
    let url = record
        .url
        .as_ref()
        .filter(|url| url.starts_with("http") && url.len() < 500 && !url.contains(['<', '>', ' ', '\n']));
    if record.is_from(&TrackerName::GITHUB) && case.planned {
        page.say(format!("Ticket: {}\n\nCloses #{}", record.key, record.key.number()));
    } else {
        page.say(format!("Ticket: {}{}", record.key, url.map(|url| format!(" (<{url}>)")).unwrap_or_default()));
    }
    page.quote(None, &record.description, "the ticket".into());
    let skipped =
        case.attachments.iter().flatten().filter_map(|stored| Some((&stored.name, stored.file.as_ref().err()?)));
    page.say_all(skipped.map(|(name, why)| {
        format!("⚠️ The agents did not get the attachment {}: {}.", code_span(name), inline(why, 300))
    }));
}

fn ledger(record: &Record) -> Option<String> {
    let row = |line: &LedgerLine| {
        let stage = line.agent.map_or("Set-up and checks", Agent::name);
        format!("| {stage} | {} | {} | {} |\n", line.runs, duration(line.took), line.cost)
    };
    let rows: String = record.ledger.iter().map(row).collect();
    let took = duration(record.ledger.iter().map(|line| line.took).sum());
    let head = "## Cost and time\n\n| Stage | Runs | Time | Cost |\n|---|--:|--:|--:|";
    (!rows.is_empty()).then(|| format!("{head}\n{rows}| **Total** | | **{took}** | **{}** |", record.total_cost()))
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
