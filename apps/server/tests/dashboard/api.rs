//! The JSON that pages and other programs read.

use caf_domain::view::StepStatus::{Fail, Pass};
use caf_domain::view::{Desk, DeskState, Floor, Step};
use caf_domain::{Agent, AgentEnd, Artifact, Cost, EventKind, Gate, Job, Request, RunResult, StageName, Trigger};
use caf_fixtures::contracts::LEASE;
use caf_fixtures::contracts::sample::trigger;
use caf_fixtures::history::{Story, fill};
use insta::assert_snapshot;
use reqwest::Method;
use serde_json::{Value, json};

use crate::site::{METRICS_TOKEN, NOW, Site, each, lines, status, story};

const SHOP_3: &str = "/api/pipelines/acme%2Fshop/SHOP-3";

/// It is sent back, stops at the same gate, is resumed and succeeds, and is then reviewed.
fn eventful() -> Story {
    let mut story = story(3, 120);
    story.plan().implement(false).send_back(Gate::Validate).implement(false);
    story.end(RunResult::NeedsPerson, Some(Gate::Validate));
    story.start(Job::Pipeline).implement(true).judge().end(RunResult::Succeeded, None).review();
    story
}

/// Asks for ticket `SHOP-<number>`, which no worker takes up.
pub async fn enqueue(site: &Site, number: u64, title: &str) {
    let Trigger::Ready { mut brief, .. } = trigger(number) else { unreachable!("the sample is a ready ticket") };
    brief.title = title.into();
    let (key, request) = (format!("SHOP-{number}").parse().unwrap(), Request::Ready { brief, at: NOW });
    caf_ports::submit(&*site.monitor.store, &*site.monitor.queue, &key, request, NOW).await.unwrap();
}

#[tokio::test]
async fn a_ticket_has_one_pipeline_row_and_a_row_for_each_review() {
    let site = Site::new().await;
    site.save(&mut eventful()).await;
    let runs = site.json("/api/pipelines").await;
    assert_snapshot!(lines(&runs, &[]).replace(",\"", ",\n \""));

    let run = site.json(SHOP_3).await;
    assert_snapshot!(lines(&run["events"], &["pipelineRunId", "verifyDetails"]));
    for path in ["acme/shop/SHOP-3", "by-run/acme%2Fshop%3ASHOP-3", "by-run/acme/shop:SHOP-3"] {
        assert_eq!(site.json(&format!("/api/pipelines/{path}")).await, run, "{path}");
    }
    let review = site.json(&format!("/api/pipelines/by-run/{}", runs[0]["runId"].as_str().unwrap())).await;
    assert_eq!(each(&review["events"], "eventType"), json!(["start", "end"]));
}

#[tokio::test]
async fn floor_events_are_only_ever_appended() {
    let (site, all) = (Site::new().await, eventful().events);
    let (mut growing, mut told, mut cursor) = (story(3, 120), Vec::new(), String::new());
    for event in all {
        growing.events.push(event);
        site.save(&mut growing).await;
        let answer = site.json(&format!("{SHOP_3}/floor-events?after={cursor}")).await;
        told.extend(answer["events"].as_array().unwrap().clone());
        cursor = answer["nextCursor"].as_str().unwrap().into();
    }
    let whole = site.json(&format!("{SHOP_3}/floor-events")).await;
    assert_eq!((&whole["events"], &whole["run"]["branch"]), (&json!(told), &json!("ai-agent/SHOP-3")));
    assert_snapshot!(lines(&whole["events"], &["runId", "timestamp"]));
}

#[tokio::test]
async fn what_is_malformed_is_400_and_what_is_unknown_is_404() {
    let site = Site::new().await;
    site.save(&mut eventful()).await;
    for (path, code) in [
        ("/acme%2Fshop/SHOP-3/floor-events?after=3", 400),
        ("/acme%2Fshop/SHOP-3/floor-events?after=-1.x", 400),
        ("?limit=many", 400),
        ("/run", 400),
        ("/acme%2Fshop/SHOP-4", 404),
        ("/by-run/nothing/floor-events", 404),
        ("/nothing", 404),
        ("/transcript?id=acme/shop:SHOP-3&turn=99", 404),
    ] {
        let response = site.get(&format!("/api/pipelines{path}")).await;
        assert_eq!(response.status(), code, "{path}");
        assert!(response.json::<Value>().await.unwrap()["error"].is_string(), "{path}");
    }
}

#[tokio::test]
async fn lists_are_filtered_and_paged() {
    let site = Site::new().await;
    fill(&*site.monitor.store, 120, NOW).await;
    let all = site.json("/api/pipelines?limit=999&kind=anything").await.as_array().unwrap().clone();
    assert_eq!((all.len(), site.json("/api/pipelines").await), (120, json!(all[..50])));
    assert!(all.is_sorted_by_key(|run| std::cmp::Reverse(run["startedAt"].to_string())));

    let wanted = |run: &&Value| run["repoId"] == "acme/api" && run["kind"] == "pipeline" && run["state"] == "succeeded";
    let (mut paged, mut after) = (Vec::new(), Some(String::new()));
    while let Some(from) = after {
        let page =
            site.get(&format!("/api/pipelines?repoId=Acme/API&kind=pipeline&state=succeeded&limit=7{from}")).await;
        after = page.headers().get("x-next-after").map(|next| format!("&after={}", next.to_str().unwrap()));
        paged.extend(page.json::<Vec<Value>>().await.unwrap());
    }
    assert!(paged.len() > 14);
    assert_eq!(paged, all.iter().filter(wanted).cloned().collect::<Vec<_>>());
}

#[tokio::test]
async fn the_board_says_why_each_run_is_not_moving() {
    let site = Site::new().await;
    site.save(story(1, 90).plan().end(RunResult::NeedsAnswers, None)).await;
    site.save(story(2, 80).plan().end(RunResult::Failed, None).emit(EventKind::TicketClosed)).await;
    let limit =
        EventKind::Parked { reason: "The model's usage limit is reached.".into(), until: NOW + LEASE, alert: true };
    site.save(story(3, 70).plan().emit(limit)).await;
    site.save(story(4, 60).plan().begin(StageName::Implement, Agent::Backend)).await;
    enqueue(&site, 9, "Not started").await;

    let groups = site.json("/api/pipelines/board").await["groups"].take();
    assert_eq!(each(&groups, "count"), json!([1, 3, 1]));
    let runs = groups.as_array().unwrap().iter().flat_map(|group| group["runs"].as_array().unwrap());
    let fields = ["group", "ticketId", "state", "reason", "until", "nextStep", "action"];
    assert_snapshot!(runs.map(|run| format!("{}\n", json!(fields.map(|field| &run[field])))).collect::<String>());
    assert_eq!(each(&site.json("/api/pipelines?state=queued&q=start").await, "ticketId"), json!(["SHOP-9"]));
    assert_eq!(site.json("/api/pipelines/run?id=acme/shop:SHOP-9").await["run"]["ticketTitle"], "Not started");
}

#[tokio::test]
async fn cancel_and_retry_reach_the_inbox_only_when_they_can_apply() {
    let site = Site::new().await;
    let (mut failed, mut running, mut done) = (story(1, 90), story(2, 80), eventful());
    for story in [failed.plan().end(RunResult::Failed, None), running.plan(), &mut done] {
        site.save(story).await;
    }
    let ask = |story: &Story, action| {
        status(site.request(Method::POST, &format!("/api/pipelines/run?id={}&action={action}", story.id())))
    };
    for (story, action) in [(&failed, "cancel"), (&running, "retry"), (&done, "retry"), (&done, "cancel")] {
        assert_eq!(ask(story, action).await, 409);
        assert_eq!(site.monitor.store.inbox(&story.key).await, Ok(vec![]));
    }
    for (story, action, request) in
        [(&failed, "retry", Request::Retry { pull: None }), (&running, "cancel", Request::Cancel { from: None })]
    {
        assert_eq!(ask(story, action).await, 202);
        assert_eq!(site.monitor.store.inbox(&story.key).await.unwrap()[0].request, request);
    }
    assert_eq!(site.json("/api/pipelines/acme%2Fapi/API-1").await["state"], "queued");
    assert_eq!(ask(&failed, "retry").await, 409, "a second click asks for no second run");
}

#[tokio::test]
async fn a_runs_page_has_its_stages_and_the_files_as_they_then_stood() {
    let site = Site::new().await;
    let mut story = story(3, 60);
    story.plan().begin(StageName::Implement, Agent::Backend).finish(Agent::Backend, AgentEnd::TimedOut);
    story.implement(false).send_back(Gate::Validate).implement(false).end(RunResult::NeedsPerson, Some(Gate::Validate));
    story.emit(EventKind::FileChanged { file: Artifact::Tasks, text: None });
    site.save(story.start(Job::Review).file(Artifact::ReviewNotes, "Verdict: *DEFER*")).await;

    let page = site.json("/api/pipelines/run?id=acme/shop:SHOP-3").await;
    assert_snapshot!(lines(&page["timeline"], &["startedAt", "endedAt"]));
    assert_eq!(each(&page["evidence"]["criteria"], "status"), json!(["PASS", "FAIL", "UNVERIFIED"]));
    assert_eq!(each(&page["documents"], "name"), json!(["requirements.md", "verify-report.md"]));
    let review = site.json(&format!("/api/pipelines/run?id={}", page["related"][0]["runId"].as_str().unwrap())).await;
    assert_eq!(
        review["documents"][2]["content"],
        json!([{"tag": "p"}, "Verdict: ", {"tag": "em"}, "DEFER", null, null])
    );
}

#[tokio::test]
async fn a_refused_push_is_blamed_on_publishing_and_a_refused_retry_is_shown() {
    let (site, mut story) = (Site::new().await, story(3, 60));
    story.plan().implement(false).send_back(Gate::Validate).implement(true).judge().end(RunResult::Failed, None);
    let Some(EventKind::RunEnded { details, .. }) = story.events.last_mut().map(|event| &mut event.kind) else {
        unreachable!()
    };
    details.unpublished = true;
    site.save(story.review().emit(EventKind::TurnedAway { reason: "No resume is left.".into() })).await;

    let page = site.monitor.page(&story.id()).await.unwrap().unwrap();
    let failed = page.timeline.iter().filter(|visit| visit.failed).map(|visit| visit.stage);
    assert_eq!(failed.collect::<Vec<_>>(), [StageName::Check, StageName::Publish]);
    let floor = Floor::after(&page.floor_events);
    assert_eq!([Step::Qa, Step::Review, Step::Pr].map(|step| floor.steps[&step]), [Pass, Pass, Fail]);
    assert_eq!(floor.desk(Desk::Reviewer).state, DeskState::Error);
    assert_eq!(Desk::ALL.map(|desk| floor.desk(desk).cost).into_iter().sum::<Cost>(), page.run.cost);
    assert_eq!(site.json("/api/pipelines/run?id=acme/shop:SHOP-3").await["activity"][0]["text"], "No resume is left.");
}

#[tokio::test]
async fn totals_agree_with_the_rows() {
    let site = Site::new().await;
    fill(&*site.monitor.store, 200, NOW).await;
    let (rows, totals) =
        (site.json("/api/pipelines?limit=200").await, site.json("/api/pipelines/totals?days=40").await);
    let rows = rows.as_array().unwrap();
    let tickets: Vec<_> = rows.iter().filter(|run| run["kind"] == "pipeline").collect();
    let with = |field: &str, value: &str| tickets.iter().filter(|run| run[field] == value).count() as f64;
    let number = |value: &Value| value.as_f64().unwrap();
    let spent: f64 = rows.iter().map(|run| number(&run["totalCostUsd"])).sum();
    let daily = each(&totals["projects"], "dailyUsd");
    let daily: f64 = daily.as_array().unwrap().iter().flat_map(|days| days.as_array().unwrap()).map(number).sum();
    let [good, stopped, failed] = ["succeeded", "needs-person", "failed"].map(|state| with("state", state));
    let (merged, count) = (with("closed", "pull-merged"), tickets.len() as f64);

    for (figure, expected) in [
        ("spentUsd", spent),
        ("spentUsd", daily),
        ("costPerTicketUsd", spent / count),
        ("costPerMergedUsd", spent / merged),
        ("successRate", good / (good + stopped + failed)),
        ("mergeRate", merged / (merged + with("closed", "pull-unmerged"))),
        ("timePerTicketMs", (tickets.iter().map(|run| number(&run["durationMs"])).sum::<f64>() / count).floor()),
    ] {
        assert!((number(&totals["figures"][figure]) - expected).abs() < 1e-5, "{figure} is not {expected}: {totals}");
    }
    let gates = totals["gates"].as_array().unwrap();
    assert!(gates.is_sorted_by(|a, b| number(&a["stops"]) >= number(&b["stops"])));
    assert!(gates.iter().all(|gate| number(&gate["stops"]) == with("gate", gate["gate"].as_str().unwrap())));
}

#[tokio::test]
async fn metrics_are_in_prometheuss_format() {
    let site = Site::new().await;
    site.save(eventful().emit(EventKind::PullClosed { merged: true })).await;
    site.save(story(6, 5).plan()).await;
    enqueue(&site, 9, "Queued").await;
    site.monitor.queue.deliver("untriaged", &trigger(1), LEASE).await.unwrap();
    let response = site.anonymous(Method::GET, "/metrics").bearer_auth(METRICS_TOKEN).send().await.unwrap();
    assert_snapshot!(response.text().await.unwrap());
}
