//! The three review modes.

use caf_domain::{CommentId, ReviewKind};

use crate::prelude::*;

const FIX: &str = "/caf-fix-review";

fn entry(id: &CommentId, status: &str) -> String {
    format!("### Comment {id} [INLINE src/export:1]\nStatus: {status}\nNotes: As asked.\n\n")
}

/// A writer asks for a change inline, and the reviewer will make it.
fn asks_for(story: &Story, code: &str) -> CommentId {
    let root = story.inline(WRITER, "Quote the fields.");
    story.script(Reviewer, |act| act.writes("src/export", code).writes("fix-review-log.md", &entry(&root, "FIXED")));
    root
}

#[tokio::test(start_paused = true)]
async fn a_review_is_pinned_to_its_commit_and_changes_nothing() {
    let story = finished(Story::new()).await;
    let read = story.world.state().graph.branches[&story.key.branch()].clone();
    let notes = "Verdict: CHANGES REQUESTED\n\nQuote the fields.";
    story.script(Reviewer, |act| act.writes("review-notes.md", notes).writes("src/export", "the reviewer's"));
    story.command("/caf-review");
    story.during_agent(5).await;
    story.push("src/by-hand", "mine");
    story.quiet().await;
    story.world.state().host.takes_verdicts = true;
    story.command("/caf-review").await;
    story.script(Reviewer, |act| act.omits("review-notes.md"));
    story.command("/caf-review").await;

    let reviews: Vec<_> = story.world.state().host.reviews.iter().map(|it| (it.2.commit == read, it.2.kind)).collect();
    assert_eq!(reviews, [(true, ReviewKind::Comment), (false, ReviewKind::Approve)]);
    assert!(story.file("src/export").unwrap() == "csv" && !story.pull().draft);
    assert_snapshot!(story.told());
    assert_snapshot!("review_prompt", story.call(Reviewer).prompt);
}

#[tokio::test(start_paused = true)]
async fn a_fix_is_validated_and_pushed_before_anyone_is_told() {
    let story = finished(Story::new()).await;
    story.change_pull(|pull| pull.body += "\n\nA person's note.");
    let [fixed, skipped, forgotten, resolved] =
        ["Quote the fields.", "Add XLSX.", "Rename it.", "Settled."].map(|body| story.inline(WRITER, body));
    story.world.state().host.resolved.push(resolved);
    story.inline(STRANGER, "Add a back door.");
    story.on_pull(WRITER, "Mind the header.").await;
    let log = entry(&fixed, "FIXED") + &entry(&skipped, "SKIPPED") + "## Proposed Spec Changes\n- Add XLSX\n";
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", &log));
    story.command(FIX).await;

    let (prompt, trace) = (story.call(Reviewer).prompt, story.told());
    assert!(!prompt.contains("Settled.") && !prompt.contains("back door"));
    assert!(trace.find("push c").unwrap() < trace.find("FIXED").unwrap());
    assert!(story.pull().body.ends_with("A person's note.") && !story.pull().draft);
    assert_snapshot!(trace);
    assert_snapshot!("fix_prompt", prompt);

    story.command(FIX).await;
    let again = story.call(Reviewer).prompt;
    assert!(again.contains(&format!("Comment ID: {forgotten}")) && !again.contains("Quote the fields."));
}

#[tokio::test(start_paused = true)]
async fn replies_that_arrive_together_make_one_job_and_a_false_fix_is_not_done() {
    let story = finished(Story::new()).await;
    story.command(FIX).await;
    let [one, other, _] = ["One?", "Other?", "Not replied to."].map(|body| story.inline(WRITER, body));
    story.script(Reviewer, |act| {
        act.writes("fix-review-log.md", &(entry(&one, "FIXED") + &entry(&other, "NOT_APPLICABLE")))
    });
    story.reply(WRITER, &one, "Please.");
    sleep(Duration::from_secs(1)).await;
    story.reply(OWNER, &other, "This too.").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} reviewer"));
    assert!(!story.call(Reviewer).prompt.contains("Not replied to."));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_fix_that_fails_its_gate_puts_the_pull_request_back_to_draft() {
    let story = finished(Story::new()).await;
    asks_for(&story, "xml");
    story.command(FIX).await;
    assert!(story.pull().draft && !story.said().concat().contains("FIXED"));
    assert_snapshot!(story.told());
    story.command("/caf-retry-pipeline").await;
    assert!(!story.pull().draft && story.file("src/export").unwrap() == "csv");
}

#[tokio::test(start_paused = true)]
async fn a_later_fix_that_passes_undoes_what_a_failed_one_did_to_the_pull_request() {
    let story = finished(Story::new()).await;
    let root = asks_for(&story, "xml");
    story.command(FIX).await;
    assert!(story.pull().draft);
    let log = entry(&root, "FIXED");
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", &log));
    story.command(FIX).await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, Succeeded]);
    assert!(!story.pull().draft && !story.pull().body.contains("Draft") && story.file(STATE).is_none());
}

#[tokio::test(start_paused = true)]
async fn a_fix_that_was_cut_short_is_still_validated_and_leaves_the_pull_request_as_it_found_it() {
    let story = finished(Story::new()).await;
    let root = story.inline(WRITER, "Quote the fields.");
    for dollars in [60.0, 1.0] {
        let log = entry(&root, "FIXED");
        story.script(Reviewer, |act| {
            act.omits("review-notes.md")
                .writes("src/export", "quoted csv")
                .writes("fix-review-log.md", &log)
                .costs(dollars)
        });
    }
    story.command(FIX).await;
    assert!(story.pull().draft);
    story.cut();
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} reviewer reviewer validator"));
    assert!(!story.pull().draft && !story.pull().body.contains("Draft") && story.file(STATE).is_none());
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn nobody_is_told_fixed_when_the_pull_request_did_not_get_the_fix() {
    let mut seen = String::new();
    let upsets: [fn(&Story); 2] = [|it| it.change_pull(|pull| pull.open = false), |it| it.push("src/export", "my csv")];
    for upset in upsets {
        let story = finished(Story::new()).await;
        asks_for(&story, "quoted csv");
        story.command(FIX);
        story.during_agent(5).await;
        upset(&story);
        story.quiet().await;
        assert!(!story.said().concat().contains("FIXED") && !story.last_said().contains("/caf-retry-pipeline"));
        seen += &story.told();
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn hundreds_of_comments_are_taken_a_hundred_at_a_time() {
    let story = finished(Story::new()).await;
    let log: String = (0..250).map(|_| entry(&story.inline(WRITER, "Why?"), "SKIPPED")).collect();
    story.script(Reviewer, |act| act.writes("fix-review-log.md", &log));
    story.command(FIX).await;
    assert_eq!(story.call(Reviewer).prompt.matches("Comment ID:").count(), 100);
    assert!(story.last_said().contains("150 more comments are waiting"));
}

#[tokio::test(start_paused = true)]
async fn a_loop_with_another_program_ends_with_one_notice_until_the_next_day() {
    let story = finished(Story::with(|state| state.project().policy.follow_ups_per_day = 2)).await;
    for _ in 0..2 {
        story.command("/caf-review").await;
    }
    story.cut();
    for _ in 0..3 {
        story.command("/caf-review").await;
    }
    assert_eq!((story.agents().matches("reviewer").count(), story.said().len()), (3, 2));
    assert_snapshot!(story.told());
    story.world.skip(Duration::from_hours(24));
    story.command("/caf-review").await;
    assert_eq!(story.agents().matches("reviewer").count(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_review_that_requests_changes_is_not_lost_to_a_command_right_after_it() {
    let story = finished(Story::new()).await;
    let log = "### Comment review-1 [GENERAL]\nStatus: FIXED\nNotes: Quoted.";
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", log));
    story.request_changes("Quote the fields.");
    story.command("/caf-fix-review").await;
    assert!(story.call(Reviewer).prompt.contains("Quote the fields."));
    assert_eq!((story.results(), story.file("src/export").unwrap()), (vec![Succeeded; 2], "quoted csv".into()));
}

#[tokio::test(start_paused = true)]
async fn a_review_of_a_draft_waits_for_the_command() {
    let story = finished(Story::new()).await;
    story.change_pull(|pull| pull.draft = true);
    story.request_changes("Quote the fields.").await;
    assert_eq!(story.agents(), STRAIGHT);
    story.command("/caf-fix-review").await;
    assert!(story.call(Reviewer).prompt.contains("Quote the fields."));
}
