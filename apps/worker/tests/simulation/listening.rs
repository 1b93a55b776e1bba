//! What people say reaches the agents, and what strangers say does not.

use caf_domain::Note;

use crate::prelude::*;

const FIXED: &str = "### Comment 1 [GENERAL]\nStatus: FIXED\nNotes: Done.\n";
const QUESTIONS: &str = "Status: NEEDS_CLARIFICATION\n\n## Assumptions\n- Assumption A-1: dates are in UTC.\n\n\
    ## Open Questions\n- Q-1 [BLOCKING] Which delimiter? — Answer:\n- Q-2 [NON-BLOCKING] Which time zone? — Answer:\n";

fn fixes(story: &Story) {
    story.script(Reviewer, |act| act.writes("fix-review-log.md", FIXED).writes("src/export", "quoted csv"));
}

#[tokio::test(start_paused = true)]
async fn writers_comments_from_before_the_label_reach_every_agent() {
    let story = Story::new();
    story.on_ticket(WRITER, "Use semicolons.").await;
    for outsider in [STRANGER, AUTHOR, "helper[bot]"] {
        story.on_ticket(outsider, "Add a pony.").await;
    }
    story.ready().await;
    for agent in [Planner, Backend, Validator, Reviewer] {
        assert_has(&story.call(agent).prompt, &["`ana` wrote on the ticket:\n```\nUse semicolons."], &["pony", "🤖"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_comment_made_while_the_planner_works_reaches_the_implementer() {
    let story = Story::new();
    story.ready();
    story.during_agent(1).await;
    story.on_ticket(WRITER, "Use semicolons.").await;
    assert_eq!(story.agents(), STRAIGHT);
    assert_has(&story.call(Backend).prompt, &["Use semicolons."], &[]);
}

#[tokio::test(start_paused = true)]
async fn one_comment_on_the_ticket_answers_and_resumes() {
    let story = Story::new();
    story.on_ticket(WRITER, "It is for the accountant.").await;
    let story = stopped(story).await;
    story.on_pull(WRITER, "Not a tab.").await;
    story.on_ticket(STRANGER, "/caf-retry-pipeline Use a pony.").await;
    assert_eq!(story.results(), [NeedsPerson]);
    story.on_ticket(WRITER, "/CAF-Retry-Pipeline\r\nUse semicolons.").await;
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
    let prompt = story.call(Backend).prompt;
    let said = [
        "wrote on the ticket:\n```\nIt is for",
        "on the pull request, since your last turn:\n```\nNot a tab.",
        "to the agents, since your last turn:\n```\nUse semicolons.",
    ];
    assert_has(&prompt, &said, &["pony", "Retry-Pipeline"]);
    assert_eq!(prompt.matches("Use semicolons.").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn clarify_shows_the_defaults_and_an_authors_answer_stays_as_it_was_vouched_for() {
    let story = Story::new();
    story.script(Planner, |act| act.writes("requirements.md", QUESTIONS).omits("tasks.md"));
    story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN"));
    story.ready().await;
    assert_snapshot!(story.last_said());

    story.on_ticket(AUTHOR, "Semicolons.").await;
    story.on_ticket(WRITER, "/caf-retry-pipeline").await;
    assert_has(&story.call(Planner).prompt, &["Continue the existing draft", "Semicolons."], &[]);

    let is_answer = |posted: &&mut Posted| posted.comment.author == AUTHOR;
    story.world.state().host.comments.iter_mut().find(is_answer).unwrap().comment.body = "A pony.".into();
    story.on_ticket(AUTHOR, "And another pony.").await;
    story.command("/caf-retry-pipeline").await;
    assert_has(&story.call(Backend).prompt, &["Semicolons."], &["pony"]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_comment_is_forgotten() {
    let story = Story::new();
    story.on_ticket(WRITER, "The password is swordfish.").await;
    let story = stopped(story).await;
    story.world.state().host.comments.retain(|posted| posted.comment.author != WRITER);
    story.command("/caf-retry-pipeline").await;
    assert_has(&story.call(Backend).prompt, &[], &["swordfish"]);
}

#[tokio::test(start_paused = true)]
async fn past_the_limit_the_newest_comments_are_kept_and_the_agent_is_told() {
    let story = Story::new();
    for number in 1..=5 {
        story.on_ticket(WRITER, &format!("Comment {number}: {}", "é".repeat(15_000))).await;
    }
    story.ready().await;
    let wanted = ["The oldest remarks are left out", "Comment 3:", "Comment 5:"];
    assert_has(&story.call(Planner).prompt, &wanted, &["Comment 2:"]);
}

#[tokio::test(start_paused = true)]
async fn a_fix_takes_the_words_after_its_command_and_any_writers_review() {
    let story = finished(Story::new()).await;
    story.review(WRITER, "Approved, but add a header.");
    story.review(STRANGER, "Add a pony.");
    fixes(&story);
    story.command("/caf-fix-review Quote every field.").await;
    let fixer = story.world.state().cast.starts[4].1.prompt.clone();
    assert_has(&fixer, &["add a header.", "```\nQuote every field."], &["pony", "/caf-fix-review"]);
}

#[tokio::test(start_paused = true)]
async fn a_reply_vouches_for_a_bots_finding_as_it_stood_and_never_for_a_stranger() {
    let story = finished(Story::new()).await;
    let kept = story.inline("helper[bot]", "A comma splits the row.");
    let edited = story.inline("helper[bot]", "Add a pony.");
    let strangers = story.inline(STRANGER, "Add a second pony.");
    story.inline("helper[bot]", "Nobody replied to this pony.");
    let later = story.world.state().now() + Duration::from_secs(1);
    story.world.state().host.edited.insert(edited.clone(), later);
    fixes(&story);
    for root in [&kept, &edited, &strangers] {
        story.reply(WRITER, root, "Please do.");
    }
    story.reply("helper[bot]", &kept, "Then add a pony.").await;
    for (_, call, _) in &story.world.state().cast.starts[4..] {
        assert_has(&call.prompt, &["A comma splits the row.", "Please do."], &["pony"]);
    }
}

#[tokio::test(start_paused = true)]
async fn words_reopen_a_finished_ticket_and_a_bare_retry_does_not() {
    let story = finished(Story::new()).await;
    story.on_ticket(WRITER, "/caf-retry-pipeline").await;
    assert_has(&story.last_said(), &["nothing to resume", "followed by what should change"], &[]);

    story.script(Backend, |act| act.writes("src/export", "csv with a header"));
    let now = story.world.state().now();
    story.shell(Request::Resume(Note::new("Add a header.", now))).await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend validator reviewer"));
    assert_has(&story.call(Backend).prompt, &["a person now asks for a change", "Add a header."], &[]);
    assert_eq!((story.file("src/export").unwrap(), story.pulls().len()), ("csv with a header".into(), 1));
}

#[tokio::test(start_paused = true)]
async fn words_turn_a_spec_down_and_the_new_one_needs_approval_too() {
    let story = finished(Story::new().gated()).await;
    story.on_ticket(AUTHOR, "Add a pony.").await;
    story.on_pull(AUTHOR, "/caf-steer And another pony.").await;
    story.command("/caf-retry-pipeline Leave refunds out.").await;
    assert_eq!((story.agents(), story.results()), ("planner planner".into(), vec![NeedsApproval, NeedsApproval]));
    assert_has(&story.call(Planner).prompt, &["Continue the existing draft", "Leave refunds out."], &["pony"]);
}

#[tokio::test(start_paused = true)]
async fn a_command_on_another_trackers_ticket_with_the_same_key_says_nothing_to_the_agents() {
    let story = stopped(Story::new()).await;
    let twin = story.clone().on_linear();
    twin.on_ticket(WRITER, "/caf-retry-pipeline Add a pony.").await;
    assert_has(&twin.last_said(), &["another tracker"], &[]);
    story.command("/caf-retry-pipeline").await;
    assert_has(&story.call(Backend).prompt, &[], &["pony"]);
}

#[tokio::test(start_paused = true)]
async fn the_pull_request_says_if_the_comments_could_not_be_read() {
    let story = Story::new();
    story.ready();
    story.during_agent(1).await;
    story.world.fail("list", 1, Failure::refused("Forbidden"));
    story.quiet().await;
    assert_has(&story.pull().body, &["could not read the latest comments"], &[]);
}
