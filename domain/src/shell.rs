//! Putting agents' text into shell commands, and deciding which commands may run unconfined.

use crate::reports::NamedTest;

/// One word of a simple command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// As it was written, with its quotes, variables and globs.
    pub raw: String,
    /// Without its quotes.
    pub text: String,
}

impl Word {
    pub fn new(raw: &str) -> Self {
        let text = shlex::split(raw).map_or_else(|| raw.to_owned(), |parts| parts.concat());
        Self { raw: raw.to_owned(), text }
    }
}

/// Quotes `text` as one shell word.
pub(crate) fn quote(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./:".contains(&byte));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether a command has a placeholder for a test's file or name.
pub fn is_template(command: &str) -> bool {
    command.contains("{file}") || command.contains("{name}")
}

/// Substitutes `{file}` and `{name}`, safely quoted, whether or not the template put quotes around them.
pub(crate) fn fill(template: &str, test: &NamedTest) -> String {
    let values = [("{file}", test.file.as_str()), ("{name}", test.name.as_deref().unwrap_or_default())];
    let (mut script, mut rest, mut open_quote, mut escaped) = (String::new(), template, "", false);
    while let Some(next) = rest.chars().next() {
        if let Some((placeholder, value)) =
            values.iter().find(|(placeholder, _)| rest.starts_with(placeholder) && !escaped)
        {
            script += &format!("{open_quote}{}{open_quote}", quote(value));
            rest = &rest[placeholder.len()..];
            continue;
        }
        (open_quote, escaped) = match (open_quote, next) {
            _ if escaped => (open_quote, false),
            ("" | "\"", '\\') => (open_quote, true),
            ("", '\'') => ("'", false),
            ("", '"') => ("\"", false),
            ("'", '\'') | ("\"", '"') => ("", false),
            _ => (open_quote, false),
        };
        script.push(next);
        rest = &rest[next.len_utf8()..];
    }
    script
}

/// Whether one of the validator's patterns allows `command`. A `*` never matches a second command or a redirection.
pub(crate) fn is_admitted(command: &str, patterns: &[String]) -> bool {
    let is_simple = !command.contains([';', '&', '|', '<', '>', '$', '`', '(', '\n', '\r']);
    patterns.iter().any(|pattern| pattern == command || (is_simple && matches(pattern, command)))
}

fn matches(pattern: &str, command: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return false };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = command.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_name_stays_text_in_any_quoting() {
        let test = NamedTest { file: "t/a b.js".into(), name: Some("it's $(x) {file}".into()) };
        assert_eq!(fill("run {file} -t {name}", &test), r"run 't/a b.js' -t 'it'\''s $(x) {file}'");
        assert_eq!(fill(r#"run "./{file}""#, &test), r#"run "./"'t/a b.js'"""#);
        assert_eq!(fill("run '{file}'", &test), "run '''t/a b.js'''");
        assert_eq!(fill(r#"run \" {file}"#, &test), r#"run \" 't/a b.js'"#);
    }

    #[test]
    fn patterns_admit_one_command() {
        let patterns = ["npm test", "npm run *", "pnpm --filter * test *"].map(String::from);
        let admitted = |command| is_admitted(command, &patterns);
        assert!(admitted("npm test") && admitted("npm run build") && admitted("pnpm --filter web test a.ts"));
        for refused in
            ["npm test x", "npm run a; rm x", "npm run $(x)", "npm run a > x", "npm run a\nx", "pnpm --filter web exec"]
        {
            assert!(!admitted(refused), "{refused}");
        }
    }
}
