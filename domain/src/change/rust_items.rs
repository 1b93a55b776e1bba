//! A Rust file as a tree of items, each of which is test code or not.

use std::collections::HashMap;
use std::ops::Range;

use super::paths::is_among;
use super::tokens::{self, Kind, Token, after, text_at};

/// Anything nested deeper is taken as one piece, which bounds the recursion.
const MAX_DEPTH: usize = 24;
/// The last word of an attribute's path, as in `#[tokio::test]`.
const TEST_ATTRIBUTES: &str = "test rstest test_case test_matrix wasm_bindgen_test quickcheck proptest";
const TEST_MACROS: &str = "proptest quickcheck rusty_fork_test";

/// The items of a file, an inline module, an `impl` or a trait.
#[derive(Default)]
pub struct Items<'a> {
    /// Where the first item may start in the source: after inner attributes and docs.
    pub start: usize,
    pub list: Vec<Item<'a>>,
    /// Whether it opens with `#![cfg(test)]`.
    pub is_test: bool,
}

pub struct Item<'a> {
    /// Its byte range. It starts where the previous item ends, so it includes leading comments and white space.
    pub span: Range<usize>,
    /// Identifies the item across versions of the file: its header, and the number of earlier items with that header.
    pub key: (Vec<&'a str>, usize),
    pub is_test: bool,
    /// Its name, if it is a module.
    pub module: Option<&'a str>,
    /// The value of its `#[path]`.
    pub path: Option<&'a str>,
    pub inner: Option<Items<'a>>,
}

impl<'a> Items<'a> {
    pub fn of(source: &'a str, tokens: &[Token<'a>]) -> Self {
        Reader { source, tokens }.items(0..tokens.len(), 0, 0)
    }

    /// Where the test items are in the source, in order.
    pub fn test_spans(&self) -> Vec<Range<usize>> {
        let spans = |item: &Item| match &item.inner {
            _ if item.is_test => vec![item.span.clone()],
            Some(inner) => inner.test_spans(),
            None => Vec::new(),
        };
        self.list.iter().flat_map(spans).collect()
    }
}

struct Reader<'t, 'a> {
    source: &'a str,
    tokens: &'t [Token<'a>],
}

impl<'a> Reader<'_, 'a> {
    fn text(&self, index: usize) -> &'a str {
        text_at(self.tokens, index)
    }

    /// The items in a `range` of tokens that starts at `start` in the source.
    fn items(&self, range: Range<usize>, start: usize, depth: usize) -> Items<'a> {
        let mut items = Items { start, ..Items::default() };
        let mut index = range.start;
        while index < range.end {
            if self.text(index) == "#" && self.text(index + 1) == "!" && self.text(index + 2) == "[" {
                items.is_test |= self.marks_test(index + 2);
                index = after(self.tokens, index + 2);
            } else if self.tokens[index].kind == Kind::Literal {
                index += 1;
            } else {
                break;
            }
            items.start = self.end_with_comment(index - 1);
        }
        let mut seen = HashMap::new();
        while index < range.end {
            let from = items.list.last().map_or(items.start, |previous| previous.span.end);
            let mut item;
            (item, index) = self.item(index..range.end, from, depth);
            item.key.1 = *seen.entry((item.key.0.clone(), item.is_test)).and_modify(|count| *count += 1).or_insert(0);
            items.list.push(item);
        }
        items
    }

    /// The first item in a `range` of tokens, and the index after it.
    fn item(&self, range: Range<usize>, from: usize, depth: usize) -> (Item<'a>, usize) {
        let (mut index, mut is_test, mut path) = (range.start, false, None);
        while index + 1 < range.end && self.text(index) == "#" && self.text(index + 1) == "[" {
            is_test |= self.marks_test(index + 1);
            if self.text(index + 2) == "path" {
                path = self.tokens.get(index + 4).and_then(Token::string);
            }
            index = after(self.tokens, index + 1);
        }
        let is_public = index < range.end && self.text(index) == "pub";
        if is_public {
            index = if self.text(index + 1) == "(" { after(self.tokens, index + 1) } else { index + 1 };
        }
        let end = self.item_end(index..range.end);
        let header: Vec<_> = (index..end).map(|at| self.text(at)).take_while(|text| !is_among(text, "{ ; =")).collect();
        let module = header.get(1).filter(|_| header[0] == "mod").copied();
        let opener = self.tokens[end - 1].partner;
        let has_items = matches!(header[..], ["mod" | "impl" | "trait", ..] | ["unsafe", "impl" | "trait", ..])
            && self.text(end - 1) == "}"
            && (index..end - 1).contains(&opener);
        let inner = (has_items && depth < MAX_DEPTH)
            .then(|| self.items(opener + 1..end - 1, self.tokens[opener].end(), depth + 1));

        is_test |= inner.as_ref().is_some_and(|inner| inner.is_test)
            // These modules are often written without `#[cfg(test)]`.
            || (!is_public && (module == Some("tests") || (module == Some("test") && inner.is_some())))
            || matches!(header[..], [.., name, "!"] if is_among(name, TEST_MACROS));
        (Item { span: from..self.end_with_comment(end - 1), key: (header, 0), is_test, module, path, inner }, end)
    }

    /// An item ends with a semicolon, or with a closing brace unless the next token clearly continues it.
    fn item_end(&self, range: Range<usize>) -> usize {
        let mut index = range.start;
        while index < range.end {
            let text = self.text(index);
            index = after(self.tokens, index);
            if text == ";" || (text == "{" && !is_among(self.text(index), "; , . > { else as")) {
                break;
            }
        }
        index.min(range.end)
    }

    /// Where the token at `index` ends, with any comment that closes its line.
    fn end_with_comment(&self, index: usize) -> usize {
        let end = self.tokens[index].end();
        let gap = &self.source[end..self.tokens.get(index + 1).map_or(self.source.len(), |next| next.at)];
        let comment = gap.trim_start_matches([' ', '\t']);
        if comment.starts_with("//") && !comment.starts_with("///") { end + tokens::line_length(gap) } else { end }
    }

    /// Whether the attribute whose `[` is at `opener` makes an item exist only for tests.
    fn marks_test(&self, opener: usize) -> bool {
        let mut name = opener + 1;
        while self.text(name + 1) == ":" && self.text(name + 2) == ":" {
            name += 3;
        }
        is_among(self.text(name), TEST_ATTRIBUTES) || (self.text(name) == "cfg" && self.needs_test(name + 2, 0))
    }

    /// Whether the `cfg` condition at `index` can hold only when testing.
    fn needs_test(&self, index: usize, depth: usize) -> bool {
        if depth >= MAX_DEPTH || self.text(index + 1) != "(" {
            return self.text(index) == "test";
        }
        let close = self.tokens[index + 1].partner;
        let inside = std::iter::successors(Some(index + 2), |at| Some(after(self.tokens, *at)));
        let mut parts = inside.take_while(|at| *at < close).filter(|at| self.tokens[*at].kind == Kind::Word);
        match self.text(index) {
            "all" => parts.any(|at| self.needs_test(at, depth + 1)),
            "any" => close > index + 2 && parts.all(|at| self.needs_test(at, depth + 1)),
            _ => false,
        }
    }
}
