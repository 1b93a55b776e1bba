//! A Markdown file as a flat list of lines.
//!
//! The parser only identifies code, comments, headings and emphasis. The text stays a slice of the source, for two
//! reasons: commands and paths must be kept byte for byte, and agents write line by line, so a line that Markdown would
//! fold into the quote or table above it is meant to stand alone.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::scan;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Heading(usize),
    Bullet,
    Prose,
    /// A row of a table, well formed or not.
    Row,
    /// A whole code block, with its fences.
    Code,
}

#[derive(Debug)]
pub struct Line<'a> {
    pub kind: Kind,
    /// Without indent, quote, bullet, check box and heading marks.
    pub text: &'a str,
    /// Where `text` starts in the source.
    pub at: usize,
    /// The whole line in the source, without its line end.
    pub span: Range<usize>,
    pub indent: usize,
    pub quoted: bool,
    pub after_blank: bool,
    /// Where emphasised runs start in `text`.
    pub runs: Vec<usize>,
}

impl Line<'_> {
    pub fn is_heading(&self) -> bool {
        matches!(self.kind, Kind::Heading(_))
    }

    /// Whether it is the author's own statement, rather than code, a table row or a quotation.
    pub fn is_statement(&self) -> bool {
        !self.quoted && !matches!(self.kind, Kind::Code | Kind::Row)
    }

    /// Whether it is a heading that starts with `title`, after any numbering.
    pub fn is_titled(&self, title: &str) -> bool {
        let unnumbered = self.text.trim_start_matches(|c: char| !c.is_alphabetic());
        self.is_heading() && !self.quoted && scan::phrase(unnumbered, title).is_some()
    }

    /// Whether it is a continuation of the line above.
    pub fn is_wrapped(&self) -> bool {
        self.kind == Kind::Prose && !self.after_blank && !self.quoted
    }
}

/// What the parser found, in source order.
#[derive(Default)]
struct Outline {
    code: Vec<Range<usize>>,
    hidden: Vec<Range<usize>>,
    headings: Vec<(Range<usize>, usize)>,
    runs: Vec<usize>,
}

impl Outline {
    fn of(text: &str) -> Self {
        let mut outline = Self::default();
        let mut uses_hashes = false;
        for (event, range) in Parser::new(text).into_offset_iter() {
            let source = &text[range.clone()];
            match event {
                Event::Start(Tag::CodeBlock(_)) => outline.code.push(range),
                Event::Start(Tag::Emphasis | Tag::Strong) => outline.runs.push(range.start),
                Event::Start(Tag::Heading { level, .. }) => {
                    // In a file that uses `#` headings, a line above `---` is text followed by a rule, not a heading.
                    uses_hashes |= source.starts_with('#');
                    if source.starts_with('#') || !uses_hashes {
                        outline.headings.push((range, level as usize));
                    }
                }
                Event::Start(Tag::HtmlBlock) => outline.hide_in_html(source, range.start),
                Event::InlineHtml(_) if source.starts_with("<!--") => outline.hidden.push(range),
                _ => {}
            }
        }
        outline
    }

    fn hide_in_html(&mut self, html: &str, start: usize) {
        let mut from = 0;
        while let Some(open) = html[from..].find('<').map(|at| from + at) {
            let literals =
                [("<!--", "-->"), ("<pre", "</pre>"), ("<code", "</code>"), ("<blockquote", "</blockquote>")];
            from = open + 1;
            if let Some((_, close)) = literals.iter().find(|(opener, _)| html[open..].starts_with(opener)) {
                from = html[open..].find(close).map_or(html.len(), |at| open + at + close.len());
                self.hidden.push(start + open..start + from);
            }
        }
    }
}

/// The visible lines of `source`. Blank lines, rules and comments are left out.
pub fn lines(source: &str) -> Vec<Line<'_>> {
    // Each replacement keeps the length, so that offsets stay valid in the source.
    let body = source.trim_start_matches('\u{feff}');
    let mark = source.len() - body.len();
    let text = "\n".repeat(mark) + &body.replace("\r\n", " \n").replace('\r', "\n");
    let outline = Outline::of(&text);

    let mut lines: Vec<Line> = Vec::new();
    let (mut next, mut after_blank, mut in_table) = (mark, true, false);
    for raw in text[mark..].split('\n') {
        let start = next;
        next += raw.len() + 1;
        let end = start + source[start..start + raw.len()].trim_end_matches('\r').len();
        let mut line = Line::unmarked(source, start..end, &outline);
        line.after_blank = after_blank;
        if let Some(block) = first_overlap(&outline.code, start..end, Clone::clone) {
            if block.start < start {
                continue;
            }
            line = Line { kind: Kind::Code, text: source[block.clone()].trim_end(), at: block.start, ..line };
            line.span.end = line.at + line.text.len();
        } else if line.text.chars().all(|c| "-=*_ ".contains(c)) {
            (after_blank, in_table) = (true, false);
            continue;
        } else if line.text.contains('|') && line.text.chars().all(|c| "|-: \t".contains(c)) {
            in_table = true;
            if let Some(header) = lines.last_mut().filter(|above| above.kind == Kind::Prose && above.text.contains('|'))
            {
                header.kind = Kind::Row;
            }
            continue;
        } else if line.kind == Kind::Prose && is_row(line.text, in_table) {
            line.kind = Kind::Row;
        }
        after_blank = false;
        in_table &= line.kind == Kind::Row;
        lines.push(line);
    }
    lines
}

fn is_row(text: &str, in_table: bool) -> bool {
    match text.strip_prefix('|') {
        Some(cells) => cells.contains('|') && scan::label(cells, "expect").is_none(),
        None => in_table && text.contains('|') && scan::label(text, "status").is_none(),
    }
}

impl<'a> Line<'a> {
    fn unmarked(source: &'a str, span: Range<usize>, outline: &Outline) -> Self {
        let whole = &source[span.clone()];
        let indent = whole.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum();
        let (mut text, mut kind, mut quoted) = (whole, Kind::Prose, false);
        loop {
            text = text.trim_start();
            let at = span.end - text.len();
            if let Some(hidden) = first_overlap(&outline.hidden, at..span.end.min(at + 1), Clone::clone)
                && !text.is_empty()
            {
                text = &source[hidden.end.min(span.end)..span.end];
            } else if let Some(rest) = text.strip_prefix('>') {
                (text, quoted) = (rest, true);
            } else if let Some(rest) = after_bullet(text) {
                (text, kind) = (rest, Kind::Bullet);
            } else {
                break;
            }
        }
        if let Some((_, level)) = first_overlap(&outline.headings, span.clone(), |(range, _)| range.clone()) {
            kind = Kind::Heading(*level);
            text = text.trim_start_matches('#').trim_start();
        }
        let at = span.end - text.len();
        let text = text.trim_end();
        let runs = &outline.runs[outline.runs.partition_point(|run| *run < at)..];
        let runs = runs.iter().map(|run| run - at).take_while(|run| *run < text.len()).collect();
        Self { kind, text, at, span, indent, quoted, after_blank: false, runs }
    }
}

fn first_overlap<T>(sorted: &[T], span: Range<usize>, range: impl Fn(&T) -> Range<usize>) -> Option<&T> {
    sorted.get(sorted.partition_point(|item| range(item).end <= span.start)).filter(|item| range(item).start < span.end)
}

fn after_bullet(text: &str) -> Option<&str> {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < text.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        text.strip_prefix(['-', '*', '+', '•'])
            .or_else(|| ["[ ]", "[x]", "[X]"].iter().find_map(|b| text.strip_prefix(b)))
    };
    rest.filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
}

/// The lines under the heading that `lines` starts with, sub-headings included.
pub fn section<'l, 'a>(lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    let [Line { kind: Kind::Heading(level), .. }, rest @ ..] = lines else { return &[] };
    let ends = |line: &Line| !line.quoted && matches!(line.kind, Kind::Heading(other) if other <= *level);
    &rest[..rest.iter().position(ends).unwrap_or(rest.len())]
}

/// For each line, whether it is under a heading that starts with one of `titles`.
pub fn under(lines: &[Line], titles: &[&str]) -> Vec<bool> {
    let mut inside = vec![false; lines.len()];
    for index in 0..lines.len() {
        if !inside[index] && titles.iter().any(|title| lines[index].is_titled(title)) {
            inside[index + 1..][..section(&lines[index..]).len()].fill(true);
        }
    }
    inside
}

/// The first of `lines` with all that is wrapped or nested under it, up to a line that `starts_another`.
pub fn item<'l, 'a>(lines: &'l [Line<'a>], starts_another: impl Fn(&Line) -> bool) -> &'l [Line<'a>] {
    let [first, rest @ ..] = lines else { return lines };
    let belongs = |line: &&Line| {
        let lists_under_prose = first.kind == Kind::Prose && line.kind == Kind::Bullet && !line.after_blank;
        let nested = first.is_heading() || line.indent > first.indent || lists_under_prose;
        !line.is_heading() && !starts_another(line) && (nested || line.is_wrapped())
    };
    &lines[..=rest.iter().take_while(belongs).count()]
}

/// Joins the texts of `lines` with newlines. Adds a blank line where there was one, or a bullet or quote mark.
pub fn joined(lines: &[Line]) -> String {
    let gap = |line: &Line| if line.after_blank || line.quoted || line.kind == Kind::Bullet { "\n" } else { "" };
    lines.iter().flat_map(|line| [gap(line), line.text, "\n"]).collect()
}
