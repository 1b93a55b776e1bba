//! History that crosses machines.

use caf_adapters::sqlite::Sqlite;
use caf_domain::{Timestamp, UniqueId};
use caf_fixtures::contracts::sample::{key, leased, record, save, started};
use caf_fixtures::contracts::{LEASE, eventually};
use caf_ports::{CancellationToken, History, Save};

use crate::Site;

#[tokio::test]
async fn followers_that_race_on_one_file_copy_each_entry_once() {
    let site = Site::new().await;
    let worker = site.machine("worker").await;
    let (lease, conversation) = (leased(&*worker.store, 1).await, UniqueId::derive("a"));
    let events: Vec<_> = (0..250).map(started).collect();
    for (event, number) in events.iter().zip(1..) {
        worker.store.save(&lease, &Save { events: vec![event.clone()], ..save(&lease, number) }).await.unwrap();
    }
    worker.transcripts.append(conversation, "said", Timestamp(1)).await.unwrap();

    let (one, two) = (site.machine("reader").await, site.machine("reader").await);
    tokio::try_join!(one.catch_up(), two.catch_up(), one.catch_up()).unwrap();

    let reopened = site.machine("reader").await;
    assert_eq!(reopened.history.events(&key(1), 0).await, Ok(events));
    assert_eq!(reopened.transcripts.read(conversation, 0, 10).await.unwrap(), ["said"]);
}

#[tokio::test]
async fn following_fills_the_file_through_an_outage_until_it_is_stopped() {
    let mut site = Site::new().await;
    let (worker, reader) = (site.machine("worker").await, site.machine("reader").await);
    let file = Sqlite::open(&site.disks.path().join("reader"), LEASE).await.unwrap();
    let stop = CancellationToken::new();
    site.server.kill().await;
    let work = async {
        site.server.restart().await;
        record(&*worker.store, 1, &[started(1)]).await;
        eventually(async || file.run(&key(1)).await.unwrap().is_some()).await;
        stop.cancel();
    };
    tokio::join!(biased; reader.follow(&stop), work);
}

#[tokio::test]
async fn an_unreadable_entry_holds_up_no_others() {
    let site = Site::new().await;
    let storage = site.machine("a").await;
    site.command::<()>(&["XADD", "caf:store:events", "*", "entry", "{"]);
    record(&*storage.store, 1, &[started(1)]).await;
    assert_eq!(storage.history.events(&key(1), 0).await, Ok(vec![started(1)]));
}

#[tokio::test]
async fn a_flood_of_transcript_is_capped_and_pushes_no_event_out() {
    let site = Site::new().await;
    let storage = site.machine("a").await;
    record(&*storage.store, 1, &[started(1)]).await;
    let chunk = "x".repeat(10 << 20);
    for _ in 0..8 {
        storage.transcripts.append(UniqueId::derive("a"), &chunk, Timestamp(1)).await.unwrap();
    }
    assert_eq!(site.command::<usize>(&["XLEN", "caf:store:chunks"]), 6);
    assert_eq!(storage.history.events(&key(1), 0).await, Ok(vec![started(1)]));
}
