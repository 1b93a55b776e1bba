//! The rules of `docs/architecture.md` that a machine can check.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each crate's dependencies, leaving out those of its tests.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--format-version=1", "--no-deps"]).current_dir(workspace()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let uses = |package: &Value| {
        package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev").map(name).collect()
    };
    metadata["packages"].as_array().unwrap().iter().map(|package| (name(package), uses(package))).collect()
}

#[test]
fn dependencies_point_one_way() {
    for (package, used) in dependencies() {
        let allowed: &[&str] = match package.as_str() {
            "caf-domain" => &[],
            "caf-ports" => &["caf-domain"],
            "caf-adapters" | "caf-worker" | "caf-server" | "caf-tui" => &["caf-domain", "caf-ports"],
            "caf-orchestrator" => &["caf-domain", "caf-ports", "caf-adapters", "caf-worker", "caf-server", "caf-tui"],
            "caf-fixtures" => continue,
            other => panic!("{other} has no place in the architecture yet"),
        };
        let wrong: Vec<_> =
            used.iter().filter(|name| name.starts_with("caf-") && !allowed.contains(&name.as_str())).collect();
        assert!(wrong.is_empty(), "{package} may not use {wrong:?}");
    }
}

#[test]
fn the_domain_does_no_io() {
    let pure = [
        "glob",
        "imagesize",
        "jiff",
        "pulldown-cmark",
        "quick-xml",
        "regex",
        "serde",
        "serde_json",
        "shlex",
        "similar",
        "textwrap",
        "toml",
    ];
    assert_eq!(Vec::from_iter(&dependencies()["caf-domain"]), pure);

    let mut paths = vec![workspace().join("domain/src")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        for banned in ["std::fs", "std::net", "std::process", "std::env", "std::thread", "::now()", "async fn"] {
            assert!(!source.contains(banned), "{} uses `{banned}`", path.display());
        }
    }
}

/// Each source file under this folder of `domain/src`, by its module path, such as `machine::stages::plan`.
fn modules(folder: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(workspace().join("domain/src").join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{folder}/{}", path.file_stem().unwrap().display());
        if path.is_dir() {
            found.extend(modules(&name));
        } else {
            found.insert(name.trim_end_matches("/mod").replace('/', "::"), fs::read_to_string(path).unwrap());
        }
    }
    found
}

#[test]
fn the_machine_has_no_import_cycle() {
    let sources = modules("machine");
    let imports = |module: &String| -> BTreeSet<String> {
        let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
        let line_imports = |line: &str| {
            let child = line.strip_prefix("mod ").map(|rest| (module.as_str(), rest));
            let sibling = line.strip_prefix("use super::").map(|rest| (parent, rest));
            let (from, rest) =
                child.or(sibling).or(line.strip_prefix("use crate::machine::").map(|it| ("machine", it)))?;
            let group = rest.strip_prefix('{').map_or(vec![rest], |group| group.split(", ").collect());
            let paths =
                group.into_iter().filter_map(|it| Some(format!("{from}::{}", it.split([':', ';', '}']).next()?)));
            // Anything but a module is an item of `from` itself.
            Some(paths.map(|path| if sources.contains_key(&path) { path } else { from.to_owned() }).collect::<Vec<_>>())
        };
        sources[module].lines().filter_map(line_imports).flatten().collect()
    };
    let mut left: BTreeMap<_, _> = sources.keys().map(|module| (module, imports(module))).collect();
    assert!(left[&"machine::run".to_owned()].contains("machine::publish"));
    while let Some((&leaf, _)) = left.iter().find(|(_, used)| used.iter().all(|used| !left.contains_key(used))) {
        left.remove(leaf);
    }
    assert!(left.is_empty(), "a cycle runs through some of {left:#?}");
}

#[test]
fn state_and_text_do_not_reach_into_the_machine() {
    for (folder, banned) in [("state", &["machine::", "text::"][..]), ("text", &["machine::"])] {
        for (module, source) in modules(folder) {
            assert!(!banned.iter().any(|path| source.contains(path)), "{module} uses one of {banned:?}");
        }
    }
}

#[test]
fn the_diagram_is_the_route_table() {
    let page = fs::read_to_string(workspace().join("docs/architecture.md")).unwrap();
    let block = format!("```mermaid\n{}```", caf_domain::diagram());
    assert!(page.contains(&block), "docs/architecture.md should hold:\n{block}");
}
