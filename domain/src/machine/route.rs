//! The order of the stages. A stop, from any stage, goes to `Publish`; `Publish` passing ends the run.

use std::fmt::Write;

use crate::Job;
use crate::StageName::{self, *};

/// How a stage ended, as far as the route cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Passed,
    /// Its gate said no, and has a retry left.
    SentBack,
    /// There was nothing to do, or nothing was changed.
    Idle,
    /// The code is not the code that the gates judged.
    Unjudged,
}

const ROUTES: [(Job, StageName, Exit, StageName); 24] = [
    (Job::Pipeline, Answers, Exit::Passed, Plan),
    (Job::Pipeline, Plan, Exit::Passed, Implement),
    (Job::Pipeline, Approve, Exit::Passed, Implement),
    (Job::Pipeline, Rejoin, Exit::Passed, Implement),
    (Job::Pipeline, Implement, Exit::Passed, Check),
    (Job::Pipeline, Implement, Exit::Idle, Publish),
    (Job::Pipeline, Check, Exit::Passed, Validate),
    (Job::Pipeline, Check, Exit::SentBack, Implement),
    (Job::Pipeline, Validate, Exit::Passed, Review),
    (Job::Pipeline, Validate, Exit::SentBack, Implement),
    (Job::Pipeline, Review, Exit::Passed, Document),
    (Job::Pipeline, Review, Exit::SentBack, Implement),
    (Job::Pipeline, Document, Exit::Passed, Publish),
    (Job::Pipeline, Publish, Exit::Unjudged, Check),
    (Job::Fix, Gather, Exit::Passed, Fix),
    (Job::Fix, Gather, Exit::Idle, Publish),
    (Job::Fix, Fix, Exit::Passed, Check),
    (Job::Fix, Fix, Exit::Idle, Publish),
    (Job::Fix, Check, Exit::Passed, Validate),
    (Job::Fix, Check, Exit::SentBack, Fix),
    (Job::Fix, Validate, Exit::Passed, Publish),
    (Job::Fix, Validate, Exit::SentBack, Fix),
    (Job::Fix, Publish, Exit::Unjudged, Check),
    (Job::Review, Assess, Exit::Passed, Publish),
];

pub(crate) fn route(job: Job, from: StageName, exit: Exit) -> Option<StageName> {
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
                Exit::Idle => "-. nothing to do .->",
                Exit::Unjudged => "-. a person pushed .->",
            };
            let _ = writeln!(chart, "    {job:?}{from:?}[{from:?}] {arrow} {job:?}{to:?}[{to:?}]");
        }
        chart.push_str("  end\n");
    }
    chart
}
