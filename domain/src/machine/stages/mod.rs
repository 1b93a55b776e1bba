//! One file per stage, each with its own state. None knows which stage comes next.

mod answers;
mod approve;
mod assess;
mod check;
mod document;
pub(crate) mod fix;
mod gather;
mod implement;
mod plan;
pub(super) mod publish;
mod rejoin;
mod review;
mod validate;

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::route::Exit;
use super::stop::{Setback, Stop};
use super::{Context, Outcome, Step};
use crate::{Access, Agent, Artifact, CommitId, Edit, EventKind, Job, Project, Scope, Snapshot, StageName, WriteRules};

pub(super) const MISMATCH: &str = "A step gave an outcome of the wrong kind. This is a bug in CAF.";

pub(crate) trait Rules {
    /// On entering. A stage with nothing to do ends here.
    fn begin(&mut self, _case: &mut Case, _cx: &mut Context) -> Option<Verdict> {
        None
    }

    /// The agent whose turn it is. Exactly then, `next` gives [`Effect::Agent`].
    fn agent(&self, _case: &Case) -> Option<Agent> {
        None
    }

    fn next(&self, case: &Case, project: &Project) -> Effect;

    /// After an agent's success: why its report cannot be read, if it cannot.
    fn unread_report(&self, _case: &Case) -> Option<String> {
        None
    }

    /// Gets only what went well. An agent's success is [`Outcome::Done`], with its work already in the case.
    fn apply(&mut self, outcome: Outcome, case: &mut Case, cx: &mut Context) -> Option<Verdict>;

    /// The step cannot be done. A stage that can do without it goes on.
    fn halted(&mut self, stop: Stop, _case: &mut Case) -> Option<Verdict> {
        Some(Verdict::Stop(stop))
    }

    /// Earlier work that the stage may go back to.
    fn fallback(&self) -> Option<&Snapshot> {
        None
    }
}

pub(crate) enum Effect {
    Step(Step),
    Agent(Task),
}

pub(crate) struct Task {
    pub prompt: String,
    pub rules: WriteRules,
    pub access: Access,
}

pub(crate) enum Verdict {
    Exit(Exit),
    /// The gate said no. The run decides whether that is a retry or a stop.
    Failed(Setback),
    Stop(Stop),
}

impl Verdict {
    const PASSED: Option<Self> = Some(Self::Exit(Exit::Passed));

    fn mismatch() -> Option<Self> {
        Some(Self::Stop(Stop::Broke(MISMATCH.into())))
    }
}

macro_rules! stages {
    ($($name:ident($state:ty)),* $(,)?) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub(crate) enum Stage {
            $($name(Box<$state>)),*
        }

        impl Stage {
            pub fn new(name: StageName) -> Self {
                match name {
                    $(StageName::$name => Self::$name(Box::default())),*
                }
            }

            pub fn name(&self) -> StageName {
                match self {
                    $(Self::$name(_) => StageName::$name),*
                }
            }

            pub fn rules(&self) -> &dyn Rules {
                match self {
                    $(Self::$name(state) => &**state),*
                }
            }

            pub fn rules_mut(&mut self) -> &mut dyn Rules {
                match self {
                    $(Self::$name(state) => &mut **state),*
                }
            }
        }
    };
}

stages! {
    Answers(answers::Answers),
    Plan(plan::Plan),
    Approve(approve::Approve),
    Rejoin(rejoin::Rejoin),
    Implement(implement::Implement),
    Check(check::Check),
    Validate(validate::Validate),
    Review(review::Review),
    Document(document::Document),
    Gather(gather::Gather),
    Fix(fix::Fix),
    Assess(assess::Assess),
    Publish(publish::Publish),
}

impl Stage {
    /// The heads that this stage, or the one that it interrupted, works from or may go back to.
    pub fn checkpoints<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a CommitId> {
        let interrupted = match self {
            Self::Publish(publish) => publish.interrupted(),
            _ => None,
        };
        let fallbacks = [self].into_iter().chain(interrupted).filter_map(|stage| stage.rules().fallback());
        fallbacks.chain([&*case.snapshot]).map(|snapshot| &snapshot.work.head)
    }
}

impl Task {
    /// An agent that may change the code and, of the task folder's known files, only its `report`.
    fn writing_code(prompt: String, report: Artifact, case: &Case) -> Effect {
        let others: Vec<_> = Artifact::ALL.into_iter().filter(|artifact| *artifact != report).collect();
        let rules = WriteRules {
            scope: Scope::AllBut(case.paths(&others)),
            prepare: vec![Edit::Remove(report)],
            trusted_settings: false,
        };
        Effect::Agent(Self { prompt, rules, access: Access::Full })
    }

    /// An agent that judges: it changes nothing but its `reports`, and the change cannot alter its settings.
    fn judging(prompt: String, reports: &[Artifact], case: &Case) -> Self {
        let filings = if case.job == Job::Review { Vec::new() } else { case.filings() };
        let prepare = filings.into_iter().chain(reports.iter().copied().map(Edit::Remove)).collect();
        let rules = WriteRules { scope: Scope::Only(case.paths(reports)), prepare, trusted_settings: true };
        Self { prompt, rules, access: Access::Full }
    }
}

/// Whether the planner asked to skip this agent, and may. Records the skip.
fn skips(agent: Agent, case: &mut Case, cx: &mut Context) -> bool {
    let allowed = cx.policy().agents_may_be_skipped && case.carries_ticket();
    let Some(skip) = case.tasks().skips.iter().find(|skip| allowed && skip.agent == agent).cloned() else {
        return false;
    };
    if !case.skips.contains(&skip) {
        cx.emit(EventKind::AgentSkipped { agent, reason: skip.reason.clone() });
        case.skips.push(skip);
    }
    true
}
