//! Stored data that this build cannot read.

use caf_fixtures::deployment::MODEL_KEY;
use caf_fixtures::model_api::ModelApi;
use caf_fixtures::process::Signal;

use crate::support::*;

#[tokio::test(flavor = "multi_thread")]
async fn an_unreadable_ticket_or_event_is_reported_and_blocks_no_other() {
    // `caf doctor` tries the model's credential, which must stay on loopback.
    let (mut shop, model) = (shop(), ModelApi::start().await);
    shop.set("openai.useOpenai", true).set("openai.baseUrl", model.url()).env("OPENAI_API_KEY", MODEL_KEY);
    let caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    caf.signal(Signal::TERM).with_code(0);
    let database = rusqlite::Connection::open(shop.path("data/caf-dashboard.sqlite")).unwrap();
    database.execute_batch("UPDATE tickets SET version = 99; UPDATE events SET json = '{' WHERE position = 1").unwrap();

    let mut caf = shop.up();
    send(shop.github.make_ready(8)).await;
    file_issue(&shop).await;
    let complaint = "Ticket SHOP-7 was saved by a newer CAF";
    caf.expect(complaint);
    shop.settled("SHOP-8", "succeeded");

    assert_says(&shop.caf(&["runs"]).with_code(0).stderr, &[complaint]);
    assert_says(&shop.caf(&["doctor"]).with_code(1).to_string(), &[complaint]);
    let logs = shop.caf(&["logs", KEY]).with_code(0);
    assert_says(&logs.to_string(), &["Run ended, ", "an event is left out of the history"]);
    let leased = "SELECT leased_until IS NOT NULL FROM schedule WHERE key = 'SHOP-7'";
    eventually("the lease's end", || database.query_one(leased, [], |row| row.get(0)) == Ok(false));
}
