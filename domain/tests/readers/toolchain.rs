use std::fs;
use std::process::Command;

use caf_domain::toolchain::{Toolchain, detect};

fn of(files: &[(&str, &str)]) -> Toolchain {
    detect(|name| files.iter().find(|(file, _)| *file == name).map(|(_, text)| (*text).to_owned()))
}

#[test]
fn commands() {
    let vitest = r#"{"scripts": {"lint": "eslint .", "test": "tsc && TZ=UTC vitest src --watch -c unit.ts"}}"#;
    let jest = r#"{"scripts": {"test": "react-scripts test"}, "devDependencies": {"jest": "30"}}"#;
    for (name, files) in [
        ("pnpm_vitest", &[("package.json", vitest), ("pnpm-lock.yaml", "")][..]),
        ("npm_jest_and_go", &[("package.json", jest), ("package-lock.json", ""), ("go.mod", "")]),
        ("python", &[("pyproject.toml", "[build-system]"), ("requirements-dev.txt", "")]),
    ] {
        let Toolchain { setup, checks, test_command, allowed_commands } = of(files);
        let (setup, test) = (setup.unwrap(), test_command.unwrap());
        insta::assert_snapshot!(name, format!("{setup}\n\n{checks:#?}\n\n{test}\n\n{allowed_commands:#?}"));
    }
}

#[test]
fn nothing_is_made_up() {
    for files in [&[][..], &[("package.json", "{broken")], &[("package.json", "{}"), ("yarn.lock", "")]] {
        assert_eq!(of(files), Toolchain::default());
    }
    let fresh = of(&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)]);
    assert_eq!((fresh.setup, fresh.checks), (None, vec![]));
    assert_eq!(of(&[("package.json", r#"{"scripts": {"test": "mocha"}}"#)]).test_command, None);
}

/// Runs the test command in a project made of `files`, for each file, test name and expected exit code.
fn run(files: &[(&str, &str)], cases: &[(&str, &str, i32)]) {
    let root = tempfile::tempdir().unwrap();
    for (file, text) in files {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let template = of(files).test_command.unwrap();
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    for (file, name, exit) in cases {
        let script = template.replace("{file}", &quoted(file)).replace("{name}", &quoted(name));
        let mut shell = Command::new("sh");
        let output = shell.args(["-c", &script]).current_dir(&root).env_remove("CARGO_TARGET_DIR").output().unwrap();
        assert_eq!(output.status.code(), Some(*exit), "{file}::{name}\n{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn node_runs_the_named_test() {
    let tests = r#"const { describe, test } = require("node:test");
        describe("sums", () => { test("it's $(1 + 1) [a]", () => {}); });
        test("holds", () => {});
        test("holds no more", () => { throw new Error("no"); });
        test("breaks", () => { throw new Error("no"); });
        test("is skipped", { skip: true }, () => {});"#;
    let passing = r#"require("node:test")("passes", () => {});"#;
    run(
        &[("package.json", r#"{"scripts": {"test": "node --test"}}"#), ("test/a b.js", tests), ("test/c.js", passing)],
        &[
            ("test/a b.js", "sums > it's $(1 + 1) [a]", 0),
            ("test/a b.js", "breaks", 1),
            ("test/a b.js", "holds", 0),
            ("test/a b.js", "", 1),
            ("test/a b.js", "is skipped", 127),
            ("test/a b.js", "made up", 127),
            ("test/c.js", "", 0),
            ("test/missing.js", "", 1),
            ("package.json", "", 127),
        ],
    );
}

#[test]
fn cargo_runs_the_named_test() {
    let tests = "#[test] fn holds() {} #[test] fn holds_no_more() { panic!() }";
    run(
        &[
            ("Cargo.toml", "package = { name = 'a', edition = '2021' }\nworkspace = { members = ['crates/b'] }"),
            ("src/lib.rs", "mod good; #[test] fn breaks() { panic!() }"),
            ("src/good.rs", "#[test] fn holds() {}"),
            ("crates/b/Cargo.toml", "package = { name = 'b', edition = '2021' }"),
            ("crates/b/src/lib.rs", ""),
            ("crates/b/tests/export.rs", tests),
        ],
        &[
            ("crates/b/tests/export.rs", "holds", 0),
            ("crates/b/tests/export.rs", "", 101),
            ("crates/b/tests/export.rs", "made_up", 127),
            ("src/good.rs", "", 0),
            ("src/lib.rs", "breaks", 101),
        ],
    );
}
