//! What a wrong config is told.

use insta::assert_snapshot;

use crate::{CREDENTIALS, Folder, PROJECT, with};

#[test]
fn an_empty_config_is_told_what_it_needs() {
    assert_snapshot!(Folder::new().load("", "").unwrap_err());
}

#[test]
fn wrong_values_come_together() {
    let yaml = "    agents: {modelOverrides: {caf-qa: unlisted}}
    verify: {testCommand: npm test, checks: npm test}
  api: {ticketPrefix: SHOP, baseBranch: 1.10, workspaceDir: /tmp/caf-orchestrator}
  web: {ticketPrefix: web, repoCloneUrl: 'https://me:hunter2@github.com/a/b', baseBranch: main, workspaceDir: web}
server: {port: 70000}
linear: {readyStateId: ready}
agents: {validator: {restrictBash: 'false', allowedCommands: ['Bash(ls)']}}
budget: {perDayUsd: -1}
store: {engine: redis}
dashboard: {enabled: true}";
    let dotenv = "REDIS_URL=redis://localhost\nTELEGRAM_CHAT_ID=1\nLOG_LEVEL=loud\nGITHUB_WEBHOOK_SECRET=a#b\n";
    assert_snapshot!(with(yaml, dotenv).unwrap_err());
}

#[test]
fn an_unknown_key_is_given_the_nearest_known_one() {
    let yaml = "    base_branch: main
    checks: []
queue: {workerConcurency: 2}
agents: {modelOverrides: {planner: x}}
port: 1
Budget: {perDayUsd: 1}
server.host: localhost
sandbox: off";
    assert_snapshot!(with(yaml, "").unwrap_err());
}

#[test]
fn own_credentials_cannot_be_passed_on_under_any_name() {
    let yaml = "    hooks: {setupEnv: [GH_TOKEN]}\nagents: {passEnv: [CI, GITHUB_TOKEN, REDIS_URL]}";
    assert_snapshot!(with(yaml, "GH_TOKEN=made-up-github-token").unwrap_err());
}

#[test]
fn a_file_that_cannot_be_parsed_is_told_where() {
    let problems = [
        with("server:\n\tport: 1", ""),
        with("server: {port: 1}\nserver: {port: 2}", ""),
        Folder::new().load(b"\xff\xfea\0", CREDENTIALS),
        Folder::new().load(PROJECT, b"A=caf\xe9"),
    ];
    assert_snapshot!(problems.map(Result::unwrap_err).join("\n\n"));
}

#[test]
fn a_file_past_a_limit_is_refused_or_cut_short() {
    let many: String = (0..20_000).map(|number| format!("key{number}: 1\n")).collect();
    for (yaml, words) in [
        ("#".repeat(1 << 20), "larger than 512 KiB"),
        (format!("a: {}", "[".repeat(100_000)), "nests more than 100 brackets"),
        (many, "the rest: is not checked"),
        (format!("? {}\n: 1", "k".repeat(400_000)), "is not a known key"),
    ] {
        let problems = with(&yaml, "").unwrap_err();
        assert!(problems.contains(words) && problems.len() < 20_000, "{words}");
    }
}

#[test]
fn a_credential_in_the_wrong_file_is_sent_to_the_right_one_and_not_shown() {
    let problems = with("GITHUB_TOKEN: made-up-one\nlinear: made-up-two", "").unwrap_err();
    assert!(problems.contains("put it in .env") && !problems.contains("made-up"), "{problems}");
}

#[test]
fn wrong_hosts_limits_and_prices_are_told_their_form() {
    let yaml = "    allowHosts: ['https://docs.test/']
sandbox: {network: closed, allowHosts: [localhost], limits: {memoryMb: 2GB, disk: 1}}
budget: {prices: {ours: {input: 1, ouput: 2}}}";
    assert_snapshot!(with(yaml, "").unwrap_err());
}
