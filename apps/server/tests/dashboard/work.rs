//! A run's diff, tests and transcripts, in Chromium.

use caf_domain::runners::TestStatus::{Failed, Passed};
use caf_domain::view::TestLine;
use caf_domain::{Agent, AgentEnd, EventKind, Job, RunResult, StageName};

use crate::pages::{look, visit};
use crate::site::{NOW, Site, story};

const PATCH: &str = "diff --git a/list.sql b/list.sql\n--- a/list.sql\n+++ b/list.sql\n@@ -1,2 +1,20000 @@\n \
                     SELECT 1;\n--- a comment\n+<img src=x><b>bold</b>\n";

#[tokio::test]
async fn a_long_diff_and_many_tests_come_a_part_at_a_time_and_old_evidence_is_marked() {
    let (site, mut story) = (Site::new().await, story(3, 60));
    let store = &*site.monitor.transcripts;
    let lines: String = (0..20_000).map(|number| format!("+line {number}\n")).collect();
    let test = |number| TestLine {
        name: format!("<b>test</b> {number}"),
        on_change: Some(Passed),
        on_base: (number != 49_999).then_some(if number == 49_998 { Failed } else { Passed }),
    };
    story.plan().implement(true).emit(EventKind::HostsRefused { hosts: vec!["registry.example".into()] });
    story.changed(store, &format!("{PATCH}{lines}")).await.tested(store, (0..50_000).map(test).collect()).await;
    site.save(story.end(RunResult::Failed, None)).await;

    let browser = visit(&site, &format!("/dashboard/runs/{}", story.id())).await;
    browser.wait_for(".tests li").await;
    let first = ["<b>test</b> 49998Base: failedChange: passed", "<b>test</b> 49999Base: not thereChange: passed"];
    assert_eq!(browser.texts(".tests li:nth-child(-n + 2)").await, first);
    assert_eq!(browser.eval("document.querySelectorAll('.tests li').length").await, 1000);
    assert!(browser.text(".changed-tests").await.ends_with("is now skippedThe order is now newest first."));
    assert_eq!(browser.texts(".hosts code").await, ["sandbox.allowHosts", "registry.example"]);
    assert!(browser.text(".figures").await.contains("2 of 31 unverified"));
    assert_eq!(browser.texts(".outdated").await, [""; 0]);
    browser.eval("document.querySelector('.changed-tests').scrollIntoView()").await;
    look(&browser, "run-tests").await;
    browser.click(".tests [data-more]").await;
    browser.wait_until("document.querySelectorAll('.tests li').length === 2000").await;

    browser.resize(1280, 400).await;
    browser.eval("scrollTo(0, 0)").await;
    browser.press("5").await;
    browser.wait_for_text(".diff .added", "+<img src=x><b>bold</b>").await;
    browser.wait_until("document.querySelector('.diff').getBoundingClientRect().top < innerHeight").await;
    assert_eq!(browser.texts(".diff .removed").await, ["--- a comment"]);
    assert_eq!(browser.eval("document.querySelector('.diff').textContent.includes('line 1500')").await, false);
    look(&browser, "run-diff").await;
    browser.click(".diff [data-more]").await;
    browser.wait_for_text(".diff .added", "line 1500").await;

    site.save(story.start(Job::Pipeline).changed(store, PATCH).await).await;
    browser.click(".diff [data-changed]").await;
    browser.wait_until("document.querySelector('.diff .added')?.textContent.endsWith('bold</b>')").await;
    assert_eq!(browser.texts(".diff button").await, [""; 0]);
    browser.press("1").await;
    browser.wait_for_text(".outdated", "the code has changed").await;
    browser.wait_for_text(".figures", "Outdated").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn a_live_transcript_is_in_view_and_stays_when_the_next_agent_starts() {
    let (site, mut story) = (Site::new().await, story(3, 10));
    site.save(story.plan().implement(false).begin(StageName::Implement, Agent::Backend)).await;
    let browser = visit(&site, &format!("/dashboard/runs/{}", story.id())).await;
    let said = format!("{}All done.\n", "  | output\n".repeat(200));
    site.monitor.transcripts.append(story.conversation, &said, NOW).await.unwrap();
    browser.wait_for_text(".transcript .speech", "All done.").await;
    let in_view = "document.querySelector('.transcript .speech').getBoundingClientRect().bottom <= innerHeight";
    assert_eq!(browser.eval(in_view).await, true);

    site.save(story.finish(Agent::Backend, AgentEnd::Succeeded).begin(StageName::Validate, Agent::Validator)).await;
    browser.wait_for_text(".ending", "Backend 2: finished.Follow Validator").await;
    assert_eq!(browser.text(".transcript .speech").await, "All done.");
    browser.click(".ending a").await;
    browser.wait_for_text(".transcript", "The agent has said nothing yet.").await;
}

#[tokio::test]
async fn each_crash_has_its_own_transcript_and_is_marked_as_one() {
    let (site, mut story) = (Site::new().await, story(3, 60));
    story.plan().begin(StageName::Implement, Agent::Backend);
    let (agent, conversation) = (Agent::Backend, story.conversation);
    for number in 1..=3 {
        for chunk in ["[started with a model]\n", &format!("Try {number}\n[stopped: error]\n")] {
            site.monitor.transcripts.append(conversation, chunk, NOW).await.unwrap();
        }
        story.finish(agent, AgentEnd::Crashed { message: "out of memory".into() });
        if number < 3 {
            story.emit(EventKind::Parked { reason: "It crashed.".into(), until: NOW, alert: false });
            story.emit(EventKind::AgentStarted { agent, conversation, beside: false, first: false });
        }
    }
    site.save(story.end(RunResult::Failed, None)).await;

    let browser = visit(&site, &format!("/dashboard/runs/{}?tab=transcript", story.id())).await;
    let mut file_names = std::collections::BTreeSet::new();
    for turn in 1..=3 {
        browser.click(&format!(".chips a:nth-child({})", turn + 1)).await;
        browser.wait_for_text(".transcript", &format!("Try {turn}")).await;
        let lines = ["[started with a model]", &format!("Try {turn}"), "[stopped: error]"];
        assert_eq!(browser.texts(".transcript > div > div").await, lines);
        assert!(browser.text(".ending").await.ends_with(": crashed."));
        let file = site.get(&format!("/api/pipelines/transcript.txt?id={}&turn={turn}", story.id())).await;
        assert!(file_names.insert(file.headers()["content-disposition"].clone()));
        assert_eq!(file.text().await.unwrap(), lines.join("\n") + "\n");
    }
    assert_eq!(browser.eval("document.querySelectorAll('.timeline .sign[aria-label=crashed]').length").await, 3);
    assert_eq!(browser.texts(".timeline .note").await, ["Put on hold. It crashed."; 2]);
    look(&browser, "run-crashed").await;
}
