//! `caf.config.yaml` with its `.env`, and an agent's definition.

#[path = "../../adapters/src/claude/definition.rs"]
mod definition;

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use caf_domain::{Access, Agent, AgentCall, UniqueId, Usd};
use caf_orchestrator::load::{FILE_NAME, Role, load};
use serde_json::Value;
use tempfile::TempDir;

use crate::{SECRET, Target, as_on_windows, samples};

pub const TARGET: Target = Target { check, seeds };

/// Between the config and its `.env`.
const GAP: char = '\0';

static FOLDER: LazyLock<TempDir> =
    LazyLock::new(|| TempDir::new_in(concat!(env!("CARGO_MANIFEST_DIR"), "/../target")).expect("a folder"));

fn seeds() -> Vec<String> {
    // The examples' optional lines are switched on, and their prose is left out.
    let bare = |path, sign: char| {
        let lines = samples(path).concat();
        let is_setting =
            |line: &&str| line.trim_start().split_once(sign).is_some_and(|(name, _)| !name.contains([' ', '#']));
        let uncommented = lines.lines().map(|line| line.replacen("# ", "", 1)).collect::<Vec<_>>();
        let settings = uncommented.iter().map(String::as_str).filter(is_setting);
        settings.map(|line| format!("{}\n", line.split(" #").next().unwrap_or(line))).collect::<String>()
    };
    let dotenv = bare(".env.example", '=').replace("_FILE", "").replace("=\n", "='made-up-value-of-some-length'\n");
    let minimal = "projects:\n  shop:\n    ticketPrefix: SHOP\n    repoCloneUrl: https://git.example/acme/shop.git\n";
    let configs = [bare("caf.config.example.yaml", ':'), minimal.into()].map(|config| format!("{config}{GAP}{dotenv}"));
    let definitions = samples("domain/agents").into_iter().map(|text| text.chars().take(600).collect());
    configs.into_iter().chain([format!("{minimal}{GAP}")]).chain(definitions).collect()
}

fn check(text: &str) {
    let Some((config, dotenv)) = text.split_once(GAP) else { return check_definition(text) };
    // Such a variable names a file to read, which must not be the fuzzer's choice. And a problem may quote the input.
    if dotenv.contains("_FILE") || text.contains(SECRET) {
        return;
    }
    let problems = keys_with_problems(config, dotenv);
    if let (Some(config), Some(dotenv)) = (as_on_windows(config), as_on_windows(dotenv)) {
        assert_eq!(keys_with_problems(&config, &dotenv), problems, "line ends or a byte-order mark changed the result");
    }
}

/// Each problem has a hint, and none shows a credential. A config that passes hides its credentials.
fn keys_with_problems(config: &str, dotenv: &str) -> Vec<String> {
    let (file, token) = (FOLDER.path().join(FILE_NAME), format!("{SECRET}-from-the-environment"));
    fs::write(&file, config)
        .and_then(|()| fs::write(file.with_file_name(".env"), dotenv))
        .expect("the files can be written");
    let environment =
        BTreeMap::from(["GITHUB_TOKEN", "ANTHROPIC_API_KEY"].map(|name| (name.to_owned(), token.clone())));
    let problems = match load(&file, &environment, Role::Worker) {
        Ok(loaded) => {
            assert!(!format!("{loaded:?}").contains(&token) && loaded.config.redactor().finds_any(token.as_bytes()));
            loaded.warnings
        }
        Err(problems) => problems.0,
    };
    assert!(problems.iter().all(|problem| !problem.hint.is_empty() && !problem.to_string().contains(&token)));
    problems.into_iter().map(|problem| problem.key).collect()
}

/// The CLI needs a description and a prompt, and a restricted agent gets nothing that could lift its limits.
fn check_definition(markdown: &str) {
    let mut call = AgentCall::new(Agent::Validator, "", UniqueId::derive("any"), Usd(1), Duration::MAX);
    call.access = Access::Restricted { commands: Vec::new() };
    let json = definition::as_agents_json(&call, markdown);
    let agent = &serde_json::from_str::<Value>(&json).expect("it is JSON")[call.agent.name()];
    assert!(
        ["description", "prompt"].iter().all(|key| agent[key].as_str().is_some_and(|text| !text.is_empty())),
        "{json}"
    );
    assert!(["permissionMode", "hooks", "mcpServers", "skills"].iter().all(|key| agent[key].is_null()), "{json}");
    assert!(as_on_windows(markdown).is_none_or(|saved| definition::as_agents_json(&call, &saved) == json));
}
