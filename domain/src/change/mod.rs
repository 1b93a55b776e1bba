//! What a change does to a project's tests, read from the texts of its files.
//!
//! Nothing here runs a test. It says which files to run tests on, and what a failure or a missing test means.

mod blocks;
mod bodies;
mod expectations;
mod inline_tests;
mod lacks;
mod layouts;
mod manifests;
mod name_pattern;
mod names;
mod paths;
mod renames;
mod rust_items;
mod source;
mod tokens;
mod wordings;

use std::collections::BTreeSet;

pub use names::matching;
pub use paths::{is_agent_settings, is_ci_settings, is_test_path, is_test_settings};
pub use wordings::is_missing_package;

use self::bodies::Bodies;
use self::lacks::Additions;
use self::source::Source;
use crate::Sources;
use crate::runners::TestId;

/// A change, indexed for questions about its tests.
pub struct Change<'a> {
    sources: &'a Sources,
    /// The changed files that hold only test code or test data.
    test_files: BTreeSet<&'a str>,
    added: Additions<'a>,
    removed: Additions<'a>,
    bodies: Bodies<'a>,
}

impl<'a> Change<'a> {
    /// `sources` must hold the texts of the changed files, of those that criteria name, and of the manifests.
    pub fn of(sources: &'a Sources) -> Self {
        let mut base = Source::all(&sources.base, &sources.changed);
        let mut change = Source::all(&sources.change, &sources.changed);
        let test_files = source::test_files(sources, &base, &change);
        for file in base.iter_mut().chain(&mut change) {
            file.is_test |= test_files.contains(file.path);
        }
        Self {
            sources,
            test_files,
            added: Additions::between((&sources.base, &base), (&sources.change, &change)),
            removed: Additions::between((&sources.change, &change), (&sources.base, &base)),
            bodies: Bodies::of(sources, &base, &change),
        }
    }

    /// The name or file that the change adds, if its absence caused `failure` on the base.
    ///
    /// `failure` is a test's message, a load or compile error, or the output of `command`, which is empty for a test.
    pub fn lacked_name(&self, failure: &str, command: &str) -> Option<String> {
        self.added.lacked(failure, command)
    }

    /// Whether a test of the base fails on the change for lack of a name or file that the change removes or renames.
    pub fn lacked_old_name(&self, failure: &str) -> bool {
        self.removed.lacked(failure, "").is_some()
    }

    /// Whether the base's `test` is still in a changed file with the same body, under any title.
    ///
    /// `None` if its title is not written literally in the base's version of any changed file.
    pub fn keeps_body(&self, test: &TestId) -> Option<bool> {
        self.bodies.keeps(test)
    }
}
