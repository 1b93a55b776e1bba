//! Rust and Go, whose own tools need little help.

use super::paths::{self, Folder};
use super::stack::{Language, Stack};
use crate::Files;

pub const GO_TEST: &str = "go test ./...";

pub fn cargo(folder: Folder) -> Option<Stack> {
    folder.has("Cargo.toml").then(|| Stack {
        installs: vec!["cargo fetch".into()],
        checks: vec![paths::in_dir(folder.dir, &cargo_test(folder.dir, folder.files))],
        tools: ["test", "check", "build", "clippy", "run"].map(|command| format!("cargo {command}")).into(),
        ..Stack::new(Language::Rust, folder.dir)
    })
}

/// Tests the whole workspace unless it sets `default-members`: the other members, such as fuzzers, often need more than
/// a plain toolchain.
pub fn cargo_test(dir: &str, files: &Files) -> String {
    let has_defaults = !Folder { dir, files }.toml("Cargo.toml")["workspace"]["default-members"].is_null();
    if has_defaults { "cargo test" } else { "cargo test --workspace" }.into()
}

/// One stack for each module, since `./...` does not reach into another module.
pub fn go(folder: Folder) -> Vec<Stack> {
    let used = go_entries(folder.text("go.work"), "use");
    let mut dirs: Vec<_> = used.iter().filter_map(|dir| paths::resolve(folder.dir, dir)).collect();
    dirs.retain(|dir| !paths::is_auxiliary(dir));
    if dirs.is_empty() {
        dirs.push(folder.dir.to_owned());
    }
    let is_vendored = |folder: Folder| folder.has("vendor/modules.txt");
    let stack = |module: Folder| {
        let has_dependencies = !go_entries(module.text("go.mod"), "require").is_empty();
        let downloads = has_dependencies && !is_vendored(module) && !is_vendored(folder);
        Stack {
            installs: downloads.then(|| "go mod download".into()).into_iter().collect(),
            checks: ["go vet ./...", GO_TEST].map(|command| paths::in_dir(module.dir, command)).into(),
            tools: ["test", "vet", "build", "run"].map(|command| format!("go {command}")).into(),
            ..Stack::new(Language::Go, module.dir)
        }
    };
    dirs.iter().map(|dir| Folder { dir, ..folder }).filter(|module| module.has("go.mod")).map(stack).collect()
}

/// The first word of each entry of a `directive` in `go.mod` or `go.work`, alone or in a block.
pub fn go_entries<'a>(text: &'a str, directive: &str) -> Vec<&'a str> {
    let (mut entries, mut is_in_block) = (Vec::new(), false);
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let words: Vec<_> = code.split([' ', '\t', '(', ')', '"']).filter(|word| !word.is_empty()).collect();
        if words.first() == Some(&directive) {
            entries.extend(words.get(1));
            is_in_block = code.contains('(');
        } else if is_in_block {
            entries.extend(words.first());
        }
        is_in_block &= !code.contains(')');
    }
    entries
}
