//! Extracts the code from a text, and puts it back in forms that every parser reads as code.
//!
//! Safety does not depend on this parser: if it misjudges what is code, the text only looks different.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::defuse::{BREAK, ends_in_address, escape_pipes, is_escaped};
use super::{code_block, code_span};

/// The placeholder for a piece of code. It cannot clash, since plain text has no control characters.
pub const CODE: char = '\u{1}';
/// Replaces `<`, so that the parser also finds code inside what would be HTML.
const ANGLE: &str = "\u{2}";
const WIDEST_MARGIN: usize = 24;

/// Replaces each piece of code in the plain `text` with [`CODE`]. Returns the new text and the pieces.
pub fn lift(text: &str) -> (String, Vec<String>) {
    let (mut prose, mut pieces, mut from) = (String::new(), Vec::new(), 0);
    let without_html = text.replace('<', ANGLE);
    let mut events = Parser::new_ext(&without_html, Options::ENABLE_TABLES).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Some(before) = text.get(from..range.start) else { continue };
        let piece = match event {
            Event::Code(code) => {
                prose.push_str(before);
                span(&mut prose, &code.replace(ANGLE, "<"))
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                prose.push_str(before);
                let mut code = String::new();
                for (event, _) in events.by_ref().take_while(|(event, _)| *event != Event::End(TagEnd::CodeBlock)) {
                    if let Event::Text(lines) = event {
                        code.push_str(&lines.replace(ANGLE, "<"));
                    }
                }
                let piece = block(&mut prose, &kind, &code);
                if !text[range.end..].starts_with('\n') && range.end < text.len() {
                    prose.push('\n');
                }
                piece
            }
            _ => continue,
        };
        pieces.push(piece);
        from = range.end;
    }
    (prose + &text[from..], pieces)
}

/// `prose` with its code back in.
pub fn restore(prose: &str, pieces: Vec<String>) -> String {
    let (mut result, mut pieces) = (String::new(), pieces.into_iter());
    let is_rule =
        |line: &str| line.contains('-') && line.contains(['|', ':']) && line.chars().all(|c| "|-:> \t".contains(c));
    for paragraph in prose.split_inclusive("\n\n") {
        // Parsers split a table into cells before they read code spans, so pipes in code need escaping.
        let may_be_table = paragraph.lines().any(is_rule);
        let mut parts = paragraph.split(CODE);
        result.extend(parts.next());
        for (part, piece) in parts.zip(pieces.by_ref()) {
            result.push_str(&if may_be_table && !piece.contains('\n') { escape_pipes(&piece) } else { piece });
            result.push_str(part);
        }
    }
    result
}

/// A one-line code span. Adds a space first if the text before it could absorb the opening backtick.
fn span(prose: &mut String, code: &str) -> String {
    if ends_in_address(prose) || prose.ends_with(CODE) || is_escaped(prose, prose.len()) {
        prose.push(' ');
    }
    prose.push(CODE);
    // Link definitions are also parsed before code spans, and a `]:` here could end a definition's label.
    let ends_label = code.split_once("]:").is_some_and(|(label, _)| !label.contains('[') || label.contains('\\'));
    code_span(&if ends_label { code.replace("]:", &format!("]{BREAK}:")) } else { code.into() })
}

/// A closed fence with the same margin on every line, so that all of them are in the same list item or quotation.
fn block(prose: &mut String, kind: &CodeBlockKind, code: &str) -> String {
    let opening = prose.split_off(prose.rfind('\n').map_or(0, |end| end + 1));
    let blank = |c| if c == '>' { c } else { ' ' };
    let mut margin: String = opening.replace('\t', "    ").chars().map(blank).collect();
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split(|c: char| !c.is_ascii_alphanumeric() && !"+-#_".contains(c)).next(),
        CodeBlockKind::Indented => {
            margin.truncate(margin.strip_suffix("    ").unwrap_or(&margin).len());
            None
        }
    };
    // The margin is repeated on every line, so cap it to bound the output's size.
    margin.truncate(WIDEST_MARGIN);
    if opening.contains(|c| !"> \t".contains(c)) {
        prose.extend([opening.trim_end(), "\n"]);
    }
    // A fence indented this far could continue a paragraph. After a blank line it is code either way.
    if margin.len() > 3 && !prose.ends_with("\n\n") {
        prose.push('\n');
    }
    prose.push(CODE);
    let fenced = code_block(code).replacen('\n', &format!("{}\n", language.unwrap_or_default()), 1);
    let indented = |line: &str| if line.is_empty() { margin.trim_end().into() } else { format!("{margin}{line}") };
    fenced.lines().map(indented).collect::<Vec<_>>().join("\n")
}
