//! The order of the stages. A stop, from any stage, goes to `Publish`, which ends the run.

use std::fmt::Write;

use crate::Job;
use crate::StageName::{self, *};

/// How a stage ended, as far as the route cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Passed,
    /// The work failed its gate, which has a retry left.
    SentBack,
    /// There was nothing to do, or nothing was changed.
    NothingToDo,
    /// The code has changed since the gates judged it.
    Unjudged,
    /// A person has sent a note since the code was written.
    Steered,
    /// What people have said since the spec was written calls for a change to it.
    SpecOutdated,
}

const ROUTES: [(Job, StageName, Exit, StageName); 31] = [
    (Job::Pipeline, Answers, Exit::Passed, Plan),
    (Job::Pipeline, Plan, Exit::Passed, Implement),
    (Job::Pipeline, Approve, Exit::Passed, Implement),
    (Job::Pipeline, MergeBase, Exit::Passed, Implement),
    (Job::Pipeline, Implement, Exit::Passed, Check),
    (Job::Pipeline, Implement, Exit::NothingToDo, Publish),
    (Job::Pipeline, Implement, Exit::SpecOutdated, Plan),
    (Job::Pipeline, Check, Exit::Passed, Validate),
    (Job::Pipeline, Check, Exit::SentBack, Implement),
    (Job::Pipeline, Check, Exit::Steered, Implement),
    (Job::Pipeline, Validate, Exit::Passed, Review),
    (Job::Pipeline, Validate, Exit::SentBack, Implement),
    (Job::Pipeline, Validate, Exit::Steered, Implement),
    (Job::Pipeline, Review, Exit::Passed, Document),
    (Job::Pipeline, Review, Exit::SentBack, Implement),
    (Job::Pipeline, Review, Exit::Steered, Implement),
    (Job::Pipeline, Document, Exit::Passed, Publish),
    (Job::Pipeline, Document, Exit::Steered, Implement),
    (Job::Pipeline, Publish, Exit::Unjudged, Check),
    (Job::Fix, CollectComments, Exit::Passed, Fix),
    (Job::Fix, CollectComments, Exit::NothingToDo, Publish),
    (Job::Fix, Fix, Exit::Passed, Check),
    (Job::Fix, Fix, Exit::NothingToDo, Publish),
    (Job::Fix, Check, Exit::Passed, Validate),
    (Job::Fix, Check, Exit::SentBack, Fix),
    (Job::Fix, Check, Exit::Steered, Fix),
    (Job::Fix, Validate, Exit::Passed, Publish),
    (Job::Fix, Validate, Exit::SentBack, Fix),
    (Job::Fix, Validate, Exit::Steered, Fix),
    (Job::Fix, Publish, Exit::Unjudged, Check),
    (Job::Review, ReviewPull, Exit::Passed, Publish),
];

pub(super) fn route(job: Job, from: StageName, exit: Exit) -> Option<StageName> {
    ROUTES.iter().find(|route| (route.0, route.1, route.2) == (job, from, exit)).map(|route| route.3)
}

/// The routes as a Mermaid flowchart.
pub fn diagram() -> String {
    let mut chart = String::from("flowchart LR\n");
    for routes in ROUTES.chunk_by(|a, b| a.0 == b.0) {
        let job = routes[0].0;
        let _ = writeln!(chart, "  subgraph {job:?}Job [{job:?} job]");
        for (_, from, exit, to) in routes {
            let arrow = match exit {
                Exit::Passed => "-->",
                Exit::SentBack => "-. sent back .->",
                Exit::NothingToDo => "-. nothing to do .->",
                Exit::Unjudged => "-. a person pushed .->",
                Exit::SpecOutdated => "-. people changed the goal .->",
                Exit::Steered => "-. a note came .->",
            };
            let _ = writeln!(chart, "    {job:?}{from:?}[{from:?}] {arrow} {job:?}{to:?}[{to:?}]");
        }
        chart.push_str("  end\n");
    }
    chart
}
