//! Formatters that would fail the team's CI on the Markdown and JSON that CAF commits under `.caf/`.

use super::node::Package;
use super::paths::{self, Folder};
use super::{is_listed, lint, syntax};
use crate::Files;

const MARKDOWN: &str = ".caf/tasks/ABC-1/spec.md";
const JSON: &str = ".caf/tasks/ABC-1/state.json";
/// Options whose value is the next word, and is not something to format.
const VALUE_OPTIONS: &str = "--config --config-path --ignore-path --ignore -i --plugin --log-level --loglevel --parser \
                             --cache-location --cache-strategy --reporter --max-diagnostics --disable";

struct Formatter {
    program: &'static str,
    /// The subcommands that check formatting. Empty if it has no subcommands.
    subcommands: &'static [&'static str],
    /// Prefixes of the names of its settings files.
    settings: &'static [&'static str],
    /// Examples of the files under `.caf/` that it formats.
    takes: &'static [&'static str],
    /// Its ignore file, if the ignore list is not in its settings file.
    ignore_file: Option<&'static str>,
    /// The key of the ignore list in its settings file.
    ignore_key: &'static str,
    ignore_line: &'static str,
}

const PRETTIER: Formatter = Formatter {
    program: "prettier",
    subcommands: &[],
    settings: &[".prettierrc", "prettier.config."],
    takes: &[MARKDOWN, JSON],
    ignore_file: Some(".prettierignore"),
    ignore_key: "",
    ignore_line: ".caf/",
};

const FORMATTERS: [Formatter; 7] = [
    PRETTIER,
    Formatter { program: "oxfmt", settings: &[".oxfmtrc."], ..PRETTIER },
    Formatter {
        program: "markdownlint",
        settings: &[".markdownlint.", ".markdownlintrc"],
        takes: &[MARKDOWN],
        ignore_file: Some(".markdownlintignore"),
        ..PRETTIER
    },
    Formatter {
        program: "markdownlint-cli2",
        subcommands: &[],
        settings: &[".markdownlint-cli2.jsonc", ".markdownlint-cli2."],
        takes: &[MARKDOWN],
        ignore_file: None,
        ignore_key: "ignores",
        ignore_line: r#"".caf/**""#,
    },
    Formatter {
        program: "biome",
        subcommands: &["check", "ci", "format"],
        settings: &["biome.json"],
        takes: &[JSON],
        ignore_file: None,
        ignore_key: "files.includes",
        ignore_line: r#""!.caf""#,
    },
    Formatter {
        program: "dprint",
        subcommands: &["check", "fmt"],
        settings: &["dprint.json", ".dprint.json"],
        takes: &[MARKDOWN, JSON],
        ignore_file: None,
        ignore_key: "excludes",
        ignore_line: r#"".caf""#,
    },
    Formatter {
        program: "deno",
        subcommands: &["fmt"],
        settings: &["deno.json"],
        takes: &[MARKDOWN, JSON],
        ignore_file: None,
        ignore_key: "fmt.exclude",
        ignore_line: r#"".caf""#,
    },
];

pub(super) fn is_input(path: &str) -> bool {
    FORMATTERS.iter().any(|formatter| formatter.is_settings(path) || formatter.ignore_file == Some(path))
}

/// Advice for each formatter that would check `.caf/`, with the line that makes it ignore that folder.
pub fn formatter_advice(files: &Files) -> Vec<String> {
    let root = Folder { dir: "", files };
    let scripts = Package::read(root).map(|package| package.scripts).unwrap_or_default();
    let recipes =
        root.text("Makefile").lines().filter_map(|line| Some(line.strip_prefix('\t')?.trim_start_matches('@')));
    let commands = scripts.iter().map(|(_, text)| text.as_str()).chain(recipes).flat_map(syntax::simple_commands);
    let commands: Vec<_> = commands.collect();
    let calls: Vec<_> = commands.iter().map(|words| lint::program(words)).collect();
    FORMATTERS.iter().filter_map(|formatter| formatter.advice(root, &calls)).collect()
}

impl Formatter {
    fn is_settings(&self, path: &str) -> bool {
        !path.contains('/') && self.settings.iter().any(|start| path.starts_with(start))
    }

    /// `calls` are the programs that the project's scripts start, each with its arguments.
    fn advice(&self, root: Folder, calls: &[(&str, Vec<&str>)]) -> Option<String> {
        let settings = root.paths().find(|path| self.is_settings(path));
        let text = settings.map_or("", |path| root.text(path));
        let own: Vec<_> = calls.iter().filter(|(program, _)| *program == self.program).map(|(_, it)| it).collect();
        // Assume that CI runs a formatter that has settings but no script. The two markdownlints share settings.
        let is_for_other = self.program == "markdownlint" && calls.iter().any(|it| it.0 == "markdownlint-cli2");
        let is_implied = own.is_empty() && settings.is_some() && !is_for_other;
        let reaches = is_implied || own.iter().any(|arguments| self.reaches(arguments));

        let ignored = self.ignore_file.map_or("", |file| root.text(file));
        let takes_any = self.takes.iter().any(|file| !is_ignored(file, ignored) && is_included(file, root, settings));
        if !reaches || !takes_any || text.contains(".caf") {
            return None;
        }
        let cure = match (self.ignore_file, settings.unwrap_or(self.settings[0])) {
            (Some(file), _) => format!("add the line `{}` to `{file}`", self.ignore_line),
            (None, file)
                if self.program == "biome" && (text.contains("/schemas/1.") || text.contains("\"ignore\"")) =>
            {
                format!("add `\".caf\"` to `files.ignore` in `{file}`")
            }
            (None, file) if self.program == "biome" && !text.contains("\"includes\"") => {
                format!("set `files.includes` to `[\"**\", {}]` in `{file}`", self.ignore_line)
            }
            (None, file) => format!("add `{}` to `{}` in `{file}`", self.ignore_line, self.ignore_key),
        };
        Some(format!("{} would check the files that CAF commits under `.caf/`: {cure}.", self.program))
    }

    /// Whether a call with these arguments looks into `.caf/`.
    fn reaches(&self, arguments: &[&str]) -> bool {
        let is_value = |index: usize| index > 0 && is_listed(VALUE_OPTIONS, arguments[index - 1]);
        let operands = arguments.iter().enumerate().filter(|(index, it)| !it.starts_with('-') && !is_value(*index));
        let mut operands: Vec<_> = operands.map(|(_, operand)| *operand).collect();
        if !self.subcommands.is_empty() && (operands.is_empty() || !self.subcommands.contains(&operands.remove(0))) {
            return false;
        }
        // markdownlint skips hidden folders by default.
        if self.program == "markdownlint" && !arguments.iter().any(|option| ["--dot", "-d"].contains(option)) {
            return false;
        }
        // Without a path, prettier reads stdin, and the others format the current folder.
        let takes_all = operands.is_empty() && self.program != "prettier";
        let is_covered = |file: &&str| operands.iter().any(|glob| covers(glob, file));
        !arguments.iter().any(|it| it.contains(".caf")) && (takes_all || self.takes.iter().any(is_covered))
    }
}

/// Whether a folder or a glob, which may have braces, matches `file`.
fn covers(glob: &str, file: &str) -> bool {
    let glob = glob.trim_start_matches("./").trim_end_matches('/');
    let choices = glob.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
    match choices {
        Some((before, (choices, after))) => {
            choices.split(',').any(|it| paths::matches(&format!("{before}{it}{after}"), file))
        }
        None => {
            ["", "."].contains(&glob)
                || paths::ancestors(file).any(|path| !path.is_empty() && paths::matches(glob, path))
        }
    }
}

/// Whether `.gitignore`-style `rules` ignore `file`. The last matching rule wins.
fn is_ignored(file: &str, rules: &str) -> bool {
    let matches = |rule: &str| match rule.strip_prefix('/') {
        Some(anchored) => covers(anchored, file),
        None => covers(&format!("**/{rule}"), file),
    };
    let mut rules = rules.lines().map(str::trim).filter(|rule| !rule.is_empty());
    rules.rfind(|rule| matches(rule.trim_start_matches('!'))).is_some_and(|rule| !rule.starts_with('!'))
}

/// Whether the settings' include list matches `file`. True if there is no such list.
fn is_included(file: &str, root: Folder, settings: Option<&str>) -> bool {
    let json = settings.map(|path| root.json(path)).unwrap_or_default();
    let lists = [
        &json["files"]["includes"],
        &json["files"]["include"],
        &json["includes"],
        &json["fmt"]["include"],
        &json["globs"],
    ];
    let globs: Vec<_> = lists.into_iter().flat_map(paths::strings).filter(|glob| !glob.starts_with('!')).collect();
    globs.is_empty() || globs.iter().any(|glob| covers(glob, file))
}
