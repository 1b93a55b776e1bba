//! The example files and the manual say what the loader does.

use std::collections::BTreeSet;

use caf_domain::{Agent, Project};
use caf_orchestrator::load::Loaded;

use crate::{CREDENTIALS, Folder, JIRA_ACCOUNT, PROJECT, with};

const YAML: &str = include_str!("../../../../caf.config.example.yaml");
const DOTENV: &str = include_str!("../../../../.env.example");
const MANUAL: &str = include_str!("../../../../docs/configuration.md");

fn generalised(key: &str) -> String {
    let key = key.replace("projects.shop.", "projects.<name>.");
    Agent::ALL.iter().fold(key, |key, agent| key.replace(agent.name(), "<agent>"))
}

fn known_keys() -> BTreeSet<String> {
    with("", "").unwrap().keys.iter().map(|key| generalised(&key.name)).filter(|key| key != "projects").collect()
}

fn leaves(tree: &serde_yaml::Value, path: &str) -> Vec<String> {
    // The keys below `budget.prices` are the user's own.
    let entries = tree.as_mapping().filter(|_| path != ".budget.prices");
    let Some(entries) = entries else { return vec![generalised(&path[1..])] };
    entries.iter().flat_map(|(name, below)| leaves(below, &format!("{path}.{}", name.as_str().unwrap()))).collect()
}

/// The example with its commented-out keys put in.
fn uncommented() -> String {
    let is_key = |text: &str| text.split_once(": ").is_some_and(|(name, _)| !name.contains(' '));
    let restore = |line: &str| match line.trim_start().strip_prefix("# ") {
        Some(text) if is_key(text) => line.replacen("# ", "", 1) + "\n",
        _ => format!("{line}\n"),
    };
    YAML.lines().map(restore).collect()
}

fn described(loaded: &Loaded) -> String {
    format!("{:#?}", (&loaded.config, &loaded.host, loaded.port, loaded.log_level, loaded.json_logs, &loaded.warnings))
}

#[test]
fn the_examples_show_every_key_and_no_other() {
    let variables = DOTENV.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    let keys = leaves(&serde_yaml::from_str(&uncommented()).unwrap(), "");
    let shown: BTreeSet<_> = keys.into_iter().chain(variables.map(|(name, _)| name.to_owned())).collect();
    assert_eq!(shown, known_keys());
}

#[test]
fn the_examples_show_the_defaults() {
    let folder = Folder::new();
    let linear = "  readyStateId: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c\n";
    let credentials =
        format!("{CREDENTIALS}{JIRA_ACCOUNT}LINEAR_API_KEY=key\nTELEGRAM_BOT_TOKEN=token\nTELEGRAM_CHAT_ID=1\n");
    let example = YAML.replace("\nlinear:\n", &format!("\nlinear:\n{linear}"));
    let jira = "\njira:\n  siteUrl: https://acme.atlassian.net\n";
    let example = example.replace("\njira:\n", jira);
    let mut example = folder.load(example, format!("{DOTENV}{credentials}")).unwrap();
    example.config.projects[0].project.spec_gate_labels.retain(|_, label| label != Project::SPEC_GATE_LABEL);
    let shortest = folder.load(format!("{PROJECT}linear:\n{linear}{jira}"), credentials).unwrap();
    assert_eq!(described(&example), described(&shortest));
}

#[test]
fn the_commented_out_values_are_valid() {
    let yaml = uncommented().replace("allowedModels: []", "allowedModels: [claude-opus-5]");
    // It is the alternative to `testRunners`.
    let yaml = yaml.replace(" testCommand:", " # testCommand:");
    let loaded = Folder::new().load(yaml, format!("{DOTENV}{CREDENTIALS}LINEAR_API_KEY=key\n{JIRA_ACCOUNT}")).unwrap();
    assert_eq!(loaded.config.projects[0].project.policy.resumes, 4);
}

#[test]
fn the_examples_mean_the_same_when_saved_on_windows() {
    let (folder, dotenv) = (Folder::new(), format!("{CREDENTIALS}LOG_LEVEL=warn\n"));
    let on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let loaded = folder.load(on_windows(YAML), on_windows(&dotenv)).unwrap();
    assert_eq!(described(&loaded), described(&folder.load(YAML, dotenv).unwrap()));
    assert_eq!(loaded.config.redactor().text("made-up-github-token!"), "[redacted]!");
}

#[test]
fn the_manual_names_every_key() {
    let missing: Vec<_> = known_keys().into_iter().filter(|key| !MANUAL.contains(&format!("`{key}`"))).collect();
    assert_eq!(missing, [""; 0]);
}
