//! Git LFS.

use caf_domain::{Pushed, Side};
use caf_fixtures::repo::Repo;

use crate::support::*;

pub const TRACK: &str = "echo '*.bin filter=lfs -text' > .gitattributes";

#[tokio::test]
async fn a_new_file_travels_in_a_checkpoint_and_is_pushed_as_a_pointer() {
    let repo = Repo::new();
    let [first, second, third] = [(); 3].map(|()| Machine::new(&repo));
    let mut run = first.start().await;
    assert_eq!(run.turn(&format!("{TRACK}; echo large > a.bin")).await.left_out, []);

    let mut run = second.take_over(&run).await;
    run.turn("test $(cat a.bin) = large; touch a.bin; git diff --quiet").await;
    assert_eq!(sh(&run.lay(Side::Change, true).await, "git status --porcelain; cat a.bin"), "large");
    assert_eq!(run.checkout.rewritten(Side::Change).await.unwrap(), [""; 0]);
    assert_eq!(run.ship().await, Pushed::Done);
    assert!(repo.file(BRANCH, "a.bin").unwrap().starts_with("version https://git-lfs"));

    let run = third.start().await;
    run.reset().await;
    assert_eq!(run.sh("rm a.bin; git checkout -q a.bin; cat a.bin"), "large");
}

#[tokio::test]
async fn an_agents_lfsconfig_is_never_read() {
    let (repo, elsewhere) = (Repo::new(), Repo::new());
    let [first, second] = [(); 2].map(|()| Machine::new(&repo));
    let mut run = first.start().await;
    let address = format!("file://{}", elsewhere.remote().display());
    let divert = format!("for key in url pushurl; do git config -f .lfsconfig lfs.$key {address}; done");
    run.turn(&format!("{TRACK}; echo large > a.bin; {divert}")).await;
    assert_eq!(run.ship().await, Pushed::Done);
    assert!(!elsewhere.remote().join("lfs").exists());

    let run = second.start().await;
    run.reset().await;
    assert_eq!(run.file("a.bin").as_deref(), Some("large\n"));
}

#[tokio::test]
async fn a_persons_own_repository_serves_and_takes_them() {
    let repo = Repo::new();
    let own = repo.person();
    sh(&own, &format!("git lfs install --local; {TRACK}; echo old > a.bin; git add .; git commit -qm large"));
    let machine = Machine::with(cloned_from(own.display(), repo.project()), |_| {});
    let mut run = machine.start().await;
    run.turn("test $(cat a.bin) = old; echo new > b.bin").await;

    assert_eq!(run.ship().await, Pushed::Done);
    assert_eq!(sh(&own, &format!("git checkout -q {BRANCH}; cat b.bin")), "new");
}
