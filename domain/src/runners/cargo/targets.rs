//! Which of a package's targets a source file is part of, and as which module.

use toml::{Table, Value};

use crate::runners::arguments::{folder_of, inside, nearest, option, resolve};
use crate::runners::{TestFile, TestId};
use crate::shell::Word;

/// Each kind of target, the folder where cargo discovers them, and the setting that turns discovery off.
const KINDS: [(&str, &str, &str); 4] = [
    ("bin", "src/bin", "autobins"),
    ("test", "tests", "autotests"),
    ("example", "examples", "autoexamples"),
    ("bench", "benches", "autobenches"),
];

pub(super) struct Package<'a> {
    pub name: String,
    pub folder: &'a str,
    manifest: Table,
}

pub(super) struct Target {
    kind: &'static str,
    name: String,
    /// Its first source file, from the repository's root.
    pub root: String,
    needs_features: bool,
}

impl Target {
    pub fn is_library(&self) -> bool {
        self.kind == "lib"
    }

    pub fn option(&self) -> Word {
        if self.is_library() { Word::new("--lib") } else { option(&format!("--{}", self.kind), &self.name) }
    }
}

impl<'a> Package<'a> {
    pub fn of(file: &TestFile<'a>) -> Option<Self> {
        let (folder, text) = nearest("Cargo.toml", folder_of(file.path), file.files)?;
        let manifest: Table = text.parse().ok()?;
        Some(Self { name: manifest.get("package")?.get("name")?.as_str()?.to_owned(), folder, manifest })
    }

    /// The target whose root is `file`, or else the targets with the nearest roots. Narrowing those down would mean
    /// reading their `mod` lines.
    pub fn targets_with(&self, file: &TestFile) -> Vec<Target> {
        let mut targets = self.targets(file);
        targets.retain(|target| !module_paths(&target.root, file.path).is_empty());
        let nearness = |target: &Target| (target.root == file.path, folder_of(&target.root).len());
        let nearest = targets.iter().map(nearness).max();
        targets.retain(|target| Some(nearness(target)) == nearest);
        // Cargo runs nothing if it is asked for a target whose features are off.
        if targets.iter().any(|target| !target.needs_features) {
            targets.retain(|target| !target.needs_features);
        }
        targets
    }

    fn targets(&self, file: &TestFile) -> Vec<Target> {
        let text = |table: &Value, key: &str| Some(table.get(key)?.as_str()?.to_owned());
        let library = self.manifest.get("lib").and_then(|library| text(library, "path"));
        let root = resolve(self.folder, library.as_deref().unwrap_or("src/lib.rs"));
        let mut targets = vec![Target { kind: "lib", name: String::new(), root, needs_features: false }];
        for (kind, folder, setting) in KINDS {
            let found = self.found_in(folder, file);
            for table in self.manifest.get(kind).and_then(Value::as_array).into_iter().flatten() {
                let name = text(table, "name").unwrap_or_default();
                let usual = found.iter().find(|(found, _)| *found == name).map(|(_, root)| root.clone());
                let root = text(table, "path").map(|path| resolve(self.folder, &path)).or(usual).unwrap_or_default();
                targets.push(Target { kind, name, root, needs_features: table.get("required-features").is_some() });
            }
            if self.manifest["package"].get(setting).and_then(Value::as_bool) == Some(false) {
                continue;
            }
            for (name, root) in found {
                if !targets.iter().any(|known| known.root == root || (known.kind == kind && known.name == name)) {
                    targets.push(Target { kind, name, root, needs_features: false });
                }
            }
        }
        targets.retain(|target| file.files.has(&target.root));
        targets
    }

    /// The names and roots of the targets that cargo finds by itself.
    fn found_in(&self, folder: &str, file: &TestFile) -> Vec<(String, String)> {
        let main = (folder == "src/bin").then(|| (self.name.clone(), resolve(self.folder, "src/main.rs")));
        let folder = format!("{}/", resolve(self.folder, folder));
        let paths =
            file.files.paths.range(folder.clone()..).map_while(|path| Some((path.strip_prefix(&folder)?, path)));
        let found = paths.filter_map(|(rest, path)| {
            let name = rest.strip_suffix("/main.rs").or(rest.strip_suffix(".rs"))?;
            (!name.contains('/')).then(|| (name.to_owned(), path.clone()))
        });
        main.filter(|(_, root)| file.files.has(root)).into_iter().chain(found).collect()
    }
}

/// The modules that `file` may be in the target that starts at `root`.
pub(super) fn module_paths<'a>(root: &str, file: &'a str) -> Vec<Vec<&'a str>> {
    if root == file {
        return vec![Vec::new()];
    }
    // `tests/suite.rs` often names `tests/suite/x.rs` as its module `x`, with `#[path]`.
    let folders = [folder_of(root), root.trim_end_matches(".rs")];
    let stems = folders.into_iter().filter_map(|folder| inside(file, folder)?.strip_suffix(".rs"));
    stems.map(|stem| stem.strip_suffix("/mod").unwrap_or(stem).split('/').collect()).collect()
}

/// Whether `test` is in `file`'s module, and not in a submodule that has its own file.
pub(super) fn holds(file: &TestFile, test: &TestId) -> bool {
    let modules: Vec<_> = test.path.iter().rev().skip(1).rev().map(String::as_str).collect();
    let is_in_module = |module: &Vec<&str>| {
        test.path.is_empty()
            || modules.strip_prefix(module.as_slice()).is_some_and(|below| !has_own_file(below, file, test))
    };
    let is_in_target = || {
        Package::of(file)
            .is_some_and(|package| package.targets_with(file).iter().any(|target| target.root == test.unit))
    };
    module_paths(&test.unit, file.path).iter().any(is_in_module) && (test.unit == file.path || is_in_target())
}

/// Whether `test` is in a submodule with its own file. `below` is the module path from `file` to `test`.
fn has_own_file(below: &[&str], file: &TestFile, test: &TestId) -> bool {
    let stem = file.path.trim_end_matches(".rs");
    let is_root = test.unit == file.path;
    let folders = [stem, if is_root || stem.ends_with("/mod") { folder_of(file.path) } else { stem }];
    let text = file.files.text(file.path).unwrap_or_default();
    (1..=below.len()).any(|depth| {
        let module = below[..depth].join("/");
        let exists = |folder: &&str| {
            [".rs", "/mod.rs"].iter().any(|ending| file.files.has(&resolve(folder, &format!("{module}{ending}"))))
        };
        // A file of that name may belong to another target.
        folders.iter().any(exists) && !text.contains(&format!("mod {} {{", below[depth - 1]))
    })
}
