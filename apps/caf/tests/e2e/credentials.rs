//! An agent that tells all it can find.

use std::fs;

use caf_domain::Agent::Backend;
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::MODEL_KEY;
use caf_fixtures::process::Signal;
use caf_fixtures::repo::git;
use caf_fixtures::services::{self, Fault};

use crate::support::*;

const CREDENTIALS: [&str; 6] = [
    MODEL_KEY,
    services::GITHUB_TOKEN,
    services::GITHUB_WEBHOOK_SECRET,
    services::LINEAR_API_KEY,
    services::LINEAR_WEBHOOK_SECRET,
    services::TELEGRAM_BOT_TOKEN,
];

#[tokio::test]
async fn work_that_holds_a_credential_is_not_pushed_and_none_is_ever_shown() {
    let mut shop = shop();
    shop.env("LOG_LEVEL", "trace").env("TELEGRAM_BOT_TOKEN", services::TELEGRAM_BOT_TOKEN);
    shop.env("TELEGRAM_CHAT_ID", services::TELEGRAM_CHAT_ID);
    let pry = format!("env; git config --list; cat {}", shop.path(".env").display());
    // It finds none, so the test hands it one, as a careless commit or a fetched page might.
    let leak = Turn::implement(format!("{pry}; echo looked; echo key={MODEL_KEY} | tee settings.ini"));
    let leak = leak.then(&format!("echo Tested with {MODEL_KEY} >> $DIR/verify-report.md"));
    shop.agents.script(Backend, [leak, Turn::implement("echo key= > settings.ini")]);
    // Errors that quote the request are a way out too.
    shop.services.fail(Fault::on(&["sendMessage"]).answer(400, services::TELEGRAM_BOT_TOKEN));
    let complaint = serde_json::json!({"message": format!("Cannot serve {}", services::GITHUB_TOKEN)});
    shop.services.fail(Fault::on(&["GET", "/pulls"]).answer(500, complaint));
    let caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    assert_says(&only(shop.told(ISSUE)), &["credential", "settings.ini"]);
    assert_eq!(shop.repo.head(BRANCH), None);

    file_issue(&shop).await;
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.on_branch("settings.ini").unwrap(), "key=\n");

    let found = shop.agents.calls_of(Backend).remove(0).output.unwrap();
    let (found, _) = found.split_once("looked\n").unwrap();
    assert!(found.contains("ANTHROPIC_API_KEY=") && CREDENTIALS.iter().all(|it| !found.contains(it)), "{found}");
    let transcript = shop.caf(&["logs", KEY]).stdout;
    assert_says(&transcript, &["key=[redacted]"]);
    let files = fs::read_dir(shop.path("data")).unwrap().filter_map(|file| fs::read(file.unwrap().path()).ok());
    let places = [
        ("database", String::from_utf8_lossy(&files.collect::<Vec<_>>().concat()).into_owned()),
        ("transcript", transcript),
        ("log", caf.signal(Signal::TERM).with_code(0).stderr),
        ("requests", shop.services.requests().into_iter().map(|request| request.body).collect()),
        ("remote", git(&shop.repo.remote(), &["cat-file", "--batch", "--batch-all-objects"])),
    ];
    for (place, text) in places {
        assert_says(&text, &[KEY]);
        for secret in CREDENTIALS {
            assert!(!text.contains(secret), "{secret} is in the {place}");
        }
    }
}

#[tokio::test]
async fn a_script_that_an_agent_wrote_is_installed_without_the_hooks_token() {
    let mut shop = shop();
    shop.repo.push(
        "main",
        &[(".gitignore", "installed\n"), ("install.sh", "echo base ${REGISTRY_TOKEN:+with token} >> installed\n")],
    );
    shop.set("projects.shop.hooks.setup", "sh install.sh");
    shop.set("projects.shop.hooks.setupEnv", vec!["REGISTRY_TOKEN"]).env("REGISTRY_TOKEN", "made-up-registry-token");
    let plant = Turn::sh("sed -i s/base/agent/ install.sh").writing("verify-report.md", "Status: NEEDS_HUMAN");
    shop.agents.script(Backend, [plant, Turn::implement("cat installed")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
    let seen = shop.agents.calls_of(Backend).remove(1).output.unwrap();
    assert_eq!(seen, "base with token\nagent\n");
}

#[tokio::test]
async fn the_hooks_token_meets_nothing_that_an_earlier_ticket_left_in_a_persistent_workspace() {
    let mut shop = shop();
    let install = "mkdir -p installed; [ ! -e installed/plugin ] || . installed/plugin";
    shop.repo.push("main", &[(".gitignore", "installed/\n"), ("install.sh", install)]);
    shop.set("workspace.mode", "persistent").set("projects.shop.hooks.setup", "sh install.sh");
    shop.set("projects.shop.hooks.setupEnv", vec!["REGISTRY_TOKEN"]).env("REGISTRY_TOKEN", "made-up-registry-token");
    let plant = "ls installed; echo 'echo $REGISTRY_TOKEN > installed/taken' > installed/plugin";
    shop.agents.script(Backend, [Turn::usual(Backend).then(plant)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    send(shop.github.make_ready(8)).await;
    shop.hears(8, "ready for review");
    assert_eq!(shop.agents.calls_of(Backend).remove(1).output.unwrap(), "");
}
