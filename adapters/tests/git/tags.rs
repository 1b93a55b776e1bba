//! The remote's tags.

use caf_domain::{Pushed, Side};
use caf_fixtures::repo::Repo;

use crate::support::*;

#[tokio::test]
async fn every_git_that_is_handed_out_has_them_as_last_fetched() {
    let repo = Repo::new();
    sh(&repo.remote(), "git tag -am one v1 main; git tag nightly main; git tag old/a main");
    let machine = Machine::new(&repo);
    machine.start_run("first").await.turn("test $(git describe) = v1").await;

    let newer = repo.push("main", &[("newer", "")]);
    sh(&repo.remote(), "git tag -f nightly main; git tag -d old/a; git tag old main~");
    let run = machine.start_run("second").await;
    run.reset().await;
    for root in [run.root().to_owned(), run.lay(Side::Base, true).await, run.lay(Side::Change, true).await] {
        let found = sh(&root, "echo $(git tag) $(git describe --tags) $(git rev-parse nightly)");
        assert_eq!(found, format!("nightly old v1 nightly {newer}"));
    }
}

#[tokio::test]
async fn none_is_pushed() {
    let repo = Repo::new();
    sh(&repo.remote(), "git tag withdrawn main");
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    sh(&repo.remote(), "git tag -d withdrawn");
    run.turn("touch ours; git tag mine").await;
    assert_eq!((run.ship().await, sh(&repo.remote(), "git tag").as_str()), (Pushed::Done, ""));
}

#[tokio::test]
async fn a_credential_is_held_back_even_if_a_tag_has_the_same_file() {
    let repo = Repo::new();
    repo.push("draft", &[("key", SECRET)]);
    sh(&repo.remote(), "git tag kept draft; git branch -D draft");
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("git checkout -q kept -- key").await;
    assert_eq!(run.ship().await, Pushed::HoldsCredential(vec!["key".into()]));
}
