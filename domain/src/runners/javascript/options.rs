//! Rewriting a call, from a table of the runner's options.

use super::launcher;
use crate::runners::arguments::{file_word, join, parse};
use crate::runners::{Call, Selection};
use crate::shell::Word;

/// A runner's options. In `replaced` and `filters`, `--x` also matches `--x.y`.
pub(super) struct Options<'a> {
    /// The names that the runner is started by.
    pub programs: &'a [&'a str],
    /// Options and subcommands with which it runs no tests.
    pub other_jobs: &'a [&'a str],
    /// Options that take a value.
    pub valued: &'a [&'a str],
    /// Options that take every word up to the next option.
    pub lists: &'a [&'a str],
    /// Dropped from every run: reporters, watching, stopping early and rewriting snapshots.
    pub replaced: &'a [&'a str],
    /// Dropped from a run of one file: test filters and coverage.
    pub filters: &'a [&'a str],
    /// Put before the file in a run of one file.
    pub before_file: &'a str,
}

impl Options<'_> {
    pub fn called_by(&self, words: &[Word]) -> Option<usize> {
        let length = launcher::length(words, self.programs)?;
        let arguments = parse(&words[length..], self.valued);
        let subcommand = arguments.iter().find(|argument| argument.option.is_none()).and_then(|first| first.value);
        let mut jobs = arguments.iter().filter_map(|argument| argument.option).chain(subcommand);
        (!jobs.any(|job| self.other_jobs.contains(&job))).then_some(length)
    }

    /// Builds the command. `added` comes before the project's arguments, so that no `--` or file changes its meaning.
    pub fn command(&self, call: &Call, selection: Option<&Selection>, added: &str) -> String {
        let parts = match selection {
            None => {
                let kept = self.keep(call, |option| !option.is_some_and(|option| names(self.replaced, option)));
                vec![launcher::whole(&call.launcher, self.programs), added.into(), kept]
            }
            Some(Selection { file, .. }) => {
                let is_dropped = |option| option == "--" || names(self.replaced, option) || names(self.filters, option);
                let kept = self.keep(call, |option| !option.is_none_or(is_dropped));
                let launcher = launcher::without_coverage(&call.launcher, self.programs);
                vec![launcher, added.into(), kept, self.before_file.into(), file_word(file.path, file.dir).raw]
            }
        };
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Filters the arguments. `is_kept` gets the option that a word belongs to, or `None` for a positional argument.
    fn keep<'a>(&self, call: &'a Call, is_kept: impl Fn(Option<&'a str>) -> bool) -> String {
        // In `yarn jest -- --coverage`, the `--` is yarn's.
        let start = usize::from(call.arguments.first().is_some_and(|word| word.text == "--"));
        let (mut kept, mut previous) = (Vec::new(), None);
        for argument in parse(&call.arguments[start..], self.valued) {
            // A switch may be followed by its setting, as in `--coverage false` and `--bail 1`.
            let is_setting = |value: &str| matches!(value, "true" | "false") || value.parse::<u32>().is_ok();
            let continued = previous.filter(|name| self.lists.contains(name) || argument.value.is_some_and(is_setting));
            previous = argument.option.or(continued);
            if is_kept(previous) {
                kept.extend(argument.words);
            }
        }
        join(kept)
    }
}

fn names(list: &[&str], option: &str) -> bool {
    list.contains(&option.split_once('.').map_or(option, |(group, _)| group))
}
