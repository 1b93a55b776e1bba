//! What runs tell the history, for the dashboard to show.

use caf_domain::view::{Closed, Group, Tally, TicketRuns};
use caf_domain::{Artifact, EventKind, RunSummary};
use serde_json::json;

use crate::prelude::*;

fn rows(story: &Story) -> Vec<RunSummary> {
    let mut runs = TicketRuns::default();
    for event in &story.world.state().storage.rows[&story.key].events {
        runs.apply(&story.key, event, &mut Tally::default());
    }
    runs.0
}

#[tokio::test(start_paused = true)]
async fn a_file_is_told_bounded_and_only_when_it_changes() {
    let story = Story::new();
    let long = format!("Status: NEEDS_HUMAN\n\n{}", "é".repeat(100_000));
    story.script(Backend, |act| act.writes("verify-report.md", &long));
    story.ready().await;
    story.command("/caf-retry-pipeline").await;

    let told = |wanted| -> Vec<_> {
        let texts = story.events().into_iter().filter_map(|event| match event {
            EventKind::FileChanged { file, text } if file == wanted => text,
            _ => None,
        });
        texts.collect()
    };
    assert_eq!(told(Artifact::Requirements), [story.file("requirements.md").unwrap()]);
    let reports = told(Artifact::VerifyReport);
    assert!(reports[0].len() < 66_000 && reports[0].ends_with("more bytes are on the branch]\n"));
    assert!(reports.last().unwrap().contains("SUCCESS") && reports.windows(2).all(|pair| pair[0] != pair[1]));
}

#[tokio::test(start_paused = true)]
async fn a_resume_is_an_attempt_and_each_job_on_the_pull_request_a_row() {
    let story = stopped(Story::new()).await;
    assert!(rows(&story)[0].next_step().unwrap().contains("/caf-retry-pipeline"));
    story.command("/caf-retry-pipeline").await;
    story.command("/caf-review").await;
    let asked = story.inline(WRITER, "Quote the fields.");
    let log = format!("### Comment {asked} [INLINE src/export:1]\nStatus: FIXED\nNotes: Done.\n");
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", &log));
    story.command("/caf-fix-review").await;

    let rows: Vec<_> = rows(&story).iter().map(RunSummary::to_json).collect();
    let facts = rows.iter().map(|row| json!([row["status"], row["attempt"], row["reviewMode"], row["reviewResult"]]));
    let expected = json!([
        ["SUCCESS", 2, null, null],
        ["SUCCESS", 1, "initial", {"type": "verdict", "verdict": "APPROVE", "postedAsComment": true}],
        ["SUCCESS", 1, "global", {"type": "fix", "fixed": 1, "skipped": 0, "notApplicable": 0}],
    ]);
    assert_eq!(json!(facts.collect::<Vec<_>>()), expected);
    assert!(rows.iter().all(|row| row["prNumber"] == story.pull().number));
}

#[tokio::test(start_paused = true)]
async fn a_stopped_ticket_waits_on_nobody_once_it_is_closed() {
    let story = stopped(Story::new()).await;
    assert_eq!(rows(&story)[0].group(), Group::Attention);
    story.close_ticket().await;
    assert_eq!((rows(&story)[0].group(), rows(&story)[0].closed), (Group::Finished, Some(Closed::Ticket)));
}
