//! A document to Markdown, for agents to read. What a person typed is not escaped, and an unknown node gives its text.

use caf_domain::Timestamp;
use caf_domain::text::markdown::{code_block, code_span};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Node;

/// Room for fifteen levels of lists.
const DEEPEST: usize = 32;
const INLINE: [&str; 8] = ["text", "hardBreak", "mention", "emoji", "date", "status", "inlineCard", "mediaInline"];

pub(super) fn markdown(document: &RawValue) -> String {
    render(&parse(document, 0))
}

/// One node, with the nodes in it still unparsed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Shallow<'a> {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    attrs: Option<Map<String, Value>>,
    #[serde(borrow)]
    marks: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
}

fn parse(raw: &RawValue, depth: usize) -> Node {
    if depth > DEEPEST {
        return Node::text("[left out: nested too deeply]", Vec::new());
    }
    let Ok(Shallow { kind, text, attrs, marks, content }) = serde_json::from_str(raw.get()) else {
        return Node::text("[left out: unreadable]", Vec::new());
    };
    let all = |nodes: Option<Vec<&RawValue>>| nodes.into_iter().flatten().map(|raw| parse(raw, depth + 1)).collect();
    let (text, attrs) = (text.unwrap_or_default(), attrs.unwrap_or_default());
    Node { kind, text, attrs, marks: all(marks), content: all(content) }
}

impl Node {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.attrs.get(name)?.as_str()
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.attrs.get(name)?.as_u64()
    }

    fn is_list(&self) -> bool {
        self.kind.ends_with("List")
    }
}

fn render(node: &Node) -> String {
    let attribute = |name| node.attribute(name).unwrap_or_default();
    match node.kind.as_str() {
        "text" => marked(node),
        "hardBreak" => "\n".into(),
        "rule" => "---".into(),
        "mention" | "status" => attribute("text").into(),
        "emoji" => node.attribute("text").unwrap_or(attribute("shortName")).into(),
        "date" => date(attribute("timestamp")).unwrap_or_default(),
        "inlineCard" | "blockCard" | "embedCard" => attribute("url").into(),
        "media" | "mediaInline" => match node.attribute("alt").or(node.attribute("url")) {
            Some(name) => format!("[attachment: {name}]"),
            None => "[attachment]".into(),
        },
        "heading" => {
            format!("{} {}", "#".repeat(node.number("level").unwrap_or(1).clamp(1, 6) as usize), children(node))
        }
        "codeBlock" => {
            let block = code_block(&node.content.iter().map(|piece| piece.text.as_str()).collect::<String>());
            block.replacen('\n', &format!("{}\n", attribute("language")), 1)
        }
        "blockquote" | "panel" => prefixed(&children(node), "> ", "> "),
        "expand" | "nestedExpand" if !attribute("title").is_empty() => {
            format!("**{}**\n\n{}", attribute("title"), children(node))
        }
        "table" => table(node),
        _ if node.is_list() => list(node),
        _ => children(node),
    }
}

fn children(node: &Node) -> String {
    let mut text = String::new();
    for (child, rendered) in node.content.iter().map(|child| (child, render(child))) {
        let gap = match () {
            () if text.is_empty() || rendered.is_empty() || INLINE.contains(&child.kind.as_str()) => "",
            () if node.kind == "listItem" && child.is_list() => "\n",
            () => "\n\n",
        };
        text.extend([gap, &rendered]);
    }
    text
}

fn marked(node: &Node) -> String {
    let mark = |kind| node.marks.iter().find(|mark| mark.kind == kind);
    // Emphasis markers must be next to the text, so surrounding spaces go outside them.
    let core = node.text.trim();
    let Some((before, after)) = node.text.split_once(core).filter(|_| !core.is_empty()) else {
        return node.text.clone();
    };
    let mut text = if mark("code").is_some() { code_span(core) } else { core.to_owned() };
    for (kind, sign) in [("em", "*"), ("strong", "**"), ("strike", "~~")] {
        if mark(kind).is_some() {
            text = format!("{sign}{text}{sign}");
        }
    }
    if let Some(address) = mark("link").and_then(|link| link.attribute("href")).filter(|address| *address != core) {
        text = format!("[{text}]({address})");
    }
    format!("{before}{text}{after}")
}

fn date(milliseconds: &str) -> Option<String> {
    Some(Timestamp(milliseconds.parse().ok()?).to_string().split_once('T')?.0.to_owned())
}

fn list(list: &Node) -> String {
    let item = |(index, item): (usize, &Node)| {
        let marker = match (list.kind.as_str(), item.attribute("state")) {
            // A task list's sublist stands beside the items, not in one.
            _ if item.is_list() => "  ".into(),
            ("orderedList", _) => format!("{}. ", list.number("order").unwrap_or(1).saturating_add(index as u64)),
            ("taskList", Some("DONE")) => "- [x] ".into(),
            ("taskList", _) => "- [ ] ".into(),
            _ => "- ".to_owned(),
        };
        prefixed(&render(item), &marker, &" ".repeat(marker.len()))
    };
    list.content.iter().enumerate().map(item).collect::<Vec<_>>().join("\n")
}

fn table(table: &Node) -> String {
    let cell = |cell: &Node| children(cell).replace('|', "\\|").replace("\n\n", "\n").replace('\n', "<br>");
    let row = |row: &Node| format!("| {} |", row.content.iter().map(cell).collect::<Vec<_>>().join(" | "));
    let mut lines: Vec<String> = table.content.iter().map(row).collect();
    if let Some(head) = table.content.first() {
        lines.insert(1, format!("|{}", "---|".repeat(head.content.len())));
    }
    lines.join("\n")
}

fn prefixed(text: &str, first: &str, others: &str) -> String {
    let prefixes = std::iter::once(first).chain(std::iter::repeat(others));
    let lines = prefixes.zip(text.split('\n')).map(|(prefix, line)| format!("{prefix}{line}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
