//! The checkout that agents find, and what keeps CAF from making one.

use caf_domain::Agent::{Backend, Planner};
use caf_fixtures::agents::Turn;

use crate::support::*;

#[tokio::test]
async fn only_a_persistent_workspace_keeps_ignored_files_for_the_next_ticket() {
    for (mode, installs) in [("persistent", "install\ninstall\n"), ("ephemeral", "install\n")] {
        let mut shop = shop();
        shop.repo.push("main", &[(".gitignore", "node_modules/\n")]);
        shop.set("workspace.mode", mode);
        shop.set("projects.shop.hooks.setup", "mkdir -p node_modules && echo install >> node_modules/log");
        shop.agents.script(Backend, [Turn::implement("cp node_modules/log $KEY.txt")]);
        let _caf = shop.up();
        file_issue(&shop).await;
        shop.run_ends(1, "succeeded");
        send(shop.github.make_ready(8)).await;
        shop.hears(8, "ready for review");

        let second = |path| shop.repo.file("ai-agent/SHOP-8", path);
        assert_eq!(second("SHOP-8.txt").unwrap(), installs, "{mode}");
        assert_eq!([second("SHOP-7.txt"), second("node_modules/log")], [None, None], "{mode}");
    }
}

#[tokio::test]
async fn a_failing_setup_hook_stops_the_run_unpaid_until_it_is_mended() {
    let mut shop = shop();
    shop.repo.push("main", &[(".gitignore", "installed\n"), ("install.sh", "echo 'no lock file' >&2; exit 3")]);
    shop.set("projects.shop.hooks.setup", "sh install.sh").set("projects.shop.hooks.setupEnv", ["REGISTRY"]);
    shop.env("REGISTRY", "private");
    shop.agents.script(Planner, [Turn::plan().then("cat installed")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "failed");
    assert_says(&only(shop.told(ISSUE)), &["hooks.setup", "exit", "no lock file"]);
    assert_eq!((shop.agents.order(), shop.repo.head(BRANCH)), (vec![], None));

    shop.repo.push("main", &[("install.sh", "echo from $REGISTRY > installed")]);
    file_issue(&shop).await;
    shop.run_ends(2, "succeeded");
    let planner = only(shop.agents.calls_of(Planner));
    assert_eq!((planner.output.as_deref(), planner.env.get("REGISTRY")), (Some("from private\n"), None));
}

#[tokio::test]
async fn a_missing_base_branch_is_named_on_the_ticket() {
    let mut shop = shop();
    shop.set("projects.shop.baseBranch", "develop");
    let _caf = shop.up();
    file_issue(&shop).await;
    assert_says(&shop.hears(ISSUE, "could not start"), &["develop", "baseBranch"]);
    assert_eq!(shop.agents.order(), []);

    shop.repo.push("develop", &[]);
    file_issue(&shop).await;
    shop.hears(ISSUE, "ready for review");
    assert_eq!(shop.the_pull().base, "develop");
}

#[tokio::test]
async fn a_worker_without_git_or_claude_refuses_to_start_and_loses_no_ticket() {
    let mut shop = shop();
    let _server = shop.serve();
    file_issue(&shop).await;

    std::os::unix::fs::symlink("/usr/bin/bwrap", shop.path("home/bwrap")).unwrap();
    let no_git = shop.command(&["worker"]).env("PATH", shop.path("home")).output().unwrap();
    assert_eq!(no_git.status.code(), Some(1));
    assert_says(&String::from_utf8_lossy(&no_git.stderr), &["git", "nstall"]);
    shop.set("claude.command", "no-such-claude");
    assert_says(&shop.caf(&["worker"]).with_code(1).stderr, &["no-such-claude", "claude.command"]);

    shop.set("claude.command", shop.agents.command());
    let _worker = shop.worker();
    shop.run_ends(1, "succeeded");
}
