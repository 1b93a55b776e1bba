//! `go test`, through `-json`.

mod events;

use std::collections::BTreeSet;
use std::io::BufRead;

use super::arguments::{
    file_word, fixed, folder_of, has_option, join, nearest, option, parse, relative_to, resolve, split_before,
    without_options,
};
use super::wrappers::launcher_length;
use super::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults};
use crate::shell::Word;

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-C", "-p", "-o", "-run", "--run", "-skip", "--skip", "-count", "--count", "-tags", "--tags", "-timeout",
    "--timeout", "-parallel", "-cpu", "-shuffle", "-vet", "-exec", "-mod", "-modfile", "-overlay", "-pgo", "-ldflags",
    "-gcflags", "-asmflags", "-toolexec", "-buildmode", "-covermode", "-coverpkg", "-coverprofile", "-cpuprofile",
    "-memprofile", "-blockprofile", "-mutexprofile", "-trace", "-outputdir", "-bench", "-benchtime", "-fuzz",
    "-fuzztime",
];
const REPLACED: &[&str] =
    &["-C", "-json", "--json", "-count", "--count", "-failfast", "--failfast", "-fuzz", "-fuzztime"];
const SELECTING: &[&str] = &["-run", "--run", "-skip", "--skip", "-bench"];

pub(super) struct Go;

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn takes(&self, file: &str) -> bool {
        file.ends_with("_test.go")
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let length = launcher_length(words, &["go"])?;
        let is_test = without_options(&words[length..], &["-C"], VALUED).first()?.text == "test";
        (is_test && !has_option(&words[length..], &["-c", "-n", "-list", "-h"])).then_some(length)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let (own, for_binary) = split_before(&call.arguments, "-args");
        let change_folder = parse(own, VALUED).into_iter().find(|argument| argument.option == Some("-C"));
        let mut before_test = change_folder.map(|argument| argument.words.to_vec()).unwrap_or_default();
        let mut words: Vec<_> = without_options(own, REPLACED, VALUED).into_iter().skip(1).collect();
        if let Some(selection @ Selection { file, .. }) = selection {
            let mut dir = resolve(file.dir, change_folder.and_then(|argument| argument.value).unwrap_or_default());
            // Go tests only packages of the module that it runs in.
            let module = |folder| nearest("go.mod", folder, file.files).map(|(folder, _)| folder.to_owned());
            if let Some(other) = module(folder_of(file.path)).filter(|other| Some(other) != module(&dir).as_ref()) {
                before_test = vec![Word::new("-C"), file_word(&other, file.dir)];
                dir = other;
            }
            let flags = without_options(&without_packages(&words), SELECTING, VALUED);
            words =
                [file_word(folder_of(file.path), &dir)].into_iter().chain(run_flag(selection)).chain(flags).collect();
        }
        join([&call.launcher, &before_test, &fixed("test -json -count=1"), &words, for_binary].into_iter().flatten())
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        events::read(report, place)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        if import_path(file).is_none_or(|package| package != test.unit) {
            return false;
        }
        let Some(function) = test.path.first() else { return true };
        let text = file.files.text(file.path).unwrap_or_default();
        // A testify suite's methods are subtests of the function that runs it, which may be in another file.
        let holds_method = |method: &String| !text.contains("suite.Run(") && methods(text).any(|name| name == method);
        functions(text).any(|name| name == function) || test.path.get(1).is_some_and(holds_method)
    }
}

/// Drops the packages, which are the first run of positional arguments. A later positional argument is the value of a
/// flag that the tests define.
fn without_packages(words: &[Word]) -> Vec<Word> {
    let arguments = parse(words, VALUED);
    let (before, rest) = arguments.split_at(arguments.iter().take_while(|argument| argument.option.is_some()).count());
    let after = rest.iter().skip_while(|argument| argument.option.is_none());
    before.iter().chain(after).flat_map(|argument| argument.words).cloned().collect()
}

/// The `-run` flag. It selects whole functions, since subtests may differ between the base and the change. `None` runs
/// the whole package.
fn run_flag(Selection { file, tests }: &Selection) -> Option<Word> {
    let mut names: BTreeSet<_> = tests.iter().filter_map(|test| test.path.first()).map(String::as_str).collect();
    if names.is_empty() {
        names = functions(file.files.text(file.path).filter(|text| methods(text).next().is_none())?).collect();
    }
    let names: Vec<_> = names.into_iter().map(regex::escape).collect();
    (!names.is_empty()).then(|| option("-run", &format!("^({})$", names.join("|"))))
}

fn import_path(file: &TestFile) -> Option<String> {
    let (folder, manifest) = nearest("go.mod", folder_of(file.path), file.files)?;
    let module = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some(resolve(module.trim_matches('"'), &relative_to(folder_of(file.path), folder)))
}

fn functions(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| test_name(line.strip_prefix("func ")?))
}

fn methods(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| test_name(line.strip_prefix("func (")?.split_once(')')?.1))
}

fn test_name(declaration: &str) -> Option<&str> {
    let name = declaration.split_once('(')?.0.trim();
    ["Test", "Example", "Fuzz"].iter().any(|prefix| name.starts_with(prefix)).then_some(name)
}
