use async_trait::async_trait;
use caf_domain::{Comment, CommentId, Failure, Issue, PullThread, Thread, Timestamp, UniqueId, Voice};
use caf_ports::{Clock, Comments, Result, SystemClock};
use serde::{Deserialize, Serialize};

use super::{Local, State};

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    thread: Thread,
    /// `None` for the user's own comments.
    posted_as: Option<UniqueId>,
    pub comment: Comment,
}

impl State {
    pub(super) fn add_comment(&mut self, thread: Thread, posted_as: Option<UniqueId>, body: &str) -> Comment {
        self.comments_made += 1;
        let (author, voice) = if posted_as.is_some() { ("caf", Voice::Caf) } else { (Local::PERSON, Voice::Person) };
        // An answer is later than its question, even within one millisecond.
        let earliest = Timestamp(self.comments.last().map_or(0, |last| last.comment.at.0 + 1));
        let (id, at) = (CommentId(self.comments_made.to_string()), SystemClock.now().max(earliest));
        let comment = Comment { id, author: author.into(), voice, body: body.into(), at };
        self.comments.push(Entry { thread, posted_as, comment: comment.clone() });
        comment
    }
}

/// An issue or a pull request's thread.
trait Place: Sync {
    fn thread(&self) -> Thread;
}

impl Place for Issue {
    fn thread(&self) -> Thread {
        Thread::Issue(self.clone())
    }
}

impl Place for PullThread {
    fn thread(&self) -> Thread {
        Thread::Pull(self.clone())
    }
}

#[async_trait]
impl<P: Place> Comments<P> for Local {
    async fn list(&self, place: &P) -> Result<Vec<Comment>> {
        let (state, thread) = (self.state(), place.thread());
        Ok(state.comments.iter().filter(|entry| entry.thread == thread).map(|entry| entry.comment.clone()).collect())
    }

    async fn post(&self, place: &P, id: UniqueId, body: &str) -> Result<CommentId> {
        Ok(self.state().add_comment(place.thread(), Some(id), body).id)
    }

    async fn find(&self, place: &P, id: UniqueId) -> Result<Vec<CommentId>> {
        let (state, thread) = (self.state(), place.thread());
        let posted = state.comments.iter().filter(|entry| entry.thread == thread && entry.posted_as == Some(id));
        Ok(posted.map(|entry| entry.comment.id.clone()).collect())
    }

    async fn edit(&self, _place: &P, comment: &CommentId, _id: UniqueId, body: &str) -> Result<()> {
        let mut state = self.state();
        let entry = state.comments.iter_mut().find(|entry| entry.comment.id == *comment);
        entry.ok_or_else(|| Failure::refused(format!("There is no comment {comment}")))?.comment.body = body.into();
        Ok(())
    }

    async fn delete(&self, _place: &P, comment: &CommentId) -> Result<()> {
        self.state().comments.retain(|entry| entry.comment.id != *comment);
        Ok(())
    }

    async fn is_writer(&self, _place: &P, person: &str) -> Result<bool> {
        Ok(person == Self::PERSON)
    }
}
