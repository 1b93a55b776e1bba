//! A pull request's description, for a person at a terminal.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::rewrite::own_part;

/// CAF's part as plain text that is `width` columns wide, without what is folded away.
pub fn for_terminal(description: &str, width: usize) -> String {
    let (mut text, mut line, mut folds, mut in_table_head) = (String::new(), String::new(), 0_usize, false);
    let mut end_line = |line: &mut String, indent: &str, gap: &str| {
        let wrapping = textwrap::Options::new(width).subsequent_indent(indent).break_words(false);
        let wrapping = wrapping.word_splitter(textwrap::WordSplitter::NoHyphenation);
        if !line.trim().is_empty() {
            text.extend([&textwrap::fill(line.trim_end(), wrapping), "\n"]);
        }
        text += if text.is_empty() || text.ends_with("\n\n") { "" } else { gap };
        line.clear();
    };
    for event in Parser::new_ext(own_part(description), Options::ENABLE_TABLES) {
        match event {
            Event::Html(html) if html.starts_with("<details") => folds += 1,
            Event::Html(html) if html.starts_with("</details") => folds = folds.saturating_sub(1),
            Event::Start(Tag::TableHead) => in_table_head = true,
            Event::End(TagEnd::TableHead) => in_table_head = false,
            _ if folds > 0 || in_table_head => {}
            Event::Text(words) | Event::Code(words) => line += &words,
            Event::SoftBreak | Event::HardBreak => line.push(' '),
            Event::Start(Tag::Item) => line += "  - ",
            Event::Start(Tag::TableRow) => line += "  ",
            Event::Start(Tag::Image { dest_url, .. }) => line.extend([&*dest_url, " "]),
            Event::Start(Tag::List(_)) | Event::End(TagEnd::Heading(_)) => end_line(&mut line, "", ""),
            Event::End(TagEnd::Item) => end_line(&mut line, "    ", ""),
            Event::End(TagEnd::TableCell) => {
                end_line(&mut line, "      ", "");
                line += "      ";
            }
            Event::End(TagEnd::TableRow) => line.clear(),
            Event::End(TagEnd::Paragraph | TagEnd::CodeBlock | TagEnd::List(_) | TagEnd::Table) => {
                end_line(&mut line, "", "\n");
            }
            _ => {}
        }
    }
    text.trim_end().replace('\u{200b}', "")
}
