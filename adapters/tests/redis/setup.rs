//! Choosing engines, and settings that are wrong.

use caf_adapters::redis::{RedisSettings, Storage};
use caf_domain::triage::Lane;
use caf_domain::{FailureKind, Timestamp};
use caf_fixtures::contracts::sample::{entry, key, record, started, trigger};
use caf_fixtures::contracts::{LEASE, soon};
use caf_fixtures::redis::{PASSWORD, RedisServer};

use crate::{DAY, Site};

async fn use_everything(storage: &Storage) {
    storage.enlist_worker().await.unwrap();
    let (delivery, sent) = tokio::join!(soon(storage.queue.next_delivery(Lane::Others)), async {
        storage.queue.deliver("a", &trigger(1), DAY).await
    });
    sent.unwrap();
    storage.queue.finish(&delivery.unwrap()).await.unwrap();
    record(&*storage.store, 1, &[started(1)]).await;
    assert_eq!(storage.history.events(&key(1), 0).await, Ok(vec![started(1)]));
}

#[tokio::test]
async fn without_redis_everything_is_in_sqlite() {
    let disk = tempfile::tempdir().unwrap();
    let storage = Storage::open(&disk.path().join("caf.sqlite"), LEASE, None).await.unwrap();
    use_everything(&storage).await;
    assert!(storage.health.is_empty());
}

#[tokio::test]
async fn with_the_queue_alone_in_redis_the_store_stays_in_sqlite() {
    let site = Site::new().await;
    use_everything(&site.open("a", RedisSettings { holds_store: false, ..site.settings() }).await.unwrap()).await;
    assert_eq!(site.command::<Vec<String>>(&["KEYS", "caf:store:*"]), [""; 0]);
    let file = Storage::open(&site.disks.path().join("a"), LEASE, None).await.unwrap();
    assert!(file.store.load(&key(1)).await.unwrap().is_some());
}

#[tokio::test]
async fn tls_works_with_a_trusted_certificate_and_only_then() {
    let site = Site::with(RedisServer::start_with_tls().await);
    use_everything(&site.machine("a").await).await;
    let failure = site.open("b", RedisSettings { root_certificate: None, ..site.settings() }).await.err().unwrap();
    assert!(failure.message.contains("certificate"), "{failure}");
}

#[tokio::test]
async fn other_programs_keys_are_left_alone() {
    let site = Site::new().await;
    site.command::<()>(&["RPUSH", "bull:deliveries:wait", "theirs"]);
    let storage = site.machine("a").await;
    use_everything(&storage).await;
    storage.store.prune(Timestamp(i64::MAX)).await.unwrap();

    let mut foreign: Vec<String> = site.command(&["KEYS", "*"]);
    foreign.retain(|key| !key.starts_with("caf:"));
    assert_eq!(foreign, ["bull:deliveries:wait"]);
    assert_eq!(site.command::<Vec<String>>(&["LRANGE", "bull:deliveries:wait", "0", "-1"]), ["theirs"]);
}

#[tokio::test]
async fn a_wrong_url_is_explained_without_its_password() {
    let mut site = Site::new().await;
    let url = site.server.url();
    let cases = [
        (url.replace(PASSWORD, ""), "REDIS_URL has no password"),
        (url.replace(&format!(":{PASSWORD}@"), ""), "REDIS_URL has no password"),
        (url.replace(PASSWORD, &format!("{PASSWORD}-wrong")), "its password are right"),
        (url.replace("redis://", "http://"), "REDIS_URL cannot be used"),
    ];
    for (url, words) in cases {
        let message = site.open("a", RedisSettings { url: url.into(), ..site.settings() }).await.err().unwrap().message;
        assert!(message.contains(words) && !message.contains(PASSWORD), "{message}");
    }
    site.server.kill().await;
    let message = site.open("a", site.settings()).await.err().unwrap().message;
    assert!(message.starts_with("Redis at 127.0.0.1:") && !message.contains(PASSWORD), "{message}");
}

#[tokio::test]
async fn a_worker_with_another_store_is_refused_until_the_switch_is_made() {
    let site = Site::new().await;
    let enlist = async |machine, holds_store| {
        site.open(machine, RedisSettings { holds_store, ..site.settings() }).await.unwrap().enlist_worker().await
    };
    assert_eq!((enlist("a", false).await, enlist("a", false).await), (Ok(()), Ok(())));
    assert_eq!(enlist("b", false).await.unwrap_err().kind, FailureKind::Refused);

    let message = enlist("a", true).await.unwrap_err().message;
    site.command::<()>(&message.split('`').nth(1).unwrap().split(' ').collect::<Vec<_>>());

    assert_eq!((enlist("a", true).await, enlist("b", true).await), (Ok(()), Ok(())));
    assert!(enlist("a", false).await.is_err());
}

#[tokio::test]
async fn a_ticket_from_a_newer_version_says_so_and_steps_aside() {
    let site = Site::new().await;
    let store = site.machine("a").await.store;
    record(&*store, 1, &[]).await;
    site.command::<()>(&["HINCRBY", "caf:store:ticket:ABC-1", "version", "1"]);
    store.append(&key(2), &entry("a"), Timestamp(150)).await.unwrap();

    let failure = store.acquire(&key(1), Timestamp(200), Timestamp(300)).await.unwrap_err();

    assert!(failure.message.contains("ABC-1 was saved by a newer CAF"), "{failure}");
    assert_eq!(store.due(Timestamp(300), 1).await, Ok(vec![key(2)]));
}
