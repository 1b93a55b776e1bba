//! Comments and ticket updates on their way out. They have their own pacing, so a tracker's outage holds up no run.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::context::Ids;
use super::pacing::Pacing;
use super::record::Record;
use super::{Context, Next, Outcome, Post, Step, TicketUpdate};
use crate::{CommentId, EventKind, Issue, Thread, TicketPhase, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outbox {
    ids: Ids,
    posts: VecDeque<Post>,
    /// The first of `posts` may have arrived already.
    maybe_sent: bool,
    /// They go after the comments, which explain them.
    updates: VecDeque<(Issue, TicketUpdate)>,
    pacing: Pacing,
    progress: Option<Progress>,
}

/// The latest run's progress comment. An update that fails is not repeated: the next one replaces it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Progress {
    post: Post,
    comment: Option<CommentId>,
    maybe_sent: bool,
    outdated: bool,
    /// The run is over, so no next update will come, and this one is repeated until it arrives.
    last: bool,
}

impl Outbox {
    pub fn new(ids: Ids) -> Self {
        Self {
            ids,
            posts: VecDeque::new(),
            maybe_sent: false,
            updates: VecDeque::new(),
            pacing: Pacing::default(),
            progress: None,
        }
    }

    pub fn say(&mut self, thread: Option<Thread>, body: String) {
        if let Some(thread) = thread {
            self.posts.push_back(Post { id: self.ids.next(), thread, body });
        }
    }

    pub fn show_phase(&mut self, record: &Record, phase: TicketPhase) {
        self.tell_tracker(record, TicketUpdate::Phase(phase));
    }

    pub fn tell_tracker(&mut self, record: &Record, update: TicketUpdate) {
        self.updates.extend(record.issue.clone().map(|issue| (issue, update)));
    }

    pub fn show_progress(&mut self, thread: Option<Thread>, body: String) {
        match &mut self.progress {
            Some(progress) if !progress.last => (progress.post.body, progress.outdated) = (body, true),
            _ => {
                self.progress = thread.map(|thread| Progress {
                    post: Post { id: self.ids.next(), thread, body },
                    comment: None,
                    maybe_sent: false,
                    outdated: true,
                    last: false,
                });
            }
        }
    }

    /// A run that showed no progress gets no such comment now.
    pub fn end_progress(&mut self, body: String) {
        if let Some(progress) = self.progress.as_mut().filter(|progress| !progress.last) {
            progress.post.body = body;
            progress.outdated = progress.comment.is_some() || progress.maybe_sent;
            progress.last = true;
        }
    }

    /// Whatever was under way when the last worker was lost may have arrived.
    pub fn doubt(&mut self) {
        self.maybe_sent = !self.posts.is_empty();
        if let Some(progress) = &mut self.progress {
            progress.maybe_sent |= progress.outdated;
        }
    }

    pub fn next(&self, now: Timestamp) -> Next {
        let step = match (self.posts.front(), self.progress.as_ref().filter(|progress| progress.outdated)) {
            (Some(post), _) => Step::Post { post: post.clone(), maybe_sent: self.maybe_sent },
            _ if let Some((issue, update)) = self.updates.front() => Step::TellTracker(issue.clone(), update.clone()),
            (None, Some(Progress { post, comment: Some(comment), .. })) => {
                Step::EditComment { post: post.clone(), comment: comment.clone() }
            }
            (None, Some(Progress { post, maybe_sent, .. })) => {
                Step::Post { post: post.clone(), maybe_sent: *maybe_sent }
            }
            (None, None) => return Next::AwaitInput,
        };
        self.pacing.waits_until(now).map_or_else(|| Next::Do(step.into()), Next::SleepUntil)
    }

    pub fn apply_to_update(&mut self, outcome: &Outcome, cx: &mut Context) {
        if !is_to_repeat(outcome, true, &mut self.pacing, cx) {
            if let Outcome::Failed(failure) = outcome {
                cx.emit(EventKind::UpdateLost { reason: failure.message.clone() });
            }
            self.updates.pop_front();
        }
    }

    pub fn apply(&mut self, sent: &Post, outcome: Outcome, cx: &mut Context) {
        let progress = self.progress.as_mut().filter(|progress| progress.post.id == sent.id);
        let must_arrive = progress.as_ref().is_none_or(|progress| progress.last);
        let again = is_to_repeat(&outcome, must_arrive, &mut self.pacing, cx);
        match (progress, outcome) {
            (Some(progress), Outcome::Posted(comment)) => {
                // A copy that was found, not posted, holds an earlier text.
                progress.outdated = progress.maybe_sent || progress.post != *sent;
                progress.comment = Some(comment);
            }
            (Some(progress), outcome) => {
                progress.maybe_sent |= outcome != Outcome::Done;
                progress.outdated = again;
            }
            (None, _) if again => self.maybe_sent = true,
            (None, outcome) => {
                if let Outcome::Failed(failure) = outcome {
                    cx.emit(EventKind::CommentLost { reason: failure.message });
                }
                self.posts.pop_front();
                self.maybe_sent = false;
            }
        }
    }
}

fn is_to_repeat(outcome: &Outcome, must_arrive: bool, pacing: &mut Pacing, cx: &Context) -> bool {
    let again = match outcome {
        Outcome::Failed(failure) => must_arrive && pacing.retry_at(failure, cx).is_some(),
        outcome => *outcome == Outcome::Interrupted,
    };
    if !again {
        *pacing = Pacing::default();
    }
    again
}
