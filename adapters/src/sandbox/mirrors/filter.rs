//! Rewrites settings files, keeping only listed keys. Comments go too, since old tokens linger in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use caf_domain::Destination;
use glob::Pattern;
use serde_json::{Map, Value};

use super::address::{SPACES, destinations, without_logins};

/// The keys that name a file of certificate authorities.
const CERTIFICATE_KEYS: [&str; 5] = ["cafile", "cainfo", "cert", "caFilePath", "httpsCaFilePath"];

#[derive(Clone, Copy)]
pub enum Format {
    /// One key and value per line, separated by this character.
    Lines(char),
    /// As Python reads it: sections, and values that go on in indented lines.
    Ini,
    Toml,
    Yaml,
}

pub struct Filter {
    home: Option<PathBuf>,
    /// The files that the kept settings name.
    pub certificates: BTreeSet<PathBuf>,
    /// The servers that they name, other than a proxy.
    pub sources: BTreeSet<Destination>,
}

impl Filter {
    pub fn new(home: Option<PathBuf>) -> Self {
        Self { home, certificates: BTreeSet::new(), sources: BTreeSet::new() }
    }

    /// Merges the `keys` of `texts` into one file, later texts winning. `None` if they set none of them.
    pub fn rewrite(&mut self, texts: &[String], format: Format, keys: &str) -> Option<String> {
        let text = match format {
            Format::Lines(between) => {
                let lines = texts.iter().flat_map(|text| text.lines());
                lines.filter_map(|line| self.line(line, between, keys)).collect()
            }
            Format::Ini => self.ini(texts, keys),
            Format::Toml => {
                toml::to_string(&self.tables(texts.iter().filter_map(|it| toml::from_str(it).ok()), keys)?).ok()?
            }
            Format::Yaml => {
                let tables = texts.iter().filter_map(|text| serde_yaml::from_str(text).ok());
                serde_yaml::to_string(&self.tables(tables, keys)?).ok()?
            }
        };
        Some(text).filter(|text| !text.is_empty())
    }

    fn line(&mut self, line: &str, between: char, keys: &str) -> Option<String> {
        let (key, value) = line.trim().split_once(between)?;
        let (key, value) = (key.trim(), value.trim());
        let (quote, bare) = match value.strip_prefix(['"', '\'']) {
            Some(quoted) => ("\"", quoted.split(['"', '\'']).next()?),
            None => ("", value.split([';', '#']).next()?.trim()),
        };
        let kept = self.value(&[key.trim_matches('"')], bare, keys)?;
        Some(format!("{key}{between}{quote}{kept}{quote}\n"))
    }

    fn ini(&mut self, texts: &[String], keys: &str) -> String {
        let mut sections = BTreeMap::<&str, BTreeMap<String, String>>::new();
        for text in texts {
            let (mut section, mut last) = ("", None::<(String, usize)>);
            for line in text.lines() {
                let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
                let settings = sections.entry(section).or_default();
                if content.is_empty() || content.starts_with(['#', ';']) {
                    continue;
                } else if let Some((key, _)) = last.as_ref().filter(|(_, key_indent)| indent > *key_indent) {
                    *settings.entry(key.clone()).or_default() += &format!(" {content}");
                } else if let Some(name) = content.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                    (section, last) = (name, None);
                } else if let Some((key, value)) = content.split_once(['=', ':']) {
                    let key = key.trim().to_lowercase().replace('_', "-");
                    settings.insert(key.clone(), value.to_owned());
                    last = Some((key, indent));
                }
            }
        }
        let write = |(section, settings): (&str, BTreeMap<String, String>)| {
            let line = |(key, value): (&String, &String)| {
                Some(format!("{key} = {}\n", self.value(&[section, key], value.trim(), keys)?))
            };
            let lines: String = settings.iter().filter_map(line).collect();
            (!lines.is_empty()).then(|| format!("[{section}]\n{lines}"))
        };
        sections.into_iter().filter_map(write).collect()
    }

    fn tables(&mut self, tables: impl Iterator<Item = Map<String, Value>>, keys: &str) -> Option<Value> {
        self.tree(&[], &Value::Object(tables.flatten().collect()), keys)
    }

    /// Filters `tree`, which is at `path` in the file. A list's items have the list's own path.
    fn tree(&mut self, path: &[&str], tree: &Value, keys: &str) -> Option<Value> {
        match tree {
            Value::Object(fields) => {
                let field = |(name, inner): (&String, _)| {
                    Some((name.clone(), self.tree(&[path, &[name]].concat(), inner, keys)?))
                };
                Some(fields.iter().filter_map(field).collect::<Map<_, _>>()).filter(|it| !it.is_empty()).map(Into::into)
            }
            Value::Array(items) => {
                let kept: Vec<_> = items.iter().filter_map(|item| self.tree(path, item, keys)).collect();
                (!kept.is_empty()).then(|| kept.into())
            }
            Value::String(text) => self.value(path, text, keys).map(Into::into),
            plain => is_listed(path, keys).then(|| plain.clone()),
        }
    }

    /// The value to write for the setting at `path`, or `None` to drop it.
    fn value(&mut self, path: &[&str], value: &str, keys: &str) -> Option<String> {
        if !is_listed(path, keys) {
            return None;
        }
        if !CERTIFICATE_KEYS.contains(path.last()?) {
            let kept = without_logins(value, SPACES)?;
            self.sources.extend(destinations(&kept).filter(|_| !path.ends_with(&["proxy"])));
            return Some(kept);
        }
        // In the sandbox, `~` is another folder.
        let in_home =
            ["~/", "${HOME}/"].iter().find_map(|start| Some(self.home.as_ref()?.join(value.strip_prefix(start)?)));
        let file = Some(in_home.unwrap_or_else(|| value.into())).filter(|file| file.is_absolute() && file.is_file())?;
        self.certificates.insert(file.clone());
        file.into_os_string().into_string().ok()
    }
}

fn is_listed(path: &[&str], keys: &str) -> bool {
    let matches = |(glob, name): (&str, &&str)| Pattern::new(glob).is_ok_and(|glob| glob.matches(name));
    keys.split_whitespace().any(|key| key.split('.').count() == path.len() && key.split('.').zip(path).all(matches))
}
