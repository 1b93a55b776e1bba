//! Linters, formatters and type checkers, and how to call them so that they report problems instead of fixing them.

use super::{is_listed, paths, programs};
use crate::shell::Word;

const LINTERS: &str = "eslint tslint oxlint xo standard semistandard ts-standard jshint stylelint prettier biome oxfmt \
                       dprint markdownlint markdownlint-cli2 cspell knip publint attw tsd svelte-check ruff flake8 \
                       pylint pycodestyle black isort mypy pyright gofmt golangci-lint staticcheck shellcheck rubocop";
const FIX_OPTIONS: [&str; 8] =
    ["--fix", "--write", "--apply", "--apply-unsafe", "--unsafe", "--unsafe-fixes", "--autocorrect", "--auto-correct"];
const CHECKING_OPTIONS: [&str; 3] = ["--check", "--check-only", "--list-different"];

/// What a script or a make target is for, going by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Build,
    Lint,
    Test,
}

impl Role {
    pub fn of(name: &str) -> Option<Self> {
        let parts: Vec<_> = name.split([':', '-', '_', '.']).collect();
        let has = |names: &[&str]| parts.iter().any(|part| names.contains(part));
        if has(&["build", "compile", "bundle", "generate", "gen", "codegen"]) && !has(&["test", "lint"]) {
            Some(Self::Build)
        } else if has(&["lint", "typecheck"]) || (has(&["check", "test"]) && has(&["type", "types", "format"])) {
            Some(Self::Lint)
        } else {
            has(&["test", "tests"]).then_some(Self::Test)
        }
    }
}

pub fn is_linter(words: &[Word]) -> bool {
    let (program, arguments) = program(words);
    match (program, arguments.first().copied().unwrap_or_default()) {
        ("cargo", "clippy" | "fmt" | "check") | ("go", "vet") | ("deno", "lint" | "fmt" | "check") => true,
        ("next" | "ng", "lint") => true,
        ("tsc" | "vue-tsc" | "tsgo", _) => arguments.iter().any(|it| it.eq_ignore_ascii_case("--noEmit")),
        _ => is_listed(LINTERS, program),
    }
}

/// The same call, but failing where it would have rewritten a file.
pub fn checking_form(words: &[Word]) -> Vec<Word> {
    let (program, arguments) = program(words);
    let has = |options: &[&str]| arguments.iter().any(|argument| options.contains(argument));
    let mends = |word: &str| match (program, word) {
        ("prettier", "-w") | ("markdownlint", "-f") | ("rubocop", "-a" | "-A") => true,
        _ => FIX_OPTIONS.contains(&word),
    };
    let start = words.len() - arguments.len();
    let (mut form, rest) = (words[..start].to_vec(), &words[start..]);
    form.extend(rest.iter().filter(|word| !mends(&word.text)).cloned());

    let check_at = match (program, arguments.first().copied().unwrap_or_default()) {
        _ if has(&CHECKING_OPTIONS) => None,
        ("prettier", _) => (has(&["--write", "-w"]) && !has(&["-c", "-l"])).then_some(start),
        ("black" | "isort" | "oxfmt", _) => Some(start),
        ("ruff", "format") | ("cargo" | "deno", "fmt") => Some(start + 1),
        ("dprint", "fmt") => {
            form[start] = Word::new("check");
            None
        }
        _ => None,
    };
    if let Some(index) = check_at {
        form.insert(index, Word::new("--check"));
    }
    form
}

/// Whether the call runs in watch mode, and so never exits.
pub fn is_watching(words: &[Word]) -> bool {
    let (program, arguments) = program(words);
    let watches = |argument: &&str| match (program, *argument) {
        ("tsc" | "mocha" | "ava" | "vitest" | "rollup" | "webpack", "-w") | ("vitest", "watch" | "dev") => true,
        (_, option) => ["--watch", "--watchAll"].contains(&option.trim_end_matches("=true")),
    };
    let is_turned_off = |index: usize| arguments.get(index + 1) == Some(&"false");
    program == "nodemon" || arguments.iter().enumerate().any(|(index, it)| watches(it) && !is_turned_off(index))
}

/// The program's name and its arguments.
pub fn program(words: &[Word]) -> (&str, Vec<&str>) {
    let mut texts = programs::unwrapped(words).iter().map(|word| word.text.as_str());
    (paths::name(texts.next().unwrap_or_default()), texts.collect())
}
