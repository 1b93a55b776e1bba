//! The real worker in a world that lives in memory: stories as people would live them, then the same under faults.

mod arbitrary;
mod auto_fixes;
mod base;
mod budgets;
mod descriptions;
mod early_review;
mod evidence;
mod failures;
mod faults;
mod gates;
mod history;
mod listening;
mod migrations;
mod order;
mod pauses;
mod publishing;
mod regressions;
mod resuming;
mod reviews;
mod sandbox;
mod spec;
mod steering;
mod storage;
mod triggers;
mod world;

mod prelude {
    pub use std::time::Duration;

    pub use caf_domain::Agent::*;
    pub use caf_domain::RunResult::*;
    pub use caf_domain::{AgentEnd, Failure, Request, Usd};
    pub use insta::assert_snapshot;
    pub use tokio::time::sleep;

    pub use crate::world::*;

    pub const STRAIGHT: &str = "planner backend validator reviewer";
    pub const STATE: &str = "orchestration-state.json";
    pub const DOCS: &str = "## Backend Tasks\n- [ ] Add the export.\n\n## Docs Tasks\n- [ ] Describe it.\n";

    pub const SUITE: &str = "tests/shop.test.js";

    /// A project whose one check is a suite with these tests.
    pub fn with_suite(tests: &str) -> Story {
        Story::with(|state| {
            state.commit_by_hand("main", SUITE, tests);
            (state.project().checks, state.project().reports) = (vec!["suite".into()], Some(vec!["junit.xml".into()]));
        })
    }

    /// The text has each of `wanted`, and none of `unwanted`.
    #[track_caller]
    pub fn assert_has(text: &str, wanted: &[&str], unwanted: &[&str]) {
        let wrong =
            wanted.iter().filter(|it| !text.contains(*it)).chain(unwanted.iter().filter(|it| text.contains(*it)));
        assert_eq!(wrong.collect::<Vec<_>>(), [""; 0].each_ref(), "in:\n{text}");
    }

    /// Runs straight to a ready pull request, and leaves that out of the trace.
    pub async fn finished(story: Story) -> Story {
        story.ready().await;
        story.cut();
        story
    }

    /// Stops at the implementation gate, and leaves that out of the trace.
    pub async fn stopped(story: Story) -> Story {
        story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN\n\nWhich delimiter?"));
        finished(story).await
    }
}
