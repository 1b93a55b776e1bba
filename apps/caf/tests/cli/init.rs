//! `caf init`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use caf_domain::{Agent, builtin};
use caf_fixtures::services::{GITHUB_TOKEN, GITLAB_TOKEN, LINEAR_API_KEY, Services};

use crate::support::{CAF, Ended, Running, Shell, masks};

/// A clone of the fake GitHub's repository, whose address holds an old token.
struct Checkout {
    shell: Shell,
    services: Services,
    api: String,
}

impl Checkout {
    fn new() -> Self {
        let shell = Shell::new();
        let services = Services::start(&shell.repo);
        shell.git(&["config", "remote.origin.url", &services.clone_url().replace("//", "//me:old-token@")]);
        Self { api: services.github_api_url(), shell, services }
    }

    fn init(&self, token: &str, more: &[&str]) -> Ended {
        let mut command = self.shell.command(CAF);
        command.env("LINEAR_API_KEY", LINEAR_API_KEY);
        Running::start(command.args(["init", "--github-api", &self.api]).args(more).env("GITHUB_TOKEN", token)).end()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.shell.dir.join(name)).unwrap()
    }
}

fn snapshot(name: &str, parts: &[String]) {
    let mut masks = masks();
    masks.add_filter(r"127\.0\.0\.1:\d+", "[fake]");
    masks.bind(|| insta::assert_snapshot!(name, parts.join("\n\n==========\n\n")));
}

#[test]
fn it_writes_what_the_repository_tells_and_keeps_the_credentials_out_of_git() {
    let clone = Checkout::new();
    clone.shell.git(&["switch", "-c", "a-feature"]);
    clone.shell.write("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let ended = clone.init(GITHUB_TOKEN, &[]).with_code(0);
    snapshot("written", &[ended.to_string(), clone.read("caf.config.yaml"), clone.read(".env")]);
    assert_eq!(clone.shell.git(&["status", "--short"]), "?? caf.config.yaml\n?? package.json");
    assert_eq!(clone.shell.dir.join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    clone.shell.caf(&["runs"]).with_code(0);
}

#[test]
fn it_overwrites_nothing_and_takes_another_folder() {
    let clone = Checkout::new();
    clone.shell.git(&["update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD"]);
    clone.shell.write(".env", "THE_APPS=own");
    assert!(clone.init(GITHUB_TOKEN, &[]).with_code(1).stderr.contains(".env exists"));
    assert_eq!(clone.read(".env"), "THE_APPS=own");

    let elsewhere = clone.shell.path("home/caf/caf.config.yaml");
    clone.init(GITHUB_TOKEN, &["--prefix", "web", "--config", elsewhere.to_str().unwrap()]).with_code(0);
    assert!(fs::read_to_string(elsewhere).unwrap().contains("ticketPrefix: WEB"));
    assert_eq!(clone.shell.git(&["status", "--short"]), "?? .env");
}

#[test]
fn at_a_terminal_it_asks_only_for_what_is_missing() {
    let clone = Checkout::new();
    let mut init = clone.shell.start_in_terminal(&["init", "--github-api", &clone.api]);
    init.expect("Paste a GitHub token").press(&format!(" {GITHUB_TOKEN} \n"));
    assert_eq!(init.end().with_code(0).stdout.matches("Paste").count(), 1);
    assert!(clone.read(".env").contains(&format!("GITHUB_TOKEN='{GITHUB_TOKEN}'\n")));
}

#[test]
fn a_gateways_key_is_written_for_that_gateway_and_not_for_anthropic() {
    let clone = Checkout::new();
    let mut init = clone.shell.command(CAF);
    init.args(["init", "--github-api", &clone.api]).env("GITHUB_TOKEN", GITHUB_TOKEN);
    Running::start(init.env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1/gateway")).end().with_code(0);
    assert!(clone.read("caf.config.yaml").contains("useOpenai: true\n  baseUrl: http://127.0.0.1:1/gateway\n"));
    assert!(
        clone.read(".env").contains("OPENAI_API_KEY='made-up-model-key'") && !clone.read(".env").contains("ANTHROPIC")
    );
}

#[test]
fn what_is_wrong_is_named_and_nothing_is_written() {
    let clone = Checkout::new();
    let mut ends = vec![Shell::elsewhere().caf(&["init"]), clone.shell.caf(&["init"])];
    ends.extend([clone.init("", &[]), clone.init("made-up-wrong-token", &[]), clone.init("'quoted'", &[])]);
    ends.push(clone.init(GITHUB_TOKEN, &["--base", "unpushed"]));

    let Checkout { shell, services, api } = clone;
    drop(services);
    let offline =
        Running::start(shell.command(CAF).args(["init", "--github-api", &api]).env("GITHUB_TOKEN", GITHUB_TOKEN));
    assert!(offline.end().with_code(1).stderr.contains("The server is out of reach"));
    snapshot("refused", &ends.into_iter().map(|ended| ended.with_code(1).to_string()).collect::<Vec<_>>());
    assert_eq!(shell.git(&["status", "--short", "--ignored"]), "");
}

#[test]
fn agents_are_written_beside_the_repositorys_own() {
    let shell = Shell::new();
    shell.write(".claude/agents/caf-planner.md", "mine");
    shell.write(".claude/agents/caf-qa.md", "mine");
    shell.caf(&["init", "agents"]).with_code(0);
    let read = |agent: Agent| fs::read_to_string(shell.dir.join(format!(".claude/agents/{agent}.md"))).ok();
    assert_eq!(read(Agent::Planner).as_deref(), Some("mine"));
    assert_eq!(read(Agent::Validator), None);
    assert_eq!(read(Agent::Reviewer).as_deref(), builtin::definition(Agent::Reviewer));
}

#[test]
fn linears_team_and_state_are_looked_up_by_name() {
    let clone = Checkout::new();
    let api = clone.services.linear_api_url();
    let init =
        |team, state| clone.init(GITHUB_TOKEN, &["--linear-api", &api, "--linear", team, "--ready-state", state]);
    assert!(init("WEB", "Backlog").with_code(1).stderr.contains("no team with the key WEB"));
    assert!(init("SHOP", "Todo").with_code(1).stderr.contains(r#"one of ["Backlog", "Ready for AI", "#));
    init("shop", "ready for ai").with_code(0);
    assert!(clone.read("caf.config.yaml").contains("readyState: ready for ai\n"));
    assert!(clone.read(".env").contains(LINEAR_API_KEY));
}

#[test]
fn on_gitlab_it_asks_for_that_token_alone() {
    let Checkout { shell, services, .. } = Checkout::new();
    shell.git(&["config", "remote.origin.url", &services.gitlab_clone_url()]);
    let init = |api: &str| {
        let mut command = shell.command(CAF);
        Running::start(command.args(["init", "--gitlab-api", api]).env("GITLAB_TOKEN", GITLAB_TOKEN)).end()
    };
    let wrong_host = init(&services.github_api_url()).with_code(1);
    let ended = init(&services.gitlab_api_url()).with_code(0);
    let files = ["caf.config.yaml", ".env"].map(|name| fs::read_to_string(shell.dir.join(name)).unwrap());
    snapshot("gitlab", &[wrong_host.to_string(), ended.to_string(), files.concat()]);
}
