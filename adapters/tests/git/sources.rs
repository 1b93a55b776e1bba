//! The paths and texts on both sides of a change, and in a folder as it stands.

use std::sync::Arc;

use caf_adapters::sandbox::InPlace;
use caf_domain::{Layout, Side};
use caf_fixtures::repo::Repo;
use caf_ports::{CheckTrees, PathFilter};

use crate::support::*;

fn manifests() -> PathFilter {
    Arc::new(|path| path.ends_with(".json"))
}

fn names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().cloned().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn texts_are_of_plain_files_that_are_wanted_or_changed() {
    let repo = Repo::new();
    repo.push("main", &[("a.json", "{}"), ("lib", "old"), ("gone", ""), (".caf/tasks/A-1/a.json", "")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let start = run.checkout.sources(&run.work, manifests()).await.unwrap();
    assert!(start.base == start.change && start.changed.is_empty());

    run.turn("printf new > lib; rm gone; ln -s lib link; printf '\\377' > binary; seq 400000 > big; mkdir -p $DIR; touch $DIR/b")
        .await;
    let sources = run.checkout.sources(&run.work, manifests()).await.unwrap();
    assert_eq!(names(&sources.changed), "big binary gone lib link");
    assert_eq!(names(&sources.base.paths), "README.md a.json gone lib");
    assert_eq!(names(&sources.change.paths), "README.md a.json big binary lib link");
    assert_eq!(names(sources.change.texts.keys()), "a.json lib");
    assert_eq!((sources.base.text("lib"), sources.change.text("lib")), (Some("old"), Some("new")));
}

#[tokio::test]
async fn the_largest_texts_are_left_out_first() {
    let repo = Repo::new();
    let script = "head -c 2097152 /dev/zero > 0.json; for n in $(seq 32); do ln 0.json $n.json; done; echo > z.json";
    repo.push_with("main", |clone| drop(sh(clone, script)));
    let machine = Machine::new(&repo);
    let run = machine.start().await;
    let base = run.checkout.sources(&run.work, manifests()).await.unwrap().base;
    assert_eq!((base.texts.len(), base.text("z.json")), (32, Some("\n")));
}

#[tokio::test]
async fn a_folder_is_taken_as_it_stands() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let run = machine.start().await;
    run.reset().await;
    run.sh("mkdir -p $DIR out; echo out > .gitignore; echo '*' > .ignore; touch $DIR/a out/b a.json; mkfifo pipe");
    let folder = InPlace::new(run.checkout.site().clone());

    let sources = folder.sources(&run.work, manifests()).await.unwrap();
    assert!(sources.base == sources.change && sources.changed.is_empty());
    assert_eq!(names(&sources.base.paths), ".gitignore .ignore README.md a.json");
    assert_eq!(names(sources.base.texts.keys()), "a.json");
    let site = folder.lay(&run.work, Side::Base, &Layout::of(Side::Base), true).await.unwrap();
    assert!(site.root == run.checkout.site().root && site.is_persons_own);

    run.sh("touch .gitignore new; echo x >> out/b; echo '# Shoe' > README.md; mv pipe a.json");
    assert_eq!(folder.rewritten(Side::Change).await.unwrap(), ["README.md", "a.json"]);
}
