//! `.env` in the dialect of Node's dotenv, where `$`, spaces and backslashes are plain text. Rust's dotenv crates
//! expand `$name`, which would silently change a secret.

use std::collections::BTreeMap;

use super::Problem;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Problems give a line's number but never its text, which may hold a credential.
pub(super) fn parse(text: &str) -> (BTreeMap<String, String>, Vec<Problem>) {
    let (mut variables, mut problems) = (BTreeMap::new(), Vec::new());
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        if is_comment(line) {
            continue;
        }
        let Some((name, rest)) = assignment(line) else {
            let hint = "write NAME=value, or start the line with # to make it a comment";
            problems.push(Problem::new(format!(".env line {number}"), "is not an assignment", hint));
            continue;
        };
        let value = match rest.trim_start().chars().next().filter(|first| QUOTES.contains(first)) {
            Some(quote) => quoted(&rest.trim_start()[1..], quote, lines.by_ref().map(|(line, _)| line)),
            None => bare(rest),
        };
        match value {
            Ok(value) => drop(variables.insert(name.to_owned(), value)),
            Err((message, hint)) => {
                problems.push(Problem::new(name, format!("on .env line {number}, {message}"), hint))
            }
        }
    }
    (variables, problems)
}

/// A message and a hint.
type Unreadable = (&'static str, &'static str);

fn is_comment(text: &str) -> bool {
    matches!(text.trim_start().chars().next(), None | Some('#'))
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    let line = line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(line).trim_start();
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    let value = rest.trim_start().strip_prefix('=').or_else(|| rest.strip_prefix(": "))?;
    (!name.is_empty()).then_some((name, value))
}

fn bare(rest: &str) -> Result<String, Unreadable> {
    match rest.split_once('#') {
        None => Ok(rest.trim().to_owned()),
        Some((value, _)) if value.ends_with(char::is_whitespace) => Ok(value.trim().to_owned()),
        // Ambiguous: Node would end the value at the `#`, but Docker and the shell would not.
        Some(_) => Err((
            "a # could be part of the value or start a comment",
            "put the value in single quotes, or put a space before the comment",
        )),
    }
}

/// Reads a quoted value, which may span lines, up to the first `quote` that is followed by nothing but a comment.
fn quoted<'a>(first: &'a str, quote: char, more: impl Iterator<Item = &'a str>) -> Result<String, Unreadable> {
    let mut value = String::new();
    for line in [first].into_iter().chain(more) {
        let mut quotes = line.match_indices(quote).map(|(at, _)| at).peekable();
        let has_quote = quotes.peek().is_some();
        match quotes.find(|at| is_comment(&line[at + 1..])) {
            Some(end) if value.is_empty() || line.find(quote) == Some(end) => {
                value += &line[..end];
                return Ok(if quote == '"' { value.replace("\\n", "\n").replace("\\r", "\r") } else { value });
            }
            // This line's quote opens another value, so ours was never closed.
            _ if has_quote => break,
            _ => value.extend([line, "\n"]),
        }
    }
    Err(("the value's opening quote is not closed at its end", "end the value with the quote that it starts with"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn value_of(text: &str) -> Result<String, String> {
        let (mut variables, problems) = parse(text);
        problems.first().map_or_else(|| Ok(variables.remove("A").unwrap()), |problem| Err(problem.to_string()))
    }

    #[test]
    fn values_are_read_as_node_reads_them() {
        for (text, value) in [
            ("A=pa$word${HOME}$", "pa$word${HOME}$"),
            ("A=\"pa$word\"", "pa$word"),
            ("A=two words  ", "two words"),
            (r"A=back\slash\n", r"back\slash\n"),
            ("A=it's", "it's"),
            ("A=x==", "x=="),
            ("export A = x # why", "x"),
            ("A: x", "x"),
            ("A= # unset", ""),
            ("A='a#b' # it's why", "a#b"),
            ("A=`'a\"`", "'a\""),
            (r#"A="a\nb""#, "a\nb"),
            (r"A='a\nb'", r"a\nb"),
            ("A=\"a\r\nb\"\r\nB=c\r\n", "a\nb"),
            (r#"A="{"a": "b"}""#, r#"{"a": "b"}"#),
            ("# old Mac\rA=x\r", "x"),
            ("A=first\nA=last", "last"),
        ] {
            assert_eq!(value_of(text).as_deref(), Ok(value), "{text}");
        }
    }

    #[test]
    fn what_could_be_read_two_ways_is_refused_without_showing_it() {
        for text in ["A=secret#rest", "A=#secret", "A='secret", "A=\"secret\nB=\"other\"", "A='secret' rest", "secret"]
        {
            let problem = value_of(text).unwrap_err();
            assert!(problem.contains("line 1") && !problem.contains("secret"), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn single_quotes_keep_any_text(value in "[^'\r]{0,40}") {
            prop_assert_eq!(value_of(&format!("A='{value}'\n")), Ok(value));
        }

        #[test]
        fn every_line_gives_at_most_one_result(text in "[A=:'\"`#é \n]{0,40}") {
            let (variables, problems) = parse(&text);
            prop_assert!(variables.len() + problems.len() <= text.lines().count());
        }
    }
}
