//! Idle polling of 20 projects uses under 5% of each hourly quota, at the default of one round a minute.

use caf_adapters::github::GitHub;
use caf_adapters::web::Http;
use caf_domain::Redactor;
use caf_fixtures::services::github::{APP_ID, COPIES, OWNER, READY_LABEL, WRITER};
use caf_fixtures::services::linear::{Actor, Column, TEAM};

use crate::{BRANCH, HOUR, Polling, World, ready_state};

const PROJECTS: u64 = 20;
const ROUNDS_PER_HOUR: u64 = 60;

const GITHUB_REQUESTS: u64 = 5000;
/// The lower of the two figures that Linear's pages give.
const LINEAR_REQUESTS: u64 = 2500;
const LINEAR_POINTS: u64 = 3_000_000;

/// Every repository has a ticket, a comment, and a ready pull request whose builds and base are followed.
fn world() -> World {
    let world = World::new();
    let github = &world.fakes.github;
    world.repo.push(BRANCH, &[("a.txt", "one\n")]);
    github.make_ready(7);
    github.comment(github.open_pull(BRANCH, None, OWNER), "Nice.", WRITER);
    world
}

fn pollings(github: &GitHub) -> Vec<Polling> {
    let poller = |number| github.poller(format!("{COPIES}{number}").parse().unwrap(), READY_LABEL);
    (0..PROJECTS).map(|number| Polling::start(poller(number).following(["main".into()]))).collect()
}

/// Polls until all that happened is known. Reviews are read twice.
async fn settle(pollings: &mut [Polling]) {
    for polling in pollings {
        assert!(!polling.next().await.is_empty());
        assert_eq!(polling.next().await, []);
    }
}

/// The requests of one round, and how many of them count against the quota.
async fn idle_round(world: &World, pollings: &mut [Polling]) -> (u64, u64) {
    let (requests, used) = (world.requests(), world.fakes.github.quota_used());
    for polling in pollings {
        assert_eq!(polling.next().await, []);
    }
    ((world.requests() - requests) as u64, world.fakes.github.quota_used() - used)
}

#[tokio::test]
async fn a_github_token_uses_none() {
    let world = world();
    let mut pollings = pollings(&world.github);
    settle(&mut pollings).await;
    assert_eq!(idle_round(&world, &mut pollings).await, (8 * PROJECTS, 0));
}

#[tokio::test]
async fn a_github_app_reads_each_list_once_per_token() {
    let world = world();
    let (key, url) = (world.fakes.github.install_app(HOUR).into(), world.fakes.github_api_url());
    let with_new_tokens =
        || pollings(&GitHub::as_app(&Http::with_time_limit(HOUR), &url, APP_ID, &key, &Redactor::default()).unwrap());
    let mut pollings = with_new_tokens();
    settle(&mut pollings).await;
    pollings.iter_mut().zip(with_new_tokens()).for_each(|(polling, renewed)| polling.poller = renewed.poller);

    let (_, after_renewal) = idle_round(&world, &mut pollings).await;
    assert_eq!(idle_round(&world, &mut pollings).await.1, 0);
    // Tokens are renewed after 50 minutes.
    let hourly = after_renewal * 60 / 50;
    assert_eq!((hourly, hourly < GITHUB_REQUESTS / 20), (192, true));
}

#[tokio::test]
async fn one_poll_of_linear_covers_all_teams() {
    let world = World::new();
    let teams = (1..PROJECTS).map(|number| format!("TEAM{number}")).chain([TEAM.into()]);
    let mut pollings = [Polling::start(world.linear.poller(ready_state(), teams.map(|key| key.parse().unwrap())))];
    let linear = &world.fakes.linear;
    for number in 1..=2 * PROJECTS {
        linear.make_ready(number);
    }
    linear.move_to(1, Column::Done, Actor::Member);
    settle(&mut pollings).await;

    let before = linear.points_used();
    let (requests, _) = idle_round(&world, &mut pollings).await;
    let hourly = [requests, linear.points_used() - before].map(|cost| cost * ROUNDS_PER_HOUR);
    assert_eq!(hourly, [120, 32_760]);
    assert!(hourly[0] < LINEAR_REQUESTS / 20 && hourly[1] < LINEAR_POINTS / 20);
}
