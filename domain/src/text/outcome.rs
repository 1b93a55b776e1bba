//! The comment that ends a run: what happened, what was kept, and the one thing to do next.

use super::markdown::{code_block, inline};
use super::page::{Page, lines};
use super::pull::{add_gate_reports, docs_note, warnings};
use super::reason::{MESSAGE, trouble};
use super::{blocked_reason, headline, stop_reason, summary, wait_reason, what_next};
use crate::machine::case::Case;
use crate::machine::closing::{Ending, Trouble};
use crate::machine::stop::Stop;
use crate::machine::turn::Wait;
use crate::reports::Question;
use crate::{Artifact, Blocker, Job, PauseCause, Project, RunResult, SetupProblem, TicketKey, Timestamp, TrackerName};

/// The first line of the planner's questions. Comments after the last one are answers.
pub(crate) const CLARIFY_MARK: &str = "❓ CAF-CLARIFY";

pub(crate) fn outcome(case: &Case, ending: &Ending, project: &Project) -> String {
    let mut page = Page::for_comment(case, project);
    let (key, stop) = (case.key(), ending.stop.as_ref());
    // What went wrong comes first, since a notification shows little more.
    let (reason, sequel) = match (stop.map(stop_reason), ending.trouble.as_ref().map(trouble)) {
        (Some(reason), trouble) => (reason, trouble),
        (None, Some(trouble)) => (trouble, Some("The work had passed every gate.".into())),
        (None, None) => (headline(case, ending), None),
    };
    page.say(match (ending.result(), stop) {
        (_, Some(Stop::Clarify(_))) => format!("{CLARIFY_MARK}\n\n**{key}:** {reason}"),
        (RunResult::Succeeded, _) if case.errand.is_some() => format!("🔧 **{key}:** {reason}"),
        (RunResult::Succeeded, _) => {
            format!("✅ **{key} is ready for review:** {}", pull_url(case).unwrap_or_default())
        }
        (RunResult::NeedsApproval, _) => format!("📝 **{key}:** {reason}"),
        (RunResult::Cancelled, _) => format!("🛑 **{key}:** {reason}"),
        (RunResult::Failed, _) if case.job == Job::Review => format!("❌ **The review of {key} stopped.** {reason}"),
        (RunResult::Failed, _) => format!("❌ **{key} stopped.** {reason}"),
        _ => format!("⏸️ **{key} needs a person.** {reason}"),
    });
    page.say_all(sequel);
    match stop {
        Some(Stop::Clarify(open)) if open.is_empty() => {
            page.say(format!("It marked no question as blocking, so look in {}.", page.link(Artifact::Requirements)));
        }
        Some(Stop::Clarify(open)) => page.say(questions(open)),
        Some(Stop::Setup(SetupProblem { run, .. })) if !run.tail.trim().is_empty() => {
            page.say(code_block(run.tail.trim_end()));
        }
        _ => {}
    }
    page.say_all(ending.draft_refusal.as_ref().map(|why| {
        let state = if stop.is_some() {
            "could not be put back to Draft, so do not merge it"
        } else {
            "is still a Draft, so mark it ready by hand"
        };
        format!("⚠️ The pull request {state}: {}", inline(why, MESSAGE))
    }));
    if case.validation_passed().is_some() {
        page.say_all(summary::tally(case).into_iter().chain(summary::warnings(case)));
    }
    page.say_all(warnings(case).into_iter().chain(docs_note(case)));
    if ending.result() != RunResult::Succeeded {
        page.say_all((case.job != Job::Review).then(|| format!("**Kept:** {}", kept(case, ending))));
        page.say_all(what_next(case, ending, project).map(|next| format!("**Next:** {next}")));
    }
    match stop {
        Some(Stop::Gate(setback)) => match setback.report {
            Some(report) => page.fold_report(report, &setback.details),
            None => page.quote(Some("What failed"), &setback.details, page.link(Artifact::Evidence)),
        },
        None if case.errand.is_some() => {
            let said = case.verify_reports.iter().filter(|_| !case.is_pushed());
            said.for_each(|(_, report)| page.fold_report(Artifact::VerifyReport, report));
        }
        None if ending.trouble.is_none() => add_gate_reports(&mut page, case),
        _ => {}
    }
    page.render()
}

pub(crate) fn blocked(key: &TicketKey, blockers: &[Blocker]) -> String {
    format!("⏳ **{key} is waiting.** {} CAF starts by itself once no open ticket blocks it.", blocked_reason(blockers))
}

pub(crate) fn parked(key: &TicketKey, wait: Wait, until: Timestamp, said: &str) -> String {
    let next = match wait {
        Wait::Hold(PauseCause::AccountRefused) => format!(
            "It said: {}\n\nThe work so far is kept. **Next:** whoever runs CAF renews the credential or tops the account up. \
             CAF keeps trying, and then goes on by itself.",
            inline(said, MESSAGE)
        ),
        _ => format!(
            "The work so far is kept, and there is nothing to do: CAF tries again by itself at {}.",
            until.to_minute()
        ),
    };
    format!("⏳ **{key} is paused.** {} {next}", wait_reason(wait))
}

pub(super) fn questions(open: &[Question]) -> String {
    lines(
        open.iter().map(|question| format!("- **{}** {}", inline(&question.id, 20), inline(&question.text, 2000))),
        40_000,
    )
}

fn pull_url(case: &Case) -> Option<&str> {
    case.record.pull.as_ref().map(|pull| pull.url.as_str())
}

fn kept(case: &Case, ending: &Ending) -> String {
    let branch = case.key().branch();
    let place = match (&ending.trouble, pull_url(case)) {
        (Some(Trouble::Conflict { branch: side, .. }), _) => {
            format!("CAF's commits are on `{side}`. `{branch}` is untouched.")
        }
        (Some(Trouble::Credential(_) | Trouble::TooLarge(_)), _) => "CAF holds all the work.".into(),
        _ if ending.left_work_unpushed() => "CAF holds all the work, so no finished stage is paid for again.".into(),
        _ if matches!(ending.stop, Some(Stop::WorkLost(_))) => match case.remote {
            Some(_) => format!("Only what had been pushed to `{branch}` before."),
            None => "Nothing: no work had been pushed yet.".into(),
        },
        _ if !case.is_pushed() => "Nothing had been changed yet.".into(),
        (None, Some(url)) if url != branch => format!("The work is on `{branch}`, in {url}"),
        _ => format!("The work is on `{branch}`."),
    };
    match (&ending.stop, case.job) {
        (Some(Stop::Unfaithful(_)), _) => {
            format!("{place}\nWhat could not be committed stays in the worker's checkout.")
        }
        (_, Job::Fix) => format!("{place}\nNo review comment counts as fixed."),
        _ if ending.left_work_unpushed() && case.remote.is_none() && !case.record.is_from(&TrackerName::LOCAL) => {
            format!("{place}\nClosing the ticket gives that work up, and making it ready after that starts over.")
        }
        _ => place,
    }
}
