//! What a spec and its implementers' reports ask CAF to run.

use std::collections::BTreeSet;

use crate::reports::{ChangedTest, Criterion, Expect, NamedTest, Spec, Verify, VerifyReport};
use crate::{Artifact, CodeId, TaskFiles, toolchain};

/// Entries of `## Changed Tests` beyond this many are ignored. One entry can cover many tests with a file or a glob.
const MOST_DECLARED: usize = 500;

/// All that an examination needs besides the project and its files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CheckPlan {
    /// Each claim, with its criterion's id.
    pub(super) criteria: Vec<(String, Claim)>,
    pub(crate) declared: Vec<ChangedTest>,
    /// Files that must hold no conflict markers.
    pub(crate) conflicted: Vec<String>,
    /// The code as it was before a documentation-only edit. Its install and its proof results are reused.
    pub(crate) before_docs: Option<CodeId>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Claim {
    Command(String, Expect),
    Test(NamedTest),
    /// The spec's test, when the implementers named tests in other files instead. Its file need not exist.
    PlannedTest(NamedTest),
}

impl CheckPlan {
    /// The plan for a task folder's current spec and verify report.
    pub fn of_folder(files: &TaskFiles) -> Self {
        let spec = Spec::read(files.text(Artifact::Requirements).unwrap_or_default());
        Self::new(&spec, &[VerifyReport::read(files.text(Artifact::VerifyReport).unwrap_or_default())])
    }

    pub(crate) fn new(spec: &Spec, reports: &[VerifyReport]) -> Self {
        let with_id = |criterion: &Criterion| {
            let id = criterion.id.clone();
            claims(criterion, reports).into_iter().map(move |claim| (id.clone(), claim))
        };
        let mut criteria: Vec<_> = spec.criteria.iter().flat_map(with_id).collect();
        criteria.dedup();
        let declared = spec.changed_tests.iter().chain(reports.iter().flat_map(|report| &report.changed_tests));
        let mut plan = Self { criteria, ..Self::default() };
        plan.declare(declared.cloned());
        plan
    }

    /// Adds `## Changed Tests` entries. Of two entries for the same tests, the first is kept.
    pub(crate) fn declare(&mut self, more: impl IntoIterator<Item = ChangedTest>) {
        self.declared.extend(more);
        let mut seen = BTreeSet::new();
        self.declared.retain(|entry| seen.insert((entry.pattern.clone(), entry.name.clone())));
        self.declared.truncate(MOST_DECLARED);
    }

    pub(super) fn named_tests(&self) -> impl Iterator<Item = &NamedTest> {
        self.criteria.iter().filter_map(|(_, claim)| match claim {
            Claim::Test(test) | Claim::PlannedTest(test) => Some(test),
            Claim::Command(..) => None,
        })
    }

    pub(crate) fn test_files(&self) -> impl Iterator<Item = &String> {
        self.named_tests().map(|test| &test.file)
    }

    /// A predicate for the paths whose text the examination needs.
    pub fn wants_text(&self) -> impl Fn(&str) -> bool + Send + Sync + use<> {
        let named = self.test_files().chain(self.declared.iter().map(|declared| &declared.pattern));
        // Match by file name alone, since agents also give paths relative to a package.
        let names: BTreeSet<String> = named.map(|path| file_name(path).into()).collect();
        move |path| toolchain::is_input(path) || is_vitest_settings(path) || names.contains(file_name(path))
    }
}

pub(super) fn is_vitest_settings(path: &str) -> bool {
    file_name(path).starts_with("vite") && file_name(path).contains(".config.")
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What to run for a criterion: its command, the implementers' tests for it, and the spec's own test unless the
/// implementers name the same file.
fn claims(criterion: &Criterion, reports: &[VerifyReport]) -> Vec<Claim> {
    let claimed = reports.iter().flat_map(|report| &report.tests).filter(|(id, _)| *id == criterion.id);
    let tests: Vec<_> = claimed.map(|(_, test)| test).collect();
    let own = match &criterion.verify {
        // A manual criterion cannot be verified by a test.
        Verify::Manual => return Vec::new(),
        Verify::Command { command, expect } => Some(Claim::Command(command.clone(), expect.clone())),
        Verify::Test(Some(own)) if tests.is_empty() => Some(Claim::Test(own.clone())),
        Verify::Test(Some(own)) if tests.iter().all(|test| test.file != own.file) => {
            Some(Claim::PlannedTest(own.clone()))
        }
        Verify::Test(_) | Verify::Unstated => None,
    };
    own.into_iter().chain(tests.into_iter().cloned().map(Claim::Test)).collect()
}
