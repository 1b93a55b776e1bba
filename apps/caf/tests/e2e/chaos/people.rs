//! What people do to each ticket, as soon as they see the cue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use caf_domain::Agent::{self, Backend, Planner, Reviewer, Validator};
use caf_domain::{CommitId, TicketKey};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::repo::{as_person, git};
use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::{Pull, WRITER};
use caf_fixtures::services::linear::Actor;

pub const READY: &str = "is ready for review";
pub const PURGED_FILE: &str = "passwords.txt";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Story {
    Plain,
    Clarify,
    SpecGate,
    Fix,
    CancelAndRetry,
    /// A file is pushed with the spec, and force-pushed away while the implementer works.
    Purge,
    /// The spec's pull request is closed and its branch deleted while the implementer works.
    Close,
    /// The pull request is merged and its branch deleted during a fix.
    Merge,
}

impl Story {
    pub fn of(number: u64) -> Self {
        use Story::*;
        [Plain, Plain, Clarify, Clarify, SpecGate, Fix, CancelAndRetry, Purge, Close, Merge][number as usize % 10]
    }

    pub fn runs(self) -> usize {
        if self == Self::Plain { 1 } else { 2 }
    }

    /// How often the agent has work to do.
    pub fn turns_of(self, agent: Agent) -> usize {
        match (self, agent) {
            (Self::Clarify, Planner) | (Self::Fix | Self::Merge | Self::Purge, Validator | Reviewer) => 2,
            _ => 1,
        }
    }
}

/// What the agents' scripts and the people know of each other.
#[derive(Default)]
struct Cues {
    started: BTreeSet<(TicketKey, Agent)>,
    unanswered: BTreeSet<TicketKey>,
    /// The inline comment that each ticket's fix is for.
    to_fix: BTreeMap<TicketKey, u64>,
    fixing: BTreeSet<TicketKey>,
}

#[derive(Clone, Default)]
pub struct Team(Arc<Mutex<Cues>>);

impl Team {
    pub fn new(shop: &Deployment) -> Self {
        let team = Self::default();
        for agent in [Planner, Backend, Reviewer] {
            let team = team.clone();
            shop.agents.script_with(agent, move |call, _| team.turn(agent, call.key.clone().unwrap()));
        }
        team
    }

    /// How many tickets have had an agent.
    pub fn begun(&self) -> u64 {
        self.cues().started.iter().filter(|(_, agent)| *agent == Planner).count() as u64
    }

    fn cues(&self) -> std::sync::MutexGuard<'_, Cues> {
        self.0.lock().unwrap()
    }

    /// An agent that goes on after a kill finds its own earlier work, so none appends.
    fn turn(&self, agent: Agent, key: TicketKey) -> Turn {
        let mut cues = self.cues();
        cues.started.insert((key.clone(), agent));
        match (agent, cues.to_fix.get(&key).copied()) {
            (Planner, _) if cues.unanswered.contains(&key) => Turn::sh("").writing(
                "requirements.md",
                "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Why?\n",
            ),
            (Backend, _) => Turn::implement("echo $KEY > greeting.txt"),
            (Reviewer, Some(comment)) => {
                cues.fixing.insert(key);
                let log = format!("### Comment {comment} [INLINE greeting.txt:1]\nStatus: FIXED\nNotes: Done.\n");
                Turn::sh("echo $KEY > fixed.txt").writing("fix-review-log.md", &log)
            }
            _ => Turn::usual(agent),
        }
    }
}

pub struct Person {
    pub number: u64,
    pub story: Story,
    acts: usize,
    /// The branch's tip before the file to be purged.
    clean: Option<CommitId>,
    /// The force-push came before CAF's own push.
    pub has_purged: bool,
}

impl Person {
    pub fn new(number: u64, story: Story) -> Self {
        Self { number, story, acts: 0, clean: None, has_purged: false }
    }

    pub fn key(&self) -> TicketKey {
        format!("SHOP-{}", self.number).parse().unwrap()
    }

    pub fn pulls(&self, shop: &Deployment) -> Vec<Pull> {
        shop.github.pulls().into_iter().filter(|pull| pull.branch == self.key().branch()).collect()
    }

    /// CAF's comments on the ticket.
    pub fn said(&self, shop: &Deployment) -> Vec<String> {
        if self.is_on_linear() { shop.linear.said(self.number) } else { shop.github.said(self.number) }
    }

    pub fn has_heard(&self, shop: &Deployment, words: &str) -> bool {
        let on_pulls = self.pulls(shop).into_iter().flat_map(|pull| shop.github.said(pull.number));
        self.said(shop).into_iter().chain(on_pulls).any(|comment| comment.contains(words))
    }

    /// Whether the story is over, as far as the person can see.
    pub fn is_done(&self, shop: &Deployment) -> bool {
        match self.story {
            _ if self.acts == 0 => false,
            Story::Close | Story::Merge => self.acts == 3,
            Story::Fix => self.has_heard(shop, "FIXED"),
            _ => self.has_heard(shop, READY),
        }
    }

    /// Takes the story's next step, if its cue has come. Gives that step's webhook.
    pub fn act(&mut self, shop: &Deployment, team: &Team) -> Option<Delivery> {
        use Story::*;
        let (key, number, github) = (self.key(), self.number, &shop.github);
        let (branch, is_implementing) = (key.branch(), team.cues().started.contains(&(key.clone(), Backend)));
        let pull = || self.pulls(shop)[0].number;
        let webhook = match (self.story, self.acts) {
            (Clarify, 0) => {
                team.cues().unanswered.insert(key);
                Some(self.make_ready(shop))
            }
            (SpecGate | Purge | Close, 0) => {
                github.open_issue(number, "Greet the visitor", "");
                github.label(number, "spec-approval", WRITER);
                Some(self.make_ready(shop))
            }
            (_, 0) => Some(self.make_ready(shop)),
            (Clarify, 1) if self.has_heard(shop, "CAF-CLARIFY") => {
                team.cues().unanswered.remove(&key);
                if self.is_on_linear() {
                    shop.linear.comment(number, "Because.", Actor::Member);
                } else {
                    github.comment(number, "Because.", WRITER);
                }
                Some(self.make_ready(shop))
            }
            (SpecGate | Purge | Close, 1) if self.has_heard(shop, "/caf-approve-spec") => {
                let pull = pull();
                if self.story == Purge {
                    self.clean = shop.repo.head(&branch);
                    shop.repo.push(&branch, &[(PURGED_FILE, "made-up\n")]);
                }
                Some(github.comment(pull, "/caf-approve-spec", WRITER))
            }
            (Fix | Merge, 1) if self.has_heard(shop, READY) => {
                let comment = github.comment_inline(pull(), "greeting.txt", "Add a file", WRITER);
                team.cues().to_fix.insert(key, comment);
                Some(github.comment(pull(), "/caf-fix-review", WRITER))
            }
            (CancelAndRetry, 1) if is_implementing => Some(github.comment(number, "/caf-cancel", WRITER)),
            (CancelAndRetry, 2) if self.has_heard(shop, "was cancelled") => Some(self.make_ready(shop)),
            (Purge, 2) if is_implementing => {
                let (clean, tip) = (self.clean.as_ref().unwrap(), shop.repo.head(&branch).unwrap());
                let rewind = ["update-ref", &format!("refs/heads/{branch}"), clean.as_str(), tip.as_str()];
                self.has_purged = shop.repo.file(tip.as_str(), "greeting.txt").is_none()
                    && as_person("git", &shop.repo.remote()).args(rewind).output().unwrap().status.success();
                None
            }
            (Close, 2) if is_implementing => Some(github.close(pull(), WRITER)),
            (Merge, 2) if team.cues().fixing.contains(&key) => Some(github.merge(pull(), WRITER)),
            _ => return None,
        };
        self.acts += 1;
        if matches!((self.story, self.acts), (Close | Merge, 3)) {
            git(&shop.repo.remote(), &["-c", "core.filesRefLockTimeout=60000", "branch", "-D", &branch]);
        }
        webhook
    }

    fn is_on_linear(&self) -> bool {
        matches!(self.number % 10, 1 | 3)
    }

    fn make_ready(&self, shop: &Deployment) -> Delivery {
        if self.is_on_linear() { shop.linear.make_ready(self.number) } else { shop.github.make_ready(self.number) }
    }
}
