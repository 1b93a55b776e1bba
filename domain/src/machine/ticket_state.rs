use serde::{Deserialize, Serialize};

use super::context::{Context, Ids, RunContext};
use super::inbox::Inbox;
use super::outbox::Outbox;
use super::resume::ResumePoint;
use crate::state::{Refusal, RunData, RunView, TicketData};
use crate::{EventKind, Note, Project, PullThread, Request, Thread, TicketKey, UniqueId, text};

/// The part of a ticket that outlasts its runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct TicketState {
    pub ids: Ids,
    pub data: TicketData,
    pub resume: ResumePoint,
    pub inbox: Inbox,
    pub outbox: Outbox,
    /// By the id of their run.
    pub checkouts_to_delete: Vec<UniqueId>,
    /// The latest runs whose checkouts one worker has deleted. Other machines may have some too.
    #[serde(default)]
    pub discarded_runs: Vec<UniqueId>,
    /// The history says that it waits for its project to be put back into the config.
    #[serde(default)]
    pub lacks_project: bool,
}

impl TicketState {
    pub fn new(key: TicketKey, seed: u64) -> Self {
        Self {
            ids: Ids::new(format!("{key}:{seed:x}")),
            outbox: Outbox::new(Ids::new(format!("{key}:{seed:x}:comments"))),
            data: TicketData::new(key),
            resume: ResumePoint::default(),
            inbox: Inbox::default(),
            checkouts_to_delete: Vec::new(),
            discarded_runs: Vec::new(),
            lacks_project: false,
        }
    }

    pub fn view<'a>(&'a self, run: &'a RunData, project: &'a Project) -> RunView<'a> {
        RunView { project, ticket: &self.data, status: &self.resume.status, run }
    }

    /// Lends a run what it may change.
    pub fn for_run<'a, 'p>(
        &'a mut self,
        run: &'a mut RunData,
        world: &'a mut Context<'p>,
    ) -> (&'a mut Outbox, RunContext<'a, 'p>) {
        let Self { data: ticket, resume, outbox, checkouts_to_delete, .. } = self;
        (outbox, RunContext { world, ticket, status: &resume.status, run, checkouts_to_delete })
    }

    pub fn note_discarded(&mut self, run: UniqueId) {
        const REMEMBERED: usize = 20;
        self.checkouts_to_delete.retain(|other| *other != run);
        self.discarded_runs.push(run);
        self.discarded_runs.drain(..self.discarded_runs.len().saturating_sub(REMEMBERED));
    }

    /// Tells whoever asked why nothing happens.
    pub fn refuse(&mut self, request: &Request, refusal: Refusal, cx: &mut Context) {
        if matches!(refusal, Refusal::BranchMovedSinceApproval) {
            cx.emit(EventKind::SpecOutdated);
        }
        let was_a_command = !request.is_reply() && !request.is_auto_fix();
        if was_a_command || refusal.is_always_posted() {
            self.refuse_in(self.asked_in(request, cx.project), refusal, cx);
        }
    }

    pub fn refuse_in(&mut self, thread: Option<Thread>, refusal: Refusal, cx: &mut Context) {
        let reason = text::refusal(cx.project, &self.data, &refusal);
        cx.emit(EventKind::TurnedAway { reason: text::markdown::unstyled(&reason) });
        self.outbox.comment(thread, reason);
    }

    /// Where the answer to a request goes. `None` if it came from a shell.
    pub fn asked_in(&self, request: &Request, project: &Project) -> Option<Thread> {
        match request {
            Request::Ready { brief, .. } => Some(Thread::Issue(brief.issue.clone())),
            Request::Cancel { from } | Request::Resume(Note { from, .. }) | Request::Steer(Note { from, .. }) => {
                from.clone()
            }
            _ if request.is_auto_fix() => self.data.pull_thread(project),
            _ => request.pull().map(|number| Thread::Pull(PullThread::conversation(&project.repo, number))),
        }
    }
}
