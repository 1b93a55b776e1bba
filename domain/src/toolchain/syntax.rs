//! Reads just enough of `sh` to split a script into commands, and to know when that would change its meaning.

use super::is_listed;
use std::ops::Range;

use crate::shell::Word;

/// The longer come first, so that `&&` is not read as two `&`.
const OPERATORS: [&str; 16] = ["&&", "||", ";;", "<<", ">>", ">&", "<&", ">|", ";", "&", "|", "<", ">", "(", ")", "\n"];
/// Words that start or continue a compound command, and are followed by a command.
const KEYWORDS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "{", "!"];
/// Commands that change the control flow or the state of later commands.
const CONTROLS: &str = "for case function exit return exec eval trap wait alias read shift readonly local declare \
                        pushd popd shopt";
/// Commands that only set up the environment, and so can be replayed before each later command.
const SETTINGS: [&str; 8] = ["cd", "export", "unset", "set", "source", ".", "umask", "ulimit"];
/// Commands that test a condition: in `[ -f x ] && rm x`, a false result is not a failure.
const CONDITIONS: [&str; 6] = ["[", "[[", "test", "command", "which", "type"];

/// A part of a script that can be run by itself.
#[derive(Debug, Clone)]
pub struct Command {
    pub text: String,
    /// Empty unless it is one simple command, with no redirection.
    pub words: Vec<Word>,
}

struct Token<'a> {
    text: &'a str,
    span: Range<usize>,
    is_word: bool,
}

/// Splits a script at top-level `&&`, `;` and newlines. `None` if the commands depend on each other, except through
/// those that [`is_setting`] accepts.
pub fn split(script: &str) -> Option<Vec<Command>> {
    let tokens = tokens(script)?;
    let is_tangled = |token: &Token| match token.is_word {
        true => token.text.contains("$?"),
        false => ["&", "<<", ";;"].contains(&token.text),
    };
    if tokens.iter().any(is_tangled) {
        return None;
    }
    let mut commands = Vec::new();
    for list in split_at(&tokens, &[";", "\n"])? {
        let links = split_at(list, &["&&"])?;
        let is_choice = split_at(list, &["||"])?.len() > 1 || links.iter().any(|it| CONDITIONS.contains(&it[0].text));
        for part in if is_choice { vec![list] } else { links } {
            commands.push(command(script, part)?);
        }
    }
    Some(commands)
}

/// Every simple command, however it is nested, without its redirections.
pub fn simple_commands(script: &str) -> Vec<Vec<Word>> {
    let mut commands = vec![Vec::new()];
    let mut is_redirected = false;
    for token in tokens(script).unwrap_or_default() {
        let follows_redirection = is_redirected;
        is_redirected = !token.is_word && token.text.starts_with(['<', '>']);
        match commands.last_mut() {
            _ if is_redirected || follows_redirection => {}
            Some(words) if words.is_empty() && KEYWORDS.contains(&token.text) => {}
            Some(words) if token.is_word => words.push(Word::new(token.text)),
            _ => commands.push(Vec::new()),
        }
    }
    commands.retain(|words| !words.is_empty());
    commands
}

pub fn is_setting(program: &str) -> bool {
    SETTINGS.contains(&program)
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// Whether the word has no variable or command substitution.
pub fn is_literal(word: &Word) -> bool {
    !word.raw.contains(['$', '`'])
}

pub fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
}

fn command(script: &str, tokens: &[Token]) -> Option<Command> {
    let is_simple = tokens.iter().all(|token| token.is_word);
    for inner in split_at(tokens, &["&&", "||", "|"])? {
        // A command of nothing but assignments sets variables for the later ones.
        let program = inner.iter().find(|token| !is_assignment(token.text))?.text;
        let is_control = KEYWORDS.contains(&program) || is_listed(CONTROLS, program);
        let is_function = inner.get(1).is_some_and(|token| token.text == "(") && inner[0].is_word;
        if is_control || is_function || (is_setting(program) && !(is_simple && inner[0].text == program)) {
            return None;
        }
    }
    if !is_simple {
        let text = script[tokens.first()?.span.start..tokens.last()?.span.end].to_owned();
        return Some(Command { text, words: Vec::new() });
    }
    let words: Vec<_> = tokens.iter().map(|token| Word::new(token.text)).collect();
    Some(Command { text: join(&words), words })
}

/// The parts between `separators` outside parentheses, none empty. `None` if the parentheses do not match.
fn split_at<'t, 'a>(tokens: &'t [Token<'a>], separators: &[&str]) -> Option<Vec<&'t [Token<'a>]>> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "(" => depth += 1,
            ")" => depth = depth.checked_sub(1)?,
            text if depth == 0 && separators.contains(&text) => {
                parts.push(&tokens[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    (depth == 0).then_some(parts)
}

/// The script's tokens, without comments. `None` if a quote is left open.
fn tokens(script: &str) -> Option<Vec<Token<'_>>> {
    let (mut tokens, mut start) = (Vec::<Token>::new(), 0);
    while start < script.len() {
        let rest = &script[start..];
        let awaits_command = tokens.last().is_some_and(|token| ["&&", "||", "|"].contains(&token.text));
        if rest.starts_with([' ', '\t']) || (awaits_command && rest.starts_with('\n')) {
            start += 1;
        } else if rest.starts_with("\\\n") {
            start += 2;
        } else if rest.starts_with('#') {
            start += rest.find('\n').unwrap_or(rest.len());
        } else {
            let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
            let length = operator.map(|operator| operator.len()).or_else(|| word_length(rest))?;
            tokens.push(Token { text: &rest[..length], span: start..start + length, is_word: operator.is_none() });
            start += length;
        }
    }
    Some(tokens)
}

fn word_length(text: &str) -> Option<usize> {
    // A stack of the closing characters of the open quotes and substitutions.
    let mut closers = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((index, char)) = chars.next() {
        match (closers.last().copied(), char) {
            (Some(closer), _) if closer == char => _ = closers.pop(),
            (Some('\''), _) => {}
            (_, '\\') => _ = chars.next()?,
            (Some('`'), _) => {}
            (_, '`') => closers.push('`'),
            (_, '$') if chars.next_if(|(_, next)| *next == '(').is_some() => closers.push(')'),
            (_, '$') if chars.next_if(|(_, next)| *next == '{').is_some() => closers.push('}'),
            (Some('"'), _) => {}
            (_, '\'' | '"') => closers.push(char),
            (Some(')'), '(') => closers.push(')'),
            (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => return Some(index),
            _ => {}
        }
    }
    closers.is_empty().then_some(text.len())
}
