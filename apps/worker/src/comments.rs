//! Comments in any thread, and posting each exactly once.

use caf_domain::{Comment, CommentId, Issue, Post, PullThread, Thread};
use caf_ports::{Comments, Result};

use crate::Ports;

/// A thread, with the port that serves it.
#[derive(Clone, Copy)]
pub(crate) enum CommentThread<'a> {
    Issue(&'a dyn Comments<Issue>, &'a Issue),
    Pull(&'a dyn Comments<PullThread>, &'a PullThread),
}

macro_rules! call {
    ($place:expr, $method:ident($($argument:expr),*)) => {
        match $place {
            CommentThread::Issue(port, place) => port.$method(place, $($argument),*).await,
            CommentThread::Pull(port, place) => port.$method(place, $($argument),*).await,
        }
    };
}

impl<'a> CommentThread<'a> {
    pub fn of(thread: &'a Thread, ports: &'a Ports) -> Result<Self> {
        match thread {
            Thread::Pull(pull) => Ok(Self::Pull(ports.git_hosts.of(&pull.repo)?, pull)),
            Thread::Issue(issue) => Ok(Self::Issue(ports.tracker(issue)?, issue)),
        }
    }

    pub async fn list(self) -> Result<Vec<Comment>> {
        call!(self, list())
    }

    pub async fn is_writer(self, person: &str) -> Result<bool> {
        call!(self, is_writer(person))
    }

    pub async fn acknowledge(self, comment: &CommentId) -> Result<()> {
        call!(self, acknowledge(comment))
    }

    pub async fn post(self, post: &Post) -> Result<CommentId> {
        call!(self, post(post.id, &post.body))
    }

    pub async fn edit(self, comment: &CommentId, post: &Post) -> Result<()> {
        call!(self, edit(comment, post.id, &post.body))
    }

    /// Posts the comment unless it is already in the thread. `may_write` is awaited between the lookup and the write.
    pub async fn post_once(self, post: &Post, may_write: impl Future<Output = Result<()>>) -> Result<CommentId> {
        if let Some(first) = self.keep_first(post).await? {
            return Ok(first);
        }
        may_write.await?;
        let posted = self.post(post).await?;
        // An earlier request may have been in flight all along, so check for a duplicate.
        Ok(self.keep_first(post).await?.unwrap_or(posted))
    }

    /// Deletes duplicates of the post, and returns the id of the first copy.
    pub async fn keep_first(self, post: &Post) -> Result<Option<CommentId>> {
        let mut copies = call!(self, find(post.id))?.into_iter();
        let first = copies.next();
        for later in copies {
            call!(self, delete(&later))?;
        }
        Ok(first)
    }
}
