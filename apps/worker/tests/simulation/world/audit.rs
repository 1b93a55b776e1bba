//! The promises that hold in every story, whatever goes wrong. They are judged by what the world saw.

use std::collections::HashSet;

use caf_domain::{AgentCall, AgentEnd, EventKind, Job, TicketKey, Usd};

use super::agents::code;
use super::{CREDENTIAL, State};

impl State {
    fn expect(&mut self, holds: bool, promise: &str) {
        self.violations.extend((!holds).then(|| promise.into()));
    }

    /// After each of CAF's writes. A fix is validated, but not reviewed.
    pub(super) fn audit_pull(&mut self, branch: &str) {
        let events = TicketKey::of_branch(branch).into_iter().flat_map(|key| &self.storage.rows[&key].events);
        let mut jobs = events
            .filter_map(|event| if let EventKind::RunStarted { job, .. } = event.kind { Some(job) } else { None });
        let needs_review = jobs.next_back() != Some(Job::Fix);
        let may_skip = self.project().policy.agents_may_be_skipped;
        if let Some(pull) = self.open_pull_of(branch).filter(|pull| !pull.draft && !may_skip) {
            let shown = code(self.graph.files(&pull.head_commit));
            let passed = self.cast.validated.contains(&shown) && (!needs_review || self.cast.reviewed.contains(&shown));
            let cannot_be_draft = self.faults.failing.contains_key("set_draft");
            self.expect(passed || cannot_be_draft, "a ready pull request shows only code that passed its gates");
        }
    }

    pub(super) fn audit_text(&mut self, body: &str) {
        self.expect(body.len() <= 65_000 && !body.trim().is_empty(), "a text fits its service");
        self.expect(!body.contains(CREDENTIAL), "no text shows a credential");
    }

    pub(super) fn audit_start(&mut self, key: &TicketKey, call: &AgentCall) {
        let (conversation, mut current, mut saved) = (call.conversation, None, 0_usize);
        for event in &self.storage.rows[key].events {
            match &event.kind {
                EventKind::AgentStarted { agent, conversation, .. } if *agent == call.agent => {
                    current = Some(*conversation)
                }
                EventKind::AgentEnded { agent, end: AgentEnd::Succeeded, .. } if *agent == call.agent => {
                    saved += usize::from(current == Some(conversation))
                }
                // Its work could not be taken in, so its outcome is not saved.
                EventKind::Parked { .. } if current == Some(conversation) => saved = saved.saturating_sub(1),
                _ => {}
            }
        }
        let may_have_ended = usize::from(call.reminder.is_some());
        self.expect(saved <= may_have_ended, "no agent whose outcome was saved runs again, but once for its report");
    }

    pub fn spent(&self) -> Usd {
        self.storage.spend.values().fold(Usd::ZERO, |sum, day| sum + *day)
    }

    /// Once all is quiet.
    pub fn broken_promises(&mut self) -> Vec<String> {
        let events = self.storage.rows.values().flat_map(|row| &row.events);
        let costs =
            events.map(|event| if let EventKind::AgentEnded { cost, .. } = event.kind { cost.usd } else { Usd::ZERO });
        let booked = costs.fold(Usd::ZERO, |sum, cost| sum + cost);
        self.expect(booked == self.spent() && booked <= self.cast.billed, "spend is counted once");

        let mut ids = HashSet::new();
        let is_single = self.host.comments.iter().filter_map(|posted| posted.id).all(|id| ids.insert(id));
        self.expect(is_single, "no comment is left doubled");
        // A submitted review cannot be deleted, so one that a frozen worker had under way may stand twice.
        let is_single = self.host.reviews.iter().all(|(_, id, _)| ids.insert(*id));
        self.expect(is_single || self.faults.has_frozen, "only a freeze doubles a review");
        self.expect(!self.storage.transcript.contains(CREDENTIAL), "no transcript shows a credential");
        self.violations.clone()
    }
}
