//! What review and fix jobs post.

use super::markdown::inline;
use super::notes::add_proposals;
use super::page::{Page, lines};
use super::reason::path_span;
use super::summary;
use crate::reports::{FixStatus, ReviewVerdict};
use crate::state::{FixAnswer, FixItem, Fixes, RunView};
use crate::{Artifact, CommitId, FixScope};

pub(crate) fn review(view: RunView, verdict: ReviewVerdict, as_comment: bool) -> String {
    let (run, mut page) = (view.run, Page::for_pull(view));
    let reason = view.project.dialects.host.takes_no_verdict;
    let why = if as_comment { format!(" (posted as a comment, since {reason})") } else { String::new() };
    page.say(format!("Verdict: {}{why}", verdict.word().replace('_', " ")));
    page.quote(None, run.files().text(Artifact::ReviewNotes).unwrap_or_default(), format!("`caf logs {}`", run.key));
    page.render()
}

pub(crate) fn fix_reply(answer: &FixAnswer, commit: &CommitId) -> String {
    let (status, note) = status_and_note(answer, commit, 2000);
    format!("{status} — {note}")
}

/// `None` when replies started a job that found nothing open: nobody is waiting for a word.
pub(crate) fn fix_summary(view: RunView, fixes: &Fixes) -> Option<String> {
    let run = view.run;
    let (key, commit) = (&run.key, &run.snapshot.work.parent);
    if fixes.items.is_empty() {
        return fixes.scope.is_global().then(|| "There is nothing to fix: no writer's review comment is open.".into());
    }
    let mut page = Page::for_pull(view);
    let pushed = match fixes.changed_code {
        true => format!("The fix passed validation and is pushed as {commit}."),
        false => "No code was changed.".into(),
    };
    page.say(format!("🔧 **Review comments on {key}** ({} mode). {pushed}", mode(&fixes.scope)));
    let line = |(item, answer): (&FixItem, FixAnswer)| {
        let (status, note) = status_and_note(&answer, commit, 300);
        // A label tells where an inline comment is, but not which of the others is meant.
        let remark = if item.position.is_none() { item.comments.first() } else { None };
        let which = remark.map(|comment| format!(" “{}”", inline(&comment.body, 60))).unwrap_or_default();
        format!("- [{status}] {}{which}: {note}", path_span(&label(item)))
    };
    page.say(lines(fixes.answers().map(line), 40_000));
    page.say_all(
        (fixes.left_over > 0)
            .then(|| format!("{} more comments are waiting: comment `/caf-fix-review` again.", fixes.left_over)),
    );
    add_proposals(&mut page, run, true);
    if fixes.changed_code {
        page.say_all(summary::tally(run));
        page.say_all(run.files().has(Artifact::FixLog).then(|| format!("Log: {}", page.link(Artifact::FixLog))));
    }
    Some(page.render())
}

pub(super) fn mode(scope: &FixScope) -> &'static str {
    match scope {
        FixScope::Global => "global",
        FixScope::Scoped { .. } => "scoped",
    }
}

pub(super) fn label(item: &FixItem) -> String {
    item.position.as_ref().map_or("GENERAL".into(), |place| {
        let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("INLINE {}{line}", place.path.replace(['\n', '\r'], " "))
    })
}

fn status_and_note(answer: &FixAnswer, commit: &CommitId, max_chars: usize) -> (&'static str, String) {
    match answer {
        FixAnswer::Logged(entry) => {
            let note =
                Some(inline(&entry.note, max_chars)).filter(|note| !note.is_empty()).unwrap_or("No note.".into());
            (entry.status.word(), if entry.status == FixStatus::Fixed { format!("{note} ({commit})") } else { note })
        }
        FixAnswer::FixedWithNoChange => ("NOT DONE", "The agent reported this as fixed, but changed no code.".into()),
        FixAnswer::NotLogged => ("NOT DONE", "The agent's log does not mention this comment.".into()),
    }
}
