//! The packages of a workspace.

use std::collections::BTreeSet;

use super::Package;
use crate::Files;
use crate::toolchain::paths::{self, Folder};

/// The folder of the workspace that `dir` is, or is a member of.
pub fn root<'a>(dir: &'a str, files: &Files) -> Option<&'a str> {
    paths::ancestors(dir).find(|root| {
        let globs = globs(Folder { dir: root, files });
        if *root == dir { !globs.is_empty() } else { position(&globs, &paths::relative(root, dir)).is_some() }
    })
}

/// The workspace's packages in the order listed, without the root.
pub fn members(root: Folder) -> Vec<Package> {
    let globs = globs(root);
    let dirs =
        root.paths().filter_map(|path| path.strip_suffix("/package.json")).filter(|dir| !paths::is_vendored(dir));
    let dirs: BTreeSet<_> = dirs.filter_map(|dir| Some((position(&globs, dir)?, paths::join(root.dir, dir)))).collect();
    dirs.iter().filter_map(|(_, dir)| Package::read(Folder { dir, ..root })).collect()
}

/// Each package after those that it depends on. A cycle is broken at its first package.
pub fn in_dependency_order(mut waiting: Vec<Package>) -> Vec<Package> {
    let mut names: BTreeSet<_> = waiting.iter().filter_map(|package| package.name.clone()).collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let ready = waiting.iter().position(|package| package.dependencies.is_disjoint(&names));
        let package = waiting.remove(ready.unwrap_or_default());
        names.remove(package.name.as_deref().unwrap_or_default());
        ordered.push(package);
    }
    ordered
}

/// The packages that `filters` select by name or by path from `dir`, or all if there are no filters. `None` if a filter
/// matches nothing, as happens with filters on dependencies or git history.
pub fn select(mut packages: Vec<Package>, filters: &[String], dir: &str) -> Option<Vec<Package>> {
    let picks = |filter: &str, package: &Package| {
        let name = package.name.as_deref().unwrap_or_default();
        let is_named = glob::Pattern::new(filter).is_ok_and(|it| it.matches(name) || it.matches(paths::name(name)));
        let path = paths::resolve(dir, filter.trim_matches(['{', '}']));
        is_named || path.is_some_and(|path| paths::matches(&path, &package.dir) || path == paths::parent(&package.dir))
    };
    let (excluding, including): (Vec<_>, Vec<_>) = filters.iter().partition(|filter| filter.starts_with('!'));
    if !filters.iter().all(|filter| packages.iter().any(|package| picks(filter.trim_start_matches('!'), package))) {
        return None;
    }
    packages.retain(|package| including.is_empty() || including.iter().any(|filter| picks(filter, package)));
    packages.retain(|package| !excluding.iter().any(|filter| picks(&filter[1..], package)));
    Some(packages)
}

/// The index of the first glob that matches `dir`, unless a `!` glob excludes it.
fn position(globs: &[String], dir: &str) -> Option<usize> {
    let takes = |glob: &str| paths::matches(glob.trim_start_matches("./").trim_end_matches('/'), dir);
    let leaves_out = |glob: &str| takes(glob) || takes(glob.trim_end_matches("/**"));
    let is_left_out = globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(leaves_out);
    globs.iter().position(|glob| takes(glob)).filter(|_| !is_left_out)
}

fn globs(root: Folder) -> Vec<String> {
    let (package, lerna) = (root.json("package.json"), root.json("lerna.json"));
    let lists = [&package["workspaces"], &package["workspaces"]["packages"], &lerna["packages"]];
    let listed = lists.into_iter().flat_map(paths::strings);
    pnpm_globs(root.text("pnpm-workspace.yaml")).chain(listed).map(String::from).collect()
}

/// The list under `packages:`, written with dashes or in brackets.
fn pnpm_globs(yaml: &str) -> impl Iterator<Item = &str> {
    let mut lines = yaml.lines().skip_while(|line| !line.starts_with("packages:"));
    let first = lines.next().and_then(|line| line.strip_prefix("packages:"));
    let lines = first.into_iter().chain(lines.take_while(|line| !line.starts_with(char::is_alphabetic)));
    let items = lines.flat_map(|line| line.split('#').next().unwrap_or_default().split(','));
    items.map(|item| item.trim_matches([' ', '-', '[', ']', '"', '\''])).filter(|item| !item.is_empty())
}
