//! What trusted people have said about a ticket, wherever they said it, and how much of it each agent has read.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::DiffPosition;
use crate::triage::Command;
use crate::{Agent, Comment, CommentId, Listing, Note, Thread, Timestamp, Voice};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// Oldest first.
    remarks: Vec<Remark>,
    /// Older remarks did not fit.
    is_cut: bool,
    /// The number of the remark that CAF learnt last.
    latest: u64,
    /// What `latest` was when each agent last finished a turn.
    read: BTreeMap<Agent, u64>,
    /// The same, for whichever agent last wrote the spec or the code.
    heeded: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    id: CommentId,
    /// Counts up in the order in which CAF learns of remarks. An edit gets a new one.
    number: u64,
    pub source: Source,
    pub author: String,
    pub text: String,
    at: Timestamp,
    /// For a comment in an inline thread.
    pub position: Option<DiffPosition>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Ticket,
    Pull,
    /// Said to the agents directly, or an answer of the ticket's author. It stays as it was given: a writer's resume
    /// vouched for that answer, and not for a later edit of it.
    Note,
}

impl Conversation {
    /// Beyond this, the oldest remarks are dropped.
    pub const MAX_BYTES: usize = 100_000;
    /// Roughly what a remark takes in a prompt, besides its text.
    const OVERHEAD: usize = 100;

    /// Replaces what was known of `thread`, so that edits and deletions count.
    pub fn update(&mut self, thread: &Thread, listing: &Listing) {
        let source = if matches!(thread, Thread::Issue(_)) { Source::Ticket } else { Source::Pull };
        let earlier = self.remarks.extract_if(.., |remark| remark.source == source);
        let earlier: HashMap<_, _> = earlier.map(|remark| ((remark.id, remark.text), remark.number)).collect();
        let noted: HashSet<_> = self.notes().map(|note| note.id.clone()).collect();

        let general = listing.trusted_comments().filter(|comment| !noted.contains(&comment.id));
        let general = general.chain(listing.trusted_reviews()).map(|comment| (comment.clone(), None));
        let inline = listing.trusted_threads().flat_map(|thread| {
            let position = DiffPosition { diff_hunk: String::new(), ..DiffPosition::of(&thread) };
            thread.comments.into_iter().map(move |comment| (comment, Some(position.clone())))
        });
        for (comment, position) in general.chain(inline).filter(|(comment, _)| comment.voice != Voice::Caf) {
            let remark = Remark { position, ..Remark::of(&comment, source) };
            let number = earlier.get(&(remark.id.clone(), remark.text.clone())).copied();
            self.push(remark, number);
        }
        self.fit();
    }

    pub fn add_note(&mut self, note: &Note) {
        let Note { id, author, text, at, .. } = note.clone();
        self.keep(Remark { id, number: 0, source: Source::Note, author, text, at, position: None });
    }

    pub fn add_answer(&mut self, answer: &Comment) {
        self.keep(Remark::of(answer, Source::Note));
    }

    /// For work that starts from nothing: no agent has read anything, and neither the old pull request nor the notes on
    /// the old work count.
    pub fn for_new_work(mut self) -> Self {
        self.remarks.retain(|remark| match remark.source {
            Source::Ticket => true,
            Source::Pull => false,
            Source::Note => remark.number > self.heeded,
        });
        Self { read: BTreeMap::new(), ..self }
    }

    /// `agent` has finished a turn whose prompt held all that is known now. With `heeds`, it could act on that.
    pub fn mark_read(&mut self, agent: Agent, heeds: bool) {
        self.read.insert(agent, self.latest);
        if heeds {
            self.heeded = self.latest;
        }
    }

    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Whether it came after `agent`'s last turn. Never for an agent that has had none.
    pub fn is_new_to(&self, agent: Agent, remark: &Remark) -> bool {
        self.read.get(&agent).is_some_and(|read| remark.number > *read)
    }

    /// Whether a note came after `agent`'s last turn.
    pub fn has_new_note_for(&self, agent: Agent) -> bool {
        self.notes().any(|note| self.is_new_to(agent, note))
    }

    /// Whether anybody has said something that the spec was written without.
    pub fn is_ahead_of_spec(&self) -> bool {
        let planned_with = self.read.get(&Agent::Planner).copied().unwrap_or_default();
        self.remarks.iter().any(|remark| remark.number > planned_with)
    }

    /// The notes that no planner or implementer has worked with yet.
    pub fn unheeded_notes(&self) -> impl Iterator<Item = &Remark> {
        self.notes().filter(|note| note.number > self.heeded)
    }

    pub fn has_unheeded_notes(&self) -> bool {
        self.unheeded_notes().next().is_some()
    }

    fn notes(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter().filter(|remark| remark.source == Source::Note)
    }

    fn keep(&mut self, note: Remark) {
        if !self.notes().any(|known| known.id == note.id) {
            // A listing may have brought the same comment first, and an agent may have heeded it since.
            let listed = self.remarks.extract_if(.., |known| known.id == note.id).last();
            self.push(note, listed.map(|listed| listed.number));
            self.fit();
        }
    }

    fn push(&mut self, remark: Remark, known_as: Option<u64>) {
        if !remark.text.is_empty() {
            self.latest += u64::from(known_as.is_none());
            self.remarks.push(Remark { number: known_as.unwrap_or(self.latest), ..remark });
        }
    }

    fn fit(&mut self) {
        self.remarks.sort_by_key(|remark| remark.at);
        let mut size = 0;
        let too_old = self.remarks.iter_mut().rposition(|remark| {
            remark.text.truncate(remark.text.floor_char_boundary(Self::MAX_BYTES - Self::OVERHEAD));
            size += remark.text.len() + Self::OVERHEAD;
            size > Self::MAX_BYTES
        });
        if let Some(last) = too_old {
            self.remarks.drain(..=last);
            self.is_cut = true;
        }
    }
}

impl Remark {
    fn of(comment: &Comment, source: Source) -> Self {
        let (id, author, text) = (comment.id.clone(), comment.author.clone(), Command::words_of(comment).into());
        Self { id, number: 0, source, author, text, at: comment.at, position: None }
    }
}
