//! All that is shown of one run.

use std::collections::{BTreeMap, BTreeSet};

use super::floor_events::Narrator;
use super::timeline::Timeline;
use super::{AgentTurn, FloorEvent, RunSummary, StageVisit};
use crate::{AgentEvent, Artifact, Event, EventKind, EvidenceTable, Job, Timestamp, UniqueId};

#[derive(Debug, Clone, PartialEq)]
pub struct RunPage {
    pub run: RunSummary,
    pub timeline: Vec<StageVisit>,
    /// The ticket's latest evidence, as of the end of this run.
    pub evidence: Option<EvidenceTable>,
    /// The code has changed since that evidence.
    pub is_evidence_outdated: bool,
    /// Names the [parts](super::Parts) of the change's diff, as of the end of this run.
    pub diff: Option<UniqueId>,
    /// The spec and reports in Markdown, as of the end of this run.
    pub documents: BTreeMap<Artifact, String>,
    /// The run's events, and the requests that were rejected.
    pub events: Vec<Event>,
    pub floor_events: Vec<FloorEvent>,
    pub(super) agent_events: Vec<(Timestamp, AgentEvent)>,
}

impl RunPage {
    /// `ticket_events` are all the events of the run's ticket, oldest first.
    pub fn new(run: RunSummary, ticket_events: Vec<Event>) -> Self {
        let mut is_own = false;
        let mut events: Vec<_> = (ticket_events.into_iter())
            .map(|event| {
                is_own = event.started_run(&run.key).map_or(is_own, |id| id == run.id);
                // Show a rejected request on the pipeline's page, since retries go to it whichever job ran last.
                let answers_it = run.job == Job::Pipeline && matches!(event.kind, EventKind::TurnedAway { .. });
                (is_own || answers_it, event)
            })
            .collect();
        events.truncate(events.iter().rposition(|(is_own, _)| *is_own).map_or(0, |last| last + 1));

        let mut page = Self {
            run,
            timeline: Vec::new(),
            evidence: None,
            is_evidence_outdated: false,
            diff: None,
            documents: BTreeMap::new(),
            events: Vec::new(),
            floor_events: Vec::new(),
            agent_events: Vec::new(),
        };
        for (is_own, event) in events {
            match event.kind {
                EventKind::FileChanged { file, text: Some(text) } => drop(page.documents.insert(file, text)),
                EventKind::FileChanged { file, text: None } => drop(page.documents.remove(&file)),
                EventKind::Examined(table) => (page.evidence, page.is_evidence_outdated) = (Some(table), false),
                EventKind::CodeChanged { diff } => (page.diff, page.is_evidence_outdated) = (diff, true),
                _ if is_own => page.events.push(event),
                _ => {}
            }
        }
        page.replay();
        page
    }

    /// Every agent turn, oldest first.
    pub fn turns(&self) -> impl Iterator<Item = &AgentTurn> {
        self.timeline.iter().flat_map(|visit| &visit.turns)
    }

    /// The hosts that the last attempt was not allowed to reach.
    pub fn refused_hosts(&self) -> BTreeSet<&String> {
        let attempt = self.events.iter().rev().take_while(|event| !matches!(event.kind, EventKind::RunStarted { .. }));
        attempt
            .flat_map(|event| if let EventKind::HostsRefused { hosts } = &event.kind { &hosts[..] } else { &[] })
            .collect()
    }

    fn replay(&mut self) {
        let (mut timeline, mut narrator) = (Timeline::default(), Narrator::default());
        let mut so_far: Option<RunSummary> = None;
        for (event, place) in self.events.iter().zip(1..) {
            let was_over = so_far.as_ref().is_some_and(|run| run.result().is_some());
            if let Some(mut line) = so_far.as_ref().filter(|_| !was_over).and_then(|run| run.agent_event(event)) {
                if !matches!(event.kind, EventKind::Imported(_)) {
                    line.id = place.into();
                }
                self.agent_events.push((event.at, line));
            }
            so_far = RunSummary::fold(so_far, &self.run.key, event);
            if let Some(run) = so_far.as_ref().filter(|run| !was_over || run.result().is_none()) {
                timeline.apply(run.attempt, event);
                self.floor_events.extend(narrator.tell(place, run, event));
            }
        }
        self.timeline = timeline.visits;
    }
}
