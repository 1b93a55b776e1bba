//! Many runs at once, parked or in a row, and what they ask of GitHub.

use std::fs;
use std::process::Command;
use std::time::Duration;

use caf_adapters::redis::{RedisSettings, Storage};
use caf_domain::Agent;
use caf_domain::Schedule;
use caf_fixtures::agents::Turn;
use caf_fixtures::contracts::sample::{entry, save};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::github::WRITER;
use caf_ports::{Clock, Save, SystemClock};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::CAF;
use crate::baseline::Server;
use crate::figures::{Target, compare, median, state};
use crate::history::DATABASE;
use crate::memory::{resident, resident_with_forks};
use crate::tickets::finish;

const SETTLE: Duration = Duration::from_secs(2);

pub async fn runs_at_once() {
    const RUNS: u64 = 50;
    let mut shop = Deployment::new(CAF);
    shop.set("queue.workerConcurrency", RUNS);
    let caf = Server::caf(&shop, "up");
    finish(&shop, 1000).await;
    let before = resident_with_forks(caf.pid());
    shop.agents.script(Agent::Planner, [Turn::plan().held()]);
    for number in 1..=RUNS {
        shop.github.make_ready(number).send().await;
    }
    shop.agents.called(Agent::Planner, 1 + RUNS as usize).await;
    sleep(SETTLE).await;
    let each = (resident_with_forks(caf.pid()) - before) / RUNS as f64;
    compare("Memory for each of 50 runs at once, against its limit", "MB", each, 2.0, Target::AtMost(1.0));
}

pub async fn beside_parked_tickets(engine: &str) {
    let redis = [(); 2].map(|()| (engine == "redis").then(Server::redis));
    let shops = redis.each_ref().map(|redis| {
        let mut shop = Deployment::new(CAF);
        shop.set("store.engine", engine).env("REDIS_URL", redis.as_ref().map_or("", |(_, url)| url));
        shop
    });
    let settings = redis[0].as_ref().map(|(_, url)| RedisSettings {
        url: url.as_str().into(),
        holds_store: true,
        signing_key: "no job is added".into(),
        root_certificate: None,
    });
    let storage = Storage::open(&shops[0].path(DATABASE), SETTLE, settings.as_ref()).await;
    let (store, now) = (storage.expect("the store opens").store, SystemClock.now());
    let mut parking = JoinSet::new();
    for number in 1000..11_000 {
        let store = store.clone();
        parking.spawn(async move {
            let key = format!("SHOP-{number}").parse().expect("a key");
            store.append(&key, &entry("ready"), now).await?;
            let lease = store.acquire(&key, now, now + SETTLE).await?.expect("the ticket is due").lease;
            store.save(&lease, &Save { at: now, consumed: vec!["ready".into()], ..save(&lease, 1) }).await?;
            // Half wait for a person, and half for a time.
            store
                .release(
                    &lease,
                    Schedule { due: (number % 2 == 0).then(|| now + Duration::from_hours(1)), in_line: None },
                    now,
                )
                .await
        });
    }
    assert!(parking.join_all().await.iter().all(Result::is_ok));
    drop(store);

    let _servers = shops.each_ref().map(|shop| Server::caf(shop, "up"));
    let mut rounds = Vec::new();
    for number in 1..=9 {
        rounds.push([finish(&shops[0], number).await, finish(&shops[1], number).await]);
    }
    let [parked, none] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
    compare(
        &format!("One ticket beside 10,000 parked ones in {engine}, against none"),
        "ms",
        parked,
        none,
        Target::AtMost(1.1),
    );
}

pub async fn api_calls() {
    const ROUNDS: u32 = 20;
    const INTERVAL: Duration = Duration::from_millis(250);
    let mut shop = Deployment::new(CAF);
    let calls =
        |shop: &Deployment| shop.services.requests().iter().filter(|call| !call.target.contains(".git/")).count();
    let caf = Server::caf(&shop, "up");
    finish(&shop, 1).await;
    sleep(SETTLE).await;
    state("GitHub API calls for one ticket", &calls(&shop).to_string());
    drop(caf);

    shop.set("polling.intervalMs", INTERVAL.as_millis() as u64)
        .env("LINEAR_API_KEY", "")
        .env("LINEAR_WEBHOOK_SECRET", "");
    shop.set("linear", serde_json::json!({}));
    let _caf = Server::caf(&shop, "up");
    sleep(SETTLE).await;
    let (asked, charged) = (calls(&shop), shop.github.quota_used());
    sleep(INTERVAL * ROUNDS).await;
    let hourly = |count: f64| (count / f64::from(ROUNDS) * 60.0).round();
    let (asked, charged) = (hourly((calls(&shop) - asked) as f64), hourly((shop.github.quota_used() - charged) as f64));
    state(
        "GitHub API calls for each idle project and hour",
        &format!("{asked}, of which {charged} count against the quota"),
    );
}

pub async fn tickets_in_a_row() {
    let mut shop = Deployment::new(CAF);
    // The scripted agents report a cost, and the default would park every ticket after the 500th.
    shop.set("budget.perDayUsd", 1000);
    let caf = Server::caf(&shop, "up");
    let disk = |folder| {
        let usage = Command::new("du").arg("-sk").arg(shop.path(folder)).output().expect("du is installed").stdout;
        String::from_utf8_lossy(&usage)
            .split_whitespace()
            .next()
            .and_then(|size| size.parse::<f64>().ok())
            .expect("a size")
            / 1024.0
    };
    let mut samples = Vec::new();
    for numbers in [1..=100, 101..=1000] {
        for number in numbers {
            finish(&shop, number).await;
            // As people do. The fake also slows down with every open one.
            for pull in shop.github.pulls().iter().filter(|pull| pull.open) {
                shop.github.merge(pull.number, WRITER).send().await;
            }
        }
        sleep(SETTLE).await;
        let files = fs::read_dir(format!("/proc/{}/fd", caf.pid())).expect("the process is alive").count() as f64;
        samples.push([resident(caf.pid()), files, disk("work"), disk("data")]);
    }
    for (column, (what, unit)) in
        [("Memory", "MB"), ("Open files", ""), ("Workspace on disk", "MB")].into_iter().enumerate()
    {
        compare(
            &format!("{what} after 1,000 tickets, against 100"),
            unit,
            samples[1][column],
            samples[0][column],
            Target::AtMost(1.2),
        );
    }
    state("History on disk, for each ticket", &format!("{:.0} KB", (samples[1][3] - samples[0][3]) * 1024.0 / 900.0));
}
