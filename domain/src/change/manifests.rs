//! Settings of tests and linters that share a file with other things, such as the `jest` key of `package.json`.
//!
//! They are spliced as text. Printing a parsed file would lose its format and the order of its keys, and both matter.

use super::paths::{self, is_among};
use super::tokens::{self, Language, after, text_at};

/// Which tools' settings to consider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Runners,
    RunnersAndLinters,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Toml,
    Ini,
}

/// The keys or sections of one kind of file that hold settings.
pub struct Settings {
    format: Format,
    names: Vec<&'static str>,
}

/// A top-level key or a section.
struct Part<'a> {
    name: String,
    text: &'a str,
}

impl Settings {
    pub fn in_file(path: &str, scope: Scope) -> Option<Self> {
        let (format, runners, linters) = match paths::file_name(path) {
            "package.json" => {
                (Format::Json, "jest mocha ava tap", "eslintConfig eslintIgnore prettier xo standard stylelint nyc c8")
            }
            "pyproject.toml" => (
                Format::Toml,
                "tool.pytest",
                "tool.ruff tool.mypy tool.flake8 tool.coverage tool.black tool.isort tool.pylint tool.pyright",
            ),
            "setup.cfg" => {
                (Format::Ini, "tool:pytest pytest", "flake8 mypy mypy-* coverage:* isort pycodestyle pylint")
            }
            "Cargo.toml" => (Format::Toml, "test", "lints workspace.lints"),
            _ => return None,
        };
        let linters = linters.split(' ').filter(|_| scope == Scope::RunnersAndLinters);
        Some(Self { format, names: runners.split(' ').chain(linters).collect() })
    }

    /// Whether two versions of the file differ in these settings. An empty text stands for a missing file.
    pub fn differ(&self, one: &str, other: &str) -> bool {
        self.values(one) != self.values(other)
    }

    /// `text` with its settings replaced by those of `donor`. `None` if their syntax cannot be spliced.
    pub fn splice(&self, text: &str, donor: &str) -> Option<String> {
        let (head, mut parts, tail) = self.divide(text)?;
        let mut given = self.divide(donor).map(|(_, parts, _)| parts).unwrap_or_default();
        given.retain(|part| self.holds(part));
        let place = parts.iter().position(|part| self.holds(part)).unwrap_or(parts.len());
        parts.retain(|part| !self.holds(part));
        parts.splice(place..place, given);

        let texts = parts.iter().map(|part| part.text);
        let middle: String = match self.format {
            Format::Json => texts.collect::<Vec<_>>().join(","),
            Format::Toml | Format::Ini => texts.map(with_line_end).collect(),
        };
        let head = if matches!(self.format, Format::Json) { head.to_owned() } else { with_line_end(head) };
        Some(format!("{head}{middle}{tail}")).filter(|spliced| !self.differ(spliced, donor))
    }

    fn holds(&self, part: &Part) -> bool {
        let parents = part.name.match_indices('.').map(|(at, _)| &part.name[..at]);
        parents.chain([&*part.name]).any(|name| self.names.iter().any(|wanted| is_among(name, wanted)))
    }

    /// The settings, without their formatting. A file that cannot be parsed has none.
    fn values(&self, text: &str) -> Vec<String> {
        let document = match self.format {
            Format::Json => serde_json::from_str(text).unwrap_or_default(),
            Format::Toml => toml::from_str(text).unwrap_or(serde_json::Value::Null),
            Format::Ini => {
                let (_, parts, _) = sections(text, ini_headers(text));
                let lines = parts.iter().filter(|part| self.holds(part)).flat_map(|part| part.text.lines());
                let is_setting = |line: &&str| !line.is_empty() && !line.starts_with(['#', ';']);
                return lines.map(str::trim).filter(is_setting).map(str::to_owned).collect();
            }
        };
        let value =
            |name: &&str| Some(format!("{name}={}", document.pointer(&format!("/{}", name.replace('.', "/")))?));
        self.names.iter().filter_map(value).collect()
    }

    /// What comes before the parts, the parts, and what comes after.
    fn divide<'a>(&self, text: &'a str) -> Option<(&'a str, Vec<Part<'a>>, &'a str)> {
        match self.format {
            Format::Json => members(text),
            Format::Toml => Some(sections(text, toml_headers(text))),
            Format::Ini => Some(sections(text, ini_headers(text))),
        }
    }
}

fn with_line_end(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

fn members(json: &str) -> Option<(&str, Vec<Part<'_>>, &str)> {
    let tokens = tokens::read(json, Language::Other);
    let opener = tokens.first().filter(|token| token.text == "{")?;
    let (mut parts, mut index, mut end) = (Vec::new(), 1, opener.end());
    while index < opener.partner {
        let (name, from) = (tokens[index].string()?.to_owned(), tokens[index - 1].end());
        while index < opener.partner && tokens[index].text != "," {
            index = after(&tokens, index);
        }
        end = tokens[index - 1].end();
        parts.push(Part { name, text: &json[from..end] });
        index += 1;
    }
    Some((&json[..opener.end()], parts, &json[end..]))
}

/// Splits `text` into sections, given each header's name and offset.
fn sections(text: &str, headers: Vec<(String, usize)>) -> (&str, Vec<Part<'_>>, &str) {
    let starts: Vec<_> = headers.iter().map(|(_, start)| *start).chain([text.len()]).collect();
    let parts =
        headers.into_iter().zip(&starts[1..]).map(|((name, start), end)| Part { name, text: &text[start..*end] });
    (&text[..starts[0]], parts.collect(), "")
}

fn toml_headers(text: &str) -> Vec<(String, usize)> {
    let tokens = tokens::read(text, Language::Toml);
    let (mut headers, mut index) = (Vec::new(), 0);
    while let Some(token) = tokens.get(index) {
        if let ("[", Some(indent)) = (token.text, token.indent) {
            let name = tokens[index..token.partner].iter().filter(|part| !is_among(part.text, "[ ]"));
            headers.push((name.map(|part| part.string().unwrap_or(part.text)).collect(), token.at - indent));
        }
        index = after(&tokens, index);
    }
    headers
}

fn ini_headers(text: &str) -> Vec<(String, usize)> {
    let openers = text.match_indices('[').filter(|(at, _)| *at == 0 || text[..*at].ends_with('\n'));
    openers.filter_map(|(at, _)| Some((text[at + 1..].lines().next()?.split_once(']')?.0.to_owned(), at))).collect()
}

/// The paths that a `Cargo.toml` gives for its `[[test]]` targets.
pub fn cargo_test_files(manifest: &str) -> Vec<String> {
    let manifest: serde_json::Value = toml::from_str(manifest).unwrap_or_default();
    let targets = manifest["test"].as_array().into_iter().flatten();
    targets.filter_map(|target| Some(target["path"].as_str()?.to_owned())).collect()
}

/// Whether `path` is a Vite config whose two versions differ under `test:`, which holds Vitest's settings.
pub fn vitest_differs(path: &str, one: &str, other: &str) -> bool {
    let settings = |text| {
        let tokens = tokens::read(text, Language::JavaScript);
        let key = (0..tokens.len()).find(|&at| tokens[at].text == "test" && text_at(&tokens, at + 2) == "{")?;
        Some(tokens[key..after(&tokens, key + 2)].iter().map(|token| token.text).collect::<Vec<_>>())
    };
    paths::file_name(path).starts_with("vite.config.") && settings(one) != settings(other)
}
