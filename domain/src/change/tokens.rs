//! A small lexer for many languages. It knows only enough to tell code from strings and comments, and to pair brackets.

use super::paths;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    Python,
    Rust,
    Go,
    Ruby,
    Php,
    Toml,
    /// Java, C, JSON and all else.
    Other,
}

impl Language {
    pub fn of(path: &str) -> Self {
        match paths::ending(path) {
            "py" | "pyi" => Self::Python,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "rb" => Self::Ruby,
            "php" => Self::Php,
            "toml" => Self::Toml,
            _ if paths::is_javascript(path) => Self::JavaScript,
            _ => Self::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A name, keyword or number.
    Word,
    /// A string, character or regular expression, with its quotes.
    Literal,
    /// One character of punctuation.
    Mark,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Where it starts in the source.
    pub at: usize,
    /// How far it is indented, if it is the first on its line.
    pub indent: Option<usize>,
    /// The index of the matching bracket. For a token that has none, its own index.
    pub partner: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// The text between a string's quotes.
    pub fn string(&self) -> Option<&'a str> {
        let quote = self.text.chars().next().filter(|c| "\"'`".contains(*c) && self.kind == Kind::Literal)?;
        let is_triple = self.text.len() >= 6 && self.text.chars().take(3).all(|c| c == quote);
        let width = if is_triple { 3 } else { 1 };
        self.text.get(width..self.text.len().checked_sub(width)?)
    }
}

/// The text of the token at `index`, or nothing if there is none.
pub fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// The text of the token before `index`, or nothing if there is none.
pub fn text_before<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    index.checked_sub(1).map_or("", |before| text_at(tokens, before))
}

/// The index after the token at `index`, and after all that it encloses if it opens a bracket.
pub fn after(tokens: &[Token], index: usize) -> usize {
    tokens.get(index).map_or(index, |token| token.partner.max(index)) + 1
}

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The names and numbers in any text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

/// The tokens of `source`. Comments are dropped, except Rust's `//!`, because nothing may be inserted before one.
pub fn read(source: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let (mut at, mut line_start) = (0, Some(0));
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        if first.is_whitespace() {
            at += first.len_utf8();
            line_start = if first == '\n' { Some(at) } else { line_start };
            continue;
        }
        let (kind, length) = match comment_length(rest, language) {
            Some(length)
                if language == Language::Rust && rest[1..].starts_with(['/', '*']) && rest[2..].starts_with('!') =>
            {
                (Kind::Literal, length)
            }
            Some(length) => {
                at += length;
                continue;
            }
            None => match literal_length(rest, language, tokens.last(), at) {
                Some(length) => (Kind::Literal, length),
                None if is_word_character(first) => {
                    (Kind::Word, rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()))
                }
                None => (Kind::Mark, first.len_utf8()),
            },
        };
        let (text, index) = (&rest[..length], tokens.len());
        let mut partner = index;
        if matches!(text, "(" | "[" | "{") {
            open.push(index);
        } else if matches!(text, ")" | "]" | "}")
            && let Some(opener) = open.pop()
        {
            (tokens[opener].partner, partner) = (index, opener);
        }
        tokens.push(Token { kind, text, at, indent: line_start.take().map(|start| at - start), partner });
        at += length;
    }
    tokens
}

/// The length of the first line of `text`, without its line end.
pub fn line_length(text: &str) -> usize {
    text.find('\n').map_or(text.len(), |end| text[..end].trim_end_matches('\r').len())
}

fn comment_length(text: &str, language: Language) -> Option<usize> {
    let uses_hash = matches!(language, Language::Python | Language::Ruby | Language::Toml);
    let is_php_hash = language == Language::Php && !text.starts_with("#[");
    if (text.starts_with('#') && (uses_hash || is_php_hash)) || (text.starts_with("//") && !uses_hash) {
        return Some(line_length(text));
    }
    if uses_hash || !text.starts_with("/*") {
        return None;
    }
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', ..] if language == Language::Rust => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// `text` starts at `at` in the source, after the token `previous`.
fn literal_length(text: &str, language: Language, previous: Option<&Token>, at: usize) -> Option<usize> {
    use Language::*;
    let follows_word = previous.is_some_and(|token| token.kind == Kind::Word && token.end() == at);
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    match (text.as_bytes()[0], language) {
        (b'r' | b'b' | b'c', Rust) => raw_string_length(text),
        (b'\'', Rust) => {
            // Otherwise it starts a lifetime or a label.
            let is_character = text[1..].starts_with('\\') || text.chars().nth(2) == Some('\'');
            is_character.then(|| quoted_length(text, "'", true, false))
        }
        // An apostrophe in JSX text.
        (b'\'', JavaScript) if follows_word => None,
        (b'"' | b'\'', Python | Toml | Other) if is_triple => {
            Some(quoted_length(text, &text[..3], language != Toml || text.starts_with('"'), true))
        }
        (b'\'', Toml) => Some(quoted_length(text, "'", false, false)),
        (b'"' | b'\'', _) => Some(quoted_length(text, &text[..1], true, matches!(language, Rust | Php))),
        (b'`', JavaScript | Go) => Some(quoted_length(text, "`", language == JavaScript, true)),
        (b'/', JavaScript | Ruby) => {
            // After a value, a slash is division rather than a regex.
            let awaits_value = previous.is_none_or(|token| paths::is_among(token.text, "( [ , = : ! & | ? ~ return"));
            awaits_value.then(|| regex_length(text))
        }
        _ => None,
    }
}

/// A string that is never closed ends with its line, or with the source if it may span lines.
fn quoted_length(text: &str, quote: &str, has_escapes: bool, spans_lines: bool) -> usize {
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' if has_escapes => drop(characters.next()),
            '\n' if !spans_lines => return at,
            _ if text[at..].starts_with(quote) => return at + quote.len(),
            _ => {}
        }
    }
    text.len()
}

fn raw_string_length(text: &str) -> Option<usize> {
    let hashed = text.strip_prefix(['b', 'c']).unwrap_or(text).strip_prefix('r')?;
    let quoted = hashed.trim_start_matches('#');
    let inside = quoted.strip_prefix('"')?;
    let close = format!("\"{}", &hashed[..hashed.len() - quoted.len()]);
    Some(inside.find(&close).map_or(text.len(), |at| text.len() - inside.len() + at + close.len()))
}

fn regex_length(text: &str) -> usize {
    let (mut characters, mut in_class) = (text.char_indices().skip(1), false);
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '[' | ']' => in_class = c == '[',
            '/' if !in_class => return at + 1,
            '\n' => return at,
            _ => {}
        }
    }
    text.len()
}
