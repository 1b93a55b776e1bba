//! What another version left in Redis: the first release, or a later one. And what is damaged.

use caf_adapters::redis::{RedisSettings, Storage};
use caf_domain::triage::Lane;
use caf_domain::{Timestamp, saved::encode};
use caf_fixtures::contracts::sample::{key, started, trigger};
use caf_fixtures::contracts::soon;
use caf_fixtures::contracts::store::unreadable_ticket;
use caf_fixtures::saved;
use caf_ports::Delivered;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{DAY, Site};

const BURST: &str = "j53d2dd2fbaaa25c3ba390eb26426743d";

async fn released() -> (Site, Storage) {
    let site = Site::new().await;
    for line in saved::REDIS.lines() {
        let words: Vec<String> = serde_json::from_str(line).unwrap();
        site.command::<()>(&words.iter().map(String::as_str).collect::<Vec<_>>());
    }
    let settings = RedisSettings { signing_key: saved::SIGNING_KEY.into(), ..site.settings() };
    let storage = site.open("a", settings).await.unwrap();
    storage.enlist_worker().await.unwrap();
    (site, storage)
}

#[tokio::test]
async fn what_the_release_stored_opens_whole() {
    let (site, storage) = released().await;
    saved::assert_store_is_whole(&*storage.store).await;
    saved::assert_history_is_whole(&*storage.history, &*storage.transcripts).await;

    // Two are finished, three are jobs of their own, and two are in the burst.
    let names: Vec<String> = site.command(&["KEYS", "caf:deliveries:de:*"]);
    assert_eq!(names.len(), 7);
    for name in names {
        let id = name.trim_start_matches("caf:deliveries:de:");
        assert_eq!(storage.queue.deliver(id, &trigger(1), DAY).await, Ok(Delivered::Duplicate));
    }
    assert_eq!(saved::drain(&*storage.queue).await, [3, 100, 4, 5, 6]);
    assert_eq!(soon(storage.queue.next_wake()).await.unwrap().as_str(), "SHOP-2");
}

#[tokio::test]
async fn a_burst_that_comes_back_after_it_was_split_doubles_nothing() {
    let (site, storage) = released().await;
    let burst = format!("caf:deliveries:{BURST}");
    site.command::<()>(&["LTRIM", "caf:deliveries:wait", "0", "0"]);
    site.command::<()>(&["COPY", &burst, "kept"]);
    let first = soon(storage.queue.next_delivery(Lane::Others)).await.unwrap();
    storage.queue.postpone(&first, DAY).await.unwrap();

    site.command::<()>(&["RENAME", "kept", &burst]);
    site.command::<()>(&["RPUSH", "caf:deliveries:wait", BURST]);

    let second = soon(storage.queue.next_delivery(Lane::Others)).await.unwrap();
    assert_eq!([&first, &second].map(saved::number), [5, 6]);
    assert_eq!(storage.queue.backlog().await, Ok(2));
}

#[tokio::test]
async fn a_burst_that_is_forged_or_damaged_gives_no_delivery() {
    for (damage, left) in [(("shop#5", "shop#9"), &[3, 100, 4, 6][..]), (("envelope", "other"), &[3, 100, 4])] {
        let (site, storage) = released().await;
        let burst = format!("caf:deliveries:{BURST}");
        let data: String = site.command(&["HGET", &burst, "data"]);
        site.command::<()>(&["HSET", &burst, "data", &data.replace(damage.0, damage.1)]);
        storage.queue.deliver("last", &trigger(1), DAY).await.unwrap();
        for number in left {
            let delivery = soon(storage.queue.next_delivery(Lane::Others)).await.unwrap();
            storage.queue.finish(&delivery).await.unwrap();
            assert_eq!(saved::number(&delivery), *number);
        }
        assert_eq!(soon(storage.queue.next_delivery(Lane::Others)).await.unwrap().id, "last");
    }
}

#[tokio::test]
async fn a_newer_job_stays_in_the_queue_and_holds_up_no_other() {
    let site = Site::new().await;
    let queue = site.machine("a").await.queue;
    queue.deliver("newer", &trigger(1), DAY).await.unwrap();
    let body = json!({"id": "newer", "forget_at": 0, "trigger": {"version": 99, "data": trigger(1)}}).to_string();
    let mac = Hmac::<Sha256>::new_from_slice(hex::encode(Sha256::digest("made-up-signing-key")).as_bytes()).unwrap();
    let signature = hex::encode(mac.chain_update(format!("caf queue deliveries\n{body}")).finalize().into_bytes());
    let job: String = site.command(&["LINDEX", "caf:deliveries:wait", "0"]);
    let data = json!({"body": body, "signature": signature, "postponed": 0}).to_string();
    site.command::<()>(&["HSET", &format!("caf:deliveries:{job}"), "data", &data]);
    queue.deliver("current", &trigger(2), DAY).await.unwrap();

    assert_eq!(soon(queue.next_delivery(Lane::Others)).await.unwrap().id, "current");
    assert_eq!(queue.backlog().await, Ok(2));
}

#[tokio::test]
async fn a_newer_event_is_kept_and_hides_none_that_was_saved_with_it() {
    let site = Site::new().await;
    let current: Value = serde_json::from_str(&encode(&started(2)).unwrap()).unwrap();
    let entry = json!({"Events": {"key": key(1), "events": [{"version": 99, "data": started(1)}, current]}});
    site.command::<()>(&["XADD", "caf:store:events", "*", "entry", &entry.to_string()]);

    assert_eq!(site.machine("a").await.history.events(&key(1), 0).await, Ok(vec![started(2)]));
    let copy = rusqlite::Connection::open(site.disks.path().join("a")).unwrap();
    assert_eq!(copy.query_one("SELECT count(*) FROM events", [], |row| row.get(0)), Ok(2));
}

#[tokio::test]
async fn a_ticket_that_cannot_be_read_says_why_and_steps_aside() {
    const TICKET: &str = "caf:store:ticket:ABC-1";
    let cases: [(&[&str], _); 4] = [
        (&["HSET", TICKET, "version", "99"], "ABC-1 was saved by a newer CAF"),
        (&["HSET", TICKET, "version", "two"], "Cannot read the saved ticket ABC-1"),
        (&["HSET", TICKET, "json", "{"], "Cannot read the saved ticket ABC-1"),
        (&["HDEL", TICKET, "json"], "Cannot read the saved ticket ABC-1"),
    ];
    for (damage, words) in cases {
        let site = Site::new().await;
        let spoil = || {
            site.command::<()>(&["COPY", TICKET, "backup"]);
            site.command::<()>(damage);
        };
        let mend = || {
            let value: String = site.command(&["HGET", "backup", damage[2]]);
            site.command::<()>(&["HSET", TICKET, damage[2], &value]);
        };
        unreadable_ticket(&*site.machine("a").await.store, words, spoil, mend).await;
    }
}

#[tokio::test]
async fn a_damaged_pause_keeps_its_end() {
    let site = Site::new().await;
    site.command::<()>(&["HSET", "caf:store:hold", "until", "500", "json", "{"]);
    let shared = site.machine("a").await.store.shared(Timestamp(0)).await.unwrap();
    assert_eq!(shared.pauses[&caf_domain::Runner::Claude].until, Timestamp(500));
}
