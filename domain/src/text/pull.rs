//! A pull request's title, and CAF's part of its description.

use super::advice::{Reader, after_stop, resume};
use super::markdown::{block_quote, code_block, code_span, cut, inline, prose};
use super::notes::{self, joint_verify_report};
use super::page::{Page, lines};
use super::rewrite::{Description, Frame};
use super::{evidence, ledger, outcome, pictures, stop_reason, summary, template, warnings};
use crate::reports::{Criterion, Passage, ReviewVerdict, Verify, excerpt};
use crate::state::{Docs, Drafter, Ending, GateFailure, RunData, RunView, Stop};
use crate::{Agent, Artifact, Gate, Job};

/// Of each thing that is quoted unfolded.
const MOST_PASSAGES: usize = 5;

pub(crate) fn pull_title(view: RunView) -> String {
    let title = template::filled(&view.project.policy.pull_title, view.ticket, &template::subject(view));
    cut(&title, view.project.dialects.host.most_title_chars).trim_end().into()
}

pub(crate) fn description(view: RunView, ending: &Ending) -> Description {
    let run = view.run;
    let (stop, has_code) = (ending.stop.as_ref(), ending.is_past_planning(&run.kind));
    let (frame, mut page) = (Frame::of(view), Page::for_description(view));
    add_state(&mut page, view, stop);
    page.say_all([quoted(view.what_and_why())]);
    add_warnings(&mut page, run);
    if has_code {
        summary::add_criteria(&mut page, run);
        page.say_all(pictures::table(&page, run));
        page.say_all(review(run));
    } else {
        add_spec(&mut page, run);
    }
    page.say_all(outcome::assumed(run));
    page.say_closing(closing_line(&page, view, has_code));
    add_folds(&mut page, view, stop);
    page.say_all(ledger::table(view));
    frame.around(page)
}

fn add_state(page: &mut Page, view @ RunView { ticket, run, .. }: RunView, stop: Option<&Stop>) {
    if let Some(stop) = stop {
        page.say(format!("⏸️ **This is a Draft.** {}", stop_reason(stop)));
        // Other gates' reasons are in the table or the review.
        if let Stop::Gate(GateFailure { gate: Gate::Implementation, report: Some(_), details, .. }) = stop {
            let said = quoted(or_else(excerpt::section(details, &["notes"]), || excerpt::prose(details)));
            page.say_all((!said.is_empty()).then(|| block_quote(&said)));
        }
        page.say(format!("**Next:** {}", after_stop(view, stop, Reader::Description)));
    } else if run.kind.fixes().is_some() && ticket.drafted_by == Some(Drafter::Caf(Job::Pipeline)) {
        page.say("⏸️ **This is a Draft.** Earlier work on this branch has not passed every gate.");
        page.say(format!("**Next:** To finish that work, {}.", resume(view.project, ticket)));
    }
}

fn add_warnings(page: &mut Page, run: &RunData) {
    page.say_all(summary::warnings(run).into_iter().chain(warnings::of_paths(&run.snapshot.changed)));
    page.say_all(notes::warnings(run));
    let is_documented = matches!(run.verdicts.docs, Some(Docs::Written { .. })) && run.notes.undone_docs.is_empty();
    page.say_all(notes::docs_note(run).filter(|_| !is_documented).map(|note| format!("⚠️ {note}")));
    let attachments = run.briefing.attachments.iter().flatten();
    page.say_all(attachments.filter_map(|stored| {
        let why = prose(stored.file.as_ref().err()?, 300);
        Some(format!("⚠️ The agents did not get the attachment {}: {why}.", code_span(&stored.name)))
    }));
    notes::add_proposals(page, run, false);
}

/// What a person is asked to approve.
fn add_spec(page: &mut Page, run: &RunData) {
    let item = |Criterion { id, text, verify }: &Criterion| {
        let how = match verify {
            Verify::Test(_) => "a test",
            Verify::Command { .. } => "a command",
            Verify::Manual => "a person",
            Verify::Unstated => "the validator",
        };
        format!("- **{}** {} *Checked by {how}.*", inline(id, 20), prose(text, 400))
    };
    let spec = run.files().text(Artifact::Requirements).unwrap_or_default();
    let scope = quoted(excerpt::section(spec, &["scope"]));
    let criteria = lines(run.spec().criteria.iter().map(item), 20_000);
    for (heading, text) in [("Scope", scope), ("Acceptance criteria", criteria)] {
        page.say_all((!text.is_empty()).then(|| format!("## {heading}\n\n{text}")));
    }
}

/// The reviewer's verdict, its reason, and what it found.
fn review(run: &RunData) -> Option<String> {
    let (verdict, text) = notes::review(run)?;
    let verdict = match verdict? {
        ReviewVerdict::Approve => "approved",
        ReviewVerdict::ChangesRequested => "requested changes",
        ReviewVerdict::Defer => "left the decision to a person",
    };
    let when = if run.current_review().is_none() { ", before the latest fix" } else { "" };
    let mut reason = excerpt::section(text, &["verdict rationale", "rationale"]);
    // A finding names its place in the code.
    let findings = or_else(excerpt::section(text, &["for developer"]), || {
        let remarks = excerpt::section(text, &["security audit", "qualitative review", "findings"]).into_iter();
        remarks.filter(|remark| remark.is_item && remark.text.contains('`')).collect()
    });
    if reason.is_empty() && findings.is_empty() {
        reason = excerpt::prose(text);
    }
    let said = quoted(reason.into_iter().take(2).chain(findings).collect());
    Some(format!("## Review\n\n`{}` **{verdict}**{when}.\n\n{}", Agent::Reviewer, block_quote(&said)).trim_end().into())
}

/// A pull request with only a spec must not close the ticket.
fn closing_line(page: &Page, RunView { project, ticket, run, .. }: RunView, closes: bool) -> String {
    let is_plain = |url: &&String| url.starts_with("http") && url.len() < 500 && !url.contains(['<', '>', ' ', '\n']);
    let link = match ticket.url.as_ref().filter(is_plain) {
        _ if ticket.tracker(project).closes_by_number && closes => format!(" · Closes #{}", ticket.key.number()),
        Some(url) => format!(" (<{url}>)"),
        None => String::new(),
    };
    let spec = Artifact::SPEC.into_iter().filter(|artifact| run.files().has(*artifact));
    let spec: String = spec.map(|artifact| format!(" · {}", page.short_link(artifact))).collect();
    format!("Ticket: {}{link}{spec}", ticket.key)
}

/// The logs and reports on this very code, and whatever else made the run stop.
fn add_folds(page: &mut Page, RunView { ticket, run, .. }: RunView, stop: Option<&Stop>) {
    if let Some(found) = run.current_evidence().filter(|evidence| !evidence.findings.is_empty()) {
        page.quote(Some("What CAF ran, and its output"), &evidence::all(found), page.link(Artifact::Evidence));
    }
    if let Some(Stop::Setup(problem)) = stop {
        page.quote(Some("The output of the set-up"), &code_block(&problem.run.tail), format!("`caf logs {}`", run.key));
    }
    let joint = joint_verify_report(&run.notes.verify_reports, &run.notes.skips);
    let on_branch = run.files().text(Artifact::VerifyReport).unwrap_or_default();
    page.fold_report(Artifact::VerifyReport, joint.as_deref().unwrap_or(on_branch));
    notes::add_gate_reports(page, run);
    page.quote(Some("The ticket"), &ticket.description, "the ticket".into());
}

/// An agent's words, as paragraphs and list items that can do nothing but be read.
fn quoted(passages: Vec<Passage>) -> String {
    let (mut text, mut after_item) = (String::new(), false);
    for Passage { is_item, text: words } in passages.iter().take(MOST_PASSAGES) {
        text += if *is_item && after_item { "\n" } else { "\n\n" };
        text.extend([if *is_item { "- " } else { "" }, &prose(words, 600)]);
        after_item = *is_item;
    }
    let more = if passages.len() > MOST_PASSAGES { " *(and more)*" } else { "" };
    text.trim_start().to_owned() + more
}

fn or_else(found: Vec<Passage>, otherwise: impl FnOnce() -> Vec<Passage>) -> Vec<Passage> {
    if found.is_empty() { otherwise() } else { found }
}
