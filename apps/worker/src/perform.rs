//! Turns each step into calls on the ports.

use caf_domain::view::Parts;
use caf_domain::{
    Baseline, Issue, IssueState, Listing, Outcome, Post, Present, Project, PullRequest, PullThread, Step, Submitted,
    Thread, TicketKey, TicketUpdate, UniqueId, Work,
};
use caf_ports::{CancellationToken, Checkpoint, GitHost, Result};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::warn;

use crate::checkout::Opened;
use crate::comments::CommentThread;
use crate::lease::HeldLease;
use crate::refusals::Refusals;
use crate::supervise::Meter;
use crate::{TICK, Worker};

/// How often to try a call whose failure is not reported to the ticket, which therefore cannot retry it.
const TRIES: usize = 4;

pub(crate) struct Performer<'a> {
    pub worker: &'a Worker,
    pub project: &'a Project,
    pub held: &'a HeldLease,
    pub meter: &'a Meter,
    pub refusals: Refusals,
    pub opened: Option<Opened>,
    last_diff: Option<UniqueId>,
    /// The latest results of the base's checks, which run in the background.
    pub baseline: watch::Sender<Option<Baseline>>,
}

impl<'a> Performer<'a> {
    pub fn new(worker: &'a Worker, project: &'a Project, held: &'a HeldLease, meter: &'a Meter) -> Self {
        Self {
            worker,
            project,
            held,
            meter,
            refusals: Refusals::default(),
            opened: None,
            last_diff: None,
            baseline: watch::Sender::new(None),
        }
    }

    pub fn key(&self) -> &'a TicketKey {
        &self.held.lease.key
    }

    pub async fn perform(&mut self, step: &Step, stop: &CancellationToken) -> Result<Outcome> {
        let (ports, repo) = (&self.worker.ports, &self.project.repo);
        let (host, held) = (self.host()?, self.held);
        let done = |()| Outcome::Done;
        held.confirm().await?;
        match step {
            Step::ReadRemote => {
                Ok(Outcome::RemoteRead(ports.workspace.remote_state(self.project, self.key()).await?.into()))
            }
            Step::Recheck(issue) => Ok(Outcome::Rechecked(self.recheck(issue.as_ref()).await?.into())),
            Step::ReadBlockers(issue) => self.worker.read_blockers(self.key(), issue).await.map(Outcome::Blockers),
            Step::ReadFailedJobs(commit) => host.failed_jobs(repo, commit).await.map(Outcome::FailedJobs),
            Step::FindConflicts(work) => {
                ports.workspace.conflicts(self.project, self.key(), work).await.map(Outcome::Conflicts)
            }
            Step::TellTracker(issue, TicketUpdate::Phase(phase)) => {
                ports.tracker(issue)?.show_phase(issue, *phase).await.map(done)
            }
            Step::TellTracker(issue, TicketUpdate::Pull { url, title }) => {
                ports.tracker(issue)?.link_pull(issue, url, title).await.map(done)
            }
            Step::InCheckout { run, work, op } => self.in_checkout(*run, work, op, stop).await,
            // The driver has waited.
            Step::AwaitBeside => Ok(Outcome::Done),
            Step::DiscardCheckouts { run } => {
                self.opened = None;
                self.worker.discard(self.project, *run).await.map(done)
            }
            Step::FindPull => self.find_pull().await.map(Outcome::Pull),
            Step::ReadPull { number } => Ok(Outcome::Pull(Some(host.pull(repo, *number).await?))),
            Step::OpenPull(wanted) => {
                let found = self.find_pull().await?;
                held.confirm().await?;
                Ok(Outcome::Pull(Some(match found {
                    Some(pull) => pull,
                    None => host.open_pull(repo, wanted).await?,
                })))
            }
            Step::SetBody { number, body } => host.set_body(repo, *number, body).await.map(done),
            Step::SetDraft { pull, draft } => host.set_draft(repo, pull, *draft).await.map(done),
            Step::SetStatus(status) => host.set_status(repo, status).await.map(done),
            Step::ReadComments(thread) => Ok(Outcome::Comments(self.read_comments(thread).await?.into())),
            Step::SubmitReview { number, id, review } => {
                if host.has_review(repo, *number, *id).await? {
                    return Ok(Outcome::Submitted(Submitted::Posted));
                }
                held.confirm().await?;
                host.submit_review(repo, *number, *id, review).await.map(Outcome::Submitted)
            }
            Step::Post { post, maybe_sent: false } => {
                CommentThread::of(&post.thread, ports)?.post(post).await.map(Outcome::Posted)
            }
            Step::Post { post, maybe_sent: true } => {
                CommentThread::of(&post.thread, ports)?.post_once(post, held.confirm()).await.map(Outcome::Posted)
            }
            Step::EditComment { post, comment } => {
                CommentThread::of(&post.thread, ports)?.edit(comment, post).await.map(done)
            }
        }
    }

    /// Bundles the work, with retries, because the next save deletes the previous checkpoint. Without a checkpoint the
    /// run can still go on, but only on this machine.
    pub async fn checkpoint(&self, work: Option<&Work>) -> Option<Checkpoint> {
        let (work, Opened { checkout, .. }) = work.zip(self.opened.as_ref())?;
        for _ in 0..TRIES {
            match checkout.bundle(work).await {
                Ok(bundle) => return Some(Checkpoint { head: work.head.clone(), bundle: bundle? }),
                Err(error) => warn!(%error, "no checkpoint was made"),
            }
            sleep(TICK).await;
        }
        None
    }

    /// For the run's page. Most steps leave the code, and so its diff, as it was.
    pub async fn keep_diff(&mut self, work: Option<&Work>) {
        if let Some((work, Opened { checkout, .. })) = work.zip(self.opened.as_ref())
            && work.head != work.base
            && let id = Some(Parts::diff_id(work))
            && id != self.last_diff
        {
            self.last_diff = id;
            self.worker.keep_diff(&**checkout, work).await;
        }
    }

    /// Deletes duplicates of a comment, with retries, because nothing will look for them later.
    pub async fn remove_copies(&self, post: &Post) {
        for _ in 0..TRIES {
            match async { CommentThread::of(&post.thread, &self.worker.ports)?.keep_first(post).await }.await {
                Ok(_) => return,
                Err(error) => warn!(%error, "a comment may be doubled"),
            }
            sleep(TICK).await;
        }
    }

    async fn recheck(&self, issue: Option<&Issue>) -> Result<Present> {
        let (ports, project, key) = (&self.worker.ports, self.project, self.key());
        let branch = async {
            let remote = ports.workspace.remote_state(project, key).await?;
            match &remote.branch {
                Some(branch) => Ok((ports.workspace.log(project, &branch.work.head).await?, remote)),
                None => Ok((Vec::new(), remote)),
            }
        };
        let pulls = async {
            match self.find_pull().await? {
                None => Ok((None, self.host()?.closed_pull(&project.repo, &key.branch()).await?)),
                open => Ok((open, None)),
            }
        };
        // A tracker's outage holds up no run. If the ticket is closed, a later poll says so.
        let ticket = async {
            let Some(issue) = issue else { return Result::Ok(IssueState::Open) };
            let state = async { ports.tracker(issue)?.state(issue).await }.await;
            Ok(state.inspect_err(|error| warn!(%error, "the ticket is taken to be open")).unwrap_or(IssueState::Open))
        };
        let ((commits, remote), (pull, closed_pull), ticket) = tokio::try_join!(branch, pulls, ticket)?;
        Ok(Present { remote, commits, pull, closed_pull, ticket })
    }

    async fn read_comments(&self, thread: &Thread) -> Result<Listing> {
        let (ports, mut listing) = (&self.worker.ports, Listing::default());
        let (host, place) = (self.host()?, CommentThread::of(thread, ports)?);
        let reviewed = async {
            let Thread::Pull(PullThread { repo, number, .. }) = thread else { return Ok(Default::default()) };
            tokio::try_join!(host.reviews(repo, *number), host.review_threads(repo, *number))
        };
        (listing.comments, (listing.reviews, listing.threads)) = tokio::try_join!(place.list(), reviewed)?;
        for author in listing.authors() {
            if place.is_writer(&author).await? {
                listing.writers.insert(author);
            }
        }
        Ok(listing)
    }

    async fn find_pull(&self) -> Result<Option<PullRequest>> {
        self.host()?.find_pull(&self.project.repo, &self.key().branch()).await
    }

    fn host(&self) -> Result<&'a dyn GitHost> {
        self.worker.ports.git_hosts.of(&self.project.repo)
    }
}
