//! Many tickets of every kind on three workers, while people act on them, processes are killed and frozen, Redis restarts
//! and API calls fail.
//!
//! The dice are seeded, and `CHAOS_SEED` picks another seed. Where each strike lands still depends on the scheduler.

mod audit;
mod fleet;
mod people;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caf_domain::Agent;
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::github::WRITER;
use caf_orchestrator::Caf;
use caf_orchestrator::load::{self, Role};
use fastrand::Rng;
use tokio::time::sleep;

use crate::support::{Engine, Onlooker, eventually, send, shop};
use audit::Audit;
use fleet::{Fleet, LEASE};
use people::{PURGED_FILE, Person, READY, Story, Team};

const FAILED_CALLS: f64 = 0.1;
const LOST_WEBHOOKS: f64 = 0.1;
/// Tickets count as lost once no agent has started and no story has ended for this long.
const STANDSTILL: Duration = Duration::from_mins(3);
const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Size {
    tickets: u64,
    /// Kills and freezes of workers.
    strikes: u64,
}

const SHORT: Size = Size { tickets: 10, strikes: 5 };
const FULL: Size = Size { tickets: 160, strikes: 334 };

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

on_each_engine!(on_sqlite: Sqlite, on_bullmq: RedisQueue, on_redis: RedisStore);

#[tokio::test(flavor = "multi_thread")]
async fn the_audit_counts_each_kind_of_harm() {
    let shop = shop();
    let (team, _caf) = (Team::new(&shop), shop.up());
    let caf = as_operator(&shop).await;
    let counts = async |people: &[Person]| Audit::of(&shop, caf.history(), people).await.counts();
    let finish = async |number| {
        let mut person = Person::new(number, Story::Plain);
        send(person.act(&shop, &team).unwrap()).await;
        eventually("its closing comment", || person.has_heard(&shop, READY));
        person
    };
    let mut people = [finish(1).await, finish(2).await];
    assert_eq!(counts(&people).await, [0, 0, 0, 0]);

    let branch = people[1].key().branch();
    shop.repo.push(&branch, &[(PURGED_FILE, "again")]);
    shop.github.open_pull(&branch, None, WRITER);
    send(shop.github.comment(2, "/caf-cancel", WRITER)).await;
    shop.hears(2, "nothing to cancel");
    people[1].has_purged = true;
    assert_eq!(counts(&people).await, [0, 3, 0, 1], "a commit, a pull request and a comment; the purged file");

    shop.agents.script(Agent::Validator, [Turn::validate("FAIL"), Turn::validate("PASS")]);
    assert_eq!(counts(&[finish(3).await]).await, [0, 0, 5, 0], "two agents, and three stages");

    assert_eq!(counts(&[Person::new(4, Story::Plain)]).await, [1, 0, 0, 0], "the fourth ticket never ran");
}

/// The people, and the way of their webhooks.
struct Crowd<'a> {
    shop: &'a Deployment,
    team: Team,
    people: Vec<Person>,
    /// Everybody before this one is done.
    first_busy: usize,
    dice: Rng,
    unsent: u64,
}

impl Crowd<'_> {
    async fn act(&mut self) {
        while self.people.get(self.first_busy).is_some_and(|person| person.is_done(self.shop)) {
            self.first_busy += 1;
        }
        for person in &mut self.people[self.first_busy..] {
            if let Some(webhook) = person.act(self.shop, &self.team) {
                let arrived = self.dice.f64() >= LOST_WEBHOOKS && matches!(webhook.send().await, Some(200 | 202));
                self.unsent += u64::from(!arrived);
            }
        }
    }

    async fn wait(&mut self, time: Duration, fleet: &mut Fleet<'_>) {
        let end = Instant::now() + time;
        while Instant::now() < end {
            fleet.tend();
            self.act().await;
            sleep(TICK).await;
        }
    }
}

async fn chaos(engine: Engine, size: Size) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().expect("CHAOS_SEED is a number"));
    let (mut dice, began, mut shop) = (Rng::with_seed(seed), Instant::now(), shop());
    let mut redis = engine.install(&mut shop).await;
    shop.set("queue.leaseMs", LEASE.as_millis()).set("queue.workerConcurrency", 2).set("polling.intervalMs", 1000);
    let (shop, team) = (&shop, Team::new(&shop));
    let mut crowd = Crowd { shop, team, people: Vec::new(), first_busy: 0, dice: dice.fork(), unsent: 0 };
    let mut fleet = Fleet::start(shop, engine);
    let caf = as_operator(shop).await;
    // Polls find only what happens after the first.
    let polled = |words: &[&str]| shop.services.requests().iter().any(|request| request.mentions(words));
    eventually("a poll of each tracker", || polled(&["/issues/events"]) && polled(&["/linear/"]));
    shop.services.fail_at_random(FAILED_CALLS, seed);

    // Strikes keep pace with the agents, so that they land on work in hand however fast the machine is.
    for strike in 1..=size.strikes {
        let share = size.tickets * strike / size.strikes;
        let newcomers = crowd.people.len() as u64 + 1..=(share + 4).min(size.tickets);
        crowd.people.extend(newcomers.map(|number| Person::new(number, Story::of(number))));
        let give_up = Instant::now() + STANDSTILL;
        while crowd.team.begun() < share && Instant::now() < give_up {
            crowd.wait(TICK, &mut fleet).await;
        }
        crowd.wait(Duration::from_millis(dice.u64(..600)), &mut fleet).await;
        while !fleet.strike(&mut dice) {
            crowd.wait(TICK, &mut fleet).await;
        }
        if strike == size.strikes / 2 {
            fleet.restart_server();
            if let Some(redis) = &mut redis {
                redis.kill().await;
                sleep(LEASE).await;
                redis.restart().await;
            }
        }
    }
    drain(&caf, &mut crowd, &mut fleet).await;
    let (kills, freezes) = (fleet.kills, fleet.freezes);
    fleet.stop();

    let audit = Audit::of(shop, caf.history(), &crowd.people).await;
    let (requests, unsent) = (shop.services.requests(), crowd.unsent);
    let failed = requests.iter().filter(|request| request.status == 502).count();
    let purges = crowd.people.iter().filter(|person| person.has_purged).count();
    println!("{engine:?}, seed {seed}: {} tickets in {} s, {purges} purged", size.tickets, began.elapsed().as_secs());
    println!("  {kills} kills and {freezes} freezes of workers, 1 kill of the server, {} of Redis", redis.iter().len());
    println!("  {failed} of {} API calls failed, and {unsent} webhooks never arrived\n{audit}", requests.len());
    assert!(audit.is_clean());
}

async fn as_operator(shop: &Deployment) -> Caf {
    let loaded = load::load(&shop.path(load::FILE_NAME), &BTreeMap::new(), Role::Operator).unwrap();
    Caf::open(loaded.config).await.unwrap()
}

/// Waits until every story is over and nothing is left to send, or until a standstill. API calls go on failing.
async fn drain(caf: &Caf, crowd: &mut Crowd<'_>, fleet: &mut Fleet<'_>) {
    let (mut progress, mut since) = ((0, 0), Instant::now());
    while since.elapsed() < STANDSTILL {
        crowd.wait(TICK, fleet).await;
        let is_idle = caf.monitor().store.with_work_ahead().await.is_ok_and(|keys| keys.is_empty());
        if crowd.first_busy == crowd.people.len() && is_idle && !fleet.has_frozen() {
            return;
        }
        let now = (crowd.first_busy, crowd.shop.agents.order().len());
        if now != progress {
            (progress, since) = (now, Instant::now());
        }
    }
}
