//! Handing a ticket's files to agents.

use caf_domain::{Attachment, Pushed};
use caf_fixtures::repo::{Repo, git};
use caf_ports::Workspace;

use crate::support::*;

#[tokio::test]
async fn attachments_are_whole_in_every_turn_and_in_no_commit() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let (mut run, folder) = (machine.start().await, Attachment::FOLDER);
    run.checkout.attach(vec![("1.txt".into(), b"rows".into())]).await.unwrap();

    for spoil in [format!("echo spoilt > {folder}1.txt"), format!("rm -r {folder}"), "git add --all --force".into()] {
        run.turn(&format!("test $(cat {folder}1.txt) = rows; echo row >> export.txt; {spoil}")).await;
    }
    assert_eq!(run.ship().await, Pushed::Done);
    assert_eq!(git(&repo.remote(), &["ls-tree", "-r", "--name-only", BRANCH]), "README.md\nexport.txt");
}

#[tokio::test]
async fn a_persistent_checkout_passes_no_attachment_to_the_next_run() {
    let repo = Repo::new();
    let machine = Machine::with(repo.project(), |settings| settings.persistent = true);
    let mut run = machine.start_run("first").await;
    run.checkout.attach(vec![("1.txt".into(), b"rows".into())]).await.unwrap();
    run.turn("true").await;
    let root = run.root().to_owned();
    drop(run);
    machine.git.discard(&machine.project, id("first")).await.unwrap();

    let mut run = machine.start_run("second").await;
    assert!(run.root() == root && !run.checkout.has_attachments().await);
    run.turn(&format!("test ! -e {}1.txt", Attachment::FOLDER)).await;
}
