//! Comments and ticket updates that wait to be sent. Each service has its own backoff, so that one's outage holds up
//! neither the run nor the other services.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use super::context::{Context, Ids};
use super::step::{Next, Outcome, Post, Step, TicketUpdate};
use crate::state::TicketData;
use crate::{CommentId, EventKind, Issue, Thread, Timestamp, TrackerName, UniqueId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outbox {
    ids: Ids,
    comments: VecDeque<QueuedComment>,
    /// Sent after the comments, which explain them.
    updates: VecDeque<(Issue, TicketUpdate)>,
    progress: Option<ProgressComment>,
    /// Only the services whose last call failed.
    backoffs: Vec<(Service, Backoff)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct QueuedComment {
    post: Post,
    /// An earlier try may have arrived, so the worker must look before it posts.
    maybe_sent: bool,
}

/// The one comment that a run keeps editing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct ProgressComment {
    post: Post,
    delivery: Delivery,
    /// `post` has text that is still to be sent.
    is_due: bool,
    /// The run is over. Only this last text is retried; an earlier one that fails is replaced by the next.
    is_final: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Delivery {
    Unsent,
    MaybeSent,
    Sent(CommentId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Service {
    GitHost,
    Tracker(TrackerName),
}

impl Service {
    fn of(thread: &Thread) -> Self {
        match thread {
            Thread::Issue(issue) => Self::Tracker(issue.tracker.clone()),
            Thread::Pull(_) => Self::GitHost,
        }
    }
}

impl Outbox {
    pub fn new(ids: Ids) -> Self {
        Self { ids, comments: VecDeque::new(), updates: VecDeque::new(), progress: None, backoffs: Vec::new() }
    }

    /// With no thread, the request came from a shell and nobody is told.
    pub fn comment(&mut self, thread: Option<Thread>, body: String) {
        if let Some(thread) = thread {
            // After a restore from a backup, the same count can come up for another text.
            let post = Post { id: UniqueId::derive(&format!("{}{body}", self.ids.next())), thread, body };
            self.comments.push_back(QueuedComment { post, maybe_sent: false });
        }
    }

    pub fn update_tracker(&mut self, ticket: &TicketData, update: TicketUpdate) {
        self.updates.extend(ticket.issue.clone().map(|issue| (issue, update)));
    }

    pub fn show_progress(&mut self, thread: Option<Thread>, body: String) {
        if let Some(progress) = self.progress.as_mut().filter(|progress| !progress.is_final) {
            progress.post.body = body;
            progress.is_due = true;
        } else {
            self.progress = thread.map(|thread| ProgressComment {
                post: Post { id: self.ids.next(), thread, body },
                delivery: Delivery::Unsent,
                is_due: true,
                is_final: false,
            });
        }
    }

    /// A run that never posted its progress does not do so now.
    pub fn end_progress(&mut self, body: String) {
        if let Some(progress) = self.progress.as_mut().filter(|progress| !progress.is_final) {
            progress.post.body = body;
            progress.is_due = progress.delivery != Delivery::Unsent;
            progress.is_final = true;
        }
    }

    /// The last worker was lost, perhaps while it was sending the first comment for any of the services.
    pub fn mark_maybe_sent(&mut self) {
        let mut seen = Vec::new();
        for comment in &mut self.comments {
            let service = Service::of(&comment.post.thread);
            comment.maybe_sent |= !seen.contains(&service);
            seen.push(service);
        }
        if let Some(progress) = self.progress.as_mut().filter(|progress| progress.is_due) {
            progress.mark_maybe_sent();
        }
    }

    /// The first step whose service is not backing off.
    pub fn next(&self, now: Timestamp) -> Next {
        let comments = self.comments.iter().map(|QueuedComment { post, maybe_sent }| {
            (Service::of(&post.thread), Step::Post { post: post.clone(), maybe_sent: *maybe_sent })
        });
        let updates = self.updates.iter().map(|(issue, update)| {
            (Service::Tracker(issue.tracker.clone()), Step::TellTracker(issue.clone(), update.clone()))
        });
        let progress = self.progress.iter().filter(|it| it.is_due).map(|it| (Service::of(&it.post.thread), it.step()));
        let mut waits = Vec::new();
        for (service, step) in comments.chain(updates).chain(progress) {
            let backoff = self.backoffs.iter().find(|(failed, _)| *failed == service);
            match backoff.and_then(|(_, backoff)| backoff.waits_until(now)) {
                Some(until) => waits.push(until),
                None => return Next::Do(step.into()),
            }
        }
        waits.into_iter().min().map_or(Next::AwaitInput, Next::SleepUntil)
    }

    pub fn update_ended(&mut self, issue: &Issue, outcome: Outcome, cx: &mut Context) {
        if self.will_retry(Service::Tracker(issue.tracker.clone()), &outcome, cx) {
            return;
        }
        if let Outcome::Failed(failure) = outcome {
            cx.emit(EventKind::UpdateLost { reason: failure.message });
        }
        if let Some(index) = self.updates.iter().position(|(queued, _)| queued == issue) {
            self.updates.remove(index);
        }
    }

    pub fn post_ended(&mut self, sent: &Post, outcome: Outcome, cx: &mut Context) {
        let Some(index) = self.comments.iter().position(|comment| comment.post.id == sent.id) else {
            return self.progress_ended(sent, outcome, cx);
        };
        if self.will_retry(Service::of(&sent.thread), &outcome, cx) {
            self.comments[index].maybe_sent = true;
            return;
        }
        if let Outcome::Failed(failure) = outcome {
            cx.emit(EventKind::CommentLost { reason: failure.message });
        }
        self.comments.remove(index);
    }

    fn progress_ended(&mut self, sent: &Post, outcome: Outcome, cx: &mut Context) {
        let Some(mut progress) = self.progress.take_if(|progress| progress.post.id == sent.id) else { return };
        let is_replaced_by_next = !progress.is_final && matches!(outcome, Outcome::Failed(_));
        progress.is_due = !is_replaced_by_next && self.will_retry(Service::of(&sent.thread), &outcome, cx);
        match outcome {
            Outcome::Posted(comment) => {
                // The worker may have found an earlier copy, with older text, and posted nothing.
                progress.is_due = progress.delivery == Delivery::MaybeSent || progress.post != *sent;
                progress.delivery = Delivery::Sent(comment);
            }
            Outcome::Failed(failure) if progress.is_final && !progress.is_due => {
                cx.emit(EventKind::UpdateLost { reason: failure.message });
            }
            _ => progress.mark_maybe_sent(),
        }
        self.progress = Some(progress);
    }

    /// Whether the call is to be made again. Starts, lengthens or ends the service's backoff.
    fn will_retry(&mut self, service: Service, outcome: &Outcome, cx: &Context) -> bool {
        if *outcome == Outcome::Interrupted {
            return true;
        }
        let earlier = self.backoffs.extract_if(.., |(failed, _)| *failed == service).next();
        let mut backoff = earlier.map(|(_, backoff)| backoff).unwrap_or_default();
        let retries = matches!(outcome, Outcome::Failed(failure) if backoff.retry_at(failure, cx).is_some());
        if retries {
            self.backoffs.push((service, backoff));
        }
        retries
    }
}

impl ProgressComment {
    fn step(&self) -> Step {
        let post = self.post.clone();
        match &self.delivery {
            Delivery::Sent(comment) => Step::EditComment { post, comment: comment.clone() },
            delivery => Step::Post { post, maybe_sent: *delivery == Delivery::MaybeSent },
        }
    }

    fn mark_maybe_sent(&mut self) {
        if self.delivery == Delivery::Unsent {
            self.delivery = Delivery::MaybeSent;
        }
    }
}
