//! Parses the command lines that run package scripts. A command with an unknown option is not parsed, since the option
//! may change what runs.

use super::manager::Manager;
use crate::shell::Word;
use crate::toolchain::{is_listed, syntax};

/// Options that only change what is printed, how much runs at once, or whether a failure stops the rest.
const HARMLESS: &str = "-s --silent --quiet --verbose --color --no-color --stream --parallel --sequential --no-bail \
                        --aggregate-output --continue --no-prefix --no-cache --force --no-daemon";
/// Like [`HARMLESS`], for options that take a value.
const HARMLESS_WITH_VALUE: &str =
    "--loglevel --reporter --concurrency --workspace-concurrency --log-order --output-logs --cache-dir --ui --jobs";
/// Commands of the managers themselves, which win over a script of the same name.
const BUILT_INS: &str = "add audit bin cache config create dedupe dlx exec info init install link list node outdated \
                         pack publish rebuild remove update upgrade version why x";

#[derive(Debug, Default)]
pub struct Call {
    /// Where to start instead of the current folder.
    pub dir: Option<String>,
    /// Whether the call runs in the workspace's members: those that `filters` select, or all.
    pub is_recursive: bool,
    pub filters: Vec<String>,
    pub if_present: bool,
    pub skips_hooks: bool,
    pub scripts: Vec<String>,
    pub arguments: Vec<Word>,
}

impl Call {
    /// `words` follow the manager's name.
    pub fn of_manager(manager: Manager, words: &[Word], is_berry: bool) -> Option<Self> {
        let mut call = Self::default();
        let mut words = call.read_options(Some(manager), words)?;
        if manager == Manager::Yarn {
            words = call.read_yarn_workspaces(words)?;
        }
        let (first, mut rest) = words.split_first()?;
        let script = match (manager, first.text.as_str()) {
            (_, "run" | "run-script") => {
                let (script, after) = call.read_options(Some(manager), rest)?.split_first()?;
                rest = after;
                &script.text
            }
            (Manager::Npm | Manager::Pnpm, "t" | "test") => "test",
            (Manager::Npm, _) | (Manager::Bun, "test" | "build") => return None,
            (Manager::Yarn, "check") if !is_berry => return None,
            (_, name) if is_listed(BUILT_INS, name) => return None,
            (_, name) => name,
        };
        call.scripts.push(script.to_owned());

        // npm reads options up to `--`. The others hand all that follows the name to the script.
        if manager == Manager::Npm {
            while let [word, after @ ..] = call.read_options(Some(manager), rest)? {
                rest = after;
                if word.text == "--" {
                    call.arguments.extend_from_slice(after);
                    break;
                }
                call.arguments.push(word.clone());
            }
        } else {
            let keeps_dashes = is_berry || manager == Manager::Pnpm;
            let drops_dashes = !keeps_dashes && rest.first().is_some_and(|word| word.text == "--");
            call.arguments = rest[usize::from(drops_dashes)..].into();
        }
        Some(call)
    }

    /// `words` follow `turbo` or `lerna`.
    pub fn of_task_runner(words: &[Word]) -> Option<Self> {
        let mut call = Self { is_recursive: true, if_present: true, ..Self::default() };
        let mut words = if words.first()?.text == "run" { &words[1..] } else { words };
        while let [word, after @ ..] = call.read_options(None, words)? {
            if word.text == "--" {
                call.arguments = after.into();
                break;
            }
            call.scripts.push(word.text.clone());
            words = after;
        }
        Some(call)
    }

    /// Consumes the options at the start of `words`, and returns the rest.
    fn read_options<'a>(&mut self, manager: Option<Manager>, mut words: &'a [Word]) -> Option<&'a [Word]> {
        while let Some((word, rest)) = words.split_first().filter(|(it, _)| it.text.starts_with('-') && it.text != "--")
        {
            words = rest;
            let (option, attached) = word.text.split_once('=').map_or((&*word.text, None), |(a, b)| (a, Some(b)));
            let mut value = || match attached {
                Some(value) => syntax::is_literal(word).then(|| value.to_owned()),
                None => words.split_off_first().filter(|it| syntax::is_literal(it)).map(|it| it.text.clone()),
            };
            match (manager, option) {
                (Some(Manager::Npm), "-w" | "--workspace") | (_, "--filter" | "-F") | (None, "--scope") => {
                    self.filters.push(value()?);
                    self.is_recursive = true;
                }
                (Some(_), "--prefix" | "-C" | "--dir" | "--cwd") => self.dir = Some(value()?),
                _ if is_listed(HARMLESS_WITH_VALUE, option) => _ = value()?,
                _ if is_listed(HARMLESS, option) => {}
                _ if attached.is_some() => return None,
                (_, "--workspaces" | "-ws") | (Some(Manager::Pnpm), "-r" | "--recursive") => self.is_recursive = true,
                (_, "--if-present") => self.if_present = true,
                (Some(Manager::Npm), "--ignore-scripts") => self.skips_hooks = true,
                _ => return None,
            }
        }
        self.if_present |= self.is_recursive && matches!(manager, Some(Manager::Pnpm | Manager::Bun));
        Some(words)
    }

    /// Consumes `workspace NAME`, `workspaces` or `workspaces foreach`, and returns the rest.
    fn read_yarn_workspaces<'a>(&mut self, words: &'a [Word]) -> Option<&'a [Word]> {
        let rest = match words {
            [first, name, rest @ ..] if first.text == "workspace" => {
                self.filters.push(name.text.clone());
                rest
            }
            [first, second, rest @ ..] if first.text == "workspaces" && second.text == "foreach" => {
                self.if_present = true;
                let (options, rest) = rest.split_at(rest.iter().take_while(|it| it.text.starts_with('-')).count());
                let is_known = |option: &Word| {
                    is_listed("--all --parallel --interlaced --verbose --topological --topological-dev", &option.text)
                        || option.text[1..].chars().all(|flag| "AWpivt".contains(flag))
                };
                options.iter().all(is_known).then_some(rest)?
            }
            [first, rest @ ..] if first.text == "workspaces" => rest,
            _ => return Some(words),
        };
        self.is_recursive = true;
        Some(rest)
    }
}

/// The patterns of `run-s`, `run-p` or `npm-run-all`, each with the arguments for its scripts.
pub fn run_all_patterns(words: &[Word]) -> Option<Vec<(String, Vec<Word>)>> {
    let harmless = "-s -p -l -n -c --serial --sequential --parallel --silent --print-label --print-name \
                    --continue-on-error --aggregate-output";
    let pattern = |word: &Word| {
        let is_plain = syntax::is_literal(word) && !word.text.starts_with('-') && !word.text.contains('{');
        let [command] = syntax::split(&word.text).filter(|_| is_plain)?.try_into().ok()?;
        let (name, arguments) = command.words.split_first()?;
        Some((name.text.clone(), arguments.iter().filter(|it| it.text != "--").cloned().collect()))
    };
    words.iter().filter(|word| !is_listed(harmless, &word.text)).map(pattern).collect()
}
