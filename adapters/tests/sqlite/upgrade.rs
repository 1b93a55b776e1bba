//! A database that the first release wrote.

use caf_fixtures::contracts::sample::trigger;
use caf_fixtures::contracts::{LEASE, soon};
use caf_fixtures::saved;
use caf_ports::{Delivered, Queue};

use crate::Disk;

fn released() -> Disk {
    let disk = Disk::new();
    // A dump fills its tables in the order of their names.
    disk.raw().execute_batch(&format!("PRAGMA foreign_keys = OFF; {}", saved::DATABASE)).unwrap();
    disk
}

#[tokio::test]
async fn it_opens_whole() {
    let disk = released();
    let ids = "SELECT (SELECT min(id) FROM deliveries), (SELECT min(id) FROM finished_deliveries)";
    let ids: (String, String) = disk.raw().query_one(ids, [], |row| row.try_into()).unwrap();
    disk.raw().execute("UPDATE finished_deliveries SET forget_at = ?", [i64::MAX]).unwrap();
    // Or the deliveries would not be due on a machine whose clock is behind the dump's.
    disk.raw().execute("UPDATE deliveries SET due = 0", []).unwrap();
    let db = disk.open().await;

    saved::assert_store_is_whole(&db).await;
    saved::assert_history_is_whole(&db, &db).await;
    for id in <[String; 2]>::from(ids) {
        assert_eq!(db.deliver(&id, &trigger(1), LEASE).await, Ok(Delivered::Duplicate));
    }
    assert_eq!(saved::drain(&db).await, [3, 100]);
    assert_eq!(soon(db.next_wake()).await.unwrap().as_str(), "SHOP-2");
}

#[tokio::test]
async fn it_gets_the_same_schema_as_a_new_file() {
    let schema = async |disk: Disk| {
        disk.open().await;
        let all = "SELECT group_concat(sql, ';' ORDER BY name), user_version FROM sqlite_schema, pragma_user_version";
        disk.raw().query_one(all, [], |row| <(String, u32)>::try_from(row)).unwrap()
    };
    assert_eq!(schema(released()).await, schema(Disk::new()).await);
}

#[tokio::test]
async fn a_repeated_delivery_does_not_stop_the_migration() {
    let disk = released();
    let repeat = "INSERT INTO deliveries (due, forget_at, id, json) SELECT due, forget_at, id, json FROM deliveries";
    disk.raw().execute(repeat, []).unwrap();
    assert_eq!(disk.open().await.backlog().await, Ok(2));
}
