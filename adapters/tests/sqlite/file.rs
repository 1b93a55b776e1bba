//! Files that are new, foreign, damaged, or from a newer version.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use caf_adapters::sqlite::Sqlite;
use caf_domain::triage::Lane;
use caf_domain::{InboxEntry, Request, Timestamp};
use caf_fixtures::contracts::sample::{entry, key, record, started, trigger};
use caf_fixtures::contracts::store::unreadable_ticket;
use caf_fixtures::contracts::{LEASE, soon};
use caf_ports::{History, Queue, RunFilter, Store};

use crate::Disk;

fn assert_private(path: &Path) {
    for suffix in ["", "-wal", "-shm"] {
        let mode = fs::metadata(format!("{}{suffix}", path.display())).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{suffix}");
    }
}

#[tokio::test]
async fn a_new_file_gets_its_folder_and_is_private() {
    let disk = Disk::new();
    let path = disk.0.path().join("new folder/deeper/caf?.sqlite");
    let _db = Sqlite::open(&path, LEASE).await.unwrap();
    assert_private(&path);
}

#[tokio::test]
async fn the_originals_tables_are_left_alone() {
    let disk = Disk::new();
    let original = disk.raw();
    let tables = "PRAGMA journal_mode = WAL;
                  CREATE TABLE pipeline_runs (id TEXT PRIMARY KEY); INSERT INTO pipeline_runs VALUES ('run');
                  CREATE TABLE agent_events (agent_name TEXT); INSERT INTO agent_events VALUES ('caf-qa');";
    original.execute_batch(tables).unwrap();

    let db = disk.open().await;
    record(&db, 1, &[started(1)]).await;
    db.prune(Timestamp(i64::MAX)).await.unwrap();

    let both = "SELECT id || ' ' || agent_name FROM pipeline_runs, agent_events";
    assert_eq!(original.query_one(both, [], |row| row.get(0)), Ok("run caf-qa".to_owned()));
    assert_private(&disk.path());
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_named_with_a_cure() {
    let (newer, text) = (Disk::new(), Disk::new());
    newer.raw().pragma_update(None, "user_version", 99).unwrap();
    fs::write(text.path(), "notes\n".repeat(100)).unwrap();
    let cases = [
        (newer.path(), "written by a newer CAF"),
        (text.path(), "set db.path to another file"),
        (text.0.path().to_owned(), "it is not a file. Set db.path"),
        (text.path().join("below-a-file"), "Set db.path"),
    ];
    for (path, cure) in cases {
        let message = Sqlite::open(&path, LEASE).await.err().unwrap().message;
        assert!(message.contains(cure) && message.contains(path.to_str().unwrap()), "{message}");
    }
    assert_eq!(fs::read_to_string(text.path()).unwrap(), "notes\n".repeat(100));
}

#[tokio::test]
async fn a_ticket_that_cannot_be_read_says_why_and_steps_aside() {
    let cases = [
        ("version = version + 1", "ABC-1 was saved by a newer CAF"),
        ("version = -1", "Cannot read the saved ticket ABC-1"),
        ("json = '{'", "Cannot read the saved ticket ABC-1"),
        ("json = CAST(x'ff' AS TEXT)", "Cannot read the saved ticket ABC-1"),
    ];
    for (damage, words) in cases {
        let disk = Disk::new();
        let db = disk.open().await;
        let spoil = format!("CREATE TABLE IF NOT EXISTS backup AS SELECT * FROM tickets; UPDATE tickets SET {damage}");
        let run = |sql: &str| disk.raw().execute_batch(sql).unwrap();
        unreadable_ticket(&db, words, || run(&spoil), || run("REPLACE INTO tickets SELECT * FROM backup")).await;
    }
}

#[tokio::test]
async fn damaged_or_newer_rows_hold_up_no_others() {
    for json in ["'{'", "CAST(x'ff' AS TEXT)", "json_set(json, '$.version', 99)"] {
        let disk = Disk::new();
        let db = disk.open().await;
        for number in [1, 2] {
            db.deliver(&format!("d{number}"), &trigger(number), LEASE).await.unwrap();
            db.wake(&key(number)).await.unwrap();
            record(&db, number, &[started(1), started(2), started(3)]).await;
        }
        let damage = format!(
            "UPDATE deliveries SET json = {json} WHERE id = 'd1';
             UPDATE wake_ups SET key = 'no key' WHERE key = 'ABC-1';
             UPDATE runs SET json = {json} WHERE key = 'ABC-1';
             UPDATE events SET json = {json} WHERE key = 'ABC-2' AND position = 0;
             INSERT INTO pauses VALUES ('claude', 500, '{{')"
        );
        disk.raw().execute_batch(&damage).unwrap();

        assert_eq!(soon(db.next_delivery(Lane::Others)).await.unwrap().id, "d2");
        assert_eq!(db.backlog().await, Ok(2));
        assert_eq!(soon(db.next_wake()).await, Ok(key(2)));
        assert_eq!(db.runs(&RunFilter::default()).await.unwrap().runs.len(), 1);
        assert_eq!(db.changes(0).await.unwrap().1.len(), 1);
        assert_eq!(db.events(&key(2), 0).await, Ok(vec![started(2), started(3)]));
        assert_eq!(db.events(&key(2), 1).await, Ok(vec![started(3)]));
        assert_eq!(db.shared(Timestamp(0)).await.unwrap().pauses[&caf_domain::Runner::Claude].until, Timestamp(500));
    }
}

#[tokio::test]
async fn expired_delivery_ids_leave_the_file() {
    let disk = Disk::new();
    let db = disk.open().await;
    for (id, dedupe_for) in [("expired", Duration::ZERO), ("kept", Duration::MAX)] {
        db.deliver(id, &trigger(1), dedupe_for).await.unwrap();
        db.finish(&soon(db.next_delivery(Lane::Others)).await.unwrap()).await.unwrap();
    }

    // A process tidies at its first delivery, and then once a minute.
    disk.open().await.deliver("new", &trigger(1), LEASE).await.unwrap();

    let left = disk.raw().query_one("SELECT group_concat(id) FROM finished_deliveries", [], |row| row.get(0));
    assert_eq!(left, Ok("kept".to_owned()));
}

#[tokio::test]
async fn an_inbox_entry_that_cannot_be_read_is_handed_on_as_such() {
    for damage in ["'{\"request\": \"Newer\"}'", "CAST(x'ff' AS TEXT)", "NULL"] {
        let disk = Disk::new();
        let db = disk.open().await;
        for id in ["first", "second"] {
            db.append(&key(1), &entry(id), Timestamp(0)).await.unwrap();
        }
        disk.raw().execute(&format!("UPDATE inbox SET json = {damage} WHERE source_id = 'first'"), []).unwrap();
        let unreadable = InboxEntry { request: Request::Unreadable, ..entry("first") };
        assert_eq!(db.inbox(&key(1)).await, Ok(vec![unreadable, entry("second")]));
    }
}
