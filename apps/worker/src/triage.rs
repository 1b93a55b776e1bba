//! Moves triggers from the queue to a ticket's inbox, after checking the sender's permission and finding the ticket.
//! Triage has its own tasks, so it never waits for an agent.

use std::time::Duration;

use caf_domain::triage::{CANCEL_PATIENCE, Decision, Lane, Lookups, Pulls, Sender, only_stops};
use caf_domain::{FailureKind, InboxEntry, Post, PullRequest, Request, TicketKey, Trigger, UniqueId};
use caf_ports::{Delivery, Result, append_and_wake};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, debug, error, info, warn};

use crate::Worker;
use crate::comments::CommentThread;
use crate::dispatch::{ERROR_BACKOFF, make_room, reap};

/// How many of a lane's triggers are handled at once. They share their writes to the disk, and one slow service does not
/// hold up another's. GitHub allows 100 requests at once.
const AT_ONCE: usize = 64;
/// For the closing of a ticket that CAF has never saved. If that starts meanwhile, it finds the closing in its inbox.
const IDLE_CLOSING_WAITS: Duration = Duration::from_secs(3);
/// A reaction is not worth holding up the lane for.
const ACKNOWLEDGE_WITHIN: Duration = Duration::from_secs(2);
/// How long a queued trigger is postponed at a time while the kill switch is on.
const WHILE_SWITCHED_OFF: Duration = Duration::from_mins(1);

impl Worker {
    pub(crate) async fn triage(&self) {
        tokio::join!(self.triage_lane(Lane::Stops), self.triage_lane(Lane::Others));
    }

    async fn triage_lane(&self, lane: Lane) {
        let mut tasks = JoinSet::new();
        loop {
            make_room(&mut tasks, AT_ONCE).await;
            match self.ports.queue.next_delivery(lane).await {
                Ok(delivery) => {
                    self.begin(delivery, &mut tasks);
                    reap(&mut tasks);
                    // If this fails, so does the next wait, which reports it.
                    let more = self.ports.queue.more_deliveries(lane, AT_ONCE - tasks.len()).await;
                    more.into_iter().flatten().for_each(|delivery| self.begin(delivery, &mut tasks));
                }
                Err(error) => {
                    warn!(%error, "the queue cannot be read");
                    sleep(ERROR_BACKOFF).await;
                }
            }
        }
    }

    fn begin(&self, delivery: Delivery, tasks: &mut JoinSet<()>) {
        let (worker, span) = (self.clone(), tracing::info_span!("delivery", id = %delivery.id));
        tasks.spawn(async move { worker.settle(&delivery).await }.instrument(span));
    }

    async fn settle(&self, delivery: &Delivery) {
        let again =
            if self.takes(&delivery.trigger) { self.try_route(delivery).await } else { Some(WHILE_SWITCHED_OFF) };
        let settled = match again {
            Some(delay) => self.ports.queue.postpone(delivery, delay).await,
            None => self.ports.queue.finish(delivery).await,
        };
        if let Err(error) = settled {
            warn!(%error, "the delivery will come again");
        }
    }

    pub(crate) fn takes(&self, trigger: &Trigger) -> bool {
        self.settings.triggers_enabled || only_stops(trigger)
    }

    /// Routes the trigger. Returns the retry delay if that failed and should be retried.
    async fn try_route(&self, delivery: &Delivery) -> Option<Duration> {
        let failure = self.route(&delivery.trigger).await.err()?;
        let delay = self.settings.projects.retry_after(&failure, delivery.postponed + 1, self.now());
        match delay {
            Some(delay) => warn!(%failure, ?delay, "the trigger will be looked at again"),
            None => error!(%failure, "the trigger is dropped"),
        }
        delay
    }

    async fn look_up(&self, pulls: Pulls<'_>) -> Result<Vec<PullRequest>> {
        let (Pulls::Numbered(repo, _) | Pulls::AtTime(repo, ..) | Pulls::Into(repo, _)) = pulls;
        let host = self.ports.git_hosts.of(repo)?;
        match pulls {
            Pulls::Numbered(repo, number) => Ok(vec![host.pull(repo, number).await?]),
            Pulls::AtTime(repo, number, at) => {
                let pull = host.pull(repo, number).await?;
                let former = host.former_tip(repo, &pull.head_branch, at).await?;
                Ok(vec![PullRequest { head_commit: former.unwrap_or(pull.head_commit), ..pull }])
            }
            Pulls::Into(repo, branch) => host.open_pulls(repo, branch).await,
        }
    }

    /// Most closed tickets never were CAF's. Their closings are kept, since a trigger may still be on its way, but are
    /// left to the sweep: a flood of wake-ups would hold up the tickets that have work.
    async fn leave(&self, key: &TicketKey, entry: &InboxEntry) -> Result<bool> {
        let (store, queue) = (&*self.ports.store, &*self.ports.queue);
        if matches!(entry.request, Request::Closed { .. }) && matches!(store.load(key).await, Ok(None)) {
            return store.append(key, entry, self.now() + IDLE_CLOSING_WAITS).await;
        }
        append_and_wake(store, queue, key, entry, self.now()).await
    }

    async fn route(&self, trigger: &Trigger) -> Result<()> {
        let (ports, projects) = (&self.ports, &self.settings.projects);
        if let Err(reason) = projects.screen(trigger) {
            debug!(reason, "ignored");
            return Ok(());
        }
        let Lookups { sender, pulls, closed } = Lookups::of(trigger);
        let sender = sender
            .as_ref()
            .map(|sender| CommentThread::of(&sender.thread, ports).map(|place| (sender, place)))
            .transpose()?;
        let is_members_cancel = matches!(trigger, Trigger::MembersCancel(_));
        if let Some((sender, place)) = sender {
            let lookup = self.writers.includes(sender, place, self.now());
            let is_writer = match is_members_cancel {
                true => match timeout(CANCEL_PATIENCE, lookup).await {
                    Ok(Err(failure)) if failure.kind == FailureKind::Refused => return Err(failure),
                    answer => answer != Ok(Ok(false)),
                },
                false => lookup.await?,
            };
            if !is_writer {
                info!(person = sender.person, "ignored: no write permission");
                return Ok(());
            }
        }
        let confirmed = match trigger.repo().filter(|_| sender.is_some()) {
            Some(repo) => ports.git_hosts.of(repo)?.confirm(trigger.clone()).await?,
            None => Some(trigger.clone()),
        };
        let Some(trigger) = &confirmed else {
            debug!("ignored: its git host says that it is no trigger");
            return Ok(());
        };
        if let Some(issue) = closed {
            self.wake_blocked_by(issue).await?;
        }
        let decision = match pulls {
            Some(Pulls::Numbered(repo, number))
                if is_members_cancel && let Some(key) = self.ticket_of_pull(repo, number).await? =>
            {
                Decision::cancel_on_pull(key, repo, number)
            }
            Some(pulls) => projects.decide(trigger, &self.look_up(pulls).await?),
            None => projects.decide(trigger, &[]),
        };
        let source_id = trigger.source_id();
        match (decision, sender) {
            (Decision::Ask(requests), _) => {
                let mut is_new = false;
                for (key, request) in requests {
                    let entry = InboxEntry { source_id: source_id.clone(), request, asked_at: trigger.at() };
                    let is_added = self.leave(&key, &entry).await?;
                    is_new |= is_added && !matches!(entry.request, Request::TooLate { .. });
                }
                if let Some((Sender { comment: Some(comment), .. }, place)) = sender.filter(|_| is_new)
                    && let Ok(Err(error)) = timeout(ACKNOWLEDGE_WITHIN, place.acknowledge(comment)).await
                {
                    warn!(%error, "the command was taken, but not acknowledged");
                }
            }
            (Decision::Explain(body), Some((sender, place))) => {
                let post = Post { id: UniqueId::derive(&source_id), thread: sender.thread.clone(), body };
                place.post_once(&post, async { Ok(()) }).await?;
            }
            (Decision::Explain(_), None) => {}
        }
        Ok(())
    }
}
