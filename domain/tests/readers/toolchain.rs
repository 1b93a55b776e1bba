//! The cases are in `toolchain/*.txt`. In them `=== title` starts a project and `--- path` one of its files. A path in
//! parentheses is a setting instead, with one value on each line.

use std::time::Duration;

use caf_domain::toolchain::{self, CheckStep, StepKind, Toolchain};
use caf_domain::{CommandEnd, CommandRun, Files, Project, Python, Sources, Tools};
use proptest::prelude::*;

use crate::{check, seeded};

const CASES: [(&str, &str); 4] = [
    ("node", include_str!("toolchain/node.txt")),
    ("python", include_str!("toolchain/python.txt")),
    ("others", include_str!("toolchain/others.txt")),
    ("steps", include_str!("toolchain/steps.txt")),
];

fn files(text: &str) -> Files {
    text.split("--- ").skip(1).map(|file| file.split_once('\n').unwrap_or((file, ""))).collect()
}

fn setting(files: &Files, name: &str) -> Option<Vec<String>> {
    Some(files.text(&format!("({name})"))?.lines().map(String::from).collect())
}

fn toolchain(files: &Files) -> Toolchain {
    let mut project = Project::new("ABC".parse().unwrap(), "acme/shop".parse().unwrap(), "", "main");
    project.setup = setting(files, "setup").map(|lines| lines.concat());
    project.checks = setting(files, "checks").unwrap_or_default();
    project.test_runners = setting(files, "runners");
    let pythons = [("python3", 11), ("python3.13", 13), ("python3.9", 9)];
    let tools = Tools {
        fingerprint: 0,
        programs: setting(files, "programs").into_iter().flatten().collect(),
        pythons: pythons.map(|(program, minor)| Python { version: [3, minor, 2], program: program.into() }).into(),
    };
    Toolchain::of(&project, files, &tools)
}

/// With the command as it was written, since what a runner adds to it has tests of its own.
fn show_step(step: &CheckStep) -> String {
    let (kind, script) = match &step.kind {
        StepKind::Tests(suite) => (suite.runner(), {
            let mut plain = step.clone();
            plain.kind = StepKind::Other;
            plain.script(None)
        }),
        StepKind::Lint => ("lint", step.script(None)),
        StepKind::Other => ("other", step.script(None)),
    };
    let place = if step.dir.is_empty() { String::new() } else { format!(" in {}", step.dir) };
    let executed: String = step.program_files().iter().map(|file| format!(", executes {file}")).collect();
    format!("  [{kind}{place}{executed}]\n    {}\n", script.replace('\n', "\n    "))
}

fn show(case: &str) -> String {
    let files = files(case);
    let toolchain = toolchain(&files);
    let steps = |steps: &[CheckStep]| steps.iter().map(show_step).collect::<String>();
    if let Some(commands) = setting(&files, "commands") {
        return commands.iter().map(|it| format!("$ {it}\n{}", steps(&toolchain.steps_of(it, &files)))).collect();
    }
    let mut text: String =
        toolchain.setup.iter().map(|it| format!("set-up: {}\n", it.replace(" && ", " &&\n  "))).collect();
    text.extend(toolchain.checks.iter().map(|check| format!("check: {}\n{}", check.command, steps(&check.steps))));
    let is_spare = |step: &&CheckStep| !toolchain.checks.iter().any(|check| check.steps.contains(step));
    text.extend(toolchain.runners.iter().filter(is_spare).map(|step| format!("runner:\n{}", show_step(step))));
    text.extend(toolchain.reports.iter().map(|glob| format!("report: {glob}\n")));
    let allowed: Vec<_> = toolchain.allowed_commands.iter().filter_map(|pattern| pattern.strip_suffix(" *")).collect();
    text + &format!("allowed: {}\n", allowed.join(", "))
}

fn cases(text: &str) -> impl Iterator<Item = &str> {
    text.split("=== ").skip(1)
}

#[test]
fn projects() {
    for (name, text) in CASES {
        let shown = cases(text).map(|case| format!("=== {}\n{}", case.lines().next().unwrap(), show(case)));
        insta::assert_snapshot!(name, shown.collect::<Vec<_>>().join("\n"));
    }
}

#[test]
fn windows_files_read_alike() {
    for case in CASES.iter().flat_map(|(_, text)| cases(text)) {
        let plain = files(case);
        let windows = plain.texts.iter().map(|(path, text)| (path, format!("\u{feff}{}", text.replace('\n', "\r\n"))));
        assert_eq!(toolchain(&windows.collect()), toolchain(&plain), "{case}");
    }
}

#[test]
fn steps_do_not_change_with_the_version() {
    let case = cases(CASES[0].1).next().unwrap();
    assert_eq!(toolchain(&files(case)), toolchain(&files(&case.replace("1.0.0", "2.0.0"))));
}

#[test]
fn a_criterion_finds_what_the_set_up_installs() {
    let python_and_node = "--- setup.py\n--- test_a.py\n--- $web/package.json\n{\"scripts\": {\"test\": \"ava\"}}\n\
                           --- $web/yarn.lock";
    let with_path = "export PATH=\"$PWD/.venv/bin:$PWD/\\$web/node_modules/.bin:$PATH\"\na || b";
    check(|case| toolchain(&files(case)).script("a || b"), &[(python_and_node, with_path), ("--- go.mod", "a || b")]);
}

#[test]
fn runner_entries() {
    let known = ["cargo", "go", "pytest", "unittest", "django", "TZ=UTC vitest -c unit.ts", "node --test"];
    check(toolchain::is_runner, &known.map(|entry| (entry, true)));
    check(toolchain::is_runner, &["", "node", "rspec", "jest || true", "tsc && jest"].map(|entry| (entry, false)));
}

#[test]
fn inputs_and_manifests() {
    check(
        |path| (toolchain::is_input(path), toolchain::is_manifest(path)),
        &[
            ("web/package.json", (true, true)),
            ("requirements/test.txt", (true, true)),
            ("dev-requirements.txt", (true, true)),
            ("Makefile", (true, false)),
            (".prettierignore", (true, false)),
            ("tests/fixtures/a/package.json", (true, false)),
            ("uv.lock", (false, true)),
            ("pom.xml", (false, true)),
            ("vendor/a/go.mod", (false, true)),
            ("node_modules/a/package.json", (false, false)),
            ("notes.txt", (false, false)),
        ],
    );
}

#[test]
fn added_packages() {
    let added = |case: &str| {
        let [path, base, change] = case.split(" | ").collect::<Vec<_>>()[..] else { panic!("{case}") };
        let [base, change] = [base, change].map(|text| Files::from_iter([(path, text)]));
        toolchain::added_packages(&Sources { base, change, changed: [path.into()].into() }).join(" ")
    };
    check(
        added,
        &[
            (r#"package.json | {"dependencies": {"a": "1"}} | {"devDependencies": {"a": "2", "b": "1"}}"#, "b"),
            (r#"package.json | {"version": "1"} | {"version": "2"}"#, ""),
            ("package.json | {} | {broken", "package.json"),
            ("yarn.lock | a | b", ""),
            ("requirements.txt | A_b==1 | a-b==2 \\\n  --hash=sha256:0\n# c\nd[e]>1", "d"),
            ("pyproject.toml | project.dependencies = ['a'] | dependency-groups.x = ['a>1', 'b']", "b"),
            ("tox.ini | [testenv]\ndeps = a | [testenv]\ndeps =\n  a>1\n  py311: b", "b"),
            ("a/Cargo.toml | dependencies.a = '1' | target.x.dev-dependencies = { a = '2', b = '1' }", "b"),
            ("go.mod | require a v1 | require (\n\ta v2\n\tb v1 // indirect\n)", "b"),
            ("setup.py | version='1.9' | version='1.10.0'", ""),
            ("Gemfile | gem 'a' | gem 'b'", "Gemfile"),
        ],
    );
}

#[test]
fn missing_tools() {
    let missing = |code, tail: &str| {
        let run =
            CommandRun { end: CommandEnd::Exited(code), tail: tail.into(), found_all: true, took: Duration::ZERO };
        toolchain::missing_tool(&run)
    };
    let tails = [
        "sh: 1: pnpm: not found",
        "./check.sh: line 3: shellcheck: command not found",
        "sh: cargo: not found",
        "/bin/sh: 2: .venv/bin/python: not found",
        "/usr/bin/env: ‘node’: No such file or directory",
        "make: go: No such file or directory\nmake: *** [Makefile:2: test] Error 127",
        "npm error spawn git ENOENT",
        "/usr/bin/python3: No module named pytest",
        "error: no such command: `clippy`",
        "error: 'cargo-fmt' is not installed for the toolchain 'stable'",
        "No installed Python fits >=3.14",
        "The virtual environment was not created successfully because ensurepip is not\navailable.",
    ];
    let shown = tails.map(|tail| missing(1, tail).map(|tool| format!("{}: {}", tool.name, tool.cure)).expect(tail));
    insta::assert_snapshot!(shown.join("\n"));

    assert_eq!(missing(0, tails[0]), None);
    let printed_by_a_test = format!("{}{}", tails[0], "\nok".repeat(20));
    for tail in ["ModuleNotFoundError: No module named 'shop'", "Error: user: not found", &printed_by_a_test] {
        assert_eq!(missing(1, tail), None, "{tail}");
    }
}

#[test]
fn formatter_advice() {
    let advice = |case: &str| {
        let package = format!("--- package.json\n{{\"scripts\": {{\"a\": \"{}", case.replacen('\n', "\"}}\n", 1));
        let advice = toolchain::formatter_advice(&files(&package)).concat();
        advice.split_once("`.caf/`: ").map(|(_, cure)| cure.to_owned()).unwrap_or_default()
    };
    let prettier = "add the line `.caf/` to `.prettierignore`.";
    check(
        advice,
        &[
            ("tsc && prettier --check .\n", prettier),
            ("prettier -c '**/*.{ts,md}'\n", prettier),
            ("oxfmt --check\n", prettier),
            ("true\n--- .prettierrc", prettier),
            ("prettier --check src '*.md' '**/*.ts'\n--- .prettierrc", ""),
            ("prettier --check .\n--- .prettierignore\n/.caf", ""),
            ("prettier --check .\n--- .prettierignore\n*.md\n*.json", ""),
            ("prettier --check .\n--- .prettierignore\n# .caf\n*.md", prettier),
            ("biome lint .\n--- biome.json", ""),
            ("biome ci\n--- biome.jsonc", r#"set `files.includes` to `["**", "!.caf"]` in `biome.jsonc`."#),
            ("biome ci\n--- biome.json\n{\"files\": {\"includes\": [\"src/**\"]}}", ""),
            ("dprint check\n", r#"add `".caf"` to `excludes` in `dprint.json`."#),
            ("deno fmt --check\n", r#"add `".caf"` to `fmt.exclude` in `deno.json`."#),
            ("markdownlint .\n", ""),
            ("markdownlint --dot .\n", "add the line `.caf/` to `.markdownlintignore`."),
            ("markdownlint-cli2 '**/*.md'\n", r#"add `".caf/**"` to `ignores` in `.markdownlint-cli2.jsonc`."#),
        ],
    );
}

#[test]
fn scripts_that_multiply_stay_one_step() {
    let scripts = (0..11).map(|n| format!(r#""s{n}": "{}""#, format!("npm run s{};", n + 1).repeat(9)));
    let package = format!(r#"{{"scripts": {{{}}}}}"#, scripts.collect::<Vec<_>>().join(","));
    assert_eq!(Toolchain::default().steps_of("npm run s0", &Files::from_iter([("package.json", package)])).len(), 1);
}

fn noise() -> impl Strategy<Value = String> {
    let pieces = "&& || ; | & ( ) { } [ ] ' \" ` $( ${ $ \\ # < > = : , * ! - -- .. é \n \t cd export npm run test \
                  make -C pnpm --filter yarn workspaces turbo run-s nyc jest dprint fmt cargo 99999999999999999999";
    let pieces: Vec<_> = pieces.split(' ').flat_map(|piece| [piece.to_owned(), format!(" {piece} ")]).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_panics(noise in noise(), place: prop::sample::Index) {
        for case in CASES.iter().flat_map(|(_, text)| cases(text)) {
            let mut damaged = case.to_owned();
            damaged.insert_str(case.floor_char_boundary(place.index(case.len())), &noise);
            let (base, change) = (files(case), files(&damaged));
            let steps = toolchain(&change).steps_of(&noise, &change);
            prop_assert!(!steps.iter().map(show_step).collect::<String>().is_empty());
            toolchain::formatter_advice(&change);
            toolchain::added_packages(&Sources { changed: change.paths.clone(), base, change });
        }
    }
}
