//! The dashboard's answers as the history grows, and the server's memory under its heaviest readers.

use std::time::{Duration, Instant};

use caf_domain::{Agent, StageName};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::history::Story;
use caf_ports::{Clock, SystemClock, Transcripts};
use reqwest::header::{COOKIE, SET_COOKIE};
use reqwest::{Client, Response};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::baseline::Server;
use crate::figures::{Target, compare, median, millis_since};
use crate::history::{METRICS_TOKEN, PASSWORD, USER, database, with_dashboard};
use crate::memory::{peak, resident};

/// Both histories fill a page with each.
const PAGES: [(&str, &str); 7] = [
    ("list", "/api/pipelines/board"),
    ("search", "/api/pipelines?q=export"),
    ("run page", "/api/pipelines/run?id=acme/api:API-1"),
    ("totals", "/api/pipelines/totals"),
    ("list of one repository", "/api/pipelines?repoId=acme/api"),
    ("health", "/health"),
    ("metrics", "/metrics"),
];
/// The slowest kind of search: each word is common, and no run has them all.
const FRUITLESS: (&str, &str) = ("search that finds nothing", "/api/pipelines?q=invoices+gift");

const MEMORY_LIMIT: f64 = 30.0;

/// `caf serve`, and somebody who is logged in to it.
struct Visit<'a> {
    shop: &'a Deployment,
    server: Server,
    client: Client,
    cookie: String,
}

impl<'a> Visit<'a> {
    async fn to(shop: &'a Deployment) -> Self {
        let (server, client) = (Server::caf(shop, "serve"), Client::builder().no_proxy().build().expect("a client"));
        let login = client.post(shop.url("/dashboard/login")).json(&json!({"username": USER, "password": PASSWORD}));
        let answer = login.send().await.and_then(Response::error_for_status).expect("the password is right");
        let cookie = answer.headers()[SET_COOKIE].to_str().ok().and_then(|cookie| cookie.split(';').next());
        Self { shop, server, client, cookie: cookie.expect("a cookie").into() }
    }

    async fn open(&self, path: &str) -> Response {
        let request = self.client.get(self.shop.url(path)).header(COOKIE, &self.cookie);
        request.bearer_auth(METRICS_TOKEN).send().await.and_then(Response::error_for_status).expect("the page is there")
    }

    async fn millis_for(&self, path: &str) -> f64 {
        let start = Instant::now();
        length_of(self.open(path).await).await;
        millis_since(start)
    }
}

async fn length_of(mut answer: Response) -> usize {
    let mut length = 0;
    while let Ok(Some(piece)) = answer.chunk().await {
        length += piece.len();
    }
    length
}

pub async fn pages(long: &Deployment, short: &Deployment) {
    let visits = [Visit::to(long).await, Visit::to(short).await];
    for (name, path) in PAGES.into_iter().chain([FRUITLESS]) {
        let mut rounds = Vec::new();
        for _ in 0..51 {
            rounds.push([visits[0].millis_for(path).await, visits[1].millis_for(path).await]);
        }
        let [long, short] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        compare(&format!("Dashboard {name} at 100,000 runs, against 1,000"), "ms", long, short, Target::AtMost(2.0));
    }
}

pub async fn readers() {
    let shop = with_dashboard();
    let (store, mut story) = (database(&shop).await, Story::new(1, SystemClock.now()));
    story.plan().begin(StageName::Implement, Agent::Backend).save(&store).await;
    // The largest chunks that a worker stores.
    let chunk = format!("{:63}\n", "Read src/orders/export.rs").repeat(1 << 14);
    for _ in 0..200 {
        store.append(story.conversation, &chunk, story.at).await.expect("the disk has room");
    }
    let query = format!("?id={}&turn=1", story.id().0);
    let download = format!("/api/pipelines/transcript.txt{query}");

    let visit = Visit::to(&shop).await;
    let before = resident(visit.server.pid());
    let end: Value = visit.open(&format!("/api/pipelines/transcript{query}")).await.json().await.expect("JSON");
    assert_eq!(end["length"], 200);
    assert_eq!(length_of(visit.open(&download).await).await, 200 << 20);
    let added = peak(visit.server.pid()) - before;
    compare(
        "Memory to show and download a 200 MB transcript, against its limit",
        "MB",
        added,
        MEMORY_LIMIT,
        Target::AtMost(1.0),
    );
    drop(visit);

    let visit = Visit::to(&shop).await;
    let before = resident(visit.server.pid());
    let (mut reading, mut stalled) = (JoinSet::new(), Vec::new());
    for viewer in 0..200 {
        let stream = visit.open("/api/events/stream").await;
        if viewer % 4 == 0 { stalled.push(stream) } else { drop(reading.spawn(length_of(stream))) }
    }
    // Cues are too small to fill a socket's buffers soon. These fill them at once.
    for _ in 0..5 {
        stalled.push(visit.open(&download).await);
    }
    for number in 2..500 {
        Story::new(number, SystemClock.now()).plan().save(&store).await;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let added = peak(visit.server.pid()) - before;
    drop(visit);
    assert!(reading.join_all().await.iter().all(|length| *length > 4096), "a viewer got no cues");
    compare(
        "Memory for 200 viewers, 50 of them stalled, against its limit",
        "MB",
        added,
        MEMORY_LIMIT,
        Target::AtMost(1.0),
    );
}
