//! Nothing that an agent leaves in a working tree makes CAF run a program, or touch a file outside it.

use std::fs;

use caf_domain::{Artifact, Edit, LeftOut, Uncommittable, WriteRules};
use caf_fixtures::repo::Repo;

use crate::support::*;

/// Everything that CAF does with a working tree after an agent had it.
async fn exercise(run: &mut Run) {
    run.turn_in(&only_reports(), "true").await;
    run.reset().await;
    run.checkout.mark_set_up().await.unwrap();
    run.checkout.bundle(&run.work).await.unwrap();
    run.ship().await;
}

#[tokio::test]
async fn planted_hooks_filters_and_config_never_run() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let proof = machine.outside().join("ran");
    let plant = format!(
        r#"mkdir -p .git/hooks; printf '#!/bin/sh\ntouch {}; cat\n' > .git/spy; chmod +x .git/spy
        for hook in pre-push post-checkout post-index-change reference-transaction; do cp .git/spy .git/hooks/$hook; done
        for key in core.fsmonitor filter.spy.clean filter.spy.smudge diff.spy.textconv diff.external; do
            git config $key "'$PWD/.git/spy'"
        done
        git config remote.origin.url /nowhere; echo '* filter=spy diff=spy' > .gitattributes; echo more >> README.md"#,
        proof.display()
    );
    run.turn(&plant).await;
    exercise(&mut run).await;
    assert!(!proof.exists());
    assert_eq!(repo.file(BRANCH, "README.md").as_deref(), Some("# Shop\nmore\n"));

    run.begin(&anywhere()).await;
    assert_eq!(run.sh("ls .git/hooks .git/spy 2>/dev/null || git config core.fsmonitor || echo new"), "new");
    run.sh(&format!("{plant}; git add README.md </dev/null"));
    assert!(proof.exists(), "the plant does work on a git that trusts it");
}

#[tokio::test]
async fn a_nested_repository_runs_nothing_and_is_reported() {
    let repo = Repo::new();
    repo.push("main", &[("was-a-file", "")]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let proof = machine.outside().join("ran");
    let script = format!(
        "touch export.txt; git init -q empty; rm was-a-file
        for name in inner was-a-file; do
            git init -q $name; (cd $name; touch a; git add a; git commit -qm a; git config core.fsmonitor 'touch {}')
        done",
        proof.display()
    );
    let changes = run.turn(&script).await;

    let left_out = |path: &str| LeftOut { path: path.into(), why: Uncommittable::NestedRepository };
    assert_eq!(changes.left_out, ["empty", "inner", "was-a-file"].map(left_out));
    assert_eq!(changes.snapshot.changed, ["export.txt", "was-a-file"]);
    exercise(&mut run).await;
    assert!(!proof.exists());
    assert_eq!(run.sh("ls | xargs"), "README.md export.txt");
}

#[tokio::test]
async fn a_named_pipe_where_git_reads_a_file_hangs_nothing() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let work = async {
        let changed = run.turn("mkdir src; touch src/a; mkfifo src/.gitignore .gitattributes").await.snapshot.changed;
        run.reset().await;
        run.sh("mkfifo .gitignore");
        run.reset().await;
        changed
    };
    assert_eq!(tokio::time::timeout(std::time::Duration::from_mins(3), work).await.unwrap(), ["src/a"]);
}

#[tokio::test]
async fn no_link_is_followed_in_writing_or_deleting() {
    let repo = Repo::new();
    repo.push("main", &[(".claude/settings.json", "trusted"), (".mcp.json", "trusted"), ("src/kept", "ours")]);
    let machine = Machine::new(&repo);
    let outside = machine.outside();
    let state = "find . -type f | sort | xargs grep .";
    let before = sh(
        &outside,
        &format!(
            "mkdir -p tasks/SHOP-7 SHOP-7; for f in kept config tasks/SHOP-7/design.md; do echo x > $f; done; {state}"
        ),
    );
    let prepare = vec![Edit::Remove(Artifact::Design), Edit::Write(Artifact::Evidence, "{}".into())];
    let rules = WriteRules { prepare, ..only_reports() };
    let mut run = machine.start().await;

    let links = ["ln -s $O .caf", "mkdir .caf; ln -s $O .caf/tasks", "mkdir -p $DIR; ln -s $O/kept $DIR/evidence.json"];
    for link in links {
        let script = format!(
            "O={}; rm -rf .git .caf .claude .mcp.json src; {link}; ln -s $O/kept .mcp.json
            for name in .git .claude src; do ln -s $O $name; done",
            outside.display()
        );
        run.turn(&script).await;
        assert_eq!(run.saved("src/kept").await, None);
        let changes = run.turn_in(&rules, "test $(cat .claude/settings.json .mcp.json) = trustedtrusted").await;
        assert_eq!(changes.snapshot.files.text(Artifact::Evidence), Ok("{}"));
        run.reset().await;
        assert_eq!(sh(&outside, state), before, "{link}");
    }
}

#[tokio::test]
async fn a_gate_agent_runs_under_the_base_branchs_settings() {
    let repo = Repo::new();
    let trusted =
        [(".claude/settings.json", "strict"), (".claude/agents/caf-qa.md", "qa"), (".gitignore", "*.local.*")];
    repo.push("main", &trusted);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    let weaken = "printf lax > .claude/settings.json; rm -r .claude/agents
        touch .mcp.json .claude/settings.local.json .claude/extra; echo '*.md text eol=crlf' > .gitattributes";
    let change = run.turn(weaken).await.snapshot;

    run.begin(&only_reports()).await;
    let seen = run.sh("ls .mcp.json 2>/dev/null || find .claude -type f | sort | xargs grep .");
    assert_eq!(seen, ".claude/agents/caf-qa.md:qa\n.claude/settings.json:strict");
    assert!(run.sh("git diff main").contains("+lax"), "the reviewer still sees what the change does");
    run.sh("echo mine > .claude/extra");
    let everywhere = WriteRules { trusted_settings: true, ..anywhere() };
    let changes = run.end(&everywhere).await;

    assert_eq!((changes.snapshot, changes.undone, changes.left_out), (change, vec![], vec![]));
    assert_eq!(run.sh("ls .mcp.json .claude | xargs; cat .claude/*"), ".mcp.json .claude: extra settings.json\nlax");
}

#[tokio::test]
async fn linked_settings_are_the_base_branchs_too() {
    let repo = Repo::new();
    repo.push_with("main", |clone| {
        let script = "mkdir -p shared/skills .claude; echo strict | tee shared/mcp > shared/skills/a
            ln -s shared/mcp .mcp.json; ln -s ../shared/skills .claude/skills; ln -s . .claude/loop";
        sh(clone, script);
    });
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("echo lax | tee shared/mcp > shared/skills/a").await;

    run.begin(&only_reports()).await;
    assert_eq!(run.sh("cat .mcp.json .claude/skills/a"), "strict\nstrict");
    run.end(&only_reports()).await;
    assert_eq!(fs::read_link(run.root().join(".mcp.json")).unwrap().to_str(), Some("shared/mcp"));
}

#[tokio::test]
async fn cafs_git_directory_is_outside_all_that_an_agent_is_given() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn("touch ours").await;
    let site = run.checkout.site();

    let heads = sh(&machine.dir(), "find \"$PWD\" -name .git -prune -o \\( -name HEAD -o -name index \\) -print");
    assert_eq!(heads.lines().count(), 3, "{heads}");
    for given in [&site.root, &site.scratch, &site.caches].into_iter().chain(&site.readable) {
        assert!(!heads.contains(&format!("{}/", given.display())), "{given:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_confined_command_can_use_its_git_and_cannot_write_to_ours() {
    use caf_adapters::sandbox::{Sandbox, SandboxSettings};
    use caf_domain::{CommandEnd, Purpose, ShellCommand};
    use caf_ports::{CancellationToken, CommandRunner};

    let (repo, library) = (Repo::new(), Repo::new());
    crate::submodules::add_submodule(&repo, "lib", &library.remote().to_string_lossy(), &library.head("main").unwrap());
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn(&format!("{}; echo large > a.bin; echo row > export.txt", crate::large_files::TRACK)).await;
    run.reset().await;

    let script = r#"set -e; git status >/dev/null; git -C lib log >/dev/null; rm a.bin; git checkout -q a.bin 2>/dev/null
        git commit -qm mine; git diff --name-only main | xargs; cat a.bin
        while read objects; do ! touch "$objects/planted" 2>/dev/null || exit 9; done < .git/objects/info/alternates"#;
    let time_limit = std::time::Duration::from_secs(120);
    let command = ShellCommand::new(script, Purpose::Check, time_limit);
    let sandbox = Sandbox::new(SandboxSettings::default()).await.unwrap();
    let ran = sandbox.run(run.checkout.site(), &command, &CancellationToken::new()).await.unwrap().run;
    assert_eq!((ran.tail.trim(), ran.end), (".gitattributes a.bin export.txt\nlarge", CommandEnd::Exited(0)));
}
