//! Fetches, commits, pushes, merges and checkpoints.

use caf_domain::{Artifact, Edit, FailureKind, Merged, Pushed};
use caf_fixtures::repo::{Repo, git, write};
use caf_ports::Workspace;

use crate::support::*;

async fn merge(run: &mut Run) -> Vec<String> {
    let merged = run.checkout.merge_remote(&run.work, None, "Merge", NOW).await.unwrap();
    let Merged::Clean { snapshot, .. } = merged else { panic!("{merged:?}") };
    run.work = snapshot.work;
    snapshot.changed
}

fn rewrite_main(repo: &Repo) {
    sh(&repo.person(), "git checkout -q main; git commit -q --amend -m Rewritten; git push -qf origin main");
}

#[tokio::test]
async fn a_commit_has_the_given_author_time_and_message_and_is_well_formed() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("echo row > export.txt; mkdir -p $DIR; touch $DIR/design.md").await;
    let edits = [Edit::Write(Artifact::State, "é\ndone\n".into()), Edit::Remove(Artifact::Design)];
    let committed = run.checkout.commit(&run.work, &edits, "Subject\n\ndone", NOW).await.unwrap();
    assert_eq!(run.checkout.push(&committed.work, BRANCH, None).await, Ok(Pushed::Done));

    let log = git(&repo.remote(), &["log", "-1", "--format=%an %ae %ct %B", BRANCH]);
    assert_eq!(log, "CAF caf@example.com 1900000000 Subject\n\ndone");
    git(&repo.remote(), &["fsck", "--strict"]);
}

#[tokio::test]
async fn the_base_moves_up_when_a_person_has_merged_the_base_branch_in() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("touch ours").await;
    repo.push(BRANCH, &[("theirs", "")]);
    let newer_base = repo.push("main", &[("on-main", "")]);
    let theirs = repo.push_with(BRANCH, |clone| drop(git(clone, &["merge", "main"])));

    assert_eq!((run.ship().await, repo.head(BRANCH)), (Pushed::Behind, Some(theirs)));
    assert_eq!(merge(&mut run).await, ["ours", "theirs"]);
    assert_eq!(run.work.base, newer_base);
    assert_eq!(run.ship().await, Pushed::Done);
}

#[tokio::test]
async fn manual_changes_are_those_of_people_on_the_branch() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let since = run.work.parent.clone();
    run.turn("seq 50 > shared; touch ours").await;
    run.ship().await;

    repo.push("main", &[("on-main", "")]);
    repo.push_with(BRANCH, |clone| drop(sh(clone, "git merge -q main; echo 51 >> shared")));
    let run = machine.start_run("resume").await;
    for since in [since, "f".repeat(40).parse().unwrap()] {
        let stat = run.checkout.manual_changes(&run.work, &since).await.unwrap();
        assert_eq!(stat, " shared | 1 +\n 1 file changed, 1 insertion(+)");
    }
}

#[tokio::test]
async fn another_machine_goes_on_from_an_unpushed_merge_after_a_force_push() {
    let repo = Repo::new();
    repo.push("main", &[("big", &"line\n".repeat(999))]);
    let (first, second) = (Machine::new(&repo), Machine::new(&repo));
    let mut run = first.start().await;
    assert_eq!(run.checkout.bundle(&run.work).await, Ok(None));
    run.turn("echo line >> big").await;
    run.commit().await;
    repo.push(BRANCH, &[("theirs", "")]);
    merge(&mut run).await;
    run.turn("touch later").await;
    git(&repo.remote(), &["branch", "-D", BRANCH]);
    rewrite_main(&repo);

    let mut run = second.take_over(&run).await;
    assert_eq!(run.turn("test -f later; touch last").await.snapshot.changed, ["big", "last", "later", "theirs"]);
    assert_eq!(run.ship().await, Pushed::Rewritten);
}

#[tokio::test]
async fn a_checkpoint_is_a_bundle_that_git_itself_reads() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("echo row > export.txt").await;
    write(&repo.person(), "saved", run.checkout.bundle(&run.work).await.unwrap().unwrap());
    assert_eq!(sh(&repo.person(), "git fetch -q ./saved work; git show FETCH_HEAD:export.txt"), "row");
}

#[tokio::test]
async fn a_bundle_whose_base_a_force_push_removed_is_refused() {
    let repo = Repo::new();
    let (first, second) = (Machine::new(&repo), Machine::new(&repo));
    let mut run = first.start().await;
    run.turn("touch ours").await;
    let bundle = run.checkout.bundle(&run.work).await.unwrap();

    rewrite_main(&repo);
    git(&repo.remote(), &["gc", "--prune=now"]);
    assert_fails(second.checkout("run").await.restore(&run.work, bundle).await, FailureKind::Refused, "force-push");
}

#[tokio::test]
async fn a_checkpoint_past_the_cap_is_not_made() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("head -c 68000000 /dev/urandom > noise").await;
    assert_eq!(run.checkout.bundle(&run.work).await.unwrap().map(|bundle| bundle.len()), None);
}

#[tokio::test]
async fn a_live_run_survives_a_force_push_and_a_gc_of_the_mirror() {
    let repo = Repo::new();
    repo.push("main", &[("only-here", "text")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    sh(&repo.person(), "git push -qf origin main~:main");
    machine.git.remote_state(&machine.project, &"SHOP-8".parse().unwrap()).await.unwrap();
    sh(&machine.dir(), "git -C mirrors/* gc -q --prune=now");

    assert_eq!(run.turn("test -f only-here; touch ours").await.snapshot.changed, ["ours"]);
}

#[tokio::test]
async fn a_persons_own_shallow_clone_gets_the_branch_and_is_otherwise_untouched() {
    let repo = Repo::new();
    repo.push("feature/x", &[("feature", "committed")]);
    let own = tempfile::tempdir().unwrap();
    let state = "git status --porcelain --branch; cat feature";
    let remote = repo.remote().display().to_string();
    let before = sh(
        own.path(),
        &format!(
            "git clone -q --depth 1 -b feature/x file://{remote} .; git config receive.denyCurrentBranch updateInstead
        echo edited > feature; {state}"
        ),
    );
    let mut project = cloned_from(own.path().display(), repo.project());
    project.base_branch = "feature/x".into();
    let machine = Machine::with(project, |_| {});
    let mut run = machine.start().await;
    run.turn("test $(cat feature) = committed; git log; touch ours").await;

    assert_eq!(run.ship().await, Pushed::Done);
    assert_eq!(sh(own.path(), state), before);
    assert_eq!(sh(own.path(), &format!("git diff --name-only feature/x {BRANCH}")), "ours");

    git(own.path(), &["checkout", "-f", BRANCH]);
    run.turn("touch more").await;
    assert_fails(run.try_ship().await, FailureKind::Refused, "Switch to");
    assert!(!own.path().join("more").exists());
}
