//! `cargo test`, through its JSON messages and the text of Rust's test harness.

mod harness;
mod output;
mod targets;

use std::io::BufRead;

use self::harness::is_doc_test;
use self::targets::{Package, holds, module_paths};
use super::arguments::{
    fixed, has_option, inside, join, option, parse, relative_to, resolve, split_before, without_options,
    without_positionals,
};
use super::wrappers::launcher_length;
use super::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults};
use crate::shell::{Word, quote};

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-p", "--package", "--exclude", "--bin", "--test", "--example", "--bench", "-F", "--features", "-j", "--jobs",
    "--profile", "--target", "--target-dir", "--manifest-path", "--message-format", "--color", "--config", "-Z",
];
const REPLACED: &[&str] = &["-q", "--quiet", "-v", "-vv", "--verbose", "--message-format", "--color", "--no-fail-fast"];
#[rustfmt::skip]
const SELECTING: &[&str] = &[
    "-p", "--package", "--workspace", "--all", "--exclude", "--manifest-path", "--lib", "--doc", "--bin", "--bins",
    "--test", "--tests", "--example", "--examples", "--bench", "--benches", "--all-targets",
];
const HARNESS_VALUED: &[&str] =
    &["--skip", "--test-threads", "--format", "--color", "--logfile", "--shuffle-seed", "-Z"];
const HARNESS_REPLACED: &[&str] =
    &["-q", "--quiet", "--nocapture", "--no-capture", "--show-output", "--format", "--color", "--fail-fast"];
const SETTINGS: &str = "--no-fail-fast --message-format=json-render-diagnostics --color=never";

pub(super) struct Cargo;

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn takes(&self, file: &str) -> bool {
        file.ends_with(".rs")
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let mut length = launcher_length(words, &["cargo"])?;
        length += usize::from(words.get(length)?.text.starts_with('+'));
        let command = parse(&words[length..], VALUED).into_iter().find(|argument| argument.option.is_none())?.value?;
        let runs_nothing = has_option(&words[length..], &["--no-run", "--list", "-h", "--help"]);
        (["test", "t"].contains(&command) && !runs_nothing).then_some(length)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let (own, harness) = split_before(&call.arguments, "--");
        let mut own = without_options(own, REPLACED, VALUED);
        let mut harness = without_options(harness.get(1..).unwrap_or_default(), HARNESS_REPLACED, HARNESS_VALUED);
        if let Some(selection) = selection {
            own = [fixed("test"), without_positionals(&own, VALUED)].concat();
            harness = without_options(&harness, &["--skip", "--exact"], HARNESS_VALUED);
            harness = without_positionals(&harness, HARNESS_VALUED);
            if let Some(package) = Package::of(&selection.file) {
                let (targets, filters) = select(&package, selection);
                let manifest = relative_to(&resolve(package.folder, "Cargo.toml"), selection.file.dir);
                own = without_options(&own, SELECTING, VALUED);
                // Also name the package: a workspace's manifest alone would select its default members.
                own.extend([option("--manifest-path", &manifest), option("--package", &package.name)]);
                own.extend(targets);
                harness.extend(filters);
            }
        }
        let separator = fixed(if harness.is_empty() { "" } else { "--" });
        join([&call.launcher, &own, &fixed(SETTINGS), &separator, &harness].into_iter().flatten())
    }

    fn isolates_units(&self) -> bool {
        true
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        output::read(report, place)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        if is_doc_test(test) { test.unit == file.path } else { holds(file, test) }
    }
}

/// The Cargo options that select the targets, and the harness arguments that select the tests.
fn select(package: &Package, Selection { file, tests }: &Selection) -> (Vec<Word>, Vec<Word>) {
    let mut targets = package.targets_with(file);
    let has_library = targets.iter().any(|target| target.is_library());
    if tests.iter().any(|test| targets.iter().any(|target| target.root == test.unit)) {
        targets.retain(|target| tests.iter().any(|test| test.unit == target.root));
    }
    let text = file.files.text(file.path).unwrap_or_default();
    let (wants_docs, wants_others, mut filters): (_, _, Vec<_>) = if tests.is_empty() {
        let modules = targets.iter().flat_map(|target| module_paths(&target.root, file.path));
        let prefixes = modules.map(|module| module.iter().map(|name| format!("{name}::")).collect());
        (has_library && text.contains("```"), true, prefixes.collect())
    } else {
        let names: Vec<_> = tests.iter().filter(|test| !is_doc_test(test)).map(|test| test.path.join("::")).collect();
        (names.len() < tests.len(), !names.is_empty(), names)
    };
    let options = match (wants_docs, wants_others) {
        (false, _) => targets.iter().map(|target| target.option()).collect(),
        (true, false) => fixed("--doc"),
        // `--doc` cannot be combined with other targets, but naming no target runs both kinds.
        (true, true) => Vec::new(),
    };
    if wants_docs {
        filters.push(inside(file.path, package.folder).unwrap_or_default().to_owned());
    }
    filters.sort();
    filters.dedup();
    // Use no filters if one is unusable: an empty one matches all, a leading `-` reads as an option, and rustdoc splits
    // at spaces.
    if filters.iter().any(|filter| filter.is_empty() || filter.starts_with('-') || filter.contains(' ')) {
        return (options, Vec::new());
    }
    let exact = fixed(if tests.is_empty() || wants_docs { "" } else { "--exact" });
    (options, exact.into_iter().chain(filters.iter().map(|filter| Word::new(&quote(filter)))).collect())
}
