//! Finished runs, played again.

use std::time::Duration;

use caf_domain::{Agent, AgentEnd, EventKind, Gate, Job, RunResult, StageName};
use caf_fixtures::browser::{Preferences, key};
use caf_fixtures::history::Story;
use caf_fixtures::process::Signal;
use serde_json::json;

use crate::stories::{minutes_ago, shipped, under_way};
use crate::visit::Visit;

#[tokio::test]
async fn each_ending_has_its_words_its_lamp_and_its_steps() {
    let visit = Visit::start().await;
    let endings = [
        (RunResult::Succeeded, "Succeeded", "ok", "pass skipped pass pass pass pass"),
        (RunResult::NeedsAnswers, "Needs answers", "warn", "pass held pending pending pending pending"),
        (RunResult::NeedsApproval, "Needs approval", "warn", "pass held pending pending pending pending"),
        (RunResult::NeedsPerson, "Needs a person", "danger", "pass skipped pass pass fail pending"),
        (RunResult::Failed, "Failed", "danger", "fail pending pending pending pending pending"),
        (RunResult::Cancelled, "Cancelled", "neutral", "stopped pending pending pending pending pending"),
    ];
    for ((result, words, lamp, steps), number) in endings.into_iter().zip(1..) {
        let mut story = Story::new(number, minutes_ago(90));
        story.plan();
        if matches!(result, RunResult::Succeeded | RunResult::NeedsPerson) {
            story.implement(true).judge();
        }
        visit.record(story.end(result, None)).await;
        visit.prefer(Preferences { dark: number % 2 == 0, reduced_motion: true }).await;
        visit.floor(&format!("?run={}", story.id())).await;
        visit.skip_to_end().await;
        let shown = (visit.text("#status").await, visit.eval("office.dataset.lamp").await, visit.steps().await);
        assert_eq!(shown, (words.into(), json!(lamp), json!(steps)));
        visit.picture(&format!("replay-{result:?}")).await;
    }
    visit.assert_quiet_console().await;
}

#[tokio::test]
async fn a_stop_or_a_retry_says_why_and_a_draft_is_in_the_outbox() {
    let visit = Visit::start().await;
    // So that each replay stays where it is put.
    visit.prefer(Preferences { reduced_motion: true, ..Preferences::default() }).await;
    let mut stories = [3, 4, 6].map(|number| Story::new(number, minutes_ago(90)));
    let [asked, unapproved, stopped] = &mut stories;
    asked.plan().end(RunResult::NeedsAnswers, None);
    unapproved.plan().end(RunResult::NeedsApproval, None);
    stopped.plan().implement(false).send_back(Gate::Validate).implement(false);
    stopped.end(RunResult::NeedsPerson, Some(Gate::Validate));
    let expected = [("Should guests see", "Empty"), ("waiting for approval", "PR #404"), ("failed: AC-2", "PR #406")];
    for (story, (why, outbox)) in stories.iter_mut().zip(expected) {
        visit.record(story).await;
        visit.floor(&format!("?run={}", story.id())).await;
        visit.skip_to_end().await;
        visit.wait_for_text("#why", why).await;
        visit.wait_for_text("#feed li:first-child", why).await;
        assert_eq!(visit.text(".outbox .plate-detail").await, outbox);
        visit.seek("position.max - 1").await;
        assert_eq!(visit.text("#status").await, "Running");
    }
    visit.wait_for_text("#feed", "Validate did not pass: CAF ran the checks itself, and these failed: AC-2.").await;
}

#[tokio::test]
async fn three_crashes_are_told_as_three() {
    let visit = Visit::start().await;
    let mut story = under_way(3);
    let crash = || AgentEnd::Crashed { message: "<b>no memory</b>".into() };
    for _ in 0..2 {
        let again = EventKind::Parked { reason: "caf-planner crashed".into(), until: story.at, alert: false };
        story.finish(Agent::Planner, crash()).emit(again).begin(StageName::Plan, Agent::Planner);
    }
    visit.record(story.finish(Agent::Planner, crash()).end(RunResult::Failed, None)).await;
    visit.floor("?run=").await;
    visit.skip_to_end().await;
    let troubles = visit.texts("#feed [data-tone=danger] > span:nth-child(2)").await;
    assert_eq!(troubles[1..], ["caf-planner crashed: <b>no memory</b>"; 3]);
    visit.picture("replay-crashes").await;
}

#[tokio::test]
async fn back_from_the_details_is_the_same_place_and_speed() {
    let visit = Visit::start().await;
    visit.record(&mut shipped(3, 300)).await;
    visit.floor("?run=").await;
    visit.wait_for("#position").await;
    visit.press(" 2").await;
    visit.seek("12").await;
    // A page that listens for this is loaded anew, not kept in the browser's cache.
    visit.eval("addEventListener('unload', () => {})").await;
    visit.click("#details").await;
    visit.wait_until("location.pathname.startsWith('/dashboard/runs/')").await;
    visit.record(&mut shipped(4, 100)).await;
    visit.eval("history.back()").await;
    visit.wait_for_text("#progress", "12 / ").await;
    assert_eq!(visit.texts("#ticket, #pause, #speeds [aria-pressed=true]").await, ["SHOP-3", "Play", "2×"]);
}

#[tokio::test]
async fn it_plays_the_newest_finished_run_or_the_one_that_is_chosen() {
    let visit = Visit::start().await;
    visit.record(&mut shipped(3, 300)).await;
    visit.record(shipped(4, 200).review()).await;
    visit.floor("?run=").await;
    visit.wait_for_text("#facts", "review of PR #404").await;
    visit.skip_to_end().await;
    visit.wait_for_text("#feed", "Succeeded: the verdict is “approve”").await;
    assert_eq!(visit.text(".outbox .plate-detail").await, "PR #404");
    visit.picture("replay-review").await;

    visit.eval("replay.focus()").await;
    visit.press(&key::DOWN.repeat(2)).await;
    visit.wait_for_text("#ticket", "SHOP-3").await;
    assert_eq!(visit.eval("new URLSearchParams(location.search).get('run')").await, "acme/shop:SHOP-3");
    visit.skip_to_end().await;
    let dollars = "fetch('/api/pipelines/acme%2Fshop/SHOP-3').then(it => it.json()).then(run => run.totalCostUsd)";
    assert_eq!(visit.text("#run-cost").await, format!("${:.2}", visit.eval(dollars).await.as_f64().unwrap()));

    visit.click("#pause").await;
    visit.wait_for_text("#status", "Running").await;
    visit.resize(390, 1000).await;
    visit.wait_until("office.viewBox.baseVal.width < 500").await;
    visit.assert_fits_its_window().await;
    let in_reach = "(({width, bottom}) => width > 300 && bottom <= innerHeight)(position.getBoundingClientRect())";
    visit.wait_until(in_reach).await;
    visit.picture("replay-phone").await;
}

#[tokio::test]
async fn gaps_are_a_thirtieth_within_bounds_and_the_speed_divides_them() {
    // The test draws the frames, 10 ms apart, so that no clock has a say.
    const FRAMES_TO_THE_END: &str = "(async speed => {
        window.draw ??= await new Promise(resolve => window.requestAnimationFrame = resolve);
        window.time ??= performance.now();
        draw(time += 1000);
        document.querySelector(`#speeds [value='${speed}']`).click();
        position.value = 1;
        position.dispatchEvent(new Event('input'));
        let frames = 0;
        do { draw(time += 10); frames++; } while (position.value !== position.max && frames < 9999);
        return frames;
    })";
    let visit = Visit::start().await;
    let mut story = Story::new(3, minutes_ago(600));
    story.start(Job::Pipeline);
    for (seconds, stage) in [(60, StageName::Plan), (3600, StageName::Implement)] {
        story.at = story.at + Duration::from_secs(seconds);
        story.emit(EventKind::StageEntered { stage });
    }
    let (result, details) = (RunResult::Cancelled, Default::default());
    story.emit(EventKind::RunEnded { result, reason: String::new(), gate: None, pull_url: None, details });
    visit.record(&mut story).await;
    visit.floor(&format!("?run={}", story.id())).await;
    visit.wait_for("#position").await;
    // A minute, an hour, and twice no time: before the next step's start, and before the end.
    assert_eq!(visit.eval(&format!("{FRAMES_TO_THE_END}(1)")).await, 200 + 350 + 2 * 35);
    assert_eq!(visit.eval(&format!("{FRAMES_TO_THE_END}(4)")).await, 50 + 88 + 2 * 9);
}

#[tokio::test]
async fn it_says_why_there_is_nothing_to_play() {
    let mut visit = Visit::start().await;
    visit.floor("?run=").await;
    visit.wait_for_text(".notice", "Nothing to replay yet").await;
    visit.record(&mut shipped(3, 300)).await;
    visit.floor("?run=../nothing?").await;
    visit.wait_for_text(".notice", "No such run").await;
    visit.picture("replay-unknown").await;

    visit.server = None;
    visit.eval("replay.focus()").await;
    visit.press(key::DOWN).await;
    visit.wait_for_text(".notice", "could not be loaded").await;
    visit.picture("replay-error").await;
    visit.click("#log-out").await;
    visit.wait_for_text("[role=alert]", "still logged in").await;

    let server = visit.shop.serve();
    server.send(Signal::STOP);
    visit.click("#try-again").await;
    visit.wait_for_text(".notice", "Opening the office").await;
    visit.picture("replay-loading").await;
    server.send(Signal::CONT);
    visit.wait_for_text("#ticket", "SHOP-3").await;
}
