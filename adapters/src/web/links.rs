//! Finds the addresses in a ticket's Markdown.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use url::Url;

use super::files::Link;

/// Every URL in a link, an image, an HTML tag or plain text, once each and in order. URLs in code are examples, and are
/// skipped.
pub(crate) fn in_markdown(markdown: &str) -> Vec<Link> {
    // The links that are open, with the text that each has had so far.
    let (mut links, mut open, mut in_code) = (Vec::new(), Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(markdown)) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                open.push((dest_url, String::new()));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links.extend(open.pop().and_then(|(address, name)| link(&address, &name)));
            }
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => match open.last_mut() {
                Some((_, name)) => name.push_str(&text),
                None => links.extend(bare(&text)),
            },
            Event::Html(html) | Event::InlineHtml(html) => links.extend(in_html(&html)),
            _ => {}
        }
    }
    let mut seen = HashSet::new();
    links.retain(|link| seen.insert(link.url.clone()));
    links
}

pub(crate) fn in_html(html: &str) -> Vec<Link> {
    bare(&html.replace("&amp;", "&")).collect()
}

fn bare(text: &str) -> impl Iterator<Item = Link> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'<>()".contains(letter));
    words.filter_map(|word| link(word[word.find("http")?..].trim_end_matches(['.', ',', ';', ':', '!', '?']), ""))
}

/// If `name` is empty, the last segment of the path is used.
fn link(address: &str, name: &str) -> Option<Link> {
    let url = Url::parse(address).ok()?;
    let name = if name.trim().is_empty() || name == address { url.path_segments()?.next_back()? } else { name };
    Some(Link { name: name.trim().to_owned(), url })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_way_of_linking_once_and_skips_code() {
        let markdown = "![The *cart*](https://a.example/1) and [log.txt][log], again <https://a.example/1>.\r\n\r\n\
            <img width=\"20\" alt=\"x\" src=\"https://a.example/two_2.png?a=1&amp;b=2\" />\r\n\r\n\
            Bare (https://a.example/a_b_c), `https://a.example/span`, [relative](docs/a.md).\n\n\
            ```\nhttps://a.example/block\n```\n\n[log]: <https://a.example/my log>";
        let found: Vec<_> = in_markdown(markdown).iter().map(|link| format!("{} {}", link.name, link.url)).collect();
        let expected = [
            "The cart https://a.example/1",
            "log.txt https://a.example/my%20log",
            "two_2.png https://a.example/two_2.png?a=1&b=2",
            "a_b_c https://a.example/a_b_c",
        ];
        assert_eq!(found, expected);
    }
}
