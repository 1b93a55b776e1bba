//! A history in the tables `pipeline_runs` and `agent_events` is taken over whole, once, and left as it is.

use caf_adapters::sqlite::Sqlite;
use caf_domain::RunResult;
use caf_fixtures::contracts::LEASE;
use caf_ports::History;
use insta::assert_snapshot;
use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::json;
use tempfile::TempDir;

use crate::site::{Site, database, each, lines, story};

/// The columns that every such file has.
const OLDEST: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE pipeline_runs (id TEXT PRIMARY KEY, repo_id TEXT NOT NULL, ticket_id TEXT NOT NULL,
        ticket_title TEXT NOT NULL, started_at TEXT NOT NULL, ended_at TEXT, final_status TEXT);
    CREATE TABLE agent_events (id INTEGER PRIMARY KEY AUTOINCREMENT,
        pipeline_run_id TEXT NOT NULL REFERENCES pipeline_runs, agent_name TEXT NOT NULL, piv_phase TEXT NOT NULL,
        event_type TEXT NOT NULL, retry_count INTEGER, cost_usd REAL, artifact_link TEXT, created_at TEXT NOT NULL);";

fn old_file(rows: &str) -> (TempDir, Connection) {
    let disk = tempfile::tempdir().unwrap();
    let db = Connection::open(database(&disk)).unwrap();
    db.execute_batch(&format!("{OLDEST}{rows}")).unwrap();
    (disk, db)
}

fn contents(db: &Connection) -> Vec<Vec<Cell>> {
    let schema = "SELECT sql FROM sqlite_schema WHERE tbl_name IN ('pipeline_runs', 'agent_events')";
    let read = |sql| {
        let mut rows = db.prepare(sql).unwrap();
        let width = rows.column_count();
        rows.query_map([], |row| (0..width).map(|at| row.get(at)).collect())
            .unwrap()
            .map(Result::unwrap)
            .collect::<Vec<_>>()
    };
    [schema, "SELECT * FROM pipeline_runs", "SELECT * FROM agent_events"].into_iter().flat_map(read).collect()
}

#[tokio::test]
async fn every_column_comes_out_of_the_api_and_the_ticket_goes_on_in_its_row() {
    let (disk, db) = old_file(include_str!("older_history.sql"));
    let before = contents(&db);
    let site = Site::on(disk, None).await;

    let added = [
        "action",
        "agent",
        "attemptStartedAt",
        "closed",
        "costIsEstimate",
        "group",
        "job",
        "nextStep",
        "prUrl",
        "questions",
        "stage",
        "ticketUrl",
        "until",
        "updatedAt",
    ];
    assert_snapshot!(lines(&site.json("/api/pipelines").await, &added));
    let run = site.json("/api/pipelines/acme%2Fshop/SHOP-3").await;
    assert_snapshot!(lines(&run["events"], &[]));
    let floor = site.json("/api/pipelines/acme%2Fshop/SHOP-3/floor-events").await;
    assert_snapshot!(lines(&floor["events"], &["runId", "timestamp"]));
    assert_eq!(site.json("/api/pipelines/totals").await["figures"]["spentUsd"], 4.25);

    site.save(story(3, 10).plan().end(RunResult::Cancelled, None)).await;
    let resumed = site.json("/api/pipelines/acme%2Fshop/SHOP-3").await;
    assert_eq!((&resumed["attempt"], &resumed["startedAt"]), (&json!(3), &run["startedAt"]));
    assert_eq!(each(&resumed["events"], "attempt"), json!([1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3]));
    assert_eq!(contents(&db), before);
}

#[tokio::test]
async fn a_long_file_of_the_oldest_form_is_taken_once_by_processes_that_start_together() {
    let (disk, _db) = old_file(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 450)
         INSERT INTO pipeline_runs SELECT 'a/b:A-' || i, 'a/b', 'A-' || i, 'Old', '2029-01-01T00:00:00.000Z', NULL, 'SUCCESS' FROM n;
         INSERT INTO agent_events SELECT NULL, id, 'caf-qa', 'verify', 'end', NULL, 0.5, NULL, started_at FROM pipeline_runs",
    );
    let path = database(&disk);
    tokio::try_join!(Sqlite::open(&path, LEASE), Sqlite::open(&path, LEASE)).unwrap();
    let totals = Sqlite::open(&path, LEASE).await.unwrap().tally(0).await.unwrap().totals(None);
    assert_eq!((totals.runs(), totals.spent().dollars(), totals.success_rate()), (450, 225.0, Some(1.0)));
}
