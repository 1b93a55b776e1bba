//! A GitHub App, and the labels and states that show a run.

use caf_orchestrator::load::Role;
use secrecy::ExposeSecret;

use crate::{Folder, PROJECT, with};

const KEY: &str = "-----BEGIN RSA PRIVATE KEY-----\nMadeUpFirstLine\nMadeUpSecondLine\n-----END RSA PRIVATE KEY-----\n";
const REST: &str = "ANTHROPIC_API_KEY=made-up\nREDIS_URL=redis://localhost\nGITHUB_APP_ID=42\n";

#[test]
fn an_apps_key_is_private_and_signs_the_queue_however_it_is_given() {
    let folder = Folder { role: Role::Server, ..Folder::new() };
    let file = folder.dir.path().join("app.pem");
    std::fs::write(&file, format!("\u{feff}{}", KEY.replace('\n', "\r\n"))).unwrap();
    let inline = |key: &str| format!("GITHUB_APP_PRIVATE_KEY='{key}'");
    for given in ["GITHUB_APP_PRIVATE_KEY_FILE=app.pem".into(), inline(KEY), inline(&KEY.replace('\n', "\\n"))] {
        let config = folder.load(PROJECT, format!("{REST}{given}")).unwrap().config;
        assert_eq!(config.redactor().text("MadeUpSecondLine"), "[redacted]");
        assert_eq!(config.sandbox.private_paths.contains(&file), given.contains("_FILE"));
        assert_eq!(config.redis.unwrap().shared_secret.expose_secret(), "MadeUpFirstLineMadeUpSecondLine");
    }
}

#[test]
fn half_an_app_is_a_problem() {
    for (given, words) in [
        ("", "GITHUB_APP_PRIVATE_KEY_FILE"),
        ("GITHUB_APP_PRIVATE_KEY_FILE=missing.pem", "cannot use ./missing.pem"),
        ("GITHUB_APP_PRIVATE_KEY_FILE=caf.config.yaml", "no private key"),
        ("GITHUB_APP_PRIVATE_KEY=MadeUpFirstLine", "BEGIN and END"),
    ] {
        let problems = Folder::new().load(PROJECT, format!("{REST}{given}")).unwrap_err();
        assert!(problems.contains(words) && !problems.contains("MadeUp"), "{problems}");
    }
}

#[test]
fn no_phase_may_be_shown_by_what_starts_a_ticket() {
    let yaml = "github: {labels: {inReview: Ready-for-AI}}\nlinear: {readyState: Todo, states: {needsPerson: todo}}\n";
    let problems = with(yaml, "LINEAR_API_KEY=key").unwrap_err();
    assert!(
        problems.contains("github.labels.inReview") && problems.contains("linear.states.needsPerson"),
        "{problems}"
    );
}
