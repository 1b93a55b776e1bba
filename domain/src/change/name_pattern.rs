//! Matches a written name against a test's path. The name must cover whole suite names and titles.

use std::sync::LazyLock;

use regex::Regex;

/// Precedes each suite and title in a path.
pub const JOIN: char = '\u{1f}';
/// Replaces a space that may be the boundary between two suites.
pub const MAYBE_JOIN: char = '\u{1e}';

/// Whether a name matches one of a test's suites, or its title.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Suite,
    Title,
}

pub struct Pattern<'a> {
    pieces: Vec<Piece<'a>>,
    /// Whether a space also matches an underscore, since Go reports spaces that way.
    takes_underscores: bool,
}

#[derive(Clone, Copy)]
enum Piece<'a> {
    Text(&'a str),
    /// Either what joins a suite to its content, or a part of a title.
    Separator(&'a str),
    /// Matches a value from a row of a table-driven test.
    Placeholder {
        is_number: bool,
    },
}

impl<'a> Pattern<'a> {
    /// `None` if the name would match anything, or if `has_placeholders` is set and the name has none.
    pub fn of(name: &'a str, has_placeholders: bool, takes_underscores: bool) -> Option<Self> {
        static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
            let placeholder = r"%[sdifjoOp#$]|\$\{[^{}]*\}|\$[A-Za-z_#]\w*(?:\.\w+)*";
            Regex::new(&format!(r"%%|{placeholder}| ?(?:>|›|::) ?|[ ./#]")).expect("the pattern is valid")
        });
        let (mut pieces, mut from) = (Vec::new(), 0);
        for found in SPECIAL.find_iter(name) {
            pieces.extend((from < found.start()).then(|| Piece::Text(&name[from..found.start()])));
            pieces.push(match found.as_str() {
                // Match the space literally, or `adds %s` would match every test in a suite called `adds`.
                " " if has_placeholders => Piece::Text(" "),
                text if !text.starts_with(['%', '$']) => Piece::Separator(text),
                text if !has_placeholders => Piece::Text(text),
                "%%" => Piece::Text("%"),
                text => Piece::Placeholder { is_number: matches!(text, "%d" | "%i" | "%f" | "%#") },
            });
            from = found.end();
        }
        pieces.extend((from < name.len()).then(|| Piece::Text(&name[from..])));
        let has_text = pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if *text != " "));
        let found_placeholders = pieces.iter().any(|piece| matches!(piece, Piece::Placeholder { .. }));
        let is_usable = if has_placeholders { has_text && found_placeholders } else { !pieces.is_empty() };
        is_usable.then_some(Self { pieces, takes_underscores })
    }

    pub fn fit(&self, path: &str) -> Option<Fit> {
        // A match may start at a `MAYBE_JOIN` only if the name marks its suite boundaries, as with `>`.
        let shows_suites = self.pieces.iter().any(|piece| matches!(piece, Piece::Separator(text) if is_arrow(text)));
        let starts = path.match_indices(|c| c == JOIN || (c == MAYBE_JOIN && shows_suites));
        let mut places: Vec<usize> = starts.map(|(at, _)| at + 1).collect();
        for piece in &self.pieces {
            places = places
                .iter()
                .flat_map(|at| self.lengths(*piece, &path[*at..]).into_iter().map(move |length| at + length))
                .collect();
            places.sort_unstable();
            places.dedup();
        }
        let fit = |at: &usize| match path[*at..].chars().next() {
            None => Some(Fit::Title),
            Some(JOIN) => Some(Fit::Suite),
            Some(_) => None,
        };
        places.iter().filter_map(fit).max()
    }

    /// The lengths of the prefixes of `rest` that `piece` matches.
    fn lengths(&self, piece: Piece, rest: &str) -> Vec<usize> {
        match piece {
            Piece::Text(text) => Vec::from_iter(rest.starts_with(text).then_some(text.len())),
            Piece::Separator(text) => {
                let is_underscore = self.takes_underscores && text == " " && rest.starts_with('_');
                let joins = is_underscore || rest.starts_with([JOIN, MAYBE_JOIN]);
                rest.starts_with(text).then_some(text.len()).into_iter().chain(joins.then_some(1)).collect()
            }
            Piece::Placeholder { is_number } => {
                let belongs = |c: char| c != JOIN && (!is_number || c.is_ascii_digit() || "+-.eNaInfity".contains(c));
                let ends = rest.char_indices().take_while(|(_, c)| belongs(*c)).map(|(at, c)| at + c.len_utf8());
                // A row's string may be empty.
                ends.chain((!is_number).then_some(0)).collect()
            }
        }
    }
}

fn is_arrow(separator: &str) -> bool {
    matches!(separator.trim(), ">" | "›" | "::")
}
