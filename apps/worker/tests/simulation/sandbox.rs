//! What the sandbox refuses or ends, as people hear of it.

use caf_domain::{EventKind, HostRule, Limit};

use crate::prelude::*;

fn refusals(story: &Story) -> Vec<Vec<String>> {
    let hosts = |event| if let EventKind::HostsRefused { hosts } = event { Some(hosts) } else { None };
    story.events().into_iter().filter_map(hosts).collect()
}

#[tokio::test(start_paused = true)]
async fn an_agent_over_a_limit_stops_the_run_and_a_retry_repeats_only_that_agent() {
    let story = Story::new();
    let over_limit = AgentEnd::OverLimit(Limit::DiskMb(500));
    story.script(Backend, |act| act.is_refused(["files.test".into()]).first_ends([over_limit]));
    story.ready().await;
    assert!(story.pull().draft);
    insta::assert_snapshot!(story.last_said());

    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
    assert_eq!(story.agents(), "planner backend backend validator reviewer");
}

#[tokio::test(start_paused = true)]
async fn a_run_records_each_refused_host_once_and_a_good_run_does_not_mention_them() {
    let story = Story::new();
    story.script(Planner, |act| act.is_refused(["docs.test".into()]));
    let many = (0..100).map(|number| format!("{number}.test"));
    story.script(Backend, |act| act.is_refused(["docs.test".to_owned()].into_iter().chain(many)));
    story.ready().await;
    let lengths: Vec<_> = refusals(&story).iter().map(Vec::len).collect();
    assert_eq!(lengths, [1, HostRule::MOST_REFUSED - 1]);
    assert!(story.results() == [Succeeded] && !story.last_said().contains("docs.test"));
}
