//! Who can start what, and when.

use caf_domain::{Brief, Trigger, Voice};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn strangers_bots_and_caf_itself_are_ignored_in_silence() {
    let story = stopped(Story::new()).await;
    let root = story.inline(WRITER, "Why?");
    story.send(story.ready_trigger(STRANGER)).await;
    for who in [STRANGER, AUTHOR, "helper[bot]"] {
        story.on_pull(who, "/caf-retry-pipeline").await;
        story.reply(who, &root, "Change it.").await;
    }
    story.command("/caf-retry-pipelines").await;
    story.command("Please /caf-retry-pipeline").await;
    let mut comment = story.world.state().host.comments[0].comment.clone();
    assert_eq!((comment.voice, comment.author.as_str()), (Voice::Caf, OWNER));
    comment.body = "/caf-retry-pipeline".into();
    story.send(Trigger::PullComment { repo: project().repo, number: 100, comment }).await;
    let mut elsewhere = story.clone().on_linear();
    elsewhere.key = "XYZ-1".parse().unwrap();
    elsewhere.ready().await;
    assert_eq!((story.agents().as_str(), story.said().len()), ("planner backend", 1));
    assert!(elsewhere.events().is_empty() && story.world.state().host.acknowledged.is_empty());

    story.on_pull(OWNER, "  /caf-retry-pipeline\r\nplease").await;
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_misplaced_command_starts_nothing_and_a_writer_is_told_why() {
    let story = finished(Story::new()).await;
    story.on_ticket(WRITER, "/caf-review").await;
    story.on_ticket(WRITER, "/caf-cancel").await;
    let own = story.pull();
    let changes: [fn(&mut caf_domain::PullRequest); 4] = [
        |pull| pull.open = false,
        |pull| pull.head_repo = Some("stranger/shop".parse().unwrap()),
        |pull| pull.head_branch = "ai-agent/XYZ-1".into(),
        |pull| pull.head_branch = "feature".into(),
    ];
    for change in changes {
        let quiet = story.command("/caf-review");
        story.change_pull(change);
        quiet.await;
        story.world.state().host.pulls = vec![own.clone()];
    }
    let mut long = Story::of(&story.world, 8);
    long.brief.description = "a".repeat(Brief::MAX_BYTES);
    long.ready().await;
    assert_eq!((story.agents().as_str(), story.said().len(), long.agents().as_str()), (STRAIGHT, 7, ""));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn during_a_run_a_repeat_does_nothing_and_a_review_waits_its_turn() {
    let story = stopped(Story::new()).await;
    story.command("/caf-retry-pipeline");
    story.during_agent(3).await;
    story.ready();
    story.command("/caf-retry-pipeline");
    story.command("/caf-review");
    story.command("/caf-review").await;
    assert_eq!(story.agents(), "planner backend backend validator reviewer reviewer");
    assert_eq!(story.results(), [NeedsPerson, Succeeded, Succeeded]);
    assert_snapshot!(story.said()[1]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_lookup_means_try_again() {
    let story = Story::new();
    story.world.fail("is_writer", 6, Failure::limited("429", None));
    story.ready().await;
    assert_eq!(story.agents(), STRAIGHT);
}

#[tokio::test(start_paused = true)]
async fn a_refused_lookup_waits_for_the_token_to_be_mended_but_not_for_ever() {
    let (story, refusal) = (Story::new(), Failure::refused("Must have push access"));
    story.world.fail("is_writer", 4, refusal.clone());
    story.ready().await;
    assert_eq!(story.agents(), STRAIGHT);
    let projects = caf_domain::triage::Projects(vec![project()]);
    assert_eq!(projects.retry_after(&refusal, 1000, story.world.state().now()), None);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_on_an_issue_leaves_another_trackers_ticket_with_its_number_running() {
    let on_github = Story::new();
    let story = on_github.clone().on_linear();
    story.ready();
    story.during_agent(2).await;
    on_github.on_ticket(WRITER, "/caf-cancel").await;
    assert_eq!((story.agents().as_str(), story.results()), (STRAIGHT, vec![Succeeded]));
    assert!(on_github.said().iter().any(|said| said.starts_with("Nothing was done")));
}

#[tokio::test(start_paused = true)]
async fn a_ready_trigger_that_its_closing_overtook_starts_nothing() {
    let story = Story::new();
    story.world.fail("is_writer", 2, Failure::transient("502"));
    story.ready();
    sleep(Duration::from_secs(1)).await;
    story.close_ticket().await;
    assert_eq!(story.agents(), "");
    story.ready().await;
    assert_eq!(story.agents(), STRAIGHT);
}

#[tokio::test(start_paused = true)]
async fn polling_finds_each_missed_trigger_once_and_none_from_before_it_began() {
    let story = Story::with(|state| state.settings.poll_interval = Some(Duration::from_secs(5)));
    let (old, seen_twice) = (Story::of(&story.world, 1), Story::of(&story.world, 2));
    let feed = |story: &Story| {
        let (trigger, mut state) = (story.ready_trigger(WRITER), story.world.state());
        let now = state.now();
        state.host.feed.push((now, trigger));
    };
    feed(&old);
    story.world.skip(Duration::from_secs(1));
    sleep(Duration::from_secs(1)).await;
    feed(&story);
    feed(&seen_twice);
    seen_twice.ready();
    sleep(Duration::from_mins(1)).await;
    assert_eq!([old.agents(), story.agents(), seen_twice.agents()], ["", STRAIGHT, STRAIGHT]);
    assert_eq!((story.said().len(), seen_twice.said().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_run_can_be_stopped_from_the_tracker_under_the_kill_switch() {
    let by_poll = |story: &Story| {
        let (target, issue) = (caf_domain::Target::Key(story.key.clone()), story.brief.issue.clone());
        let at = story.world.state().now();
        story.world.state().host.feed.push((at, Trigger::Closed { target, issue, at }));
    };
    let ways: [fn(&Story); 2] = [|story| _ = story.on_ticket(WRITER, "/caf-cancel"), by_poll];
    for cancel in ways {
        let story = Story::with(|state| state.settings.poll_interval = Some(Duration::from_secs(5)));
        story.script(Backend, |act| act.hangs());
        story.ready();
        story.during_agent(2).await;
        story.world.state().settings.triggers_enabled = false;
        story.world.strike(Fault::Deploy);
        sleep(Duration::from_secs(30)).await;
        cancel(&story);
        sleep(Duration::from_secs(30)).await;
        assert_eq!(story.results(), [Cancelled]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_kill_switch_takes_no_trigger_and_lets_a_begun_run_finish() {
    let story = Story::with(|state| state.settings.poll_interval = Some(Duration::from_secs(5)));
    let restart = |enabled| {
        story.world.state().settings.triggers_enabled = enabled;
        story.world.strike(Fault::Deploy);
    };
    story.ready();
    story.during_agent(2).await;
    restart(false);
    let (polled, queued) = (Story::of(&story.world, 1), Story::of(&story.world, 2));
    let now = story.world.state().now();
    let trigger = polled.ready_trigger(WRITER);
    story.world.state().host.feed.push((now, trigger));
    queued.ready();
    sleep(Duration::from_secs(30)).await;
    assert_eq!((story.results(), polled.agents() + &queued.agents()), (vec![Succeeded], String::new()));
    restart(true);
    sleep(Duration::from_mins(2)).await;
    assert_eq!(polled.agents(), "", "what was turned away stays so");
    assert_eq!(queued.results(), [Succeeded], "what was queued has waited");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_also_stops_an_earlier_request_that_it_overtook() {
    let story = Story::with(|state| state.project().policy.backoff = Duration::from_secs(30));
    let overtaken = async |request: &dyn Fn(), cancel: &dyn Fn()| {
        // Until the last lookup is forgotten.
        sleep(Duration::from_secs(11)).await;
        story.world.fail("is_writer", 1, Failure::transient("502"));
        request();
        sleep(Duration::from_secs(10)).await;
        cancel();
        story.quiet().await;
        assert_eq!(story.last_said(), "ABC-7 was cancelled before any agent started.");
    };
    overtaken(&|| _ = story.ready(), &|| _ = story.on_ticket(WRITER, "/caf-cancel")).await;
    overtaken(&|| _ = story.ready(), &|| _ = story.shell(Request::Cancel { from: None })).await;
    assert_eq!(story.agents(), "");

    story.ready().await;
    overtaken(&|| _ = story.command("/caf-review"), &|| _ = story.command("/caf-cancel")).await;
    overtaken(&|| _ = story.command("/caf-review"), &|| _ = story.close_ticket()).await;
    assert_eq!(story.agents(), STRAIGHT);
}
