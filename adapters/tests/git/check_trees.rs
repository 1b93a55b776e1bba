//! The trees in which checks run.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use caf_domain::{FileEdit, Layout, Side, Timestamp};
use caf_fixtures::repo::Repo;
use caf_ports::Workspace;

use crate::support::*;

const FILES: &str = "find . -name .git -prune -o ! -type d -print | cut -c3- | LC_ALL=C sort | xargs";

/// A change that edits `src/lib`, deletes `old/gone` and adds `tests/new`.
async fn changed(repo: &Repo) -> (Machine, Run) {
    repo.push("main", &[(".gitignore", "target\n"), ("src/lib", "old"), ("old/gone", "")]);
    let machine = Machine::new(repo);
    let mut run = machine.start().await;
    run.turn("printf new > src/lib; rm -r old; mkdir -p tests target $DIR; touch tests/new target/agents $DIR/spec.md")
        .await;
    (machine, run)
}

#[tokio::test]
async fn each_holds_a_commit_of_its_sides_files_alone() {
    let repo = Repo::new();
    let (_machine, run) = changed(&repo).await;
    let (base, change) = (run.lay(Side::Base, true).await, run.lay(Side::Change, true).await);
    assert_eq!(sh(&base, FILES), ".gitignore README.md old/gone src/lib");
    assert_eq!(sh(&change, FILES), ".gitignore README.md src/lib tests/new");

    let state = "git status --porcelain; git branch --show-current; git rev-parse";
    assert_eq!(sh(&base, &format!("{state} HEAD")), format!("{BRANCH}\n{}", run.work.base));
    assert_eq!(sh(&change, &format!("{state} HEAD^")), format!("{BRANCH}\n{}", run.work.base));
    assert_eq!(
        sh(&change, "git fsck --no-dangling; git ls-tree --name-only HEAD | xargs"),
        ".gitignore README.md src tests"
    );
    assert_eq!(sh(&change, "git log -1 --format=%ct"), sh(&base, "git log -1 --format=%ct"));

    let site = run.checkout.lay(&run.work, Side::Base, &Layout::of(Side::Base), false).await.unwrap();
    let agents = run.checkout.site();
    assert!(site.is_for_checks && !agents.is_for_checks);
    for given in [&agents.root, &agents.scratch].into_iter().chain(&agents.readable) {
        assert!([&site.root, &site.scratch, &site.own_caches()].iter().all(|own| !own.starts_with(given)), "{given:?}");
    }
}

#[tokio::test]
async fn a_layout_takes_files_from_the_other_side_and_never_a_task_folder() {
    let repo = Repo::new();
    repo.push_with("main", |clone| {
        drop(sh(clone, "mkdir -p .caf/tasks/A-1; touch .caf/tasks/A-1/a run; chmod +x run"))
    });
    let (_machine, run) = changed(&repo).await;
    let taken = ["./tests/new", "old/gone", "src", "missing", "../src/lib", ".caf/tasks/SHOP-7/spec.md"];
    let mut layout = Layout { side: Side::Base, edits: taken.map(|it| (it.into(), FileEdit::FromOtherSide)).into() };
    layout.edits.insert("run".into(), FileEdit::Write("echo written".into()));

    let root = run.checkout.lay(&run.work, Side::Change, &layout, true).await.unwrap().root;
    assert_eq!(sh(&root, FILES), ".gitignore README.md run src/lib tests/new");
    assert_eq!(sh(&root, "git status --porcelain; git ls-tree HEAD .caf; ./run; cat src/lib"), "written\nold");
}

#[tokio::test]
async fn untracked_files_and_unchanged_times_stay_unless_it_is_fresh() {
    let repo = Repo::new();
    let (_machine, run) = changed(&repo).await;
    let root = run.lay(Side::Base, true).await;
    sh(&root, "mkdir target; touch target/built src/generated stamp; sleep 0.05");

    run.checkout.lay(&run.work, Side::Base, &Layout::of(Side::Change), false).await.unwrap();
    assert_eq!(sh(&root, FILES), ".gitignore README.md src/generated src/lib stamp target/built tests/new");
    assert_eq!(sh(&root, "test ! -e old; find * -type f -newer stamp | sort | xargs"), "src/lib tests/new");

    run.lay(Side::Base, true).await;
    assert_eq!(sh(&root, FILES), ".gitignore README.md old/gone src/lib");
}

#[tokio::test]
async fn nothing_that_a_command_left_is_followed_or_run() {
    let repo = Repo::new();
    let (machine, run) = changed(&repo).await;
    let outside = machine.outside();
    sh(&outside, "echo theirs > lib");
    let root = run.lay(Side::Change, true).await;
    let scripts = [
        "rm -r src; ln -s $OUT src",
        "mv src moved; ln -s moved src",
        "rm -rf .git src/lib; ln -s $OUT .git; mkfifo src/lib",
        "rm src/lib; git init -q src/lib; git init -q src; git -C src config core.fsmonitor \"touch $OUT/ran\"",
        "git config core.fsmonitor \"touch $OUT/ran\"; mkfifo src/.gitattributes",
        "touch -r src/lib time; printf bad > src/lib; touch -r time src/lib",
    ];
    for (script, fresh) in scripts.iter().flat_map(|script| [(script, false), (script, true)]) {
        sh(&root, &format!("OUT={}; rm -rf moved; {script}", outside.display()));
        run.lay(Side::Change, fresh).await;
        let found = sh(&root, "test ! -L src; git status --porcelain -uno; ls -A src; cat src/lib");
        assert_eq!((found.as_str(), sh(&outside, "ls -A; cat lib").as_str()), ("lib\nnew", "lib\ntheirs"), "{script}");
    }
}

#[tokio::test]
async fn rewritten_files_are_those_with_other_content() {
    let repo = Repo::new();
    repo.push_with("main", |clone| drop(sh(clone, "mkdir z; seq 150 | split -l 1 - z/")));
    let (_machine, run) = changed(&repo).await;
    let rewritten = async || run.checkout.rewritten(Side::Change).await.unwrap();
    assert_eq!(rewritten().await, [""; 0]);

    let root = run.lay(Side::Change, true).await;
    sh(
        &root,
        "touch README.md untracked; chmod +x .gitignore; printf NEW > src/lib; rm tests/new; git commit -qam hide",
    );
    assert_eq!(rewritten().await, ["src/lib", "tests/new"]);
    sh(&root, "rm -r z");
    assert_eq!(rewritten().await.len(), 100);
    run.lay(Side::Change, false).await;
    assert_eq!((rewritten().await.len(), sh(&root, "git status --porcelain -uno").as_str()), (0, ""));
}

#[tokio::test(flavor = "multi_thread")]
async fn they_are_laid_beside_each_other_and_an_agents_turn() {
    let repo = Repo::new();
    let (_machine, run) = changed(&repo).await;
    run.begin(&anywhere()).await;
    run.sh("touch ours");
    let rules = anywhere();
    for _ in 0..5 {
        let lay = async |tree| run.checkout.lay(&run.work, tree, &Layout::of(Side::Change), true).await.unwrap().root;
        let (base, change, changes) =
            tokio::join!(lay(Side::Base), lay(Side::Change), run.checkout.end_turn(&run.work, &rules));
        assert_eq!(sh(&base, FILES), sh(&change, FILES));
        assert_eq!(changes.unwrap().snapshot.changed, ["old/gone", "ours", "src/lib", "tests/new"]);
    }
}

#[tokio::test]
async fn a_lay_cut_off_at_any_moment_leaves_none_of_its_files_to_the_next() {
    let repo = Repo::new();
    let (_machine, mut run) = changed(&repo).await;
    run.turn("mkdir many; seq 300 | split -l 1 - many/").await;
    let layout = Layout::of(Side::Change);
    let lay_change = || run.checkout.lay(&run.work, Side::Base, &layout, false);
    let started = Instant::now();
    lay_change().await.unwrap();
    let whole = started.elapsed();
    for step in 0..20 {
        assert_eq!(sh(&run.lay(Side::Base, false).await, FILES), ".gitignore README.md old/gone src/lib");
        let _ = tokio::time::timeout(whole * step / 20, lay_change()).await;
    }
}

#[tokio::test]
async fn without_mounts_they_leave_a_hidden_folder_and_go_with_their_checkout() {
    let (repo, cache) = (Repo::new(), tempfile::Builder::new().prefix(".cache").tempdir().unwrap());
    let machine = Machine::with(repo.project(), |settings| {
        settings.sandbox_mounts_trees = false;
        settings.dirs.values_mut().for_each(|dir| *dir = cache.path().into());
    });
    let (ended, killed) = (machine.start_run("ended").await, machine.start_run("killed").await);
    let (first, second) = (ended.lay(Side::Base, true).await, killed.lay(Side::Change, true).await);
    assert!(!first.to_str().unwrap().contains("/."), "{first:?}");
    assert_eq!(fs::metadata(first.parent().unwrap()).unwrap().mode() & 0o777, 0o700);
    assert_eq!(ended.lay(Side::Base, false).await, first);

    drop((ended, killed));
    machine.git.discard(&machine.project, id("ended")).await.unwrap();
    until("the first tree to go", || !first.parent().unwrap().exists()).await;
    assert!(second.join("README.md").exists());
    machine.git.prune(Timestamp(i64::MAX / 4)).await.unwrap();
    until("the second tree to go", || !second.parent().unwrap().exists()).await;
}

#[tokio::test]
async fn a_project_remembers_its_newest_entries() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let (first, second) = (machine.checkout("first").await, machine.checkout("second").await);
    for number in 0..22_u8 {
        first.remember(id(&number.to_string()), vec![number]).await;
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    assert_eq!((second.recall(id("1")).await, second.recall(id("2")).await), (None, Some(vec![2])));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_confined_check_can_use_its_git() {
    use caf_adapters::sandbox::{Sandbox, SandboxSettings};
    use caf_domain::{Purpose, ShellCommand};
    use caf_ports::{CancellationToken, CommandRunner};

    let repo = Repo::new();
    sh(&repo.remote(), "git tag v1 main");
    let (_machine, run) = changed(&repo).await;
    let site = run.checkout.lay(&run.work, Side::Change, &Layout::of(Side::Change), true).await.unwrap();
    let script = "git status --porcelain; git describe --tags --abbrev=0";
    let command = ShellCommand::new(script, Purpose::Setup, Duration::from_mins(1));
    let sandbox = Sandbox::new(SandboxSettings::default()).await.unwrap();
    assert_eq!(sandbox.run(&site, &command, &CancellationToken::new()).await.unwrap().run.tail, "v1\n");
}
