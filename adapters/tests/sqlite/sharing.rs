//! A server and a worker on one file.

use std::time::Duration;

use caf_domain::Timestamp;
use caf_domain::triage::Lane;
use caf_fixtures::contracts::sample::{entry, key, trigger};
use caf_fixtures::contracts::soon;
use caf_ports::{Delivered, Queue, Store};
use futures_util::future::join_all;

use crate::Disk;

const DAY: Duration = Duration::from_hours(24);

#[tokio::test]
async fn many_may_create_the_file_at_once_and_one_gets_the_lease() {
    let disk = Disk::new();
    let all = join_all((0..8).map(|_| disk.open())).await;
    all[0].append(&key(1), &entry("a"), Timestamp(0)).await.unwrap();
    let leases =
        join_all(all.iter().map(async |db| db.acquire(&key(1), Timestamp(0), Timestamp(9)).await.unwrap())).await;
    assert_eq!(leases.iter().flatten().count(), 1);
}

#[tokio::test]
async fn a_waiting_worker_sees_the_servers_commits() {
    let disk = Disk::new();
    let (server, worker) = (disk.open().await, disk.open().await);
    let send = async {
        tokio::time::sleep(Duration::from_millis(200)).await;
        server.deliver("a", &trigger(1), DAY).await.unwrap();
        server.wake(&key(1)).await.unwrap();
    };
    let (delivery, woken, ()) = tokio::join!(soon(worker.next_delivery(Lane::Others)), soon(worker.next_wake()), send);
    assert_eq!((delivery.unwrap().trigger, woken), (trigger(1), Ok(key(1))));
}

#[tokio::test]
async fn each_id_is_queued_once_whichever_server_gets_it() {
    let disk = Disk::new();
    let servers = [disk.open().await, disk.open().await];
    let queued = async |server: &dyn Queue| {
        let send = async |number| server.deliver(&format!("d{number}"), &trigger(number), DAY).await.unwrap();
        join_all((0..300).map(send)).await.into_iter().filter(|&answer| answer == Delivered::Queued).count()
    };
    let (first, second) = tokio::join!(queued(&servers[0]), queued(&servers[1]));
    assert_eq!(first + second, 300);

    let worker = disk.open().await;
    worker.finish(&soon(worker.next_delivery(Lane::Others)).await.unwrap()).await.unwrap();
    assert_eq!((queued(&servers[0]).await, queued(&disk.open().await).await), (0, 0));
}

#[tokio::test]
async fn an_id_that_another_process_finished_can_expire() {
    let disk = Disk::new();
    let (server, worker) = (disk.open().await, disk.open().await);
    for _ in 0..3 {
        assert_eq!(server.deliver("a", &trigger(1), Duration::ZERO).await, Ok(Delivered::Queued));
        assert_eq!(server.deliver("a", &trigger(1), Duration::ZERO).await, Ok(Delivered::Duplicate));
        worker.finish(&soon(worker.next_delivery(Lane::Others)).await.unwrap()).await.unwrap();
    }
}
