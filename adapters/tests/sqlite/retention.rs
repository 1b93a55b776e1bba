use caf_domain::{RunResult, Timestamp};
use caf_fixtures::contracts::sample::{ended, key, record, started};
use caf_ports::History;

use crate::Disk;

#[tokio::test]
async fn only_tickets_whose_runs_all_ended_long_ago_are_forgotten() {
    let disk = Disk::new();
    let db = disk.open().await;
    record(&db, 1, &[started(1), ended(2, RunResult::Succeeded)]).await;
    record(&db, 2, &[started(3)]).await;
    record(&db, 3, &[started(4), ended(9000, RunResult::Succeeded)]).await;
    let totals = db.tally(0).await;

    db.prune_history(Timestamp(5000)).await.unwrap();
    for (number, events) in [(1, 0), (2, 1), (3, 2)] {
        assert_eq!(db.events(&key(number), 0).await.unwrap().len(), events);
        assert_eq!(db.runs_of(&key(number)).await.unwrap().is_empty(), events == 0);
    }
    assert_eq!(db.tally(0).await, totals);
}
