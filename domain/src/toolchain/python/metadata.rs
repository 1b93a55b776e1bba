//! A Python project's metadata, from `pyproject.toml`, `setup.cfg`, `setup.py` and `Pipfile`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::version;
use crate::toolchain::ini::Ini;
use crate::toolchain::paths::{Folder, entries, strings};

/// Requirements, by the name of their group or extra.
pub type Groups = BTreeMap<String, Vec<String>>;

pub struct Metadata<'a> {
    pub folder: Folder<'a>,
    pub pyproject: Value,
    setup_cfg: Ini<'a>,
    pipfile: Value,
}

impl<'a> Metadata<'a> {
    pub fn read(folder: Folder<'a>) -> Self {
        let setup_cfg = Ini::read(folder.text("setup.cfg"));
        Self { folder, pyproject: folder.toml("pyproject.toml"), setup_cfg, pipfile: folder.toml("Pipfile") }
    }

    pub fn tool(&self, name: &str) -> &Value {
        &self.pyproject["tool"][name]
    }

    /// Whether the folder is a Python project. A `pyproject.toml` with only a linter's settings does not count.
    pub fn is_project(&self) -> bool {
        let tables = ["project", "build-system", "dependency-groups"].map(|table| &self.pyproject[table]);
        tables.into_iter().chain([self.tool("poetry"), &self.tool("uv")["workspace"]]).any(Value::is_object)
            || ["setup.py", "Pipfile", "manage.py", "pytest.ini"].iter().any(|file| self.folder.has(file))
            || self.tool("pytest").is_object()
    }

    /// Whether it can be installed. An application often has a name and dependencies, but nothing to build.
    pub fn is_package(&self) -> bool {
        let poetry = self.tool("poetry");
        if self.tool("uv")["package"] == false || poetry["package-mode"] == false {
            return false;
        }
        let name = self.pyproject["project"]["name"].as_str().or(poetry["name"].as_str());
        let module = name.map(|name| normalized(name).replace('-', "_"));
        let has_module = module.is_some_and(|module| {
            let (folder, file) = (format!("{module}/"), format!("{module}.py"));
            self.folder
                .paths()
                .map(|path| path.trim_start_matches("src/"))
                .any(|it| it.starts_with(&folder) || it == file)
        });
        let build_system = &self.pyproject["build-system"];
        if build_system["build-backend"].as_str().is_some_and(|backend| backend.starts_with("poetry")) {
            return has_module || poetry["packages"].is_array();
        }
        let has_src = self.folder.paths().any(|path| path.starts_with("src/"));
        self.folder.has("setup.py") || build_system.is_object() || (has_module && has_src)
    }

    pub fn requires_python(&self) -> Option<&str> {
        static IN_SETUP: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"python_requires\s*=\s*["']([^"']+)"#).expect("the pattern is valid"));
        (self.pyproject["project"]["requires-python"].as_str())
            .or(self.tool("poetry")["dependencies"]["python"].as_str())
            .or(self.setup_cfg.lines("options", "python_requires").first().copied())
            .or_else(|| Some(IN_SETUP.captures(self.folder.text("setup.py"))?.get(1)?.as_str()))
    }

    /// The runtime dependencies.
    pub fn dependencies(&self) -> Vec<String> {
        let listed = strings(&self.pyproject["project"]["dependencies"]);
        let listed = listed.chain(self.setup_cfg.lines("options", "install_requires").iter().copied());
        listed.map(String::from).chain(from_table(&self.tool("poetry")["dependencies"])).collect()
    }

    /// The packages in `Pipfile`, which installing the project does not install.
    pub fn pipfile_packages(&self) -> Vec<String> {
        ["packages", "dev-packages"].iter().flat_map(|table| from_table(&self.pipfile[table])).collect()
    }

    /// The optional dependencies. For extras in `setup.py`, only the names that are among `expected` are found.
    pub fn extras(&self, expected: &[&str]) -> Groups {
        let tables = [
            &self.pyproject["project"]["optional-dependencies"],
            &self.tool("poetry")["extras"],
            &self.tool("flit")["metadata"]["requires-extra"],
        ];
        let mut extras: Groups = tables.into_iter().flat_map(lists).collect();
        let in_cfg = self.setup_cfg.section("options.extras_require");
        extras.extend(in_cfg.map(|(name, lines)| (name.into(), lines.iter().map(ToString::to_string).collect())));

        let setup =
            Some(self.folder.text("setup.py")).filter(|text| text.contains("extras_require")).unwrap_or_default();
        let setup = setup.replace('\'', "\"").replace(' ', "");
        let is_key =
            |name: &&&str| [format!("\"{name}\":"), format!("[\"{name}\"]=")].iter().any(|it| setup.contains(it));
        extras.extend(expected.iter().filter(is_key).map(|name| (name.to_string(), Vec::new())));
        extras
    }

    /// The standard `[dependency-groups]`, and uv's older form of the group `dev`.
    pub fn standard_groups(&self) -> Groups {
        let listed = || entries(&self.pyproject["dependency-groups"]);
        let table = listed().map(|(name, group)| (normalized(name), group)).collect();
        let mut groups: Groups = listed().map(|(name, _)| (name.to_owned(), with_includes(&table, name))).collect();
        add(&mut groups, "dev", strings(&self.tool("uv")["dev-dependencies"]).map(String::from).collect());
        groups
    }

    /// Poetry's groups, plus the standard ones, which Poetry also reads.
    pub fn poetry_groups(&self) -> Groups {
        let (mut groups, poetry) = (self.standard_groups(), self.tool("poetry"));
        for (name, group) in entries(&poetry["group"]) {
            add(&mut groups, name, from_table(&group["dependencies"]));
        }
        add(&mut groups, "dev", from_table(&poetry["dev-dependencies"]));
        groups
    }

    /// The groups of every tool.
    pub fn groups(&self) -> Groups {
        let mut groups = self.poetry_groups();
        for (name, requirements) in lists(&self.tool("pdm")["dev-dependencies"]) {
            add(&mut groups, &name, requirements);
        }
        for (name, environment) in entries(&self.tool("hatch")["envs"]) {
            let listed = strings(&environment["dependencies"]).chain(strings(&environment["extra-dependencies"]));
            let name = if name == "default" { "dev" } else { name.trim_start_matches("hatch-") };
            add(&mut groups, name, listed.map(String::from).collect());
        }
        let in_cfg = self.setup_cfg.lines("options", "tests_require").iter().map(ToString::to_string);
        add(&mut groups, "test", in_cfg.chain(tests_require(self.folder.text("setup.py"))).collect());
        groups
    }
}

/// The normalized name of the package that a requirement asks for.
pub fn package_name(requirement: &str) -> String {
    let is_address = requirement.starts_with(['-', '.'])
        || requirement.split([' ', '@']).next().is_some_and(|it| it.contains("://"));
    let end = requirement.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(requirement.len());
    if is_address { requirement.to_owned() } else { normalized(&requirement[..end]) }
}

fn normalized(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

fn add(groups: &mut Groups, name: &str, requirements: Vec<String>) {
    if !requirements.is_empty() {
        groups.entry(name.to_owned()).or_default().extend(requirements);
    }
}

fn lists(table: &Value) -> impl Iterator<Item = (String, Vec<String>)> {
    entries(table).map(|(name, list)| (name.to_owned(), strings(list).map(String::from).collect()))
}

/// A group's requirements, with those of the groups that it includes. `table` is keyed by normalized name. Each group
/// is visited once, so cycles are safe.
fn with_includes(table: &BTreeMap<String, &Value>, name: &str) -> Vec<String> {
    let (mut waiting, mut seen, mut requirements) = (vec![name], BTreeSet::new(), Vec::new());
    while let Some(name) = waiting.pop().map(normalized) {
        let Some(group) = table.get(&name).filter(|_| seen.insert(name)) else { continue };
        requirements.extend(strings(group).map(String::from));
        waiting.extend(group.as_array().into_iter().flatten().filter_map(|entry| entry["include-group"].as_str()));
    }
    requirements
}

/// From a table of Poetry or Pipenv, such as `pytest = "^7"`.
fn from_table(table: &Value) -> Vec<String> {
    let requirement = |(name, value): (&str, &Value)| {
        if let Some(path) = value["path"].as_str() {
            return format!("./{path}");
        }
        if let Some(url) = value["git"].as_str() {
            let revision = ["rev", "tag", "branch", "ref"].iter().find_map(|key| value[key].as_str());
            return format!("{name} @ git+{url}{}", revision.map(|it| format!("@{it}")).unwrap_or_default());
        }
        let extras = strings(&value["extras"]).collect::<Vec<_>>().join(",");
        let extras = if extras.is_empty() { extras } else { format!("[{extras}]") };
        let constraint = version::from_poetry(value.as_str().or(value["version"].as_str()).unwrap_or_default());
        let markers = value["markers"].as_str().map(|markers| format!("; {markers}")).unwrap_or_default();
        format!("{name}{extras}{constraint}{markers}")
    };
    entries(table).filter(|(name, _)| *name != "python").map(requirement).collect()
}

/// The strings of a literal `tests_require=[…]` in `setup.py`.
fn tests_require(setup: &str) -> Vec<String> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"tests_require\s*=\s*\[((?:\s|,|"[^"]*"|'[^']*')*)\]"#).expect("the pattern is valid")
    });
    let list = LIST.captures(setup).and_then(|captures| captures.get(1)).map_or("", |list| list.as_str());
    let items = shlex::split(list).unwrap_or_default();
    items.iter().map(|item| item.trim_matches(',').to_owned()).filter(|item| !item.is_empty()).collect()
}
