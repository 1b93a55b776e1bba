//! After a pause, the world may have moved. Before a run pays an agent or writes anything, and before an old trigger
//! starts one, the saved picture is held against the ticket, the pull request and the branches as they are now.

use std::mem;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::context::RunContext;
use crate::state::{Overtaken, RunData, RunKind, TicketData};
use crate::{ClosedPull, EventKind, IssueState, LoggedCommit, PullRequest, RemoteState, Timestamp, UniqueId, text};

/// A request that is older than this has waited, and may be out of date.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(10);

/// How things stand now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Present {
    pub remote: RemoteState,
    /// The latest commits of the ticket's branch.
    pub commits: Vec<LoggedCommit>,
    /// The branch's open pull request.
    pub pull: Option<PullRequest>,
    /// Its latest closed one, if none is open.
    pub closed_pull: Option<ClosedPull>,
    pub ticket: IssueState,
}

impl Present {
    fn is_ticket_closed(&self) -> bool {
        self.ticket == IssueState::Closed
    }

    /// Whether the work that was asked for at `since` has been dealt with in a way that the store does not know of, as
    /// after a restore from a backup.
    fn overtaken(&self, ticket: &TicketData, since: Timestamp) -> Option<Overtaken> {
        // Once it has a pull request, there is nothing left to keep secret.
        if self.ticket == IssueState::Confidential && self.pull.is_none() {
            return Some(Overtaken::TicketConfidential);
        }
        let (since, known) = (since.whole_seconds(), ticket.pull_number().unwrap_or(ticket.newest_pull));
        if let Some(ClosedPull { number, merged, closed_at }) = self.closed_pull
            && number > known
            && closed_at >= since
        {
            return Some(Overtaken::PullClosed { number, merged });
        }
        let latest = self.commits.iter().find(|commit| text::commit::is_own(&commit.message, &ticket.key))?;
        let is_known = Some(&latest.id) == ticket.pushed.as_ref() || latest.at <= ticket.committed_at;
        (latest.at >= since && !is_known).then_some(Overtaken::AlreadyPushed)
    }

    /// [`Present::overtaken`] for a request that has waited. Any closing since then counts.
    pub(super) fn overtakes_request(&self, ticket: &TicketData, since: Timestamp) -> Option<Overtaken> {
        let pull = self.closed_pull.filter(|pull| pull.closed_at > since);
        let pull = pull.map(|ClosedPull { number, merged, .. }| Overtaken::PullClosed { number, merged });
        self.overtaken(ticket, since).or(pull).or(self.is_ticket_closed().then_some(Overtaken::TicketClosed))
    }

    /// [`Present::overtaken`] for a run under way.
    pub(super) fn overtakes_run(&self, cx: &mut RunContext) -> Option<Overtaken> {
        cx.ticket.is_closed |= self.is_ticket_closed();
        let tip = self.remote.branch.as_ref().map(|branch| branch.work.head.clone());
        let by = self.overtaken(cx.ticket, cx.run.started_at)?;
        match by {
            Overtaken::AlreadyPushed
                if tip == cx.run.seen_tip() || tip.as_ref() == Some(&cx.run.snapshot.work.parent) =>
            {
                return None;
            }
            Overtaken::PullClosed { merged, .. } => cx.emit(EventKind::PullClosed { merged }),
            _ => {}
        }
        cx.ticket.set_pull(self.pull.clone());
        Some(by)
    }

    /// Moves a run that has no work yet to the base branch's present tip. Gives whether that is another.
    pub(super) fn renew_base(self, cx: &mut RunContext) -> bool {
        let (run, RemoteState { base, branch, agents, pull_template }) = (&mut *cx.run, self.remote);
        let is_outdated = !run.has_work() && run.remote.is_none() && branch.is_none() && base.work != run.snapshot.work;
        if is_outdated {
            // Its checkout was set up for the old base, so it takes another.
            let id = UniqueId::derive(&format!("{}:{}", run.id, base.work.head));
            cx.checkouts_to_delete.push(mem::replace(&mut run.id, id));
            (run.snapshot, run.own_agents, run.pull_template) = (base.into(), agents, pull_template);
        }
        is_outdated
    }

    /// Takes note of the pull request that the run knows. Gives whether it is no longer open.
    pub(super) fn has_lost_pull(&self, cx: &mut RunContext) -> bool {
        let Some(known) = &mut cx.ticket.pull else { return false };
        if let Some(open) = self.pull.as_ref().filter(|open| open.number == known.number) {
            // People may have edited it, and the run's next rewrite must keep their text.
            known.body.clone_from(&open.body);
            return false;
        }
        let closed = self.closed_pull.filter(|closed| closed.number == known.number);
        closed.into_iter().for_each(|ClosedPull { merged, .. }| cx.emit(EventKind::PullClosed { merged }));
        true
    }

    /// Whether a person has deleted the branch that the run builds on.
    pub(super) fn has_lost_branch(&self, run: &RunData) -> bool {
        run.remote.is_some() && self.remote.branch.is_none()
    }

    /// A fix can be asked for on the pull request of a closed ticket.
    pub(super) fn has_lost_ticket(&self, run: &RunData) -> bool {
        self.is_ticket_closed() && run.kind == RunKind::Ticket && !run.is_for_closed_ticket
    }
}
