//! The stream of changes, and transcripts.

use caf_adapters::redis::{RedisSettings, Storage};
use caf_domain::{Agent, RunResult, StageName};
use caf_fixtures::contracts::{LEASE, soon};
use caf_fixtures::redis::RedisServer;
use reqwest::{Method, Response};
use serde_json::{Value, json};

use crate::api::enqueue;
use crate::site::{NOW, Site, database, status, story};

const TRANSCRIPT: &str = "/api/pipelines/transcript?id=acme/shop:SHOP-3&turn=1";

struct Viewer {
    response: Response,
    unread: String,
}

impl Viewer {
    async fn join(site: &Site) -> Self {
        let mut viewer = Self { response: site.get("/api/events/stream").await, unread: String::new() };
        assert_eq!(viewer.response.headers()["content-type"], "text/event-stream");
        let opening = viewer.frame().await.unwrap();
        assert!(opening.starts_with(':') && opening.len() > 2048);
        viewer
    }

    /// `None` at the stream's end.
    async fn frame(&mut self) -> Option<String> {
        while !self.unread.contains("\n\n") {
            self.unread += str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap();
        }
        let (frame, rest) = self.unread.split_once("\n\n").map(|(frame, rest)| (frame.into(), rest.into()))?;
        self.unread = rest;
        Some(frame)
    }

    /// Reads up to a cue of this type for this ticket. `None` if the stream ends first.
    async fn cue(&mut self, ticket: &str, kind: &str) -> Option<Value> {
        soon(async {
            loop {
                let cue =
                    self.frame().await?.strip_prefix("data: ").map(|json| serde_json::from_str::<Value>(json).unwrap());
                if cue.as_ref().is_some_and(|cue| cue["ticketId"] == ticket && cue["eventType"] == kind) {
                    return cue;
                }
            }
        })
        .await
    }
}

#[tokio::test]
async fn viewers_hear_of_new_changed_and_queued_runs_while_others_stall() {
    let site = Site::new().await;
    let mut stalled = Vec::new();
    for _ in 0..200 {
        stalled.push(Viewer::join(&site).await);
    }
    let (mut viewer, mut story) = (Viewer::join(&site).await, story(3, 10));
    site.save(story.plan()).await;
    let cue = json!({"repoId": "acme/shop", "ticketId": "SHOP-3", "eventType": "add", "timestamp": "2030-01-02T15:00:00.000Z"});
    assert_eq!(viewer.cue("SHOP-3", "add").await, Some(cue));
    site.save(story.end(RunResult::Cancelled, None)).await;
    assert!(viewer.cue("SHOP-3", "change").await.is_some());
    enqueue(&site, 9, "Queued").await;
    assert!(viewer.cue("SHOP-9", "change").await.is_some());
    assert!(stalled[0].cue("SHOP-9", "change").await.is_some());
}

#[tokio::test]
async fn a_stream_ends_at_shutdown_and_after_a_logout() {
    let mut site = Site::new().await;
    let mut viewer = Viewer::join(&site).await;
    site.stop().await;
    assert_eq!(viewer.cue("SHOP-3", "add").await, None);

    site.start();
    let mut viewer = Viewer::join(&site).await;
    assert_eq!(status(site.request(Method::POST, "/dashboard/logout")).await, 200);
    site.save(story(3, 10).plan()).await;
    assert_eq!(viewer.cue("SHOP-3", "add").await, None);
}

#[tokio::test]
async fn a_long_transcript_comes_in_bounded_parts_from_either_end() {
    let (site, mut story) = (Site::new().await, story(3, 10));
    site.save(story.plan().begin(StageName::Implement, Agent::Backend)).await;
    let chunks: Vec<_> = (0..23).map(|number| format!("{number} {}\n", "é".repeat(number * 2000))).collect();
    for chunk in &chunks {
        site.monitor.transcripts.append(story.conversation, chunk, NOW).await.unwrap();
    }
    for (parameter, field, mut place, end) in [("from", "to", 0, 23), ("before", "from", 23, 0)] {
        while place != end {
            let part = site.json(&format!("{TRANSCRIPT}&{parameter}={place}")).await;
            let [from, to] = ["from", "to"].map(|field| part[field].as_u64().unwrap() as usize);
            assert_eq!((&part["text"], &part["length"]), (&json!(chunks[from..to].concat()), &json!(23)));
            assert!(from < to && [from, to].contains(&place) && chunks[from..to].concat().len() < 256 << 10);
            place = part[field].as_u64().unwrap() as usize;
        }
    }
    assert_eq!(site.json(TRANSCRIPT).await["to"], 23);
    assert_eq!(site.json(&format!("{TRANSCRIPT}&from=99")).await["text"], "");
    let file = site.get(&TRANSCRIPT.replace('?', ".txt?")).await;
    let name = "SHOP-3-20300102145207-2-caf-backend.txt";
    assert_eq!(file.headers()["content-disposition"], format!("attachment; filename=\"{name}\""));
    assert!(file.text().await.unwrap() == chunks.concat());
}

#[tokio::test]
async fn another_machines_run_and_transcript_show_live_through_redis() {
    let (mut redis, disk) = (RedisServer::start().await, tempfile::tempdir().unwrap());
    let settings = RedisSettings {
        url: redis.url().into(),
        holds_store: true,
        signing_key: "made-up".into(),
        root_certificate: None,
    };
    let worker = Storage::open(&database(&disk), LEASE, Some(&settings)).await.unwrap();
    let site = Site::on(tempfile::tempdir().unwrap(), Some(&settings)).await;
    let (mut viewer, mut story) = (Viewer::join(&site).await, story(3, 10));

    story.plan().begin(StageName::Implement, Agent::Backend).save(&*worker.store).await;
    worker.transcripts.append(story.conversation, "> Bash: npm test\n", NOW).await.unwrap();

    assert!(viewer.cue("SHOP-3", "add").await.is_some());
    assert_eq!(site.json("/api/pipelines/run?id=acme/shop:SHOP-3").await["documents"][0]["name"], "requirements.md");
    assert_eq!(site.json(TRANSCRIPT).await["text"], "> Bash: npm test\n");
    redis.kill().await;
    assert_eq!(site.get("/api/pipelines").await.status(), 503);
}
