//! Finished runs, played again.

use std::time::Duration;

use caf_domain::{EventKind, Gate, Job, RunResult, StageName};
use caf_fixtures::browser::{Preferences, key};
use caf_fixtures::history::Story;
use caf_fixtures::process::Signal;
use serde_json::json;

use crate::visit::{Visit, minutes_ago};

fn shipped(number: u64, minutes: u64) -> Story {
    let mut story = Story::new(number, minutes_ago(minutes));
    story.plan().implement(false).send_back(Gate::Validate).implement(true).judge().end(RunResult::Succeeded, None);
    story
}

#[tokio::test]
async fn each_ending_has_its_words_its_lamp_and_its_steps() {
    let visit = Visit::start().await;
    let endings = [
        (RunResult::Succeeded, "Succeeded", "ok", "pass skipped pass pass pass pass"),
        (RunResult::NeedsAnswers, "Waiting for answers", "warn", "pass held pending pending pending pending"),
        (RunResult::NeedsApproval, "Waiting for approval", "warn", "pass held pending pending pending pending"),
        (RunResult::NeedsPerson, "Needs a person", "danger", "pass skipped pass pass fail pending"),
        (RunResult::Failed, "Failed", "danger", "fail pending pending pending pending pending"),
        (RunResult::Cancelled, "Cancelled", "neutral", "fail pending pending pending pending pending"),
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
    visit.record(&mut story).await;
    visit.floor(&format!("?run={}", story.id())).await;
    visit.wait_for("#position").await;
    // A minute, an hour, and no time between one step's end and the next one's start.
    assert_eq!(visit.eval(&format!("{FRAMES_TO_THE_END}(1)")).await, 200 + 350 + 35);
    assert_eq!(visit.eval(&format!("{FRAMES_TO_THE_END}(4)")).await, 50 + 88 + 9);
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
