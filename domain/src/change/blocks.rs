//! Finds the tests and suites that are written in a file, and where each ends.

use std::ops::Range;

use super::paths::is_among;
use super::source::Source;
use super::tokens::{Kind, Language, Token, after, text_at, text_before};

/// Blocks nested deeper are ignored, which bounds how often a token is read.
const MAX_DEPTH: usize = 12;
/// How far to search around a block's title for its header, in tokens or bracketed groups.
const MAX_HEAD: usize = 200;
const CALLS: &str = "it xit fit specify scenario example describe xdescribe context suite Run It Describe test* xtest";
const SKIPS: &str = "skip skipIf skipif runIf todo xit xdescribe xtest ignore Ignore Disabled xfail";

/// A test, or a suite, class or module around tests.
pub struct Block {
    pub title: String,
    /// The titles of the blocks around it, outermost first.
    pub suites: Vec<String>,
    /// Its tokens, from its decorators or attributes to its end.
    pub range: Range<usize>,
    /// The index of the title's token.
    pub title_at: usize,
    /// Whether it, or a block around it, is marked to be skipped.
    pub is_skipped: bool,
}

pub fn all(file: &Source) -> Vec<Block> {
    let finder = Finder { tokens: &file.tokens, language: file.language };
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (index, token) in file.tokens.iter().enumerate() {
        while open.pop_if(|block| blocks[*block].range.end <= index).is_some() {}
        let found = match token.kind {
            _ if open.len() >= MAX_DEPTH => None,
            Kind::Literal => token.string().and_then(|title| Some((unescaped(title), finder.call(index)?))),
            Kind::Word => finder.definition(index).map(|range| (token.text.to_owned(), range)),
            Kind::Mark => None,
        };
        let Some((title, range)) = found else { continue };
        // Node's runner takes options after the title.
        let has_options = text_at(&file.tokens, index + 1) == "," && text_at(&file.tokens, index + 2) == "{";
        let options = if has_options { index + 2..after(&file.tokens, index + 2) } else { 0..0 };
        let is_skipped = open.last().is_some_and(|parent| blocks[*parent].is_skipped)
            || (range.start..index).chain(options).any(|at| is_among(file.tokens[at].text, SKIPS));
        let suites = open.iter().map(|block| blocks[*block].title.clone()).collect();
        open.push(blocks.len());
        blocks.push(Block { title, suites, range, title_at: index, is_skipped });
    }
    blocks
}

/// Unescapes quotes, so that a string's text does not depend on its quote style.
pub fn unescaped(string: &str) -> String {
    string.replace("\\'", "'").replace("\\\"", "\"").replace("\\`", "`")
}

struct Finder<'t, 'a> {
    tokens: &'t [Token<'a>],
    language: Language,
}

impl Finder<'_, '_> {
    /// The call whose title is the string at `title`, as in `test.each(rows)("title", …)` or `it "title" do`.
    fn call(&self, title: usize) -> Option<Range<usize>> {
        let before = title.checked_sub(1)?;
        if self.language == Language::Ruby {
            let start = if self.tokens[before].text == "(" { before.checked_sub(1)? } else { before };
            return is_among(self.tokens[start].text, CALLS).then(|| start..self.indented_end(start, title));
        }
        if self.tokens[before].text != "(" || text_at(self.tokens, title + 1) != "," {
            return None;
        }
        let (mut start, mut is_test) = (before, false);
        for _ in 0..MAX_HEAD {
            start = start.checked_sub(1)?;
            let token = &self.tokens[start];
            match token.kind {
                Kind::Mark if token.text == ")" => start = token.partner,
                Kind::Mark => return None,
                // A table in a template string.
                Kind::Literal => {}
                Kind::Word => {
                    is_test |= is_among(token.text, CALLS);
                    if text_before(self.tokens, start) != "." {
                        return is_test.then(|| start..after(self.tokens, before));
                    }
                    start -= 1;
                }
            }
        }
        None
    }

    /// The test function, class or module whose name is at `name`.
    fn definition(&self, name: usize) -> Option<Range<usize>> {
        let keyword = text_before(self.tokens, name);
        let is_go_method = self.language == Language::Go && keyword == ")" && text_at(self.tokens, name + 1) == "(";
        let is_function = is_go_method || matches!(keyword, "def" | "fn" | "func" | "function" | "void" | "fun");
        if self.language == Language::JavaScript || !(is_function || matches!(keyword, "class" | "mod")) {
            return None;
        }
        let line = self.line_start(name - 1);
        let start = self.decorated_start(line);
        // A function counts as a test only if its runner would collect it, by its name or an attribute.
        let is_marked = self.tokens[start..name].iter().any(|token| matches!(token.text, "#" | "@"));
        let is_collected = is_among(self.tokens[name].text, "test* Test* Example* Fuzz*")
            || (is_marked && self.language != Language::Python);
        if is_function && !is_collected {
            return None;
        }
        if matches!(self.language, Language::Python | Language::Ruby) {
            return Some(start..self.indented_end(line, name));
        }
        let head = std::iter::successors(Some(name), |at| Some(after(self.tokens, *at)));
        let opener = head.take(MAX_HEAD).find(|at| matches!(text_at(self.tokens, *at), "{" | ";" | ""))?;
        (text_at(self.tokens, opener) == "{").then(|| start..after(self.tokens, opener))
    }

    /// The first token of the statement that `index` is in, if that starts on the same line.
    fn line_start(&self, mut index: usize) -> usize {
        for _ in 0..MAX_HEAD {
            index = index.min(self.tokens[index].partner);
            if self.tokens[index].indent.is_some() || matches!(text_before(self.tokens, index), "" | "{" | "}" | ";") {
                break;
            }
            index -= 1;
        }
        index
    }

    /// The start of the decorators, attributes or annotations above the line that starts at `start`.
    fn decorated_start(&self, mut start: usize) -> usize {
        for _ in 0..MAX_HEAD {
            if matches!(text_before(self.tokens, start), "" | "{" | "}" | ";") {
                break;
            }
            let above = self.line_start(start - 1);
            if !matches!(self.tokens[above].text, "@" | "#") || text_at(self.tokens, above + 1) == "!" {
                break;
            }
            start = above;
        }
        start
    }

    /// The index of the first token after `from` whose line is indented no deeper than the one that `head` is on.
    fn indented_end(&self, head: usize, from: usize) -> usize {
        let depth = self.tokens[self.line_start(head)].indent.unwrap_or_default();
        let mut index = from + 1;
        while self.tokens.get(index).is_some_and(|token| token.indent.is_none_or(|indent| indent > depth)) {
            index = after(self.tokens, index);
        }
        index
    }
}
