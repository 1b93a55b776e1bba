//! `python -m unittest`, and what Django's runner shares with it.

use std::io::BufRead;

use super::{dotted, is_dotted_name, verbose};
use crate::runners::arguments::{fixed, has_option, inside, join, option, parse, relative_to, without_options};
use crate::runners::wrappers::launcher_length;
use crate::runners::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults};
use crate::shell::{Word, quote};

const VALUED: &[&str] =
    &["-k", "-s", "--start-directory", "-p", "--pattern", "-t", "--top-level-directory", "--durations"];
const REPLACED: &[&str] = &["-v", "--verbose", "-q", "--quiet", "-f", "--failfast", "--durations"];

pub(super) struct Unittest;

impl Runner for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn takes(&self, file: &str) -> bool {
        file.ends_with(".py")
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let length = launcher_length(words, &["unittest"])?;
        (has_option(&words[..length], &["-m"]) && !has_option(&words[length..], &["-h", "--help"])).then_some(length)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let mut words = without_options(&call.arguments, REPLACED, VALUED);
        if let Some(Selection { file, tests }) = selection {
            words = for_file(&words, file);
            words.extend(name_patterns(tests));
        }
        words.extend(fixed("-v"));
        unbuffered(call, &words)
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        verbose::read(report, place)
    }

    /// The report does not say which folder a module's name is relative to, so the shallowest matching file wins.
    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        let ending = format!(".{}", test.unit);
        let is_module = |path: &str| path.ends_with(".py") && format!(".{}", module_of(path)).ends_with(&ending);
        let depth = |path: &str| path.matches('/').count();
        let is_nearer = |path: &str| inside(path, file.dir).is_some() && depth(path) < depth(file.path);
        is_module(file.path) && !file.files.paths.iter().any(|path| is_nearer(path) && is_module(path))
    }
}

/// The arguments that run one file. A call that uses discovery keeps it, since its folders decide how modules are named
/// and imported.
fn for_file(words: &[Word], file: &TestFile) -> Vec<Word> {
    let words = without_options(words, &["-k", "-p", "--pattern"], VALUED);
    let (options, positionals): (Vec<_>, Vec<_>) =
        parse(&words, VALUED).into_iter().partition(|argument| argument.option.is_some());
    let mut kept = Vec::new();
    if positionals.first().is_some_and(|first| first.value != Some("discover")) {
        kept.push(module_word(file));
    } else {
        kept.extend([Word::new("discover"), file_pattern(file)]);
        // The positional arguments are `discover`, the start folder, the pattern and the top-level folder.
        for (index, name) in [(1, "-s"), (3, "-t")] {
            kept.extend(
                positionals.get(index).into_iter().flat_map(|folder| [Word::new(name), folder.words[0].clone()]),
            );
        }
    }
    kept.extend(options.iter().flat_map(|option| option.words).cloned());
    kept
}

fn module_of(path: &str) -> String {
    dotted(path.strip_suffix("/__init__.py").unwrap_or(path))
}

/// The file's module name. Leading dashes are stripped, so that it is never read as an option.
pub(super) fn module_word(file: &TestFile) -> Word {
    Word::new(&quote(module_of(&relative_to(file.path, file.dir)).trim_start_matches('-')))
}

pub(super) fn file_pattern(file: &TestFile) -> Word {
    option("--pattern", &glob::Pattern::escape(file.path.rsplit('/').next().unwrap_or_default()))
}

/// Selects with `-k`, because naming a test that does not exist is reported as a load error. Empty unless all of
/// `tests` are test methods.
pub(super) fn name_patterns(tests: &[TestId]) -> Vec<Word> {
    let patterns = tests.iter().map(|test| {
        let name = test.path.join(".");
        let is_method = test.title().starts_with("test") && is_dotted_name(&name);
        is_method.then(|| [Word::new("-k"), Word::new(&quote(&format!("*.{name}")))])
    });
    patterns.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}

/// Turns buffering off, since a block of buffered output could end anywhere, even just before a test's name.
pub(super) fn unbuffered(call: &Call, arguments: &[Word]) -> String {
    format!("PYTHONUNBUFFERED=1 {}", join(call.launcher.iter().chain(arguments)))
}
