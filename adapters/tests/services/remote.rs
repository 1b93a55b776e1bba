//! The fake git remote, on which end-to-end tests rely to show that the token was sent.

use caf_fixtures::repo::{as_person, git, write};
use caf_fixtures::services::GITHUB_TOKEN;

use crate::{BRANCH, World};

#[test]
fn only_the_token_clones_and_pushes() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let (clone, url) =
        (folder.path(), |token| world.fakes.clone_url().replace("://", &format!("://x-access-token:{token}@")));
    assert!(!as_person("git", clone).args(["clone", &url("wrong"), "."]).output().unwrap().status.success());

    git(clone, &["clone", &url(GITHUB_TOKEN), "."]);
    // Past a megabyte, git sends its pack in chunks.
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(3 << 20).collect();
    write(clone, "noise.txt", &noise);
    git(clone, &["add", "."]);
    git(clone, &["commit", "-m", "Add noise"]);
    git(clone, &["push", "origin", &format!("HEAD:refs/heads/{BRANCH}")]);
    assert!(world.repo.file(BRANCH, "noise.txt") == Some(noise));
}
