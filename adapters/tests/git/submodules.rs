//! Submodules.

use caf_domain::{CommitId, FailureKind, LeftOut, Pushed, Side, Uncommittable};
use caf_fixtures::repo::{Repo, git};

use crate::support::*;

/// Lists `commit` of the repository at `address` as the submodule `path` of `repo`.
pub fn add_submodule(repo: &Repo, path: &str, address: &str, commit: &CommitId) {
    repo.push_with("main", |clone| {
        std::fs::create_dir_all(clone.join(path)).unwrap();
        git(clone, &["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
        for (field, value) in [("path", path), ("url", address)] {
            git(clone, &["config", "-f", ".gitmodules", &format!("submodule.a.b.{field}"), value]);
        }
    });
}

/// A repository with the submodule `libs/outer`, which has the submodule `inner`.
fn nested() -> [Repo; 3] {
    let [shop, outer, inner] = [Repo::new(), Repo::new(), Repo::new()];
    let pinned = inner.push("main", &[("version", "pinned")]);
    inner.push("main", &[("version", "newer")]);
    add_submodule(&outer, "inner", &inner.remote().to_string_lossy(), &pinned);
    add_submodule(&shop, "libs/outer", &outer.remote().to_string_lossy(), &outer.head("main").unwrap());
    [shop, outer, inner]
}

#[tokio::test]
async fn they_are_checked_out_at_every_depth() {
    let repos = nested();
    let machine = Machine::new(&repos[0]);
    let mut run = machine.start().await;
    run.begin(&anywhere()).await;
    assert_eq!(
        run.sh("git status --porcelain; cat libs/outer/inner/version; touch ours libs/outer/README.md"),
        "pinned"
    );

    let changes = run.end(&anywhere()).await;
    assert_eq!((changes.left_out, changes.snapshot.changed), (vec![], vec!["ours".into()]));
    assert_eq!(run.ship().await, Pushed::Done);
}

#[tokio::test]
async fn a_change_inside_one_is_reported_and_runs_nothing() {
    let repos = nested();
    let machine = Machine::new(&repos[0]);
    let mut run = machine.start().await;
    let start = run.work.clone();
    let proof = machine.outside().join("ran");
    let script = format!(
        "cd libs/outer/inner; echo edit > version; git commit -qam edit; git config core.fsmonitor 'touch {0}'
        cd ..; git config core.fsmonitor 'touch {0}'",
        proof.display()
    );
    let changes = run.turn(&script).await;
    assert_eq!(changes.left_out, [LeftOut { path: "libs/outer/inner".into(), why: Uncommittable::InsideSubmodule }]);

    assert_eq!(run.turn_in(&only_reports(), &script).await.left_out, [], "outside the scope it is undone");
    assert_eq!((run.file("libs/outer/inner/version").as_deref(), &run.work), (Some("pinned"), &start));
    assert!(!proof.exists());
}

#[tokio::test]
async fn a_link_in_the_place_of_one_is_not_followed() {
    let repos = nested();
    let machine = Machine::new(&repos[0]);
    let mut run = machine.start().await;
    let outside = machine.outside();
    sh(&outside, "mkdir outer; touch outer/kept");
    for folder in ["libs/outer", "libs"] {
        let changes = run.turn(&format!("rm -rf {folder}; ln -s {} {folder}", outside.display())).await;
        assert!(changes.left_out.contains(&LeftOut { path: "libs/outer".into(), why: Uncommittable::InsideSubmodule }));
        run.reset().await;
        assert_eq!(sh(&outside, "find . | xargs"), ". ./outer ./outer/kept");
    }
}

#[tokio::test]
async fn an_agents_addresses_are_not_used() {
    let repos = nested();
    let (first, second) = (Machine::new(&repos[0]), Machine::new(&repos[0]));
    let mut run = first.start().await;
    run.turn(&format!("git config -f .gitmodules submodule.a.b.url {}", first.outside().display())).await;
    run.commit().await;

    second.take_over(&run).await.turn("test -f libs/outer/README.md").await;
}

#[tokio::test]
async fn one_that_cannot_be_fetched_is_named_unless_it_is_switched_off() {
    let repo = Repo::new();
    add_submodule(&repo, "lib", "../gone.git", &"1".repeat(40).parse().unwrap());
    let machine = Machine::new(&repo);
    let run = machine.start().await;
    assert_fails(
        run.checkout.reset(&run.work, caf_domain::Revision::Head).await,
        FailureKind::Refused,
        "submodule `lib` could not be fetched",
    );

    repo.push_with("main", |clone| drop(sh(clone, "git config -f .gitmodules submodule.a.b.update none")));
    let changes = machine.start_run("next").await.turn("touch lib/new").await;
    assert_eq!(changes.left_out, [LeftOut { path: "lib".into(), why: Uncommittable::InsideSubmodule }]);
}

#[tokio::test]
async fn a_check_tree_has_them_too() {
    let repos = nested();
    let machine = Machine::new(&repos[0]);
    let run = machine.start().await;
    let root = run.lay(Side::Base, true).await;
    assert_eq!(
        sh(&root, "git status --porcelain; cd libs/outer/inner; cat version; echo x > version; touch built"),
        "pinned"
    );
    assert_eq!(run.checkout.rewritten(Side::Base).await.unwrap(), ["libs/outer/inner/version"]);

    for (fresh, expected) in [(false, "pinned README.md built version"), (true, "pinned README.md version")] {
        run.lay(Side::Base, fresh).await;
        assert_eq!(sh(&root, "cd libs/outer/inner; echo $(cat version) $(LC_ALL=C ls)"), expected);
    }
}

#[tokio::test]
async fn a_persons_own_copy_is_used_unless_it_lacks_the_commit() {
    let (shop, lib) = (Repo::new(), Repo::new());
    let address = lib.remote().display().to_string();
    add_submodule(&shop, "lib", &address, &lib.push("main", &[("version", "1")]));
    let own = shop.person();
    let project = cloned_from(own.join(".git").display(), shop.project());
    sh(&own, &format!("git clone -q {address} lib; mv {address} {address}.away"));
    Machine::with(project.clone(), |_| {}).start().await.turn("test $(cat lib/version) = 1").await;

    sh(&own, &format!("mv {address}.away {address}"));
    let newer = lib.push("main", &[("version", "2")]);
    sh(&own, &format!("git update-index --cacheinfo 160000,{newer},lib; git commit -qm newer"));
    Machine::with(project, |_| {}).start().await.turn("test $(cat lib/version) = 2").await;
}
