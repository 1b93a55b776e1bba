//! A pull request's title and body.

use super::advice::{Reader, after_stop, resume};
use super::markdown::{code_block, code_span, cut, inline, plain};
use super::page::Page;
use super::{duration, stop_reason, summary};
use crate::reports::{GateReport, ReviewVerdict, Skip};
use crate::state::{Docs, Drafter, Ending, LedgerLine, Review, RunData, RunView, Stop, TicketData};
use crate::{Agent, Artifact, Job, TrackerName};

/// A follow-up replaces what is above this line, and leaves the rest, which a person may have edited.
const SUMMARY_END: &str = "<!-- caf:summary-end -->";
/// Within the summary, starts the warnings and proposed spec changes of the last run that had a reviewer.
const NOTES_START: &str = "<!-- caf:notes -->";
const LONGEST_NOTES: usize = 20_000;

pub(crate) fn pull_title(ticket: &TicketData) -> String {
    // A squash merge puts the title in a commit message, where `fixes #1` would count.
    let words = plain(&ticket.title).replace('#', "#\u{200b}").replace('@', "@\u{200b}");
    let title = format!("{}: {}", ticket.key, words.split_whitespace().collect::<Vec<_>>().join(" "));
    cut(&title, 256).trim_end().into()
}

pub(crate) fn pull_body(view: RunView, ending: &Ending) -> String {
    let RunView { ticket, run, .. } = view;
    let (stop, has_summary) = (ending.stop.as_ref(), ending.is_past_planning(&run.kind));
    let keeps_the_rest = has_summary && (run.kind.is_follow_up() || ticket.has_final_description);
    if keeps_the_rest && let Some(pull) = &ticket.pull {
        return with_new_summary(ticket.overwritten_description.as_ref().unwrap_or(&pull.body), view, stop);
    }
    let mut page = Page::for_pull(view);
    if has_summary {
        summary::add_to(&mut page, run);
    }
    if has_summary && !ticket.is_from(&TrackerName::LOCAL) {
        page.say(SUMMARY_END);
    }
    add_stop(&mut page, view, stop);
    page.say_all(warnings(run));
    add_proposals(&mut page, run);
    add_ticket(&mut page, view, has_summary);
    page.say(if has_summary { "## Reports" } else { "## Spec" });
    let listed =
        Artifact::ALL.into_iter().filter(|artifact| *artifact != Artifact::State && run.files().has(*artifact));
    page.say_all([listed.map(|artifact| format!("- {}", page.link(artifact))).collect::<Vec<_>>().join("\n")]);
    page.say_all(docs_note(run));
    add_reports(&mut page, run, stop);
    page.say_all(ledger(ticket));
    page.render()
}

/// Replaces only CAF's summary. A description from which a person has removed its end mark is left as it is.
fn with_new_summary(description: &str, view: RunView, stop: Option<&Stop>) -> String {
    let Some((earlier_summary, rest)) = description.split_once(SUMMARY_END) else { return description.into() };
    let (ticket, mut page) = (view.ticket, Page::for_pull(view));
    summary::add_to(&mut page, view.run);
    add_stop(&mut page, view, stop);
    if view.run.kind.fixes().is_none() {
        let mut notes = Page::for_pull(view);
        notes.say_all(warnings(view.run));
        add_proposals(&mut notes, view.run);
        let notes = notes.render();
        page.say_all((!notes.is_empty()).then(|| format!("{NOTES_START}\n\n{}", cut(&notes, LONGEST_NOTES))));
    } else {
        if stop.is_none() && ticket.drafted_by == Some(Drafter::Caf(Job::Pipeline)) {
            page.say("⏸️ **This is a Draft.** Earlier work on this branch has not passed every gate.");
            page.say(format!("**Next:** To finish that work, {}.", resume(ticket, true)));
        }
        // No reviewer runs for a fix of comments, so the last reviewer's warnings still hold.
        page.say_all(earlier_summary.find(NOTES_START).map(|start| earlier_summary[start..].trim_end().to_owned()));
    }
    cut(&format!("{}\n\n{SUMMARY_END}{rest}", page.render()), 65_000).trim_start().into()
}

fn add_stop(page: &mut Page, view: RunView, stop: Option<&Stop>) {
    if let Some(stop) = stop {
        page.say(format!("⏸️ **This is a Draft.** {}", stop_reason(stop)));
        page.say(format!("**Next:** {}", after_stop(view, stop, Reader::Description)));
    }
}

/// What a reader must not miss, though every gate counts as passed.
pub(super) fn warnings(run: &RunData) -> Vec<String> {
    let skipped = |skip: &Skip| {
        let gate = match skip.agent {
            Agent::Validator | Agent::Qa => "validation",
            Agent::Reviewer => "reviewer",
            _ => return None,
        };
        Some(format!("⚠️ **The {gate} gate was skipped** at the planner's request: {}", inline(&skip.reason, 300)))
    };
    let deferred = (run.current_review() == Some(&Review::Reported(Some(ReviewVerdict::Defer)))).then(|| {
        "⚠️ **A person must decide.** The reviewer's verdict is `DEFER`: read `review-notes.md` before merging.".into()
    });
    run.notes.skips.iter().filter_map(skipped).chain(deferred).collect()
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

/// The reports on this very code, and whatever else made the run stop.
fn add_reports(page: &mut Page, run: &RunData, stop: Option<&Stop>) {
    let joint = joint_verify_report(&run.notes.verify_reports, &run.notes.skips);
    page.fold_report(Artifact::VerifyReport, &joint.unwrap_or_default());
    add_gate_reports(page, run);
    if let Some(Stop::Setup(problem)) = stop {
        page.say(code_block(&problem.run.tail));
    }
}

pub(super) fn add_gate_reports(page: &mut Page, run: &RunData) {
    if let Some((artifact, text)) = run.gate_report() {
        page.fold_report(artifact, text);
    }
    if let Some(Review::Reported(_)) = run.current_review() {
        page.fold_report(Artifact::ReviewNotes, run.files().text(Artifact::ReviewNotes).unwrap_or_default());
    }
}

pub(super) fn add_proposals(page: &mut Page, run: &RunData) {
    let from_gate = run.gate_report().and_then(|(_, text)| GateReport::read(text).proposals);
    let from_implementers = run.parsed_verify_reports().into_iter().filter_map(|report| report.proposals);
    let undone = run.notes.spec_edits.iter().map(|(agent, artifact, diff)| {
        format!(
            "`{agent}` edited `{artifact}`, which only the planner may edit. The edit was undone:\n\n{}",
            code_block(diff)
        )
    });
    let from_writers: Vec<_> = match run.kind.fixes() {
        Some(fixes) => fixes.proposals.iter().cloned().collect(),
        None => from_implementers.collect(),
    };
    let proposals: Vec<_> = from_gate.into_iter().chain(from_writers).chain(undone).collect();
    if !proposals.is_empty() {
        page.say("Proposed Spec Changes: none of these is applied. A person decides.");
        page.quote(None, &proposals.join("\n\n"), "the reports".into());
    }
}

/// A pull request with only a spec must not close the ticket.
fn add_ticket(page: &mut Page, RunView { ticket, run, .. }: RunView, closes: bool) {
    let url = ticket
        .url
        .as_ref()
        .filter(|url| url.starts_with("http") && url.len() < 500 && !url.contains(['<', '>', ' ', '\n']));
    if ticket.is_from(&TrackerName::GITHUB) && closes {
        page.say(format!("Ticket: {}\n\nCloses #{}", ticket.key, ticket.key.number()));
    } else {
        page.say(format!("Ticket: {}{}", ticket.key, url.map(|url| format!(" (<{url}>)")).unwrap_or_default()));
    }
    page.quote(None, &ticket.description, "the ticket".into());
    let skipped = run
        .briefing
        .attachments
        .iter()
        .flatten()
        .filter_map(|stored| Some((&stored.name, stored.file.as_ref().err()?)));
    page.say_all(skipped.map(|(name, why)| {
        format!("⚠️ The agents did not get the attachment {}: {}.", code_span(name), inline(why, 300))
    }));
}

fn ledger(ticket: &TicketData) -> Option<String> {
    let row = |line: &LedgerLine| {
        let stage = line.agent.map_or("Set-up and checks", Agent::name);
        format!("| {stage} | {} | {} | {} |\n", line.runs, duration(line.took), line.cost)
    };
    let rows: String = ticket.ledger.iter().map(row).collect();
    let took = duration(ticket.ledger.iter().map(|line| line.took).sum());
    let head = "## Cost and time\n\n| Stage | Runs | Time | Cost |\n|---|--:|--:|--:|";
    (!rows.is_empty()).then(|| format!("{head}\n{rows}| **Total** | | **{took}** | **{}** |", ticket.total_cost()))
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
