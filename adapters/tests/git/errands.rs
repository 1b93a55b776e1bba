//! Taking the base branch in, and handing a ticket's files to agents.

use caf_domain::{Attachment, CommitId, Merged, Pushed};
use caf_fixtures::repo::{Repo, git};
use caf_ports::Workspace;

use crate::support::*;

/// The ticket's branch and `main` both changed the README. Gives their tips.
fn diverged(repo: &Repo) -> [CommitId; 2] {
    let ours = repo.push(BRANCH, &[("README.md", "ours\n"), ("export.txt", "rows\n")]);
    [ours, repo.push("main", &[("README.md", "theirs\n"), ("other.txt", "other\n")])]
}

async fn merging(machine: &Machine) -> Run {
    let mut run = machine.start().await;
    run.work = run.checkout.merge_in_base(&run.work).await.unwrap().work;
    run
}

fn parents(repo: &Repo, commit: &str) -> Vec<CommitId> {
    git(&repo.remote(), &["log", "-1", "--format=%P", commit]).split(' ').map(|id| id.parse().unwrap()).collect()
}

#[tokio::test]
async fn conflicts_are_found_on_any_machine_and_only_where_there_are_some() {
    let repo = Repo::new();
    let (machine, other) = (Machine::new(&repo), Machine::new(&repo));
    repo.push(BRANCH, &[("README.md", "ours\n")]);
    for (file, expected) in [("other.txt", &[][..]), ("README.md", &["README.md"])] {
        repo.push("main", &[(file, "theirs\n")]);
        let work = machine.git.remote_state(&machine.project, &key()).await.unwrap().branch.unwrap().work;
        assert_eq!(other.git.conflicts(&other.project, &key(), &work).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_resolved_conflict_is_one_merge_commit_whichever_machine_goes_on() {
    let repo = Repo::new();
    let tips = diverged(&repo);
    let machines = [(); 4].map(|()| Machine::new(&repo));
    let mut run = machines[1].take_over(&merging(&machines[0]).await).await;
    let changes = run.turn("grep -q '^<<<<<<<' README.md; test -f other.txt; echo both > README.md").await;
    assert_eq!(changes.snapshot.changed.len(), 2, "the base's own files are no part of the change");

    let mut run = machines[2].take_over(&run).await;
    run.commit().await;
    let mut run = machines[3].take_over(&run).await;
    assert_eq!(run.ship().await, Pushed::Done);
    assert_eq!(parents(&repo, BRANCH), tips);
    let files = ["README.md", "export.txt", "other.txt"].map(|path| repo.file(BRANCH, path).unwrap());
    assert_eq!(files, ["both\n", "rows\n", "other\n"]);

    run.turn("echo more >> export.txt").await;
    assert_eq!((run.ship().await, parents(&repo, BRANCH).len()), (Pushed::Done, 1));
}

#[tokio::test]
async fn a_merge_that_keeps_our_side_is_recorded_and_joins_what_a_person_pushed() {
    let repo = Repo::new();
    repo.push(BRANCH, &[("README.md", "ours\n")]);
    let base = repo.push("main", &[("README.md", "theirs\n")]);
    let machine = Machine::new(&repo);
    let mut run = merging(&machine).await;
    run.turn("echo ours > README.md").await;
    let theirs = repo.push(BRANCH, &[("note.txt", "by hand\n")]);
    assert_eq!(run.ship().await, Pushed::Behind);

    let merged = run.checkout.merge_remote(&run.work, "Merge", NOW).await.unwrap();
    let Merged::Clean { snapshot, .. } = merged else { panic!("a conflict: {merged:?}") };
    run.work = snapshot.work;
    assert_eq!(run.ship().await, Pushed::Done);
    for ancestor in [base, theirs] {
        git(&repo.remote(), &["merge-base", "--is-ancestor", ancestor.as_str(), BRANCH]);
    }
}

#[tokio::test]
async fn attachments_are_whole_in_every_turn_and_in_no_commit() {
    let repo = Repo::new();
    let (machine, other) = (Machine::new(&repo), Machine::new(&repo));
    let (mut run, folder) = (machine.start().await, Attachment::FOLDER);
    assert!(!run.checkout.has_attachments().await);
    run.checkout.attach(vec![("1.txt".into(), b"rows".into())]).await.unwrap();
    assert!(run.checkout.has_attachments().await);

    for spoil in [format!("echo spoilt > {folder}1.txt"), format!("rm -r {folder}"), "git add --all --force".into()] {
        run.turn(&format!("test $(cat {folder}1.txt) = rows; echo row >> export.txt; {spoil}")).await;
    }
    assert!(!other.take_over(&run).await.checkout.has_attachments().await, "so they are fetched again");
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
