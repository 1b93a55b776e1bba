//! Which runner each agent has, and what that needs.

use caf_domain::{Agent, Runner};

use crate::{Folder, PROJECT, with};

const PRICED: &str = "codex: {model: made-up}\nbudget: {prices: {made-up: {input: 1, cachedInput: 0.1, output: 10}}}\n";
const KEY: &str = "CODEX_API_KEY=made-up-codex-key\n";

#[test]
fn the_nearest_setting_chooses_the_runner() {
    let of_codex = |yaml: &str| {
        let project = with(&format!("{yaml}\n{PRICED}"), KEY).unwrap().config.rules().0.remove(0);
        [Agent::Planner, Agent::Reviewer].map(|agent| project.agents_of(Runner::Codex).any(|it| it == agent))
    };
    assert_eq!(of_codex(""), [false, false]);
    assert_eq!(of_codex("agents: {runners: {caf-reviewer: Codex}}"), [false, true]);
    assert_eq!(of_codex("agents: {runner: codex, runners: {caf-reviewer: claude}}"), [true, false]);
    assert_eq!(of_codex("    agents: {runner: claude}\nagents: {runners: {caf-reviewer: codex}}"), [false, false]);
}

#[test]
fn codex_needs_a_key_and_a_price_and_alone_no_credential_of_claudes() {
    let alone = format!("{PROJECT}agents: {{runner: codex}}\n");
    let load = |more: &str, key: &str| Folder::new().load(format!("{alone}{more}"), format!("GITHUB_TOKEN=hub\n{key}"));
    assert!(load(PRICED, KEY).unwrap().config.claude.credential.is_none());
    assert!(load(PRICED, "").unwrap_err().contains("CODEX_API_KEY: is not set"));
    assert!(load("codex: {model: made-up}", KEY).unwrap_err().contains("budget.prices.made-up: is not set"));
}

#[test]
fn a_model_of_claudes_is_not_left_to_codex() {
    let agents = "agents: {runners: {caf-reviewer: codex}, modelOverrides: {caf-reviewer: claude-haiku-4-5}}\n";
    assert!(with(&format!("{agents}{PRICED}"), KEY).unwrap_err().contains("agents.modelOverrides"));
}
