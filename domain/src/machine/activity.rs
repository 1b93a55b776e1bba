//! What a ticket is doing, and how it moves from a request to a run and back to idle.

use std::mem;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::admission::{Admission, Decision};
use super::admit::Admitted;
use super::close::close;
use super::context::{Context, Ids, RunContext};
use super::outbox::Outbox;
use super::run::{Flow, Run};
use super::step::{Outcome, TicketUpdate};
use super::ticket_state::TicketState;
use crate::state::{RunData, RunKind};
use crate::{Place, Project, Rank, TicketPhase, Timestamp, text};

/// How often a ticket that the kill switch holds is looked at.
pub(super) const HELD_FOR: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Activity {
    Idle,
    Admitting(Box<Admission>),
    Running { run: Box<Run>, data: Box<RunData> },
}

impl Activity {
    /// Takes the outcome of a step of the admission or the run.
    pub fn apply(&mut self, outcome: Outcome, state: &mut TicketState, cx: &mut Context) {
        match self {
            // The request was cancelled while its step was running.
            Self::Idle => {}
            Self::Admitting(admission) => match admission.apply(outcome, state, cx) {
                Decision::Pending => {}
                Decision::Admitted(admitted) => *self = Self::start(*admitted, admission.since, state, cx),
                Decision::Refused => *self = Self::Idle,
            },
            Self::Running { .. } => self.change_run(state, cx, |run, outbox, cx| run.apply(outcome, outbox, cx)),
        }
    }

    /// Makes every move that needs no I/O, so that it is saved before the step that follows from it.
    pub fn advance(&mut self, state: &mut TicketState, cx: &mut Context) {
        if !self.is_held(cx.project) {
            self.change_run(state, cx, Run::advance);
        }
        if let Self::Running { data, .. } = self {
            let view = state.view(data, cx.project);
            if let Some(progress) = cx.changes.events.iter().rev().find_map(|event| text::progress(view, event)) {
                state.outbox.show_progress(data.thread.clone(), progress);
            }
        }
        while *self == Self::Idle
            && let Some(request) = state.inbox.take_due(cx.now)
        {
            if let Some(admission) = Admission::begin(request, state, cx) {
                *self = Self::Admitting(admission.into());
            }
        }
        if let Self::Admitting(admission) = self
            && cx.policy().is_paused
        {
            admission.list_as_held(cx.now + HELD_FOR, state, cx);
        }
    }

    /// Whether the kill switch keeps it waiting. A run that has started an agent goes on.
    pub fn is_held(&self, project: &Project) -> bool {
        project.policy.is_paused
            && match self {
                Self::Idle => false,
                Self::Admitting(_) => true,
                Self::Running { run, .. } => !run.has_begun(),
            }
    }

    /// Its place in the line. `None` if it needs no slot: stopping and publishing never wait behind other work.
    pub fn place(&self, state: &TicketState) -> Option<Place> {
        match self {
            Self::Idle => None,
            Self::Admitting(admission) => Some(admission.place(&state.resume.status)),
            Self::Running { run, .. } if run.is_cancelled || run.is_publishing() => None,
            Self::Running { run, data } => {
                let rank = match (run.has_begun(), data.has_work()) {
                    (true, _) => Rank::Begun,
                    (false, true) => Rank::Command,
                    (false, false) => Rank::New,
                };
                Some(Place { rank, since: run.asked_at })
            }
        }
    }

    /// Calls `change` if a run is under way, and closes the run if that ends it.
    pub fn change_run(
        &mut self,
        state: &mut TicketState,
        cx: &mut Context,
        change: impl FnOnce(&mut Run, &mut Outbox, &mut RunContext) -> Flow,
    ) {
        let Self::Running { run, data } = self else { return };
        let (outbox, mut run_cx) = state.for_run(data, cx);
        let Break(finished) = change(run, outbox, &mut run_cx) else { return };
        run.abandon_attempts(&mut run_cx);
        if let Self::Running { data, .. } = mem::replace(self, Self::Idle) {
            close(state, *data, &finished, cx);
        }
    }

    fn start(admitted: Admitted, asked_at: Timestamp, state: &mut TicketState, cx: &mut Context) -> Self {
        let Admitted { ticket, status, run: mut data, start, keeps_suspended } = admitted;
        data.is_for_closed_ticket = ticket.is_closed;
        state.data = ticket;
        state.resume.status = status;
        if !keeps_suspended && let Some(suspended) = state.resume.suspended.take() {
            let is_continued = suspended.data.id == data.id;
            state.checkouts_to_delete.extend((!is_continued).then_some(suspended.data.id));
        }
        if data.kind == RunKind::Ticket {
            state.outbox.update_tracker(&state.data, TicketUpdate::Phase(TicketPhase::InProgress));
        }
        let ids = Ids::new(state.ids.next().to_string());
        match Run::start(start, ids, asked_at, &mut state.for_run(&mut data, cx).1) {
            Continue(run) => Self::Running { run: run.into(), data: data.into() },
            Break(finished) => {
                close(state, data, &finished, cx);
                Self::Idle
            }
        }
    }
}
