//! What of an earlier set-up a tree may start from.

use caf_domain::toolchain::{Reuse, Toolchain};
use caf_domain::{Files, Project, Tools};

const PLAIN: &str = r#"{"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}"#;
const WITH_SCRIPT: &str = r#"{"dependencies": {"a": "1"}, "scripts": {"prepare": "tsc", "postinstall": "gen"}}"#;

fn reuse(files: &[(&str, &str)], hook: Option<&str>, inputs: &[&str]) -> Reuse {
    let mut project = Project::new("ABC".parse().unwrap(), "acme/shop".parse().unwrap(), "", "main");
    (project.setup, project.setup_inputs) = (hook.map(Into::into), inputs.iter().map(ToString::to_string).collect());
    let (files, tools) = (Files::from_iter(files.iter().copied()), Tools::default());
    Reuse::of(&project, &files, &tools, &Toolchain::of(&project, &files, &tools).setup.unwrap())
}

/// `None` if nothing is reused, and otherwise what still runs.
fn afterwards(files: &[(&str, &str)], hook: Option<&str>) -> Option<String> {
    let reuse = reuse(files, hook, &[]);
    reuse.installed.map(|_| reuse.afterwards.unwrap_or_default())
}

#[test]
fn a_projects_own_scripts_and_hook_run_for_each_tree() {
    assert_eq!(afterwards(&[("package.json", PLAIN)], None).unwrap(), "");
    assert_eq!(afterwards(&[("package.json", WITH_SCRIPT)], None).unwrap(), "npm run postinstall && npm run prepare");
    assert_eq!(afterwards(&[("package.json", PLAIN)], Some("pnpm i && make")).unwrap(), "pnpm i && make");
    let python = afterwards(&[("pyproject.toml", "[project]\nname = 'a'\n[build-system]")], None).unwrap();
    assert!(python.contains("-e .") && !python.contains("-m venv"), "{python}");
}

#[test]
fn packages_that_could_hold_another_trees_code_are_not_reused() {
    let workspace = r#"{"workspaces": ["a"]}"#;
    for files in [
        &[("package.json", r#"{"dependencies": {"a": "file:./a"}}"#)][..],
        &[("package.json", r#"{"dependencies": {"a": "./a"}}"#)],
        &[("package.json", PLAIN), ("binding.gyp", "")],
        &[("package.json", r#"{"dependencies": {"a": "1"}, "scripts": {"prepare": "cp -r a node_modules"}}"#)],
        &[("pyproject.toml", "[tool.poetry.dependencies]\nlib = { path = 'lib' }")],
        &[("package.json", workspace), ("a/package.json", WITH_SCRIPT)],
        &[("package.json", PLAIN), (".yarnrc.yml", ""), ("yarn.lock", "")],
    ] {
        assert_eq!(afterwards(files, None), None, "{files:?}");
    }
    assert_eq!(afterwards(&[("package.json", WITH_SCRIPT)], Some("yarn")), None);
    assert_eq!(afterwards(&[("package.json", PLAIN)], Some("cd . && npm ci")), None);
}

#[test]
fn a_whole_set_up_depends_on_its_inputs_and_on_manifests() {
    let Reuse { installed, afterwards, .. } = reuse(&[], Some("make"), &["./proto/", "*.mk"]);
    let paths = ["proto/a/b.proto", "rules.mk", "web/yarn.lock", "src/rules.mk", "protocol.md"];
    let depends = paths.map(|path| installed.as_ref().unwrap().depends_on(path));
    assert_eq!((depends, afterwards), ([true, true, true, false, false], None));
}

#[test]
fn packages_depend_on_the_scripts_that_install_them() {
    let package = r#"{"dependencies": {"a": "1"}, "scripts": {"postinstall": "node ./patch.js"}}"#;
    let installed = reuse(&[("package.json", package), ("patch.js", ""), ("a.js", "")], None, &[]).installed.unwrap();
    assert_eq!(["patch.js", "a.js"].map(|path| installed.depends_on(path)), [true, false]);
}

#[test]
fn a_build_cache_leaves_out_programs_and_what_the_projects_own_build_scripts_made() {
    let build = reuse(&[("Cargo.toml", "[package]\nname = 'my-app'")], None, &[]).build.unwrap();
    let parts = build.parts_of("target", |_| vec!["my-app-0f".into(), "my-1e".into()]);
    assert_eq!(parts[1..], ["target/debug/.fingerprint", "target/debug/deps", "target/debug/build/my-1e"]);
}
