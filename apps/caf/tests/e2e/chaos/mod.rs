//! Many tickets on three workers, while processes are killed and frozen, Redis restarts and API calls fail.
//!
//! The dice are seeded, and `CHAOS_SEED` picks another seed. Where each strike lands still depends on the scheduler.

mod audit;
mod fleet;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caf_domain::{Agent, EventKind, TicketKey};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::WRITER;
use caf_orchestrator::Caf;
use caf_orchestrator::load::{self, Role};
use fastrand::Rng;
use tokio::time::sleep;

use crate::support::{Engine, Onlooker, PIPELINE, eventually, send, shop};
use audit::Audit;
use fleet::{Fleet, LEASE};

const FAILED_CALLS: f64 = 0.1;
const LOST_WEBHOOKS: f64 = 0.1;
/// Tickets count as lost once no agent has started and no run has ended for this long.
const STANDSTILL: Duration = Duration::from_mins(3);
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Size {
    tickets: u64,
    /// Kills and freezes of workers.
    strikes: u64,
}

const SHORT: Size = Size { tickets: 6, strikes: 4 };
const FULL: Size = Size { tickets: 200, strikes: 120 };

macro_rules! on_each_engine {
    ($($name:ident: $engine:ident),+) => {
        mod short {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $name() {
                super::chaos(super::Engine::$engine, super::SHORT).await;
            })+
        }

        mod full {
            $(#[tokio::test(flavor = "multi_thread")]
            #[ignore = "takes minutes: `just chaos` runs it"]
            async fn $name() {
                super::chaos(super::Engine::$engine, super::FULL).await;
            })+
        }
    };
}

on_each_engine!(on_sqlite: Sqlite, on_redis: RedisStore);

#[tokio::test(flavor = "multi_thread")]
async fn the_audit_counts_each_kind_of_harm() {
    let shop = shop();
    shop.agents.script(Agent::Backend, [Turn::implement("echo $KEY > greeting.txt")]);
    let _caf = shop.up();
    let caf = as_operator(&shop).await;
    let counts = async |tickets| Audit::of(&shop, caf.history(), tickets).await.counts();
    let finish = async |number| {
        send(make_ready(&shop, number)).await;
        eventually("its closing comment", || said(&shop, number).iter().any(|said| said.contains("ready for review")));
    };
    finish(1).await;
    finish(2).await;
    assert_eq!(counts(2).await, [0, 0, 0]);

    shop.repo.push(&key(2).branch(), &[("again.txt", "again")]);
    shop.github.open_pull(&key(2).branch(), None, WRITER);
    send(shop.github.comment(2, "/caf-cancel", WRITER)).await;
    shop.hears(2, "nothing to cancel");
    assert_eq!(counts(2).await, [0, 3, 0], "a commit, a pull request and a comment");

    shop.agents.script(Agent::Validator, [Turn::validate("FAIL"), Turn::validate("PASS")]);
    finish(3).await;
    assert_eq!(counts(3).await, [0, 3, 5], "two agents, and the entering of Implement, Check and Validate");

    assert_eq!(counts(4).await, [1, 3, 5], "the fourth ticket never ran");
}

async fn chaos(engine: Engine, size: Size) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().expect("CHAOS_SEED is a number"));
    let (mut dice, began, mut shop) = (Rng::with_seed(seed), Instant::now(), shop());
    let mut redis = engine.install(&mut shop).await;
    shop.set("queue.leaseMs", LEASE.as_millis()).set("queue.workerConcurrency", 2).set("polling.intervalMs", 1000);
    // An agent that goes on after a kill finds its own earlier work.
    shop.agents.script(Agent::Backend, [Turn::implement("echo $KEY > greeting.txt")]);
    let mut fleet = Fleet::start(&shop, engine);
    let caf = as_operator(&shop).await;
    // Polls find only what happens after the first.
    let polled = |words: &[&str]| shop.services.requests().iter().any(|request| request.mentions(words));
    eventually("a poll of each tracker", || polled(&["/issues/events"]) && polled(&["/linear/"]));
    shop.services.fail_at_random(FAILED_CALLS, seed);

    // Strikes keep pace with the agents, so that they land on work in hand however fast the machine is.
    let (mut filed, mut unsent) = (0, 0);
    for strike in 1..=size.strikes {
        let share = size.tickets * strike / size.strikes;
        while filed < (share + 4).min(size.tickets) {
            filed += 1;
            let webhook = make_ready(&shop, filed);
            let arrived = dice.f64() >= LOST_WEBHOOKS && matches!(webhook.send().await, Some(200 | 202));
            unsent += u64::from(!arrived);
        }
        let (starts, give_up) = ((share as usize - 1) * PIPELINE.len(), Instant::now() + STANDSTILL);
        while shop.agents.order().len() <= starts && Instant::now() < give_up {
            fleet.tend();
            sleep(TICK).await;
        }
        sleep(Duration::from_millis(dice.u64(..400))).await;
        fleet.strike(&mut dice).await;
        if strike == size.strikes / 2 {
            fleet.restart_server();
            if let Some(redis) = &mut redis {
                redis.kill().await;
                sleep(LEASE).await;
                redis.restart().await;
            }
        }
    }
    drain(&shop, &caf, &mut fleet, size).await;
    let (kills, freezes) = (fleet.kills, fleet.freezes);
    fleet.stop();

    let audit = Audit::of(&shop, caf.history(), size.tickets).await;
    let requests = shop.services.requests();
    let failed = requests.iter().filter(|request| request.status == 502).count();
    println!("{engine:?}, seed {seed}: {} tickets in {} s", size.tickets, began.elapsed().as_secs());
    println!("  {kills} kills and {freezes} freezes of workers, 1 kill of the server, {} of Redis", redis.iter().len());
    println!("  {failed} of {} API calls failed, and {unsent} webhooks never arrived\n{audit}", requests.len());
    assert!(audit.is_clean());
}

fn key(number: u64) -> TicketKey {
    format!("SHOP-{number}").parse().unwrap()
}

fn is_on_github(number: u64) -> bool {
    number.is_multiple_of(2)
}

fn make_ready(shop: &Deployment, number: u64) -> Delivery {
    if is_on_github(number) { shop.github.make_ready(number) } else { shop.linear.make_ready(number) }
}

fn said(shop: &Deployment, number: u64) -> Vec<String> {
    if is_on_github(number) { shop.github.said(number) } else { shop.linear.said(number) }
}

async fn as_operator(shop: &Deployment) -> Caf {
    let loaded = load::load(&shop.path(load::FILE_NAME), &BTreeMap::new(), Role::Operator).unwrap();
    Caf::open(loaded.config).await.unwrap()
}

/// Waits until every run has ended and nothing is left to send, or until a standstill. API calls go on failing.
async fn drain(shop: &Deployment, caf: &Caf, fleet: &mut Fleet<'_>, size: Size) {
    let mut unended: Vec<_> = (1..=size.tickets).rev().map(key).collect();
    let (mut progress, mut since) = ((0, 0), Instant::now());
    while since.elapsed() < STANDSTILL {
        fleet.tend();
        sleep(TICK).await;
        while let Some(key) = unended.last()
            && let Ok(events) = caf.history().events(key, 0).await
            && events.iter().any(|event| matches!(event.kind, EventKind::RunEnded { .. }))
        {
            unended.pop();
        }
        let pending = caf.monitor().store.with_work_ahead().await;
        if unended.is_empty() && pending.is_ok_and(|keys| keys.is_empty()) && !fleet.has_frozen() {
            return;
        }
        let now = (unended.len(), shop.agents.order().len());
        if now != progress {
            (progress, since) = (now, Instant::now());
        }
    }
}
