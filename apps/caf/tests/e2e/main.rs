//! The real binary, git, sandbox and stores, against fakes of the services and scripted agents.

mod follow_up;
mod jira;

use caf_fixtures::deployment::Deployment;

#[tokio::test]
async fn a_github_issue_becomes_a_pull_request() {
    let shop = Deployment::new(env!("CARGO_BIN_EXE_caf"));
    let _caf = shop.up();
    shop.github.make_ready(7).send().await;
    shop.settled("SHOP-7", "succeeded");
    assert_eq!(shop.github.pulls().len(), 1);
}
