//! Reads values by key, and records which keys were read. So the loading code is the only definition of the config's
//! keys: a key that it never reads is unknown.

use std::cell::RefCell;
use std::collections::BTreeSet;

use caf_domain::text::markdown::cut;
use serde_json::Value;

use super::Problem;
use super::rules::Rule;
use super::schema::Shape;

/// Reporting stops here: a file with more problems is probably another program's.
const MOST_PROBLEMS: usize = 100;
const LONGEST_KEY: usize = 100;

/// A key or variable that CAF reads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    /// The dotted key, or the variable's name.
    pub name: String,
    /// What its value must be.
    pub wanted: &'static str,
    pub(super) shape: Shape,
    pub(super) is_variable: bool,
}

#[derive(Default)]
pub(super) struct Findings {
    pub problems: RefCell<Vec<Problem>>,
    pub warnings: RefCell<Vec<Problem>>,
    pub keys: RefCell<Vec<Key>>,
}

/// The file's top level, one project, or the variables.
pub(super) struct Reader<'a> {
    tree: &'a Value,
    /// Ends in a dot, unless it is empty.
    prefix: String,
    /// If set, problems don't show values, since a variable may hold a credential.
    is_environment: bool,
    asked: RefCell<BTreeSet<String>>,
    findings: &'a Findings,
}

impl<'a> Reader<'a> {
    pub fn of_file(tree: &'a Value, findings: &'a Findings) -> Self {
        Self { tree, prefix: String::new(), is_environment: false, asked: RefCell::default(), findings }
    }

    pub fn of_environment(variables: &'a Value, findings: &'a Findings) -> Self {
        Self { is_environment: true, ..Self::of_file(variables, findings) }
    }

    /// A reader for the entry `name` of the map at `key`, whose names are the user's own.
    pub fn entry(&self, key: &str, name: &str) -> Self {
        let prefix = format!("{}{key}.{name}.", self.prefix);
        Self { prefix, ..Self::of_file(&self.tree[key][name], self.findings) }
    }

    /// `None` if it is unset, or breaks its rule.
    pub fn get<T>(&self, key: &str, rule: Rule<T>) -> Option<T> {
        if self.asked.borrow_mut().insert(key.to_owned()) {
            let key =
                Key { name: self.name(key), wanted: rule.wanted, shape: rule.shape, is_variable: self.is_environment };
            self.findings.keys.borrow_mut().push(key);
        }
        let value = self.find(key)?;
        let read = (rule.read)(value);
        if read.is_none() {
            let shown = if self.is_environment { "its value".to_owned() } else { shown(value) };
            self.problem(key, format!("{shown} is not allowed"), format!("give {}", rule.wanted));
        }
        read
    }

    pub fn require<T>(&self, key: &str, rule: Rule<T>) -> Option<T> {
        self.need(key, true, &format!("give {}", rule.wanted));
        self.get(key, rule)
    }

    pub fn need(&self, key: &str, needed: bool, hint: &str) {
        if needed && !self.has(key) {
            self.problem(key, "is not set", hint);
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// Whether the value is an explicit `""`, which the other methods treat as unset.
    pub fn is_blank(&self, key: &str) -> bool {
        self.value(key).is_string() && !self.has(key)
    }

    /// Reads a variable that the user named, without recording it as one of CAF's keys.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.tree[name].as_str()
    }

    /// Every variable that is set.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.tree.as_object().into_iter().flatten().filter(|(_, value)| !is_unset(value));
        all.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
    }

    /// Only a key's first problem is kept: the others follow from it.
    pub fn problem(&self, key: &str, message: impl Into<String>, hint: impl Into<String>) {
        let (name, mut problems) = (self.name(key), self.findings.problems.borrow_mut());
        match problems.len() {
            ..MOST_PROBLEMS if problems.iter().all(|problem| problem.key != name) => {
                problems.push(Problem::new(name, message, hint));
            }
            MOST_PROBLEMS => problems.push(Problem::new("the rest", "is not checked", "put these right first")),
            _ => {}
        }
    }

    pub fn warn(&self, key: &str, message: impl Into<String>, hint: impl Into<String>) {
        self.findings.warnings.borrow_mut().push(Problem::new(self.name(key), message, hint));
    }

    pub fn name(&self, key: &str) -> String {
        format!("{}{key}", self.prefix).trim_end_matches('.').to_owned()
    }

    /// Reports the keys that were never read. Call it after all reads.
    pub fn refuse_unknown_keys(&self) {
        self.check_section(self.tree, "");
    }

    fn find(&self, key: &str) -> Option<&'a Value> {
        Some(self.value(key)).filter(|value| !is_unset(value))
    }

    fn value(&self, key: &str) -> &'a Value {
        key.split('.').fold(self.tree, |tree, step| &tree[step])
    }

    fn check_section(&self, section: &Value, path: &str) {
        let Value::Object(entries) = section else {
            if !is_unset(section) {
                self.problem(path, "is a section, and takes no value", "indent its keys on the lines below it");
            }
            return;
        };
        let asked = self.asked.borrow();
        for (name, value) in entries.iter().take_while(|_| self.findings.problems.borrow().len() <= MOST_PROBLEMS) {
            let (key, below) = (format!("{path}{name}"), format!("{path}{name}."));
            let is_section = asked.iter().any(|known| known.starts_with(&below));
            if name.contains('.') && (is_section || asked.contains(&key)) {
                self.problem(
                    &key,
                    "is written with dots",
                    "put each part on a line of its own, indented under the last",
                );
            } else if is_section {
                self.check_section(value, &below);
            } else if !asked.contains(&key) {
                let key = cut(&key, LONGEST_KEY);
                let is_variable = self.findings.keys.borrow().iter().any(|it| it.is_variable && it.name == *name);
                let hint = match is_variable {
                    true => format!("{name} is a variable, so put it in .env"),
                    false => format!("the nearest known key is {}", self.nearest(key)),
                };
                self.problem(key, "is not a known key", hint);
            }
        }
    }

    /// The known key most similar to `unknown`. Catches a misspelt name, and a correct name at the wrong depth.
    fn nearest(&self, unknown: &str) -> String {
        let likeness = |a: &str, b: &str| strsim::normalized_damerau_levenshtein(&a.to_lowercase(), &b.to_lowercase());
        let last = |key| str::rsplit(key, '.').next().unwrap_or_default();
        let score = |known| likeness(known, unknown) + 2.0 * likeness(last(known), last(unknown));
        let asked = self.asked.borrow();
        let sections = asked.iter().flat_map(|key| key.match_indices('.').map(|(end, _)| &key[..end]));
        let known = asked.iter().map(String::as_str).chain(sections).collect::<BTreeSet<_>>();
        let best = known.into_iter().map(|key| (score(key), key)).max_by(|a, b| a.0.total_cmp(&b.0));
        self.name(best.unwrap_or_default().1)
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn shown(value: &Value) -> String {
    let text = value.to_string();
    // Don't show a value with an `@`: it may be a URL with a password.
    if text.len() > 80 || text.contains('@') { "its value".to_owned() } else { text }
}
