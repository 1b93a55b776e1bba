//! pytest 6 and later, through `--junitxml`.

use std::collections::BTreeSet;
use std::io::BufRead;

use super::{WHOLE_FILE, dotted, is_dotted_name, split_classes};
use crate::runners::arguments::{
    clean, file_word, fixed, from_root, has_option, inside, join, parse, resolve, without_options,
};
use crate::runners::junit::{Case, each_case};
use crate::runners::messages::no_result;
use crate::runners::wrappers::launcher_length;
use crate::runners::{
    Call, Channel, NoResult, Place, REPORT_FILE, Runner, Selection, TestFile, TestId, TestResults, TestStatus,
};
use crate::shell::{Word, quote};

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-k", "-m", "-c", "-p", "-o", "-r", "-W", "-n", "--config-file", "--override-ini", "--rootdir", "--confcutdir",
    "--basetemp", "--maxfail", "--junitxml", "--junit-xml", "--junitprefix", "--junit-prefix", "--deselect", "--ignore",
    "--ignore-glob", "--tb", "--capture", "--color", "--durations", "--import-mode", "--doctest-glob", "--log-level",
    "--log-file", "--numprocesses", "--dist", "--cov", "--cov-report", "--cov-config", "--cov-fail-under", "--timeout",
    "--reruns", "--ds", "--splits", "--group",
];
#[rustfmt::skip]
const REPLACED: &[&str] = &[
    "-x", "--exitfirst", "--maxfail", "--junitxml", "--junit-xml", "--junitprefix", "--junit-prefix", "--rootdir",
    "--lf", "--last-failed", "--sw", "--stepwise", "--testmon", "--pdb", "-f", "--looponfail", "--",
];
const SELECTING: &[&str] = &["-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--pyargs", "--splits", "--group"];
const RUNS_NOTHING: &[&str] =
    &["--co", "--collect-only", "--setup-only", "--setup-plan", "--fixtures", "--version", "-h", "--help"];
/// `--rootdir` fixes the base of reported paths, which would otherwise depend on the files given. Only the `xunit1`
/// family reports files. `--maxfail=0` overrides a `-x` in the project's settings.
const SETTINGS: &str = "--rootdir=. -o junit_family=xunit1 --junit-prefix= --continue-on-collection-errors --maxfail=0";

pub(super) struct Pytest;

impl Runner for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn takes(&self, file: &str) -> bool {
        [".py", ".rst", ".txt"].iter().any(|ending| file.ends_with(ending))
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let length = launcher_length(words, &["pytest", "py.test", "pytest-3"])?;
        (!has_option(&words[length..], RUNS_NOTHING)).then_some(length)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let mut words = without_options(&call.arguments, REPLACED, VALUED);
        if let Some(Selection { file, .. }) = selection {
            words = without_options(&without_paths(&words, file), SELECTING, VALUED);
        }
        words.extend(fixed(&format!("{SETTINGS} --junitxml={REPORT_FILE}")));
        if let Some(Selection { file, tests }) = selection {
            words.push(file_word(file.path, file.dir));
            words.extend(keywords(tests).into_iter().flatten());
        }
        join(call.launcher.iter().chain(&words))
    }

    fn channel(&self) -> Channel {
        Channel::File
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        let mut results = TestResults::default();
        each_case(report, |case, _| match (case.summary.as_str(), case.status) {
            ("collection failure", _) => {
                results.add_load_error(from_root(&case.file, place), &clean(&error_first(&case.details), place));
                Ok(())
            }
            ("collection skipped", _) => {
                let id = TestId { unit: from_root(&case.file, place), path: vec![WHOLE_FILE.into()] };
                results.add(id, case.status, &clean(&case.details, place))
            }
            ("internal error", TestStatus::Failed) => {
                Err(no_result("pytest itself failed", &clean(case.details.lines().last().unwrap_or_default(), place)))
            }
            (reason, TestStatus::Skipped) => results.add(id_of(&case, place), case.status, &clean(reason, place)),
            _ => results.add(id_of(&case, place), case.status, &clean(&case.message(), place)),
        })?;
        Ok(results)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        // An inherited test's unit is guessed from a dotted name. The guess is wrong if a folder's name has a dot or
        // the class is not capitalized, so also compare dotted names.
        let is_module_of_test = || format!("{}.", dotted(&test.unit)).starts_with(&format!("{}.", dotted(file.path)));
        test.unit == file.path || (!file.files.has(&test.unit) && is_module_of_test())
    }
}

/// Drops the test paths. Plugins add options, so a word after an unknown option is kept as its value unless it is a
/// path.
fn without_paths(words: &[Word], file: &TestFile) -> Vec<Word> {
    let is_path = |text: &str| {
        let path = resolve(file.dir, text.split("::").next().unwrap_or_default());
        file.files.paths.iter().any(|known| *known == path || inside(known, &path).is_some())
    };
    let (mut kept, mut may_be_value) = (Vec::new(), false);
    for argument in parse(words, VALUED) {
        if argument.option.is_some() || (may_be_value && !argument.value.is_some_and(is_path)) {
            kept.extend_from_slice(argument.words);
        }
        let is_long = argument.option.is_some_and(|option| option.starts_with("--") && !SELECTING.contains(&option));
        may_be_value = is_long && argument.value.is_none();
    }
    kept
}

/// Selects with `-k` rather than node ids, because one id that does not exist makes pytest run nothing.
fn keywords(tests: &[TestId]) -> Option<[Word; 2]> {
    let functions: BTreeSet<_> = tests.iter().filter_map(|test| test.title().split('[').next()).collect();
    let is_keyword = |name: &&str| is_dotted_name(name) && !["and", "or", "not"].contains(name);
    let can_select = !functions.is_empty() && functions.iter().all(is_keyword);
    can_select.then(|| [Word::new("-k"), Word::new(&quote(&Vec::from_iter(functions).join(" or ")))])
}

/// `case.class` starts with the file that pytest collected. `case.file` is where the function is defined, which differs
/// for an inherited test.
fn id_of(case: &Case, place: &Place) -> TestId {
    let (module, classes) = split_classes(&case.class);
    let after_file = case.class.strip_prefix(&dotted(&case.file));
    let (file, mut path) = match after_file.filter(|rest| rest.is_empty() || rest.starts_with('.')) {
        Some(classes) => (case.file.clone(), classes.split('.').skip(1).map(str::to_owned).collect()),
        // Outside the rootdir, the class name has only a part of the file's path.
        None if case.file.starts_with("../") && dotted(&case.file).ends_with(&module) => (case.file.clone(), classes),
        None => (format!("{}.py", module.replace('.', "/")), classes),
    };
    path.push(case.name.clone());
    TestId { unit: from_root(&file, place), path }
}

/// pytest marks the lines of each exception with `E`. The last exception is the one that was not caught.
fn error_first(traceback: &str) -> String {
    let is_error = |line: &&str| line.starts_with("E ");
    let mut error: Vec<_> = traceback.lines().rev().skip_while(|line| !is_error(line)).take_while(is_error).collect();
    error.reverse();
    format!("{}\n\n{traceback}", error.join("\n"))
}
