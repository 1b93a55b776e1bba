//! Machines that differ from this one. Each test runs itself again, in a process that is set up accordingly.

use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use caf_domain::{FailureKind, LeftOut, Uncommittable};
use caf_domain::{Layout, Side};
use caf_fixtures::repo::{Repo, write};
use caf_ports::Workspace;
use tempfile::TempDir;

use crate::support::*;

const INNER: &str = "CAF_TEST_INNER";

/// True in the new process. In the first, it runs that and waits for it to pass.
fn again(set_up: impl FnOnce(&mut Command, &Path)) -> bool {
    if env::var_os(INNER).is_some() {
        return true;
    }
    // This path works even for a user who may not enter the folders that lead to the program.
    let own = Some(Path::new("/proc/self/exe").to_owned()).filter(|path| path.exists());
    let mut command = Command::new(own.unwrap_or_else(|| env::current_exe().unwrap()));
    let folder = TempDir::new().unwrap();
    set_up(command.args(["--exact", thread::current().name().unwrap()]).env(INNER, "1"), folder.path());
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    false
}

/// Only these programs are installed, and the scripts in `own`.
fn again_with(programs: &[&str], own: &[(&str, &str)]) -> bool {
    again(|command, folder| {
        for name in programs {
            symlink(sh(folder, &format!("which {name}")), folder.join(name)).unwrap();
        }
        for (name, script) in own {
            write(folder, "draft", format!("#!/bin/sh\n{script}\n"));
            sh(folder, &format!("install draft {name}"));
        }
        command.env("PATH", folder);
    })
}

async fn assert_fetch_fails(address: &str, kind: FailureKind, words: &str) {
    let project = caf_domain::Project::new("SHOP".parse().unwrap(), "acme/shop".parse().unwrap(), address, "main");
    let machine = Machine::with(project, |_| {});
    assert_fails(machine.git.remote_state(&machine.project, &key()).await, kind, words);
}

#[tokio::test]
async fn without_git() {
    if again_with(&[], &[]) {
        assert_fetch_fails("shop", FailureKind::Crashed, "`git` is not on PATH. Install git 2.31 or later.").await;
    }
}

#[tokio::test]
async fn with_an_old_git() {
    if again_with(&[], &[("git", "echo git version 2.9.5")]) {
        assert_fetch_fails("shop", FailureKind::Crashed, "is too old (git version 2.9.5). Install git 2.31").await;
    }
}

#[tokio::test]
async fn with_a_full_disk() {
    let git =
        "echo git version 2.40.0; test $1 = --version || ! echo 'fatal: write error: No space left on device' >&2";
    if again_with(&[], &[("git", git)]) {
        assert_fetch_fails("shop", FailureKind::Transient, "The disk that holds the workspace is full").await;
    }
}

#[tokio::test]
async fn with_an_ssh_that_would_ask() {
    let ssh = r#"case "$*" in *BatchMode=yes*) echo 'Host key verification failed.' >&2;; esac; exit 255"#;
    if again_with(&["git"], &[("ssh", ssh)]) {
        assert_fetch_fails("git@git.invalid:acme/shop.git", FailureKind::Refused, "SSH would have had to ask").await;
    }
}

#[tokio::test]
async fn without_git_lfs() {
    if again_with(&["git", "sh"], &[]) {
        let repo = Repo::new();
        repo.push("main", &[(".gitattributes", "*.bin filter=lfs -text"), ("old.bin", "a"), ("same.bin", "a")]);
        let machine = Machine::new(&repo);
        let mut run = machine.start().await;
        let changes = run.turn("git rm -q old.bin; printf a > same.bin; echo b > new.bin; echo c > plain").await;

        assert_eq!(changes.left_out, [LeftOut { path: "new.bin".into(), why: Uncommittable::NeedsLfs }]);
        assert_eq!(changes.snapshot.changed, ["old.bin", "plain"]);
    }
}

#[tokio::test]
async fn with_a_persons_git_configuration() {
    let configured = |command: &mut Command, home: &Path| {
        write(home, ".config/git/ignore", "ours\n");
        write(home, ".gitconfig", "[core]\nautocrlf = input\n");
        command.env("HOME", home).env("GIT_INDEX_FILE", home.join("index"));
    };
    if again(configured) {
        let repo = Repo::new();
        let machine = Machine::new(&repo);
        let mut run = machine.start().await;
        run.turn("printf 'a\\r\\n' > ours").await;
        assert_eq!(run.saved("ours").await.as_deref(), Some("a\r\n"));
    }
}

#[tokio::test]
async fn as_an_ordinary_user_whom_read_only_folders_stop() {
    let not_root = |command: &mut Command, folder: &Path| {
        if fs::metadata(folder).unwrap().uid() == 0 {
            command.uid(65534).gid(65534).env("PATH", "/usr/local/bin:/usr/bin:/bin").env("TMPDIR", "/tmp");
        }
    };
    if again(not_root) {
        let repo = Repo::new();
        repo.push("main", &[("src/lib", "code"), (".claude/settings.json", "strict")]);
        let machine = Machine::new(&repo);
        let mut run = machine.start().await;
        let seal = "mkdir -p new/deep; touch new/deep/a src/b .claude/c; echo x > src/lib; chmod -R a-w . .git";
        run.turn(seal).await;
        let change = run.turn_in(&only_reports(), "test ! -e .claude/c").await.snapshot;

        let script = "chmod -R u+w .; echo y > src/lib; mkdir -p more/deep; touch more/deep/a; chmod -R a-w .";
        assert_eq!(run.turn_in(&only_reports(), script).await.snapshot, change);
        assert_eq!(run.sh("cat src/lib; ls | xargs; chmod -R a-w .; chmod 0 new"), "x\nREADME.md new src");

        let root = run.lay(Side::Change, true).await;
        for (fresh, expected) in [(false, "README.md built src"), (true, "README.md src")] {
            sh(&root, "mkdir -p built/deep; echo z > src/lib; chmod -R a-w .; chmod 0 src .");
            run.checkout.lay(&run.work, Side::Change, &Layout::of(Side::Base), fresh).await.unwrap();
            assert_eq!(
                sh(&root, "cat src/lib; echo; LC_ALL=C ls | xargs; chmod -R u+w ."),
                format!("code\n{expected}")
            );
        }

        machine.git.discard(&machine.project, id("run")).await.unwrap();
        until("the checkout to be deleted", || {
            sh(&machine.dir(), "find checkouts trash -mindepth 1 -prune").is_empty()
        })
        .await;
    }
}

#[tokio::test]
async fn with_a_git_that_cannot_merge() {
    if again_with(&[], &[("git", "echo git version 2.34.1")]) {
        let project = caf_domain::Project::new("SHOP".parse().unwrap(), "acme/shop".parse().unwrap(), "shop", "main");
        let version = Machine::with(project, |_| {}).git.check().await.unwrap();
        assert!(version.check_merges().unwrap_err().message.contains("Install git 2.38 or later"));
    }
}
