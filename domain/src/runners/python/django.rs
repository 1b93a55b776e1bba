//! Django's `test` command, which runs unittest.

use std::io::BufRead;

use super::unittest::{Unittest, file_pattern, module_word, name_patterns, unbuffered};
use crate::runners::arguments::{file_word, fixed, folder_of, has_option, without_options, without_positionals};
use crate::runners::wrappers::launcher_length;
use crate::runners::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults};
use crate::shell::Word;

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-k", "-p", "--pattern", "-t", "--top-level-directory", "-v", "--verbosity", "--settings", "--pythonpath",
    "--testrunner", "--tag", "--exclude-tag", "--parallel", "--shuffle", "--durations", "--configuration",
];
/// `--parallel` is dropped because it aborts at the first traceback that it cannot send between processes.
const REPLACED: &[&str] = &[
    "-v",
    "--verbosity",
    "--failfast",
    "--parallel",
    "--pdb",
    "-d",
    "--debug-sql",
    "--durations",
    "--noinput",
    "--no-input",
];
const SELECTING: &[&str] = &["-k", "-p", "--pattern", "--tag", "--exclude-tag"];

pub(super) struct Django;

impl Runner for Django {
    fn name(&self) -> &'static str {
        "Django"
    }

    fn takes(&self, file: &str) -> bool {
        Unittest.takes(file)
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let length = launcher_length(words, &["manage.py", "django-admin", "django-admin.py", "django"])?;
        (words.get(length)?.text == "test" && !has_option(&words[length..], &["-h", "--help"])).then_some(length + 1)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let mut words = without_options(&call.arguments, REPLACED, VALUED);
        if let Some(Selection { file, tests }) = selection {
            let options = without_positionals(&without_options(&words, SELECTING, VALUED), VALUED);
            words = [label(&words, file), options, name_patterns(tests)].concat();
        }
        words.extend(fixed("--verbosity=2 --noinput"));
        unbuffered(call, &words)
    }

    fn channel(&self) -> Channel {
        Unittest.channel()
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        Unittest.read(report, place)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        Unittest.is_in(test, file)
    }
}

/// The arguments that select `file`: its module name if the project's call uses a dotted prefix of that, or else its
/// folder, from which Django works out the module name.
fn label(words: &[Word], file: &TestFile) -> Vec<Word> {
    let module = module_word(file);
    if words.iter().any(|word| word.text.contains('.') && module.text.starts_with(&word.text)) {
        return vec![module];
    }
    vec![file_word(folder_of(file.path), file.dir), file_pattern(file)]
}
