//! Which git hosts and credentials a config needs.

use caf_orchestrator::load::Role;
use secrecy::ExposeSecret;

use crate::{Folder, PROJECT};

const ON_GITLAB: &str = "
  web:
    ticketPrefix: WEB
    repoCloneUrl: git@gitlab.com:acme/front/web.git
    baseBranch: main
    workspaceDir: /tmp/caf-orchestrator/workspace/web
";
const MODEL: &str = "ANTHROPIC_API_KEY=made-up\n";

#[test]
fn only_the_hosts_that_projects_are_on_need_a_token() {
    let lacking = |yaml: &str| {
        let problems = Folder::new().load(yaml, MODEL).unwrap_err();
        ["GITHUB_TOKEN", "GITLAB_TOKEN"].map(|name| problems.contains(name))
    };
    assert_eq!(lacking(PROJECT), [true, false]);
    assert_eq!(lacking(&format!("projects:{ON_GITLAB}")), [false, true]);
    assert_eq!(lacking(&format!("{PROJECT}{ON_GITLAB}")), [true, true]);
}

#[test]
fn a_gitlab_of_ones_own_must_be_named_by_its_api() {
    let yaml = format!("projects:{}", ON_GITLAB.replace("gitlab.com", "git.acme.example"));
    let load = |more: &str| Folder::new().load(format!("{yaml}{more}"), format!("{MODEL}GITLAB_TOKEN=made-up"));
    assert!(load("").unwrap_err().contains("gitlab.apiUrl: has the host of no project"));
    assert!(load("gitlab: {apiUrl: 'https://git.acme.example'}").unwrap_err().contains("ends in /api/v4"));

    let config = load("gitlab: {apiUrl: 'https://git.acme.example/lab/api/v4'}").unwrap().config;
    let project = config.rules().0.remove(0);
    assert_eq!((project.repo.as_str(), config.github.is_none()), ("gitlab:acme/front/web", true));
    assert_eq!(project.clone_url, "https://git.acme.example/lab/acme/front/web.git");
}

#[test]
fn the_queue_is_signed_with_its_own_secret_or_else_a_git_hosts_credential() {
    let secret = |yaml: &str, dotenv: &str| {
        let server = Folder { role: Role::Server, ..Folder::new() }.with("REDIS_URL", "redis://localhost");
        server.load(yaml, dotenv).map(|it| it.config.redis.unwrap().shared_secret.expose_secret().to_owned())
    };
    let (gitlab, both) = (format!("projects:{ON_GITLAB}"), format!("{PROJECT}{ON_GITLAB}"));
    let tokens = "GITHUB_TOKEN=hub\nGITLAB_TOKEN=lab\n";
    assert_eq!(secret(&gitlab, tokens).unwrap(), "lab");
    assert_eq!(secret(&both, tokens).unwrap(), "hub");
    assert_eq!(secret(&both, "CAF_QUEUE_SECRET=own").unwrap(), "own");
    assert!(secret(&gitlab, "").unwrap_err().contains("GITLAB_TOKEN"));
}
