//! npm and pnpm projects.

use serde_json::Value;

use super::{Runner, Stack, ignore};

const FILES: &str = "*.js|*.jsx|*.mjs|*.cjs|*.ts|*.tsx|*.mts|*.cts";

/// A regular expression for the test's whole name, behind any suites. Without a name, it matches every test.
const PATTERN: &str = r#""$(printf '%s\n' "$n" | sed 's/[][\\.*+?^$(){}|/]/\\&/g; s/..*/(^| )&$/; s/^$/./')""#;

/// Options of a test script that say how to load the code, and so are needed for one test too.
const LOADERS: [&str; 9] =
    ["--import", "--require", "-r", "--loader", "--env-file", "--config", "-c", "--environment", "--env"];

pub fn detect(read: &impl Fn(&str) -> Option<String>) -> Option<Stack> {
    let package: Value = serde_json::from_str(read("package.json")?.trim_start_matches('\u{feff}')).ok()?;
    let manager = package["packageManager"].as_str().unwrap_or_default();
    let has_pnpm_lock = read("pnpm-lock.yaml").is_some();
    let is_pnpm = has_pnpm_lock || manager.starts_with("pnpm@");
    let has_dependencies = ["dependencies", "devDependencies", "workspaces"].iter().any(|key| match &package[key] {
        Value::Object(entries) => !entries.is_empty(),
        other => other.is_array(),
    });
    let install = if has_pnpm_lock {
        Some("pnpm install --frozen-lockfile")
    } else if is_pnpm {
        Some("pnpm install --no-lockfile")
    } else if read("package-lock.json").is_some() {
        Some("npm ci --no-audit --no-fund")
    } else if ["yarn.lock", "bun.lock"].iter().any(|lock| read(lock).is_some()) {
        // npm would install other versions than the project's.
        return None;
    } else {
        has_dependencies.then_some("npm install --no-package-lock --no-audit --no-fund")
    };

    let tool = if is_pnpm { "pnpm" } else { "npm" };
    let script = |name: &str| package["scripts"][name].as_str().filter(|text| !text.contains("no test specified"));
    let checks = ["lint", "typecheck", "type-check", "test"].into_iter().filter(|name| script(name).is_some());
    let mut tools = vec![format!("{tool} test"), format!("{tool} run")];
    let runner = runner(&package, script("test")).map(|(name, runner)| {
        tools.push(match name {
            "node" => "node --test".to_owned(),
            _ => format!("{} {name}", if is_pnpm { "pnpm exec" } else { "npx" }),
        });
        runner
    });
    Some(Stack {
        setup: install.map(|install| format!("{install} && {}", ignore("node_modules"))),
        checks: checks.map(|name| format!("{tool} run {name}")).collect(),
        runner,
        tools,
    })
}

/// The runner that the test script calls, or else the one that is installed, or else Node's own.
fn runner(package: &Value, script: Option<&str>) -> Option<(&'static str, Runner)> {
    let calls = script.unwrap_or_default().split(['&', ';', '|']).find_map(|command| {
        let words: Vec<_> = command.split_whitespace().collect();
        let calls =
            |name: &&str| words.contains(name) && (["vitest", "jest"].contains(name) || words.contains(&"--test"));
        Some((["vitest", "jest", "tsx", "node"].into_iter().find(calls)?, words))
    });
    let has = |name: &&str| ["dependencies", "devDependencies"].iter().any(|key| package[key].get(name).is_some());
    let installed = ["vitest", "jest"].into_iter().find(has).or(script.is_none().then_some("node"));
    let (name, words) = calls.or(installed.map(|name| (name, vec![name])))?;

    let (before, after) = words.split_at(words.iter().position(|word| *word == name)?);
    let is_whole = |word: &&&str| ['"', '\''].iter().all(|quote| word.matches(*quote).count() % 2 == 0);
    let variables = before.iter().filter(is_whole).filter(|word| word.contains('=') && !word.starts_with('-'));
    let options = after.windows(2).filter(|pair| {
        let option = pair[1].split('=').next().unwrap_or_default();
        LOADERS.contains(&pair[0]) || LOADERS.contains(&option) || option.starts_with("--experimental-")
    });
    let command: Vec<_> =
        variables.chain([&name]).chain(options.map(|pair| &pair[1]).filter(is_whole)).copied().collect();

    let (arguments, passed) = match name {
        "vitest" => (format!(r#"run "./$f" -t {PATTERN}"#), "/Tests .*[0-9] passed/"),
        "jest" => (format!(r#"--runTestsByPath "$f" -t {PATTERN}"#), "/^Tests:.*[0-9] passed/"),
        _ => (
            format!(r#"--test --test-reporter=tap --test-name-pattern={PATTERN} "$f""#),
            r#"/^ *ok / && !/# (SKIP|TODO)/ && (ENVIRON["n"] == "" || index($0, ENVIRON["n"]))"#,
        ),
    };
    let script = format!(r#"PATH="$PWD/node_modules/.bin:$PATH" NO_COLOR=1 {} {arguments}"#, command.join(" "));
    Some((name, Runner { files: FILES, script, passed }))
}
