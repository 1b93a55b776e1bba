use caf_domain::change::{Change, is_test_path, is_test_settings};
use caf_domain::{FileEdit, Layout};

use super::{GONE, sources};
use crate::check;

fn paths(layout: &Layout) -> Vec<&str> {
    layout.edits.keys().map(String::as_str).collect()
}

fn written(layout: Layout) -> String {
    match layout.edits.into_values().next() {
        Some(FileEdit::Write(text)) => text,
        Some(FileEdit::FromOtherSide) => "whole".into(),
        None => "same".into(),
    }
}

/// The file as it is for proof, and as it is for finding regressions.
fn both(path: &str, base: &str, change: &str) -> [String; 2] {
    let sources = sources(&[(path, base)], &[(path, change)]);
    let change = Change::of(&sources);
    [change.tests_on_base(&[]), change.base_tests_on_change(&[])].map(written)
}

fn check_all(read: fn(&str) -> bool, yes: &str, no: &str) {
    let cases = [(yes, true), (no, false)].map(|(paths, is)| paths.split_whitespace().map(move |path| (path, is)));
    check(read, &cases.into_iter().flatten().collect::<Vec<_>>());
}

#[test]
fn test_paths() {
    check_all(
        is_test_path,
        "test.js src/a.test.tsx a.spec.ts app.e2e-spec.ts src/__mocks__/fs.js src/setupTests.ts a.test-d.ts \
         src/snapshots/a.snap shop/test_a.py conftest.py shop/tests.py src/a/tests.rs tests/suite/x.rs a_test.go \
         pkg/testdata/in.txt mock_store.go src/test/java/A.java a_spec.rb PriceTest.php test_a.c test.sh",
        "src/latest.js contest.py Contest.java src/main/java/ABTest.java src/main/java/x/spec/A.java api_spec.go \
         test.go src/spec.rs src/mock.js src/testing.py .github/workflows/test.yml requirements-test.txt docs/test.md",
    );
}

#[test]
fn settings_paths() {
    check_all(
        is_test_settings,
        "jest.config.ts web/vitest.unit.config.mts .mocharc.yml pytest.ini tox.ini .eslintrc eslint.config.mjs \
         .prettierignore biome.jsonc ruff.toml clippy.toml .golangci.yml tsconfig.build.json .nycrc .coveragerc",
        "package.json pyproject.toml vite.config.ts src/tsconfig.ts src/config.js jest.js",
    );
}

#[test]
fn each_side_gets_the_others_tests_and_none_of_its_code() {
    let sources = sources(
        &[("price.js", "a"), ("test/old.js", "a"), ("test/gone.js", "a"), (".eslintrc", "a"), ("check.sh", "a")],
        &[
            ("price.js", "b"),
            ("free.js", "b"),
            ("doctested.py", "b"),
            ("src/free.rs", "fn free() {}"),
            ("test/old.js", "b"),
            ("test/gone.js", GONE),
            ("test/new.js", "b"),
            ("jest.config.js", "b"),
            (".eslintrc", "b"),
            ("check.sh", "b"),
            ("packages/new/package.json", "{}"),
            ("packages/new/tsconfig.json", "{}"),
        ],
    );
    let change = Change::of(&sources);
    let named = ["price.js", "doctested.py", "src/free.rs"].map(String::from);
    let scripts = ["check.sh", "unchanged.sh"].map(String::from);
    assert_eq!(
        paths(&change.tests_on_base(&named)),
        ["doctested.py", "jest.config.js", "test/gone.js", "test/new.js", "test/old.js"]
    );
    assert_eq!(
        paths(&change.base_tests_on_change(&scripts)),
        [".eslintrc", "check.sh", "jest.config.js", "test/gone.js", "test/new.js", "test/old.js"]
    );
    assert_eq!(
        change.changed_settings(&scripts),
        [".eslintrc", "check.sh", "jest.config.js", "packages/new/tsconfig.json"]
    );
}

#[test]
fn package_json_keeps_its_order_and_format() {
    let file = |version: u8, rest: &str| {
        format!(
            "{{\r\n  \"version\": \"{version}\",\r\n  \"exports\": {{ \"types\": \"a\", \"default\": \"b\" }}{rest}\r\n}}\r\n"
        )
    };
    let (jest, xo) = (",\r\n  \"jest\": { \"roots\": [\"a,}\"] }", ",\r\n  \"xo\": {}");
    let change = format!("\u{feff}{}", file(2, &format!("{jest}{xo}")));
    assert_eq!(both("package.json", &file(1, ""), &change), [file(1, jest), file(2, "")]);
    assert_eq!(both("package.json", &file(1, xo), &file(2, "")), ["same".into(), file(2, xo)]);
    assert_eq!(both("package.json", &file(1, jest), &file(2, &jest.replace(' ', ""))), ["same", "same"]);
}

#[test]
fn sections_are_spliced() {
    let pyproject = |version: u8, options: &str, rules: &str| {
        format!(
            "[project]\nversion = '{version}'\nnote = '''\n[tool.pytest]\n'''\n\n[tool.pytest.ini_options] # ours\n\
             addopts = [\n  ['{options}']\n]\n\n[tool.ruff.lint]\nignore = ['{rules}']\n"
        )
    };
    assert_eq!(
        both("pyproject.toml", &pyproject(1, "-q", "E1"), &pyproject(2, "-k new", "ALL")),
        [pyproject(1, "-k new", "E1"), pyproject(2, "-q", "E1")]
    );
    assert_eq!(
        both("setup.cfg", "[metadata]\nv = 1\n[mypy-a.*]\nx = 1", "[metadata]\nv = 2\n[tool:pytest]\ny = 1\n"),
        ["[metadata]\nv = 1\n[mypy-a.*]\nx = 1\n[tool:pytest]\ny = 1\n", "[metadata]\nv = 2\n[mypy-a.*]\nx = 1\n"]
    );
}

#[test]
fn settings_that_cannot_be_spliced_are_not_missed() {
    assert_eq!(both("pyproject.toml", "[tool]\n", "[tool]\npytest.ini_options.addopts = '-k new'\n"), ["whole"; 2]);
    let vite = |base: &str, test: &str| format!("export default {{ base: '{base}', test: {{ {test} }} }}");
    assert_eq!(both("vite.config.ts", &vite("/", ""), &vite("/", "environment: 'jsdom'")), ["whole"; 2]);
    assert_eq!(both("vite.config.ts", &vite("/", ""), &vite("/shop", "")), ["same"; 2]);
}

#[test]
fn a_cargo_test_target_comes_and_goes_with_its_file() {
    let target = "[[test]]\nname = \"free\"\npath = \"checks/free.rs\"\n";
    let sources = sources(
        &[("Cargo.toml", "[package]\nversion = \"1\"\n")],
        &[("Cargo.toml", &format!("[package]\nversion = \"2\"\n{target}")), ("checks/free.rs", "fn main() {}")],
    );
    let change = Change::of(&sources);
    let layouts = [change.tests_on_base(&[]), change.base_tests_on_change(&[])];
    assert_eq!(layouts.each_ref().map(paths), [["Cargo.toml", "checks/free.rs"]; 2]);
    assert_eq!(
        layouts.map(written),
        [&format!("[package]\nversion = \"1\"\n{target}"), "[package]\nversion = \"2\"\n"]
    );
}
