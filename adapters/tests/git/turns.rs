//! What an agent sees, and what is taken from it.

use caf_domain::{Agent, Artifact, Edit, TaskFile, WriteRules};
use caf_fixtures::repo::Repo;
use caf_ports::Workspace;

use crate::support::*;

#[tokio::test]
async fn an_agent_sees_the_whole_change_through_its_own_git() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("echo row > export.txt; echo more >> README.md").await;
    run.begin(&anywhere()).await;

    assert_eq!(run.sh("git branch --show-current"), BRANCH);
    assert_eq!(run.sh("git rev-parse HEAD"), run.work.parent.as_str());
    assert_eq!(run.sh("git status --porcelain"), "M  README.md\nA  export.txt");
    for base in [run.work.base.as_str(), "main", "origin/main"] {
        assert_eq!(run.sh(&format!("git diff --name-only {base}")), "README.md\nexport.txt");
    }
    assert_eq!(run.sh("git log --format=%s"), "Change by hand");
}

#[tokio::test]
async fn only_the_working_tree_counts_whatever_an_agent_commits() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let start = run.work.clone();
    let script = "echo a > committed; git add .; git commit -qm mine; rm committed; echo b > loose; rm -rf .git";
    let changes = run.turn(script).await;

    assert_eq!(changes.snapshot.changed, ["loose"]);
    assert_eq!(run.work.parent, start.parent);
    run.begin(&anywhere()).await;
    assert_eq!(run.sh("git log --all --format=%s"), "Change by hand");
}

#[tokio::test]
async fn every_kind_of_change_is_taken() {
    let repo = Repo::new();
    let files = ["same-size", "gone", "script", "to-folder", "to-file/a", "to-link/a", "to-pipe"].map(|it| (it, "one"));
    repo.push("main", &files);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let script = r#"printf two > same-size; rm -r gone to-*; chmod +x script; mkdir to-folder; touch to-folder/a to-file
        ln -s to-folder to-link; mkfifo to-pipe; touch -- '-a "b"*' "$(printf 'new\nline')" "$(printf 'not\377utf8')""#;
    let changed = run.turn(script).await.snapshot.changed;

    let expected = "-a \"b\"*|gone|new\nline|not\u{fffd}utf8|same-size|script|to-file|to-file/a|to-folder|to-folder/a|\
                    to-link|to-link/a|to-pipe";
    assert_eq!(changed.join("|"), expected);
    assert_eq!(run.saved("same-size").await.as_deref(), Some("two"));
}

#[tokio::test]
async fn the_code_id_is_gits_own_tree_id_without_the_task_folder() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let start = run.work.clone();
    assert_eq!(run.turn("touch README.md").await.snapshot.work, start, "a new time is no change");

    run.turn("mkdir -p $DIR src; touch $DIR/tasks.md src/a src.rs src0").await;
    run.reset().await;
    assert_eq!(run.work.code.as_str(), run.sh("git rm -rq --cached .caf; git write-tree"));
}

#[tokio::test]
async fn a_report_that_is_a_link_a_folder_or_huge_is_not_read() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let script = "mkdir -p $DIR/design.md; touch $DIR/design.md/a; ln -s ../../../README.md $DIR/tasks.md
        head -c 1048577 /dev/zero > $DIR/qa-report.md";
    let files = run.turn(script).await.snapshot.files.0;

    let expected = [
        (Artifact::Tasks, TaskFile::NotPlain),
        (Artifact::Design, TaskFile::NotPlain),
        (Artifact::QaReport, TaskFile::TooLarge),
    ];
    assert_eq!(files, expected.into());
    for path in [".caf", "../README.md", "/README.md", "*.md", ""] {
        assert_eq!(run.saved(path).await, None, "{path}");
    }

    let rules = WriteRules { prepare: vec![Edit::Remove(Artifact::Design)], ..only_reports() };
    assert!(!run.turn_in(&rules, "true").await.snapshot.files.has(Artifact::Design));
}

#[tokio::test]
async fn an_ignored_task_folder_is_taken_and_holds_no_stale_report() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", ".caf/\n")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.begin(&anywhere()).await;
    run.sh("mkdir -p $DIR; echo stale > $DIR/qa-report.md");

    let files = run.turn("mkdir -p $DIR; echo plan > $DIR/tasks.md; touch .caf/cache").await.snapshot.files;
    assert_eq!(files.0.into_keys().collect::<Vec<_>>(), [Artifact::Tasks]);
    assert_eq!(run.saved(".caf/cache").await, None);
}

#[tokio::test]
async fn changes_outside_the_scope_are_undone_and_spec_edits_reported() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", "node_modules\n"), (".caf/tasks/SHOP-7/tasks.md", "plan\n")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let start = run.work.clone();
    let script = "mkdir node_modules; touch node_modules/kept; echo hidden > .gitignore; touch hidden new; rm README.md
        git init -q inner; echo easier > $DIR/tasks.md; seq 9000 > $DIR/design.md; echo PASS > $DIR/validate-report.md";
    let changes = run.turn_in(&only_reports(), script).await;

    assert_eq!(changes.snapshot.work.code, start.code);
    assert_eq!(changes.snapshot.files.text(Artifact::Tasks), Ok("plan\n"));
    assert_eq!(changes.snapshot.files.text(Artifact::ValidateReport), Ok("PASS\n"));
    assert_eq!(changes.left_out, []);
    let [(Artifact::Tasks, edit), (Artifact::Design, long)] = &changes.undone[..] else { panic!("{changes:?}") };
    assert!(edit.ends_with("-plan\n+easier\n"), "{edit}");
    assert_eq!(long.len(), 4000);
    assert_eq!(
        run.sh("ls . node_modules $DIR | xargs"),
        format!(".: README.md node_modules {}: tasks.md validate-report.md node_modules: kept", ".caf/tasks/SHOP-7")
    );
    assert_eq!(run.checkout.end_turn(&start, &only_reports()).await.unwrap(), changes, "a repeat says the same");
}

#[tokio::test]
async fn a_continued_turn_has_the_head_in_its_index() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let rules = WriteRules { prepare: vec![Edit::Write(Artifact::FixLog, "empty\n".into())], ..anywhere() };
    run.begin(&rules).await;
    run.sh("echo half > export.txt");
    for _ in ["from its start", "from its snapshot"] {
        run.checkout.begin_turn(&run.work, &rules, id("talk"), true).await.unwrap();
        assert_eq!(run.sh(&format!("git diff --cached --name-only {}", run.work.head)), "");
        run.end(&rules).await;
    }
}

#[tokio::test]
async fn what_checks_write_is_discarded_but_ignored_files_stay() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", "target\n"), ("src/lib", "code")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("echo row > export.txt").await;
    run.reset().await;
    run.sh("mkdir target out; touch target/built out/log; echo log > out/.gitignore; echo x > export.txt
        mv src target/src; ln -s target/src src");

    assert_eq!(run.turn("true").await.snapshot.changed, ["export.txt"]);
    assert_eq!(run.sh("cat export.txt src/lib; echo; ls . | xargs"), "row\ncode\nREADME.md export.txt src target");
    assert!(run.file("target/built").is_some());
}

#[tokio::test]
async fn what_the_set_up_hook_made_is_kept_and_never_committed() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", "!*.js\n")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.reset().await;
    assert!(!run.checkout.is_set_up().await);
    run.sh("mkdir vendor; touch vendor/a.js '[a] *.js'");
    run.checkout.mark_set_up().await.unwrap();
    run.reset().await;

    assert!(run.checkout.is_set_up().await);
    assert_eq!(run.turn("ls vendor/a.js '[a] *.js'; touch vendor/b.js 'a b.js'").await.snapshot.changed, ["a b.js"]);
}

#[tokio::test]
async fn a_mode_that_only_old_versions_of_git_wrote_is_no_change() {
    let repo = Repo::new();
    let old_tree = "git ls-tree main | sed s/^100644/100664/ | git mktree";
    sh(&repo.remote(), &format!("git update-ref refs/heads/main $(git commit-tree -p main -m Old $({old_tree}))"));
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let code = run.work.code.clone();
    let snapshot = run.turn("mkdir -p .caf/tasks/SHOP-7; touch .caf/tasks/SHOP-7/tasks.md").await.snapshot;
    assert_eq!((snapshot.changed, snapshot.work.code), (Vec::new(), code));
}

#[tokio::test]
async fn a_file_that_is_stored_against_the_attributes_is_no_change_until_it_is_touched() {
    let repo = Repo::new();
    repo.push("main", &[("build.bat", "@echo off\r\n"), ("mixed.bat", "one\r\ntwo\n")]);
    repo.push_with("main", |clone| {
        let attributes =
            "echo '*.bat text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Attributes";
        sh(clone, &format!("{attributes}; git update-index --assume-unchanged *.bat; touch other"));
    });
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    assert_eq!(run.saved("build.bat").await.unwrap(), "@echo off\r\n");
    assert_eq!(run.turn("touch *.bat").await.snapshot.changed, [""; 0]);
    assert_eq!(
        run.turn("chmod +x build.bat; echo three >> mixed.bat").await.snapshot.changed,
        ["build.bat", "mixed.bat"]
    );
}

#[tokio::test]
async fn an_ignored_file_is_taken_only_if_the_agent_added_it() {
    let repo = Repo::new();
    repo.push("main", &[(".gitignore", "lib/\n")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let script =
        "mkdir lib; touch lib/csv.js lib/built.js lib/gone.js; git add -f lib/csv.js lib/gone.js; rm lib/gone.js";
    assert_eq!(run.turn(script).await.snapshot.changed, ["lib/csv.js"]);
    for spoil in ["echo DIRC > .git/index", "rm .git/index; mkfifo .git/index"] {
        assert_eq!(run.turn(spoil).await.snapshot.changed, ["lib/csv.js"]);
    }
}

#[tokio::test]
async fn agents_are_found_behind_links_that_stay_in_the_repository() {
    for (link, is_found) in [
        ("ln -s shared .claude", true),
        ("mkdir .claude; ln -s ./../shared/agents .claude/agents", true),
        ("mkdir -p .claude/agents; ln -s ../../shared/agents/caf-reviewer.md .claude/agents", true),
        ("ln -s ../shared .claude", false),
        ("ln -s /shared .claude", false),
        ("ln -s .claude .claude", false),
    ] {
        let repo = Repo::new();
        let make = format!("rm -rf .claude; mkdir -p shared/agents; echo ours > shared/agents/caf-reviewer.md; {link}");
        repo.push_with("main", |clone| drop(sh(clone, &make)));
        let machine = Machine::new(&repo);
        let agents = machine.git.remote_state(&machine.project, &key()).await.unwrap().agents;
        let definition = machine.start().await.saved(&Agent::Reviewer.definition_path()).await;
        assert_eq!(
            (agents == [Agent::Reviewer], definition.as_deref() == Some("ours\n")),
            (is_found, is_found),
            "{link}"
        );
    }
}
