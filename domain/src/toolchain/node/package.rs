//! Reads `package.json`.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Files;
use crate::toolchain::paths::{self, Folder};

#[derive(Debug, Clone)]
pub struct Package {
    pub dir: String,
    pub name: Option<String>,
    /// Names and commands, in file order, which is the order in which `run-s lint:*` runs them.
    pub scripts: Vec<(String, String)>,
    /// The names of all dependencies, including dev, optional and peer ones.
    pub dependencies: BTreeSet<String>,
}

impl Package {
    pub fn read(folder: Folder) -> Option<Self> {
        let json = Some(folder.json("package.json")).filter(Value::is_object)?;
        let kinds = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
        let dependencies = kinds.iter().flat_map(|kind| paths::entries(&json[kind]));
        let manifest = serde_json::from_str::<Manifest>(folder.text("package.json")).unwrap_or_default();
        Some(Self {
            dir: folder.dir.to_owned(),
            name: json["name"].as_str().map(String::from),
            scripts: manifest.scripts.0,
            dependencies: dependencies.map(|(name, _)| name.to_owned()).collect(),
        })
    }

    /// The nearest package at or above `dir`, which is the one that a package manager would use.
    pub fn around(dir: &str, files: &Files) -> Option<Self> {
        Self::read(paths::ancestors(dir).map(|dir| Folder { dir, files }).find(|folder| folder.has("package.json"))?)
    }

    /// The command of the script `name`. If the name is duplicated, the last wins.
    pub fn script(&self, name: &str) -> Option<&str> {
        self.scripts.iter().rfind(|(key, _)| key == name).map(|(_, text)| text.as_str())
    }
}

#[derive(Default, Deserialize)]
struct Manifest {
    scripts: Scripts,
}

/// Deserialized by hand to keep the file's order, since `serde_json::Value` sorts keys.
#[derive(Default)]
struct Scripts(Vec<(String, String)>);

impl<'de> Deserialize<'de> for Scripts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Scripts {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("scripts by name")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, text)) = map.next_entry::<String, Value>()? {
            self.0.extend(text.as_str().map(|text| (name, text.to_owned())));
        }
        Ok(self)
    }
}
