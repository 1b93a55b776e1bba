//! What a valid config comes to.

use std::path::Path;
use std::time::Duration;

use caf_domain::{Agent, Price, TrackerName, Usd};
use caf_orchestrator::config::{GitHubAuth, ModelCredential};
use caf_orchestrator::load::Role;
use secrecy::ExposeSecret;

use crate::{CREDENTIALS, Folder, JIRA_ACCOUNT, PROJECT, with};

#[test]
fn numbers_may_be_quoted_and_empty_values_are_unset() {
    let yaml = "server: {port: '8080', host: ''}\nbudget: {perTicketUsd: '2.5'}\npolling: {intervalMs: 0}\nqueue:\n";
    let loaded = with(yaml, "REDIS_URL=\nTELEGRAM_BOT_TOKEN=\nAGENT_SKIP_ENABLED=1\n").unwrap();
    let policy = &loaded.config.projects[0].project.policy;
    assert_eq!((loaded.host.as_str(), loaded.port, loaded.config.poll_interval), ("0.0.0.0", 8080, None));
    assert_eq!((policy.ticket_budget, policy.agents_may_be_skipped), (Usd(2_500_000), true));
    assert!(loaded.config.redis.is_none() && loaded.config.telegram.is_none());
}

#[test]
fn the_environment_beats_dotenv_unless_it_is_empty() {
    let folder = Folder::new().with("GITHUB_TOKEN", "from-the-environment\n").with("CLAUDE_CODE_OAUTH_TOKEN", "");
    let config = folder.load(PROJECT, CREDENTIALS).unwrap().config;
    let GitHubAuth::Token(token) = config.github.unwrap().auth else { panic!("no App is configured") };
    assert_eq!(token.expose_secret(), "from-the-environment");
    assert!(matches!(config.claude.credential, Some(ModelCredential::OauthToken(_))));
}

#[test]
fn paths_start_at_the_configs_folder_or_at_home() {
    let folder = Folder::new().with("HOME", "/home/dev");
    let yaml = format!("{PROJECT}claude: {{command: ./bin/claude}}\nsandbox: {{readPaths: [~/sdk, /opt/x]}}");
    let config = folder.load(yaml, CREDENTIALS).unwrap().config;
    assert_eq!(config.database, folder.dir.path().join("data/caf-dashboard.sqlite"));
    assert_eq!(config.claude.command, folder.dir.path().join("bin/claude"));
    assert_eq!(config.sandbox.read_paths, [Path::new("/home/dev/sdk"), Path::new("/opt/x")]);
}

#[test]
fn a_project_beats_the_top_level_which_beats_the_default_model() {
    let yaml = "    agents: {modelOverrides: {caf-backend: own}}
    orchestration: {maxOrchestrationRetries: 0}
    linear: {specGateLabel: own}
    verify: {timeoutMs: 5}
agents: {modelOverrides: {caf-backend: top, caf-planner: top}}
github: {specGateLabel: top}
linear: {specGateLabel: top}
openai: {useOpenai: true, defaultModel: fallback, allowedModels: [own, top, fallback]}";
    let project = |yaml: &str| with(yaml, "OPENAI_API_KEY=key").unwrap().config.projects.remove(0).project;
    let routed = project(yaml);
    assert_eq!(
        [Agent::Backend, Agent::Planner, Agent::Qa].map(|agent| &routed.models[&agent]),
        ["own", "top", "fallback"]
    );
    assert_eq!([TrackerName::LINEAR, TrackerName::GITHUB].map(|name| &routed.spec_gate_labels[&name]), ["own", "top"]);
    assert_eq!((routed.policy.resumes, routed.policy.command_time_limit), (0, Duration::from_millis(5)));
    assert_eq!(project(&yaml.replace("true", "false")).models.get(&Agent::Qa), None);
}

#[test]
fn projects_keep_their_order_and_may_have_any_name() {
    let yaml =
        "  a.b/c: {ticketPrefix: A2, repoCloneUrl: 'git@github.com:Acme/Shop', baseBranch: v1.x, workspaceDir: /a}";
    let rules = with(yaml, "").unwrap().config.rules();
    assert_eq!(rules.0[1].repo.as_str(), "Acme/Shop");
    assert_eq!(rules.of_repo(&rules.0[1].repo).unwrap().prefix.as_str(), "SHOP");
}

#[test]
fn the_repository_is_the_addresss_last_two_segments() {
    let repo = |address| {
        let yaml = PROJECT.replace("https://github.com/acme/shop.git", address);
        Folder::new().load(yaml, CREDENTIALS).ok().map(|loaded| loaded.config.projects[0].project.repo.to_string())
    };
    for address in ["https://github.com/acme/shop/", "ssh://git@host:22/git/acme/shop.git", "/srv/acme/shop.git"] {
        assert_eq!(repo(address).as_deref(), Some("acme/shop"), "{address}");
    }
    for address in ["https://github.com/shop", "acme/shop", "https://token@github.com/acme/shop", "-x:acme/shop"] {
        assert_eq!(repo(address), None, "{address}");
    }
}

#[test]
fn an_all_zero_state_means_no_linear() {
    let loaded = with("linear: {readyStateId: 00000000-0000-0000-0000-000000000000}", "LINEAR_API_KEY=unused").unwrap();
    assert!(loaded.config.linear.is_none());
    assert_eq!(loaded.warnings[0].to_string(), "linear.readyStateId: is unset or all zeros, so Linear is off");
}

#[test]
fn an_enabled_dashboard_has_its_login() {
    let loaded = with("dashboard: {enabled: true, basicAuthUser: admin}", "DASHBOARD_BASIC_AUTH_PASSWORD=x").unwrap();
    assert_eq!(loaded.config.dashboard.map(|dashboard| dashboard.user), Some("admin".into()));
}

#[test]
fn each_role_needs_only_its_own_credentials() {
    let needs = |role, dotenv| Folder { role, ..Folder::new() }.load(PROJECT, dotenv).err().unwrap_or_default();
    assert_eq!(needs(Role::Worker, "GITHUB_TOKEN=a\nANTHROPIC_API_KEY=b"), "");
    assert_eq!(needs(Role::Server, ""), "");
    assert_eq!(needs(Role::Operator, "REDIS_URL=redis://localhost"), "");
    assert!(needs(Role::Server, "REDIS_URL=redis://localhost").contains("GITHUB_TOKEN: is not set"));
}

#[test]
fn the_redactor_knows_every_credential_and_no_plain_setting() {
    let dotenv = "REDIS_URL=redis://:made%2Fup-redis@localhost\nGITHUB_WEBHOOK_SECRET=hook $ecret\n\
        LINEAR_API_KEY=made-up-and-not-in-use\nNPM_TOKEN=made-up-registry-token\nPGPASSWORD=postgres\nMODE=production";
    let config = with("    passEnv: [PGPASSWORD, MODE]\n    hooks: {setupEnv: [NPM_TOKEN]}", dotenv).unwrap().config;
    let in_git_header = "eC1hY2Nlc3MtdG9rZW46bWFkZS11cC1naXRodWItdG9rZW4=";
    for credential in [
        "made-up-github-token",
        in_git_header,
        "made-up-model-token",
        "made%2Fup-redis",
        "made/up-redis",
        "hook $ecret",
        "made-up-and-not-in-use",
        "made-up-registry-token",
    ] {
        assert_eq!(config.redactor().text(credential), "[redacted]");
        assert!(!format!("{config:?}").contains(credential));
    }
    assert_eq!(config.redactor().text("postgres in production"), "postgres in production");
}

#[test]
fn jira_needs_its_site_and_account_and_hides_its_credentials() {
    let site = "jira:\n  siteUrl: https://acme.atlassian.net\n";
    let config = with(site, &format!("{JIRA_ACCOUNT}JIRA_WEBHOOK_SECRET=jira hook")).unwrap().config;
    for credential in ["made-up-jira-token", "jira hook", "Y2FmQHNob3AuZXhhbXBsZTptYWRlLXVwLWppcmEtdG9rZW4="] {
        assert_eq!(config.redactor().text(credential), "[redacted]");
        assert!(!format!("{config:?}").contains(credential));
    }
    assert_eq!(with("", JIRA_ACCOUNT).unwrap().warnings[0].to_string(), "jira.siteUrl: is not set, so Jira is off");
    let problems = with(&format!("{site}  states: {{inReview: ready for ai}}"), "").err().unwrap();
    for problem in ["JIRA_EMAIL: is not set", "JIRA_API_TOKEN: is not set", "jira.states.inReview: is what starts"] {
        assert!(problems.contains(problem), "{problems}");
    }
}

#[test]
fn a_short_password_is_hidden_unless_it_is_an_ordinary_word_and_then_that_is_said() {
    let dashboard = "dashboard: {enabled: true, basicAuthUser: admin}";
    for name in ["DASHBOARD_BASIC_AUTH_PASSWORD", "METRICS_TOKEN", "GITHUB_WEBHOOK_SECRET", "REDIS_URL"] {
        let load = |password: &str| {
            let value = if name == "REDIS_URL" { format!("redis://:{password}@localhost") } else { password.into() };
            with(dashboard, &format!("DASHBOARD_BASIC_AUTH_PASSWORD=made-up-password\n{name}={value}")).unwrap()
        };
        let short = load("summer2026");
        assert_eq!((&*short.config.redactor().text("summer2026"), short.warnings.len()), ("[redacted]", 0), "{name}");
        let ordinary = load("password");
        assert_eq!(ordinary.config.redactor().text("Reset the password"), "Reset the password");
        assert_eq!(Vec::from_iter(ordinary.warnings.iter().map(|warning| &warning.key)), [name]);
    }
}

#[test]
fn named_tests_are_run_by_known_runners_or_by_a_command() {
    let project =
        |verify| Ok::<_, String>(with(&format!("    verify: {verify}"), "")?.config.projects.remove(0).project);
    let command = |verify| project(verify).map(|project| project.test_command);
    let runners = project("{testRunners: [vitest -c unit.ts, cargo]}").unwrap().test_runners;
    assert_eq!(runners.unwrap(), ["vitest -c unit.ts", "cargo"]);
    assert_eq!(command("{testRunners: [], testCommand: 'make {file}'}"), Ok(Some("make {file}".into())));
    assert!(command("{testRunners: [rspec]}").unwrap_err().contains("give a list of cargo, go, pytest"));
    assert!(command("{testRunners: [go], testCommand: 'make {file}'}").unwrap_err().contains("keep one of them"));
}

#[test]
fn a_project_reaches_its_own_hosts_and_everybodys() {
    let yaml =
        "    allowHosts: [' DB.test:5432']\nsandbox: {network: Open, allowHosts: ['*.cdn.test', 'localhost:6379']}";
    let project = with(yaml, "").unwrap().config.projects.remove(0).project;
    let hosts: Vec<_> = project.allow_hosts.iter().map(ToString::to_string).collect();
    assert_eq!(hosts, ["*.cdn.test", "127.0.0.1:6379", "db.test:5432"]);
    assert!(project.policy.open_network);
}

#[test]
fn a_models_name_may_hold_dots_and_its_cached_input_defaults_to_the_full_price() {
    let prices = with("budget: {prices: {vendor/ours-4.5: {input: 3, output: '15'}}}", "").unwrap().config.prices;
    assert_eq!(prices.0, [("vendor/ours-4.5".to_owned(), Price::new(3.0, 3.0, 15.0))].into());
}
