//! Counts the damage, from what the fakes and the agents saw.

use std::fmt;
use std::time::UNIX_EPOCH;

use caf_domain::{AgentEnd, Event, EventKind, RunResult, Timestamp, text};
use caf_fixtures::agents::Call;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::repo::git;
use caf_ports::History;

use super::people::{PURGED_FILE, Person, Story};
use crate::support::{PIPELINE, is_progress};

#[derive(Default)]
pub struct Audit {
    lost: Vec<String>,
    doubled: Vec<String>,
    repeated: Vec<String>,
    brought_back: Vec<String>,
    /// Starts of an agent whose stage was still running. They are allowed, and show that the strikes hit work.
    restarts: usize,
    /// Of the tickets that came to harm.
    histories: Vec<String>,
}

impl Audit {
    pub async fn of(shop: &Deployment, history: &dyn History, people: &[Person]) -> Self {
        let (mut audit, calls) = (Self::default(), shop.agents.calls());
        for person in people {
            let key = person.key();
            let (events, before) = (history.events(&key, 0).await.unwrap(), audit.findings());
            audit.check_result(shop, person, &events);
            audit.check_writes(shop, person);
            audit.check_agents(person, calls.iter().filter(|call| call.key.as_ref() == Some(&key)).collect(), &events);
            audit.check_stages(person, &events);
            if audit.findings() > before {
                let line = |event: &Event| Some(format!("{key} {} {}", event.at, text::activity(event)?));
                audit.histories.extend(events.iter().filter_map(line));
            }
        }
        audit
    }

    pub fn is_clean(&self) -> bool {
        self.findings() == 0
    }

    fn findings(&self) -> usize {
        self.counts().iter().sum()
    }

    /// Lost, doubled, repeated and brought back.
    pub fn counts(&self) -> [usize; 4] {
        [&self.lost, &self.doubled, &self.repeated, &self.brought_back].map(Vec::len)
    }

    /// A ticket is lost unless its story came to its end, and all its runs ended. Unless a person ended it, its last run
    /// must have succeeded, with its own work in a ready pull request.
    fn check_result(&mut self, shop: &Deployment, person: &Person, events: &[Event]) {
        let (key, branch, pulls) = (person.key(), person.key().branch(), person.pulls(shop));
        let last_run = events.iter().rev().find_map(|event| match event.kind {
            EventKind::RunStarted { .. } => Some(None),
            EventKind::RunEnded { result, .. } => Some(Some(result)),
            _ => None,
        });
        let is_removed = matches!(person.story, Story::Close | Story::Merge);
        let has = |file| shop.repo.file(&branch, file) == Some(format!("{key}\n"));
        let needs = [
            ("end to its story", person.is_done(shop) && last_run.flatten().is_some()),
            ("run that succeeded", is_removed || last_run == Some(Some(RunResult::Succeeded))),
            ("work on its branch", is_removed || has("greeting.txt")),
            ("fix on its branch", person.story != Story::Fix || has("fixed.txt")),
            ("ready pull request", is_removed || pulls.iter().any(|pull| !pull.draft)),
        ];
        self.lost.extend(needs.iter().find(|(_, is_met)| !is_met).map(|(what, _)| format!("{key} has no {what}")));

        let history = || git(&shop.repo.remote(), &["log", "--name-only", &branch]);
        let returns = [
            ("branch", is_removed && person.is_done(shop) && shop.repo.head(&branch).is_some()),
            ("pull request", is_removed && person.is_done(shop) && pulls.iter().any(|pull| pull.open)),
            ("purged file", person.has_purged && history().contains(PURGED_FILE)),
        ];
        self.brought_back
            .extend(returns.iter().filter(|(_, is_back)| *is_back).map(|(what, _)| format!("{key}'s {what}")));
    }

    /// A ticket has one pull request. Each run leaves at most one commit and one progress comment, and one closing comment
    /// in each place. A commit status replaces the last, so it cannot be doubled.
    fn check_writes(&mut self, shop: &Deployment, person: &Person) {
        let (key, pulls, runs) = (person.key(), person.pulls(shop), person.story.runs());
        let subjects = shop.repo.head(&key.branch()).map(|_| shop.repo.subjects(&key.branch())).unwrap_or_default();
        let on_pull: Vec<_> =
            pulls.iter().flat_map(|pull| shop.github.comments(pull.number)).filter(|it| it.by_caf).collect();
        let (replies, on_pull): (Vec<_>, Vec<_>) = on_pull.into_iter().partition(|comment| comment.reply_to.is_some());
        let (progress, closing): (Vec<_>, Vec<_>) = person.said(shop).into_iter().partition(|it| is_progress(it));
        let approvals = usize::from(matches!(person.story, Story::SpecGate | Story::Purge) && !person.has_purged);
        let writes = [
            ("pull request", pulls.len(), 1),
            (
                "commit",
                subjects.len() - usize::from(person.story == Story::Purge && !person.has_purged),
                runs + approvals,
            ),
            ("progress comment", progress.len(), runs),
            ("closing comment", closing.len(), runs),
            ("comment on its pull request", on_pull.iter().filter(|it| !is_progress(&it.first_body)).count(), runs - 1),
            ("reply", replies.len(), 1),
        ];
        for (what, count, allowed) in writes {
            self.doubled.extend((allowed..count).map(|_| format!("{key} has another {what}")));
        }
    }

    /// An agent is finished once the outcome of its last turn is saved. The history tells when that was; and in case a
    /// save was lost with its events, so does the start of the next agent. Each later start is a repeat. An agent that was
    /// done, but whose worker was struck before the save, is only a restart.
    fn check_agents(&mut self, person: &Person, calls: Vec<&Call>, events: &[Event]) {
        let started = |call: &&Call| Timestamp(call.at.duration_since(UNIX_EPOCH).unwrap().as_millis() as i64);
        for agent in PIPELINE {
            let turns = person.story.turns_of(agent);
            let mut saved = events.iter().filter(|event| {
                matches!(event.kind, EventKind::AgentEnded { agent: ended, end: AgentEnd::Succeeded, .. } if ended == agent)
            });
            let next_began = calls.iter().filter(|call| turns == 1 && call.agent > agent).map(started);
            let finished = saved.nth(turns - 1).map(|event| event.at).into_iter().chain(next_began).min();
            for at in calls.iter().filter(|call| call.agent == agent).map(started).skip(turns) {
                if finished.is_some_and(|finished| at >= finished) {
                    self.repeated.push(format!("{} ran {agent} again at {at}", person.key()));
                } else {
                    self.restarts += 1;
                }
            }
        }
    }

    /// A run enters each stage once, and once more after a replay.
    fn check_stages(&mut self, person: &Person, events: &[Event]) {
        let (key, runs) = (person.key(), events.split(|event| matches!(event.kind, EventKind::RunEnded { .. })));
        self.repeated.extend(runs.clone().skip(1 + person.story.runs()).map(|_| format!("{key} ran again")));
        for run in runs {
            let mut entered = Vec::new();
            for event in run {
                if let EventKind::StageEntered { stage } = event.kind {
                    let is_again = entered.iter().filter(|it| **it == stage).count() > usize::from(person.has_purged);
                    self.repeated.extend(is_again.then(|| format!("{key} entered {stage:?} again")));
                    entered.push(stage);
                }
            }
        }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {} agents were started again for a stage that was still running", self.restarts)?;
        let counts = [
            ("tickets lost", &self.lost),
            ("outward writes left doubled", &self.doubled),
            ("finished stages repeated", &self.repeated),
            ("removed things brought back", &self.brought_back),
        ];
        for (name, findings) in counts {
            writeln!(f, "  {name}: {}", findings.len())?;
            findings.iter().try_for_each(|finding| writeln!(f, "    {finding}"))?;
        }
        self.histories.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
