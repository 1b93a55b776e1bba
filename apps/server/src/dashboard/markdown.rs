//! Converts agents' Markdown to a list of steps from which the page builds DOM nodes. It is never turned into HTML.

use caf_domain::text::markdown::plain;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// Content nested deeper keeps its text and loses its formatting.
const DEEPEST: usize = 24;

/// A string is text, an object opens the element `tag`, and `null` closes the last one opened.
pub(super) fn outline(markdown: &str) -> Vec<Value> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let markdown = plain(markdown.trim_start_matches('\u{feff}'));
    let (mut steps, mut depth) = (Vec::new(), 0);
    for event in Parser::new_ext(&markdown, options) {
        match event {
            Event::Start(tag) => {
                depth += 1;
                steps.extend((depth <= DEEPEST).then(|| opening(&tag)));
            }
            Event::End(_) => {
                steps.extend((depth <= DEEPEST).then_some(Value::Null));
                depth -= 1;
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => steps.push(json!(*text)),
            Event::Code(code) => steps.extend([json!({"tag": "code"}), json!(*code), Value::Null]),
            // Keep soft line breaks, since reports put one field on each line.
            Event::SoftBreak | Event::HardBreak => steps.extend([json!({"tag": "br"}), Value::Null]),
            Event::Rule => steps.extend([json!({"tag": "hr"}), Value::Null]),
            Event::TaskListMarker(is_done) => steps.push(json!(if is_done { "☑ " } else { "☐ " })),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    steps
}

fn opening(tag: &Tag) -> Value {
    let name = match tag {
        // Show an image as a link: fetching it would tell its host who is reading the page.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => return json!({"tag": "a", "href": **dest_url}),
        Tag::List(Some(start)) => return json!({"tag": "ol", "start": start}),
        // The page itself uses `h1` and `h2`.
        Tag::Heading { level, .. } => ["h3", "h4", "h5"].get(*level as usize - 1).unwrap_or(&"h6"),
        Tag::Paragraph => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    json!({"tag": name})
}
