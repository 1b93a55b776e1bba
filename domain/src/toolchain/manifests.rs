//! The files that say which packages a project needs, and what a change adds to them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::ini::Ini;
use super::node::Package;
use super::paths::{self, Folder, entries, strings};
use super::python::{self, Metadata};
use super::{formatters, is_listed, make, native};
use crate::{Files, Sources};

/// Manifests whose text is read.
const MANIFESTS: &str = "package.json pnpm-workspace.yaml .npmrc pyproject.toml setup.cfg setup.py tox.ini tox.toml \
                         Pipfile Cargo.toml go.mod go.work";
const UNREAD_MANIFESTS: &str = ".yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml deno.json deno.jsonc uv.toml \
                                constraints.txt environment.yml Gemfile pom.xml build.gradle build.gradle.kts \
                                settings.gradle settings.gradle.kts libs.versions.toml composer.json mix.exs \
                                pubspec.yaml Package.swift Directory.Packages.props packages.config vcpkg.json \
                                conanfile.txt conanfile.py";
const LOCK_FILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock \
                          uv.lock poetry.lock pdm.lock pylock.toml Pipfile.lock Cargo.lock go.sum go.work.sum \
                          Gemfile.lock composer.lock gradle.lockfile mix.lock pubspec.lock Package.resolved \
                          packages.lock.json";
const OTHER_INPUTS: &str = "lerna.json turbo.json .python-version runtests.py manage.py pytest.ini";

/// Whether detecting the toolchain needs this file's text. For other files, the path is enough.
pub fn is_input(path: &str) -> bool {
    let is_known =
        is_named(path, MANIFESTS) || is_named(path, OTHER_INPUTS) || make::FILES.contains(&paths::name(path));
    (is_known || python::list_purpose(path).is_some() || formatters::is_input(path))
        && !paths::is_vendored(paths::parent(path))
}

/// Whether this file decides which packages are installed.
pub fn is_manifest(path: &str) -> bool {
    let is_project_file = [".csproj", ".fsproj", ".gemspec"].iter().any(|ending| path.ends_with(ending));
    let is_known = is_named(path, MANIFESTS) || is_named(path, UNREAD_MANIFESTS) || is_project_file;
    let is_installed = path.split('/').any(|part| part == "node_modules");
    (is_known || python::list_purpose(path).is_some() || is_derived(path)) && !is_installed && !paths::is_fixture(path)
}

/// The dependencies that the change adds. For a changed manifest that cannot be parsed, its path is listed instead.
pub fn added_packages(sources: &Sources) -> Vec<String> {
    let mut added = BTreeSet::new();
    for path in sources.changed.iter().filter(|it| is_manifest(it) && !is_derived(it) && sources.change.has(it)) {
        let before = if sources.base.has(path) { packages(path, &sources.base) } else { Some(BTreeSet::new()) };
        match (before, packages(path, &sources.change)) {
            (Some(before), Some(after)) => added.extend(after.difference(&before).cloned()),
            _ if only_numbers_differ(path, sources) => {}
            _ => _ = added.insert(path.clone()),
        }
    }
    added.into_iter().collect()
}

fn is_named(path: &str, names: &str) -> bool {
    is_listed(names, paths::name(path))
}

/// Whether the file is generated from a manifest, like a lock file or a vendored package.
fn is_derived(path: &str) -> bool {
    is_named(path, LOCK_FILES) || path.starts_with("vendor/") || path.starts_with(".yarn/cache/")
}

fn only_numbers_differ(path: &str, sources: &Sources) -> bool {
    let without_numbers = |files: &Files| Some(files.text(path)?.replace(|c: char| c.is_ascii_digit() || c == '.', ""));
    without_numbers(&sources.base).is_some_and(|before| Some(before) == without_numbers(&sources.change))
}

/// The packages that a manifest lists. `None` for an unknown kind of manifest, or a malformed one.
fn packages(path: &str, files: &Files) -> Option<BTreeSet<String>> {
    let (text, name) = (files.text(path)?, paths::name(path));
    // Read the file in isolation, so that other manifests in its folder are not merged in.
    let alone = Files::from_iter([(name, text)]);
    let folder = Folder { dir: "", files: &alone };
    let toml = || Some(folder.toml(name)).filter(Value::is_object);
    let requirements: Vec<String> = match name {
        "package.json" => return Some(Package::read(folder)?.dependencies),
        "Cargo.toml" => return Some(crates(&toml()?)),
        "go.mod" => return Some(native::go_entries(text, "require").into_iter().map(String::from).collect()),
        "pyproject.toml" | "Pipfile" => toml().map(|_| requirements(&Metadata::read(folder)))?,
        "setup.cfg" => requirements(&Metadata::read(folder)),
        "tox.ini" => {
            Ini::read(text).all("deps").filter_map(|line| line.rsplit(": ").next()).map(String::from).collect()
        }
        _ => python::list_purpose(path).map(|_| text.lines().map(String::from).collect())?,
    };
    let requirements = requirements.iter().map(|line| line.trim()).filter(|line| !line.starts_with("--hash"));
    Some(requirements.map(python::package_name).filter(|name| !name.is_empty()).collect())
}

fn requirements(metadata: &Metadata) -> Vec<String> {
    let grouped = metadata.groups().into_values().chain(metadata.extras(&[]).into_values()).flatten();
    let others = [&metadata.pyproject["build-system"]["requires"], &metadata.tool("tox")["env_run_base"]["deps"]];
    let others = others.into_iter().flat_map(strings).map(String::from);
    grouped.chain(others).chain(metadata.dependencies()).chain(metadata.pipfile_packages()).collect()
}

fn crates(manifest: &Value) -> BTreeSet<String> {
    let sections = [manifest, &manifest["workspace"]].into_iter().chain(entries(&manifest["target"]).map(|(_, it)| it));
    let tables = sections.flat_map(|it| ["dependencies", "dev-dependencies", "build-dependencies"].map(|key| &it[key]));
    tables.flat_map(entries).map(|(name, entry)| entry["package"].as_str().unwrap_or(name).to_owned()).collect()
}
