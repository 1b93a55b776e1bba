//! What a run tells the history for people to read: its links, spec, reports, evidence and upshot.

use super::Context;
use super::case::Case;
use super::closing::Ending;
use super::stages::fix::FixAnswer;
use super::stop::Stop;
use crate::reports::FixStatus;
use crate::text::markdown::cut;
use crate::{Artifact, EventKind, FixScope, Job, Origin, Project, ReviewResult, RunDetails, RunId, UniqueId, text};

const LONGEST_DOCUMENT: usize = 64 << 10;
const MOST_QUESTIONS: usize = 10;

impl Case {
    pub(super) fn origin(&self) -> Origin {
        let pull = self.record.pull.as_ref();
        Origin {
            id: (self.job != Job::Pipeline).then(|| RunId::pull_job(self.id)),
            ticket_url: self.record.url.clone(),
            pull_number: pull.map(|pull| pull.number),
            pull_url: pull.map(|pull| pull.url.clone()),
            scoped: matches!(self.fixes.scope, FixScope::Scoped { .. }),
            imported: None,
        }
    }

    /// Emits the documents and the evidence that differ from what the history has.
    pub(super) fn show_changes(&mut self, cx: &mut Context) {
        for file in Artifact::ALL.into_iter().filter(|file| !matches!(file, Artifact::Evidence | Artifact::State)) {
            let text = self.files().text(file).ok().map(bounded);
            if self.is_news(file, text.as_deref()) {
                cx.emit(EventKind::Filed { file, text });
            }
        }
        if let Some(table) = text::evidence_table(self)
            && self.is_news(Artifact::Evidence, serde_json::to_string(&table).ok().as_deref())
        {
            cx.emit(EventKind::Examined(table));
        }
    }

    pub(super) fn upshot(&self, ending: &Ending, project: &Project) -> RunDetails {
        let questions = if let Some(Stop::Clarify(open)) = &ending.stop { &open[..] } else { &[] };
        let questions = questions.iter().take(MOST_QUESTIONS);
        let is_fixed = self.job == Job::Fix && ending.stop.is_none() && ending.trouble.is_none();
        let place = if self.record.issue.is_some() { "comment on the ticket" } else { "comment on the pull request" };
        RunDetails {
            next_step: text::what_next(self, ending, project).map(|next| next.replace("comment here", place)),
            questions: questions.map(|asked| format!("{}: {}", cut(&asked.id, 20), cut(&asked.text, 400))).collect(),
            pull_number: self.record.pull.as_ref().map(|pull| pull.number),
            unpublished: ending.trouble.is_some(),
            criteria: text::criteria_count(self),
            review: if is_fixed { Some(self.fix_result()) } else { self.posted_review },
        }
    }

    fn fix_result(&self) -> ReviewResult {
        let with = |status| {
            let has_it =
                |(_, answer): &(_, FixAnswer)| matches!(answer, FixAnswer::Logged(entry) if entry.status == status);
            self.fixes.answers().filter(has_it).count() as u32
        };
        let (fixed, not_applicable) = (with(FixStatus::Fixed), with(FixStatus::NotApplicable));
        ReviewResult::Fix { fixed, skipped: self.fixes.items.len() as u32 - fixed - not_applicable, not_applicable }
    }

    fn is_news(&mut self, file: Artifact, text: Option<&str>) -> bool {
        match text.map(UniqueId::derive) {
            Some(digest) => self.record.shown.insert(file, digest) != Some(digest),
            None => self.record.shown.remove(&file).is_some(),
        }
    }
}

fn bounded(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(LONGEST_DOCUMENT)) {
        (all, "") => all.into(),
        (start, rest) => format!("{start}\n\n[{} more bytes are on the branch]\n", rest.len()),
    }
}
