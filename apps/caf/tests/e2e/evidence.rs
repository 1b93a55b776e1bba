//! CAF's own checks, on real projects.

use std::env;
use std::path::PathBuf;

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::{TASKS, Turn};
use caf_fixtures::deployment::{Deployment, MODEL_KEY};
use caf_fixtures::process::{Ended, Running};
use caf_fixtures::repo::{git, write};

use crate::support::*;

pub const SPEC: &str = "Status: DRAFT\n\n## Acceptance Criteria\n- AC-1: It adds. Verify: automated test\n";

const NODE_TEST: &str =
    r#"require("node:test")("adds", () => require("node:assert").equal(require("../sum").add(1, 2), 3));"#;
const CARGO: &[(&str, &str)] = &[
    ("Cargo.toml", "[package]\nname = 'sum'\nversion = '1.0.0'\nedition = '2021'\n[lib]\ndoctest = false\n"),
    (".gitignore", "target\n"),
];

/// A project whose `add` subtracts.
struct Project {
    manifest: &'static [(&'static str, &'static str)],
    source: (&'static str, &'static str),
    test: (&'static str, &'static str),
}

#[test]
fn a_criterion_is_proven_in_a_node_project() {
    proves(&Project {
        manifest: &[("package.json", r#"{"name": "sum", "scripts": {"test": "node --test"}}"#)],
        source: ("sum.js", "exports.add = (a, b) => a - b;\n"),
        test: ("test/sum.test.js", NODE_TEST),
    });
}

#[test]
fn a_criterion_is_proven_in_a_cargo_project() {
    proves(&Project {
        manifest: CARGO,
        source: ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"),
        test: ("tests/sum.rs", "#[test] fn adds() { assert_eq!(sum::add(1, 2), 3) }"),
    });
}

#[test]
fn a_criterion_is_proven_by_a_test_inside_a_source_file() {
    let shop = shop();
    let source = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n";
    shop.repo.push("main", &[CARGO, &[("src/lib.rs", source)]].concat());
    let tests = "#[cfg(test)] mod tests { #[test] fn adds() { assert_eq!(super::add(1, 2), 3) } }";
    let work = format!("echo '{}{tests}' > src/lib.rs", source.replace("a - b", "a + b"));
    shop.agents.script(Planner, [Turn::plan_with(SPEC, TASKS)]);
    shop.agents.script(Backend, [naming("src/lib.rs::adds", &work)]);
    assert_says(&run_ticket(&shop, &[]).with_code(0).stdout, &["(1 proven by CAF)"]);
}

#[test]
fn the_commands_can_be_given_as_options() {
    let shop = shop();
    shop.repo.push("main", &[(".gitignore", "ready\n"), ("sum.js", "exports.add = (a, b) => a - b;\n")]);
    let work = format!("echo 'exports.add = (a, b) => a + b;' > sum.js; mkdir test; echo '{NODE_TEST}' > test/sum.js");
    shop.agents.script(Planner, [Turn::plan_with(SPEC, TASKS)]);
    shop.agents.script(Backend, [naming("test/sum.js::adds", &work)]);
    let options = ["--setup", "touch ready", "--check", "test -f ready", "--test-command", "node --test {file}"];
    let ended = run_ticket(&shop, &options).with_code(0);
    assert_says(&ended.stdout, &["(1 proven by CAF)", "**Project check: passed.** `test -f ready`"]);
    assert_says(&ended.stderr, &["Ran test -f ready on the base"]);
}

#[tokio::test]
async fn a_file_that_the_commit_lacks_proves_nothing() {
    let shop = shop();
    shop.repo.push("main", &[(".gitignore", "lib/\n")]);
    let spec = SPEC.replace("automated test", "command: `sh sum.sh` | expect: exit 0");
    shop.agents.script(Planner, [Turn::plan_with(&spec, TASKS)]);
    let ignored = "mkdir lib; echo true > lib/sum.sh; echo 'grep -q true lib/sum.sh' > sum.sh";
    shop.agents.script(Backend, [Turn::implement(ignored), Turn::implement("echo '!/lib/' >> .gitignore")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    assert_says(
        &shop.agents.calls_of(Backend)[1].prompt,
        &["lib/sum.sh: No such file", "without the files that git ignores"],
    );
    assert_eq!(shop.on_branch("lib/sum.sh").unwrap(), "true\n");
}

/// The implementer first claims success with the test alone, and mends the code only when it is sent back.
fn proves(&Project { manifest, source, test }: &Project) {
    let shop = shop();
    shop.repo.push("main", &[manifest, &[source]].concat());
    let claim = |work: String| naming(&format!("{}::adds", test.0), &work);
    let add_test = format!("mkdir -p $(dirname {0}) && echo '{1}' > {0}", test.0, test.1);
    let mend = format!("echo '{}' > {}", source.1.replace("a - b", "a + b"), source.0);
    shop.agents.script(Planner, [Turn::plan_with(SPEC, TASKS)]);
    shop.agents.script(Backend, [claim(add_test), claim(mend)]);

    let pull = run_ticket(&shop, &[]).with_code(0).stdout;
    assert_says(&pull, &["(1 proven by CAF)", "fails on the base, passes here"]);
    // The validator and the reviewer start together, in any order.
    let calls = [Planner, Backend, Validator, Reviewer].map(|agent| shop.agents.calls_of(agent).len());
    assert_eq!(calls, [1, 2, 1, 1]);
    assert_says(&shop.agents.calls_of(Backend)[1].prompt, &["adds", "-1"]);

    let clone = shop.repo.person();
    git(&clone, &["switch", "ai-agent/LOCAL-1"]);
    in_the_clone(&shop, &["verify", ".caf/tasks/LOCAL-1"]).with_code(0);
    write(&clone, source.0, source.1);
    assert_says(&in_the_clone(&shop, &["verify", ".caf/tasks/LOCAL-1"]).with_code(1).stdout, &["AC-1", "adds"]);
}

/// An implementer's turn that names `test` for the first criterion.
pub fn naming(test: &str, work: &str) -> Turn {
    let report = format!("Status: SUCCESS\n\n## Evidence\n- AC-1: automated-test — {test}\n");
    Turn::sh(work).writing("verify-report.md", &report)
}

pub fn run_ticket(shop: &Deployment, options: &[&str]) -> Ended {
    let (claude, host) = (shop.agents.command(), shop.agents.address());
    let run = ["run", "Make add add", "--claude", claude.to_str().unwrap(), "--allow-host", &host];
    in_the_clone(shop, &[&run, options].concat())
}

/// With the toolchains of whoever runs the tests.
fn in_the_clone(shop: &Deployment, arguments: &[&str]) -> Ended {
    let home = PathBuf::from(env::var_os("HOME").unwrap_or_default());
    let folder = |(name, usual)| (name, env::var_os(name).unwrap_or_else(|| home.join(usual).into()));
    let mut caf = shop.command(arguments);
    caf.envs([("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")].map(folder));
    Running::start(caf.current_dir(shop.repo.person()).env("ANTHROPIC_API_KEY", MODEL_KEY)).end()
}

#[test]
fn a_files_named_tests_share_their_runs_and_none_is_proven_by_its_neighbours_failure() {
    let shop = shop();
    let package = ("package.json", r#"{"name": "sum", "scripts": {"test": "node --test"}}"#);
    shop.repo.push("main", &[package, ("sum.js", "exports.add = (a, b) => a - b;\n")]);
    let tests = r#"const test = require("node:test"), {equal} = require("node:assert"), {add} = require("../sum");
        let isBusy = false;
        test("adds", () => { isBusy = true; equal(add(1, 2), 3); isBusy = false; });
        test("idles", () => equal(isBusy, false));"#;
    let work = format!("mkdir test; echo '{tests}' > test/sum.test.js; sed -i 's/a - b/a + b/' sum.js");
    let report = "Status: SUCCESS\n- AC-1: automated-test — test/sum.test.js::adds\n\
        - AC-2: automated-test — test/sum.test.js::idles\n";
    shop.agents.script(Planner, [Turn::plan_with(&format!("{SPEC}- AC-2: It idles. Verify: automated test\n"), TASKS)]);
    shop.agents.script(Backend, [Turn::sh(work).writing("verify-report.md", report)]);
    let ended = run_ticket(&shop, &[]).with_code(0);
    assert_says(&ended.stdout, &["(1 proven by CAF)", "**AC-1: proven.**"]);
    assert_eq!(ended.stderr.matches("Ran 2 named tests of test/sum.test.js on the").count(), 4, "{}", ended.stderr);
}
