//! Copies Rust's inline tests from one version of a file to another, without the code that they test.

use std::collections::{BTreeSet, HashMap};

use super::paths;
use super::rust_items::{Item, Items};
use super::tokens::{self, Language};

/// `code` with the test items of `donor` in place of its own. `None` if they are the same.
///
/// Tests inside a module or `impl` that `code` lacks are left out, because what they test is missing too.
pub fn splice(code: &str, donor: &str) -> Option<String> {
    let items = |text| Items::of(text, &tokens::read(text, Language::Rust));
    let mut splice = Splice { code, donor, text: String::new(), copied: 0, is_at_seam: false, differs: false };
    splice.merge(&items(code), &items(donor));
    splice.copy_to(code.len());
    splice.differs.then_some(splice.text)
}

struct Splice<'a> {
    code: &'a str,
    donor: &'a str,
    text: String,
    /// How many bytes of `code` have been copied or skipped.
    copied: usize,
    /// Whether an item was just inserted or removed.
    is_at_seam: bool,
    differs: bool,
}

impl Splice<'_> {
    fn merge(&mut self, own: &Items, given: &Items) {
        self.differs |= test_lines(self.code, own) != test_lines(self.donor, given);
        let places: HashMap<_, _> =
            own.list.iter().enumerate().map(|(at, item)| ((&item.key, item.is_test), at)).collect();
        let last_code = given.list.iter().rposition(|item| !item.is_test);

        // A test item follows the same neighbour as in the donor, since a macro must be defined before its use.
        let mut before: Vec<Vec<&Item>> = vec![Vec::new(); own.list.len() + 1];
        let mut twins = vec![None; own.list.len()];
        let mut place = 0;
        for (index, item) in given.list.iter().enumerate() {
            if let Some(&at) = places.get(&(&item.key, item.is_test)) {
                (twins[at], place) = (item.inner.as_ref(), at + 1);
            }
            if item.is_test {
                let is_at_end = last_code.is_none_or(|last| last < index);
                before[if is_at_end { own.list.len() } else { place }].push(item);
            }
        }

        self.copy_to(own.start);
        for (at, item) in own.list.iter().enumerate() {
            self.insert(&before[at]);
            if item.is_test {
                (self.copied, self.is_at_seam) = (item.span.end, true);
            } else if let Some(inner) = &item.inner {
                self.merge(inner, twins[at].unwrap_or(&Items::default()));
            }
            self.copy_to(item.span.end);
        }
        self.insert(&before[own.list.len()]);
    }

    fn copy_to(&mut self, end: usize) {
        self.push(&self.code[self.copied..end]);
        self.copied = end;
    }

    fn insert(&mut self, items: &[&Item]) {
        for item in items {
            self.is_at_seam = true;
            self.push(&self.donor[item.span.clone()]);
            self.is_at_seam = true;
        }
    }

    /// Appends `piece`. At a seam it starts a new line, or a trailing `//` comment would swallow it.
    fn push(&mut self, piece: &str) {
        let starts_line = piece.trim_start_matches([' ', '\t', '\r']).starts_with('\n');
        match (self.is_at_seam, self.text.is_empty()) {
            _ if piece.is_empty() => return,
            (true, true) => self.text.push_str(piece.trim_start()),
            (true, false) if !starts_line => self.text.extend(["\n", piece]),
            _ => self.text.push_str(piece),
        }
        self.is_at_seam = false;
    }
}

/// The lines of each test item. Neither line ends nor the order of items count as a difference.
fn test_lines<'a>(source: &'a str, items: &Items) -> Vec<Vec<&'a str>> {
    let tests = items.list.iter().filter(|item| item.is_test);
    let mut lines: Vec<Vec<_>> = tests.map(|item| source[item.span.clone()].trim().lines().collect()).collect();
    lines.sort();
    lines
}

/// Adds the modules that the file at `path` declares only for tests, each as a [`paths::module`].
pub fn add_test_modules(path: &str, items: &Items, modules: &mut BTreeSet<String>) {
    let folder = paths::folder(path);
    let is_root = paths::is_among(paths::file_name(path), "lib.rs main.rs") || paths::file_name(folder) == "bin";
    if items.is_test {
        modules.insert(paths::module(path).to_owned());
    }
    add_declared(items, if is_root { folder } else { paths::module(path) }, folder, modules);
}

/// Module files are in `home`, and a `#[path]` is relative to `folder`.
fn add_declared(items: &Items, home: &str, folder: &str, modules: &mut BTreeSet<String>) {
    for item in &items.list {
        let Some(name) = item.module else { continue };
        let module = item.path.map_or_else(|| paths::joined(home, name), |path| paths::joined(folder, path));
        if item.is_test {
            modules.insert(paths::module(&module).to_owned());
        } else if let Some(inner) = &item.inner {
            add_declared(inner, &module, &module, modules);
        }
    }
}
