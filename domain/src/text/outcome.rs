//! The comment that ends a run: what happened, what was kept, and the one thing to do next.

use super::markdown::{code_block, inline, prose};
use super::notes::{add_gate_reports, docs_note, warnings};
use super::page::{Page, lines};
use super::reason::{MESSAGE, publish_error};
use super::{Reader, blocked_reason, headline, refused_hosts, stop_reason, summary, wait_reason, what_next};
use crate::reports::{Question, excerpt};
use crate::state::{Ending, Overtaken, PublishError, RunData, RunKind, RunView, Stop, Wait};
use crate::{Agent, Artifact, Blocker, PauseCause, RunResult, SetupProblem, TicketKey, Timestamp};

/// The first line of the planner's questions. Comments after the last one are answers.
pub(crate) const CLARIFY_MARK: &str = "❓ CAF-CLARIFY";

const MOST_ASSUMED: usize = 5;

pub(crate) fn outcome(view: RunView, ending: &Ending) -> String {
    let (run, mut page) = (view.run, Page::for_comment(view));
    let (key, stop) = (&run.key, ending.stop.as_ref());
    // What went wrong comes first, since a notification shows little more.
    let (reason, second_reason) =
        match (stop.map(stop_reason), ending.error.as_ref().map(|error| publish_error(error, view.project))) {
            (Some(reason), error) => (reason, error),
            (None, Some(error)) => (error, Some("The work had passed every gate.".into())),
            (None, None) => (headline(view, ending), None),
        };
    page.say(match (ending.result(), stop) {
        (_, Some(Stop::Clarify(_))) => format!("{CLARIFY_MARK}\n\n**{key}:** {reason}"),
        (RunResult::Succeeded, _) if run.kind.is_auto_fix() => format!("🔧 **{key}:** {reason}"),
        (RunResult::Succeeded, _) => {
            format!("✅ **{key} is ready for review:** {}", pull_url(view).unwrap_or_default())
        }
        (RunResult::NeedsApproval, _) => format!("📝 **{key}:** {reason}"),
        (RunResult::Cancelled, _) => format!("🛑 **{key}:** {reason}"),
        (RunResult::Failed, _) if run.kind.is_review() => format!("❌ **The review of {key} stopped.** {reason}"),
        (RunResult::Failed, _) => format!("❌ **{key} stopped.** {reason}"),
        _ => format!("⏸️ **{key} needs a person.** {reason}"),
    });
    page.say_all(second_reason);
    match stop {
        Some(Stop::Clarify(open)) if open.is_empty() => {
            page.say(format!(
                "The planner marked no question as blocking, so look in {}.",
                page.link(Artifact::Requirements)
            ));
        }
        Some(Stop::Clarify(open)) => page.say(questions(open)),
        Some(Stop::Setup(SetupProblem { run, .. })) if !run.tail.trim().is_empty() => {
            page.say(code_block(run.tail.trim_end()));
        }
        _ => {}
    }
    if let Some(Stop::Clarify(_)) = stop {
        page.say_all(assumed(run));
    }
    page.say_all(ending.draft_refusal.as_ref().map(|why| {
        let state = if stop.is_some() {
            "could not be put back to Draft, so do not merge it"
        } else {
            "is still a Draft, so mark it ready by hand"
        };
        format!("⚠️ The {} {state}: {}", view.project.dialects.host.pull, inline(why, MESSAGE))
    }));
    if run.validation_passed().is_some() {
        page.say_all(summary::tally(run).into_iter().chain(summary::warnings(run)));
    }
    page.say_all(warnings(run).into_iter().chain(docs_note(run)));
    if ending.result() != RunResult::Succeeded {
        let refused = &run.notes.refused_hosts;
        page.say_all((!refused.is_empty()).then(|| refused_hosts(refused)));
        page.say_all((!run.kind.is_review()).then(|| format!("**Kept:** {}", kept(view, ending))));
        page.say_all(what_next(view, ending, Reader::Comment).map(|next| format!("**Next:** {next}")));
    }
    match stop {
        Some(Stop::Gate(failure)) => match failure.report {
            Some(report) => page.fold_report(report, &failure.details),
            None => page.quote(Some("What failed"), &failure.details, page.link(Artifact::Evidence)),
        },
        None if run.kind.is_auto_fix() && view.is_pushed() => {}
        // The reports say why the agents changed nothing.
        None if run.kind.is_auto_fix() => {
            run.notes.verify_reports.iter().for_each(|(_, report)| page.fold_report(Artifact::VerifyReport, report));
        }
        None if ending.error.is_none() => add_gate_reports(&mut page, run),
        _ => {}
    }
    page.render()
}

pub(crate) fn blocked(key: &TicketKey, blockers: &[Blocker]) -> String {
    format!("⏳ **{key} is waiting.** {} CAF starts the ticket once its blockers are closed.", blocked_reason(blockers))
}

pub(crate) fn parked(key: &TicketKey, agent: Agent, wait: Wait, until: Timestamp, said: &str) -> String {
    let next = match wait {
        Wait::Pause(PauseCause::AccountRefused) => format!(
            "The provider said: {}\n\nThe work so far is kept. **Next:** whoever runs CAF must renew the credential or add credit. \
             CAF keeps trying, and then continues by itself.",
            inline(said, MESSAGE)
        ),
        _ => format!(
            "The work so far is kept, and there is nothing to do: CAF tries again by itself at {}.",
            until.to_minute()
        ),
    };
    format!("⏳ **{key} is paused**, with `{agent}` next. {} {next}", wait_reason(wait))
}

pub(super) fn questions(open: &[Question]) -> String {
    lines(
        open.iter().map(|question| format!("- **{}** {}", inline(&question.id, 20), inline(&question.text, 2000))),
        40_000,
    )
}

/// The questions that stop nothing and have no answer, and the assumptions that hold the defaults taken for them.
pub(super) fn assumed(run: &RunData) -> Option<String> {
    let open = run.spec().questions.iter().filter(|question| !question.blocking && !question.answered);
    let open: Vec<_> = open.take(MOST_ASSUMED).cloned().collect();
    let spec = run.files().text(Artifact::Requirements).ok().filter(|_| !open.is_empty())?;
    let defaults = excerpt::section(spec, &["assumptions"]).into_iter().take(MOST_ASSUMED);
    let defaults: String = defaults.map(|assumption| format!("\n- {}", prose(&assumption.text, 400))).collect();
    Some(format!("**The planner took a default for these.** Say so if it is wrong.\n\n{}{defaults}", questions(&open)))
}

fn pull_url(view: RunView<'_>) -> Option<&str> {
    view.ticket.pull.as_ref().map(|pull| pull.url.as_str())
}

fn kept(view: RunView, ending: &Ending) -> String {
    let RunView { project, ticket, run, .. } = view;
    let branch = run.key.branch();
    let place = match (&ending.error, pull_url(view)) {
        (Some(PublishError::Conflict { branch: side, .. }), _) => {
            format!("CAF's commits are on `{side}`. `{branch}` is untouched.")
        }
        (Some(PublishError::Credential(_) | PublishError::TooLarge(_) | PublishError::Rewritten(_)), _) => {
            "CAF holds all the work.".into()
        }
        (Some(PublishError::Overtaken(Overtaken::AlreadyPushed)), _) => format!("The later work is on `{branch}`."),
        _ if ending.left_work_unpushed() => "CAF holds all the work, so no finished stage is paid for again.".into(),
        _ if matches!(ending.stop, Some(Stop::WorkLost(_))) => match run.remote {
            Some(_) => format!("Only what had been pushed to `{branch}` before."),
            None => "Nothing: no work had been pushed yet.".into(),
        },
        _ if !view.is_pushed() => "Nothing had been changed yet.".into(),
        (None, Some(url)) if url != branch => format!("The work is on `{branch}`, in {url}"),
        _ => format!("The work is on `{branch}`."),
    };
    match (&ending.stop, &run.kind) {
        (Some(Stop::Uncommittable(_)), _) => {
            format!("{place}\nWhat could not be committed stays in the worker's checkout.")
        }
        _ if ending.overtaken().is_some() => place,
        (_, RunKind::FixComments { .. }) => format!("{place}\nNo review comment counts as fixed."),
        _ if ending.left_work_unpushed() && run.remote.is_none() && !ticket.is_from_terminal(project) => {
            format!("{place}\nTo discard that work and start over, close the ticket, then make it ready again.")
        }
        _ => place,
    }
}
