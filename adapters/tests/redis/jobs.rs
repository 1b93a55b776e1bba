//! What is in BullMQ's queues, and who put it there.

use caf_adapters::redis::RedisSettings;
use caf_domain::triage::Lane;
use caf_fixtures::contracts::sample::{key, trigger};
use caf_fixtures::contracts::{eventually, soon};
use caf_ports::Delivered;

use crate::{DAY, Site};

fn job_keys(site: &Site) -> Vec<String> {
    site.command(&["KEYS", "caf:*:j????????????????????????????????"])
}

#[tokio::test]
async fn jobs_that_caf_did_not_sign_are_dropped_and_hold_nothing_up() {
    let site = Site::new().await;
    let queue = site.machine("a").await.queue;
    queue.deliver("altered", &trigger(1), DAY).await.unwrap();
    let job = job_keys(&site).remove(0);
    let data: String = site.command(&["HGET", &job, "data"]);
    site.command::<()>(&["HSET", &job, "data", &data.replace("ABC-1", "ABC-9")]);
    site.command::<()>(&["HSET", "caf:deliveries:junk", "data", "{not JSON"]);
    site.command::<()>(&["LPUSH", "caf:deliveries:wait", "junk"]);
    let stranger = site.open("b", RedisSettings { signing_key: "another".into(), ..site.settings() }).await.unwrap();
    stranger.queue.deliver("forged", &trigger(2), DAY).await.unwrap();
    stranger.queue.wake(&key(2)).await.unwrap();
    queue.deliver("genuine", &trigger(3), DAY).await.unwrap();
    queue.wake(&key(3)).await.unwrap();

    let delivery = soon(queue.next_delivery(Lane::Others)).await.unwrap();
    queue.finish(&delivery).await.unwrap();

    assert_eq!(delivery.id, "genuine");
    assert_eq!(soon(queue.next_wake()).await, Ok(key(3)));
    assert_eq!(job_keys(&site), [""; 0]);
    assert_eq!(queue.deliver("forged", &trigger(2), DAY).await, Ok(Delivered::Queued));
}

#[tokio::test]
async fn a_dead_workers_delivery_goes_to_another_machine() {
    let site = Site::new().await;
    let first = site.machine("a").await;
    first.queue.deliver("a", &trigger(1), DAY).await.unwrap();
    let delivery = soon(first.queue.next_delivery(Lane::Others)).await;
    drop(first);
    assert_eq!(soon(site.machine("b").await.queue.next_delivery(Lane::Others)).await, delivery);
}

#[tokio::test]
async fn a_slow_taker_can_still_finish() {
    let site = Site::new().await;
    let queue = site.machine("a").await.queue;
    queue.deliver("a", &trigger(1), DAY).await.unwrap();
    let delivery = soon(queue.next_delivery(Lane::Others)).await.unwrap();
    eventually(async || site.command::<usize>(&["LLEN", "caf:deliveries:wait"]) == 1).await;

    queue.finish(&delivery).await.unwrap();

    assert_eq!(job_keys(&site), [""; 0]);
    assert_eq!(queue.deliver("a", &trigger(1), DAY).await, Ok(Delivered::Duplicate));
}

#[tokio::test]
async fn a_machine_that_is_not_asking_takes_no_wake_up() {
    let site = Site::new().await;
    let (busy, idle) = (site.machine("a").await.queue, site.machine("b").await.queue);
    for number in 1..=3 {
        busy.wake(&key(number)).await.unwrap();
    }
    assert_eq!(soon(busy.next_wake()).await, Ok(key(1)));
    assert_eq!(soon(idle.next_wake()).await, Ok(key(2)));
    assert_eq!(soon(idle.next_wake()).await, Ok(key(3)));
}

#[tokio::test]
async fn what_was_queued_survives_one_change_of_the_signing_key() {
    for holds_store in [true, false] {
        let site = Site::new().await;
        let start = async |key: &str| {
            let settings = RedisSettings { signing_key: key.into(), holds_store, ..site.settings() };
            let storage = site.open("a", settings).await.unwrap();
            storage.enlist_worker().await.unwrap();
            storage.queue
        };
        for key in ["oldest", "expired"] {
            start(key).await.deliver(key, &trigger(1), DAY).await.unwrap();
        }
        start("new").await;
        assert_eq!(soon(start("new").await.next_delivery(Lane::Others)).await.unwrap().id, "expired");
    }
}
