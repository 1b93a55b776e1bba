//! Finds ready labels, closings and commands in the issues that were updated.

use caf_domain::{RepoName, Timestamp, Trigger};
use caf_ports::Result;
use serde::Deserialize;

use super::api::{Api, Call};
use super::comments::Place;
use super::feed::{Found, Source};
use super::note::Note;
use super::wire::{Issue, Label, Time, User};

/// Phrases of the system notes that record an edit.
const EDITS: [&str; 2] = ["changed the description", "changed title from"];

pub(super) struct Issues<'a> {
    pub api: &'a Api,
    pub repo: &'a RepoName,
    pub ready_label: &'a str,
}

#[derive(Deserialize)]
pub(super) struct LabelEvent {
    id: u64,
    action: String,
    created_at: Time,
    /// This and the next are `None` once they are deleted.
    user: Option<User>,
    label: Option<Label>,
}

impl LabelEvent {
    /// Who added the label, and when. `None` for a removal.
    pub fn addition(self) -> Option<(User, Timestamp)> {
        Some((self.user?, self.created_at.0)).filter(|_| self.action == "add")
    }
}

impl Api {
    /// Each time that the issue got or lost `label`, oldest first.
    pub async fn labellings(&self, issue: &Place, label: &str) -> Result<Vec<LabelEvent>> {
        let events = self.at("list the issue's label changes", issue, &["resource_label_events"]);
        let mut events = events.list::<LabelEvent>().await?;
        events.retain(|event| event.label.as_ref().is_some_and(|it| it.is(label)));
        events.sort_by_key(|event| event.id);
        Ok(events)
    }
}

impl Source for Issues<'_> {
    type Item = Issue;

    fn list(&self) -> Call<'_> {
        self.api.in_project("list the issues", self.repo, &["issues"]).with("issue_type", "issue")
    }

    fn stamp(issue: &Issue) -> (u64, Timestamp) {
        (issue.iid, issue.updated_at.0)
    }

    async fn triggers(&self, issue: &Issue, floor: Timestamp) -> Result<Found> {
        let (place, mut found) = (Place::issue(self.repo, issue.iid), Found::new());
        let labelling = self.labelling(issue, &place).await?.filter(|(_, at)| *at >= floor);
        let mut notes = Vec::new();
        if labelling.is_some() || issue.user_notes_count != Some(0) {
            let newest_first = self.api.at("list the comments", &place, &["notes"]).with("sort", "desc");
            notes = newest_first.list_while(|note: &Note| note.created_at.0 >= floor).await?;
        }
        if let Some((by, at)) = labelling {
            found.extend(self.ready(issue, &by, at, &notes).await?.map(|ready| (at, ready)));
        }
        for note in notes.iter().rev().filter(|note| note.is_comment() && note.is_command()) {
            let trigger = note.on_issue(self.repo, issue, self.api.is_bot(&note.author).await?);
            found.extend(trigger.map(|trigger| (note.created_at.0, trigger)));
        }
        found.extend(issue.is_closed().then(|| (issue.closed_at().0, issue.closed(self.repo))));
        Ok(found)
    }
}

impl Issues<'_> {
    /// Who last gave the issue the ready label, and when. `None` if it has lost the label or is closed.
    async fn labelling(&self, issue: &Issue, place: &Place) -> Result<Option<(User, Timestamp)>> {
        if issue.is_closed() || !issue.has_label(self.ready_label) {
            return Ok(None);
        }
        Ok(self.api.labellings(place, self.ready_label).await?.pop().and_then(LabelEvent::addition))
    }

    /// The label approves the text as it then stood, and only Premium keeps old texts. So the issue starts with its
    /// present text, unless somebody who is no writer has changed that since.
    async fn ready(&self, issue: &Issue, by: &User, at: Timestamp, notes: &[Note]) -> Result<Option<Trigger>> {
        let is_edit = |note: &&Note| note.system && EDITS.iter().any(|phrase| note.body.contains(phrase));
        for edit in notes.iter().filter(is_edit).filter(|edit| edit.created_at.0 >= at && edit.author.id != by.id) {
            if !self.api.is_writer(self.repo, edit.author.id).await? {
                tracing::warn!(
                    "Polling does not start {}#{}, since {} edited it after it was labelled. Label it again.",
                    self.repo.path(),
                    issue.iid,
                    edit.author.username
                );
                return Ok(None);
            }
        }
        Ok(Some(issue.labelled(self.repo, by, at)))
    }
}
