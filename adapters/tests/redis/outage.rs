use caf_domain::triage::Lane;
use caf_domain::{FailureKind, InboxEntry, Request, Schedule, Timestamp};
use caf_fixtures::contracts::sample::{entry, key, record, save, started, trigger};
use caf_fixtures::contracts::{eventually, soon};
use caf_ports::{Delivered, LeaseError, Save};

use crate::{DAY, Site};

#[tokio::test]
async fn a_restart_while_idle_fails_no_delivery_and_no_save() {
    let mut site = Site::new().await;
    let storage = site.machine("a").await;
    storage.queue.deliver("before", &trigger(1), DAY).await.unwrap();
    let lease = record(&*storage.store, 1, &[started(1)]).await;

    site.server.restart().await;

    assert_eq!(storage.queue.deliver("after", &trigger(2), DAY).await, Ok(Delivered::Queued));
    assert_eq!(storage.queue.deliver("before", &trigger(1), DAY).await, Ok(Delivered::Duplicate));
    assert_eq!(storage.store.save(&lease, &Save { events: vec![started(2)], ..save(&lease, 2) }).await, Ok(()));
    assert_eq!(storage.history.events(&key(1), 0).await, Ok(vec![started(1), started(2)]));
}

#[tokio::test]
async fn an_outage_is_transient_and_everything_goes_on_after_it() {
    let mut site = Site::new().await;
    let storage = site.machine("a").await;
    let (queue, health) = (&storage.queue, &storage.health[0]);
    queue.deliver("taken", &trigger(1), DAY).await.unwrap();
    let taken = soon(queue.next_delivery(Lane::Others)).await.unwrap();
    assert_eq!((health.name(), health.is_up().await), ("redis", true));

    let (waiting, ()) = tokio::join!(soon(queue.next_wake()), site.server.kill());

    assert_eq!(waiting.unwrap_err().kind, FailureKind::Transient);
    assert_eq!(soon(queue.deliver("a", &trigger(2), DAY)).await.unwrap_err().kind, FailureKind::Transient);
    assert_eq!(soon(storage.store.load(&key(1))).await.unwrap_err().kind, FailureKind::Transient);
    assert!(!health.is_up().await);

    site.server.restart().await;

    assert!(health.is_up().await);
    eventually(async || queue.next_delivery(Lane::Others).await.as_ref() == Ok(&taken)).await;
    eventually(async || queue.wake(&key(1)).await.is_ok() && queue.next_wake().await == Ok(key(1))).await;
}

#[tokio::test]
async fn a_full_redis_refuses_a_whole_save_and_takes_it_later() {
    let site = Site::new().await;
    let storage = site.machine("a").await;
    let lease = record(&*storage.store, 1, &[]).await;
    let second = Save { events: vec![started(1)], consumed: vec!["first".into()], ..save(&lease, 2) };
    site.command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);

    let Err(LeaseError::Store(failure)) = storage.store.save(&lease, &second).await else { panic!("it was saved") };

    assert!(failure.kind == FailureKind::Transient && failure.message.contains("maxmemory"), "{failure:?}");
    assert_eq!(storage.store.load(&key(1)).await, Ok(Some(save(&lease, 1).ticket)));
    assert_eq!(storage.store.inbox(&key(1)).await.unwrap().len(), 1);
    site.command::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    storage.store.save(&lease, &second).await.unwrap();
    storage.store.release(&lease, Schedule::default(), Timestamp(0)).await.unwrap();
    assert_eq!(storage.history.events(&key(1), 0).await, Ok(vec![started(1)]));
}

#[tokio::test]
async fn an_inbox_entry_that_cannot_be_read_is_handed_on_as_such() {
    let site = Site::new().await;
    let store = site.machine("only").await.store;
    for id in ["first", "second"] {
        store.append(&key(1), &entry(id), Timestamp(0)).await.unwrap();
    }
    site.command::<()>(&["HSET", &format!("caf:store:inbox:{}", key(1)), "first", "0000000000000001 {"]);
    let unreadable = InboxEntry { request: Request::Unreadable, ..entry("first") };
    assert_eq!(store.inbox(&key(1)).await, Ok(vec![unreadable, entry("second")]));
}
