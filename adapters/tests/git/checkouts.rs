//! Which checkout a run gets, and what becomes of it.

use std::fs::{self, File};
use std::time::{Duration, Instant, SystemTime};

use caf_domain::{Side, Timestamp};
use caf_fixtures::repo::{Repo, write};
use caf_ports::Workspace;
use futures_util::future::join_all;

use crate::support::*;

fn in_a_minute() -> Timestamp {
    Timestamp(0) + SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(60)
}

async fn discard(machine: &Machine, run: &str) {
    machine.git.discard(&machine.project, id(run)).await.unwrap();
}

#[tokio::test]
async fn a_run_gets_its_checkout_back_only_when_nobody_holds_it() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let first = machine.checkout("run").await.site().clone();
    assert_ne!(machine.checkout("another run").await.site().root, first.root);
    let held = machine.checkout("run").await;
    assert_eq!(held.site(), &first);

    let second = machine.checkout("run").await.site().clone();
    assert_ne!(second.root, first.root);
    let agent = File::open(&second.busy_lock).unwrap();
    agent.lock_shared().unwrap();
    assert_ne!(machine.checkout("run").await.site().root, second.root);

    drop(held);
    discard(&machine, "run").await;
    assert!(!first.root.exists() && !second.root.exists());
    until("the trash to be emptied", || fs::read_dir(machine.dir().join("trash")).unwrap().count() == 0).await;
}

#[tokio::test]
async fn an_agent_that_is_being_killed_is_waited_for() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let site = machine.checkout("run").await.site().clone();
    let agent = File::open(&site.busy_lock).unwrap();
    agent.lock_shared().unwrap();
    let (again, ()) = tokio::join!(biased; machine.checkout("run"), async { agent.unlock().unwrap() });
    assert_eq!(again.site(), &site);
}

#[tokio::test]
async fn a_persistent_checkout_passes_on_with_its_ignored_files_alone() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", "node_modules\n")]);
    let machine = Machine::with(repo.project(), |settings| settings.persistent = true);
    let mut first = machine.start_run("first").await;
    first.turn("mkdir node_modules; echo kept > node_modules/a; touch ours; echo x >> README.md").await;
    first.checkout.mark_set_up().await.unwrap();
    let site = first.checkout.site().clone();
    write(&site.scratch, "conversation", "private");
    drop(first);
    discard(&machine, "first").await;

    let mut second = machine.start_run("second").await;
    assert_eq!(second.root(), site.root);
    assert!(!second.checkout.is_set_up().await && !site.scratch.join("conversation").exists());
    assert_eq!(second.turn("test -f node_modules/a; touch next").await.snapshot.changed, ["next"]);

    discard(&machine, "first").await;
    assert_eq!(second.file("next").as_deref(), Some(""), "a repeated discard touches no other run's checkout");
}

#[tokio::test]
async fn an_unfinished_run_keeps_its_persistent_checkout_and_the_next_takes_another() {
    let repo = Repo::new();
    let machine = Machine::with(repo.project(), |settings| settings.persistent = true);
    let first = machine.start_run("first").await;
    first.begin(&anywhere()).await;
    first.sh("echo half > residue");
    drop(first);

    machine.start_run("second").await.turn("test ! -e residue").await;
    assert_eq!(machine.start_run("first").await.file("residue").as_deref(), Some("half\n"));
}

#[tokio::test]
async fn pruning_takes_only_old_idle_checkouts_of_ours() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let originals = ["job-1/repo/a", "persistent-shop/repo/a"];
    originals.iter().for_each(|path| write(&machine.dir(), path, ""));
    let idle = machine.start_run("idle").await.root().to_owned();
    let mut busy = machine.start_run("busy").await;

    machine.git.prune(Timestamp(1000)).await.unwrap();
    assert!(idle.exists());
    machine.git.prune(in_a_minute()).await.unwrap();
    assert!(!idle.exists());
    assert_eq!(sh(&machine.dir(), "ls mirrors/*/refs/pins"), "SHOP-7");
    busy.turn("touch ours").await;

    drop(busy);
    machine.git.prune(in_a_minute()).await.unwrap();
    assert_eq!(sh(&machine.dir(), "find checkouts runs trash mirrors/*/refs/pins -mindepth 1"), "");
    assert!(originals.iter().all(|path| machine.dir().join(path).exists()));
}

#[tokio::test]
async fn what_a_killed_git_left_blocks_nothing() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    machine.start().await.turn("touch ours").await;
    let wreck = "cd mirrors/*; mkdir -p refs/incoming/x; rm HEAD; : > refs/heads/base
        touch refs/incoming/x/base.lock refs/heads/base.lock packed-refs.lock shallow.lock config.lock refs/pins/empty
        cd ../../checkouts/*; touch index.lock repo/.git/index.lock; rm run/git/HEAD";
    sh(&machine.dir(), wreck);
    repo.push("main", &[("newer", "")]);

    let mut run = machine.start().await;
    assert_eq!(run.turn("test -f newer; touch next").await.snapshot.changed, ["next"]);
    run.ship().await;
    machine.git.prune(Timestamp(1000)).await.unwrap();
}

#[tokio::test]
async fn a_snapshot_that_was_half_written_can_be_made_again() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let first = machine.start().await.turn("touch ours").await;
    let (folder, name) = first.snapshot.work.head.as_str().split_at(2);
    sh(
        &machine.dir(),
        &format!("cd checkouts/*/run/git/objects; rm {folder}/{name}; touch unfinished/{folder}/{name}"),
    );

    let mut run = machine.start().await;
    assert!(!run.checkout.has(&first.snapshot.work).await.unwrap());
    assert_eq!(run.turn("touch ours").await, first);
    assert_eq!(run.saved("ours").await.as_deref(), Some(""));
}

#[tokio::test(flavor = "multi_thread")]
async fn many_runs_share_one_mirror() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let ticket = async |number: usize| {
        let key = format!("SHOP-{number}").parse().unwrap();
        let work = machine.git.remote_state(&machine.project, &key).await.unwrap().base.work;
        let checkout = machine.git.checkout(&machine.project, &key, id(key.as_str())).await.unwrap();
        let mut run = Run { checkout, work };
        run.turn(&format!("echo {number} > number")).await;
        run.commit().await;
        run.checkout.push(&run.work, &key.branch(), None).await.unwrap();
        discard(&machine, key.as_str()).await;
        machine.git.prune(Timestamp(1000)).await.unwrap();
        assert_eq!(repo.file(&key.branch(), "number"), Some(format!("{number}\n")));
    };
    join_all((1..=12).map(ticket)).await;
}

#[tokio::test]
async fn the_next_run_gets_a_checkout_that_was_made_ahead() {
    let repo = Repo::new();
    let machine = Machine::with(repo.project(), |settings| settings.spare = true);
    let has_spare = || fs::read_dir(machine.dir().join("free")).is_ok_and(|mut marks| marks.next().is_some());
    machine.start_run("0").await.turn("touch ours").await;

    for (number, newer) in [(1, false), (2, true)] {
        discard(&machine, &(number - 1).to_string()).await;
        until("a spare checkout", has_spare).await;
        if newer {
            repo.push("main", &[("README.md", "# Shoe\n")]);
        }
        let mut run = machine.start_run(&number.to_string()).await;
        assert_eq!(run.sh("cat *"), "# Shop");
        assert_eq!(run.turn("test -z \"$(git status --porcelain)\"; touch ours").await.snapshot.changed, ["ours"]);
        assert_eq!(run.file("README.md"), repo.file("main", "README.md"));
        for side in [Side::Base, Side::Change] {
            let root = run.lay(side, true).await;
            let was_made_ahead = sh(&root, "find README.md ! -newer ../../key") == "README.md";
            assert_eq!((was_made_ahead, sh(&root, "cat README.md")), (!newer, run.sh("cat README.md")));
        }
    }
}

#[tokio::test]
async fn a_run_cut_off_at_any_moment_can_be_done_again() {
    let repo = Repo::new();
    repo.push_with("main", |clone| drop(sh(clone, "mkdir src; seq 300 | split -l 1 - src/")));
    let ticket = async |machine: &Machine| {
        let mut run = machine.start().await;
        run.begin(&anywhere()).await;
        write(run.root(), "ours", "row");
        assert_eq!(run.end(&anywhere()).await.snapshot.changed, ["ours"]);
        run.commit().await
    };
    let started = Instant::now();
    let expected = ticket(&Machine::new(&repo)).await;
    let whole = started.elapsed();
    for step in 0..20 {
        let machine = Machine::new(&repo);
        // Dropping a call kills its git with SIGKILL.
        let _ = tokio::time::timeout(whole * step / 20, ticket(&machine)).await;
        assert_eq!(ticket(&machine).await, expected);
    }
}
