//! Converts Markdown to blocks. Jira rejects a whole document for one misplaced node, so nesting that it forbids is
//! flattened.

use std::mem::take;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::Node;

/// Deeper lists continue the list that holds them.
const DEEPEST: usize = 12;
const LONGEST_ADDRESS: usize = 2048;

pub(super) fn blocks(markdown: &str) -> Vec<Node> {
    let mut writer = Writer::default();
    for event in TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH))
    {
        match event {
            Event::Start(tag) => writer.start(tag),
            Event::End(tag) => writer.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => writer.text(&text),
            Event::Code(code) => writer.piece(&code, vec![Node::new("code")], None),
            Event::SoftBreak | Event::HardBreak => writer.text("\n"),
            Event::Rule => writer.rule(),
            _ => {}
        }
    }
    writer.done
}

#[derive(Default)]
struct Writer {
    done: Vec<Node>,
    /// The unfinished blocks that hold other blocks, outermost first.
    open: Vec<Node>,
    /// For each such block of the Markdown, whether it got a node in `open`.
    kept: Vec<bool>,
    /// The unfinished paragraph, heading or code block.
    leaf: Option<Node>,
    in_table_head: bool,
    /// How many spans are open, of each of [`STYLES`].
    styles: [usize; 3],
    links: Vec<String>,
}

const STYLES: [&str; 3] = ["strong", "em", "strike"];
const STRONG: usize = 0;

fn style(tag: TagEnd) -> Option<usize> {
    [TagEnd::Strong, TagEnd::Emphasis, TagEnd::Strikethrough].iter().position(|style| *style == tag)
}

impl Writer {
    fn start(&mut self, tag: Tag) {
        if let Some(style) = style(tag.to_end()) {
            return self.styles[style] += 1;
        }
        if let Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } = tag {
            return self.links.push(dest_url.into_string());
        }
        self.finish_leaf();
        let (on_top, has_room) = (self.open.is_empty(), self.open.len() < DEEPEST);
        match tag {
            Tag::Heading { level, .. } if on_top => self.leaf = Some(Node::new("heading").with("level", level as u8)),
            Tag::Heading { .. } => self.styles[STRONG] += 1,
            Tag::CodeBlock(kind) => self.leaf = Some(code_block(&kind)),
            Tag::BlockQuote(_) => self.enter(Node::new("blockquote"), on_top),
            Tag::List(None) => self.enter(Node::new("bulletList"), has_room),
            Tag::List(Some(first)) => self.enter(Node::new("orderedList").with("order", first), has_room),
            Tag::Item => self.enter(Node::new("listItem"), self.kept.last() == Some(&true)),
            Tag::Table(_) => self.enter(Node::new("table"), true),
            Tag::TableHead | Tag::TableRow => {
                self.in_table_head = tag == Tag::TableHead;
                self.enter(Node::new("tableRow"), true);
            }
            Tag::TableCell => self.enter(Node::new(if self.in_table_head { "tableHeader" } else { "tableCell" }), true),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if let Some(style) = style(tag) {
            return self.styles[style] -= 1;
        }
        if let TagEnd::Link | TagEnd::Image = tag {
            return drop(self.links.pop());
        }
        self.finish_leaf();
        match tag {
            TagEnd::Heading(_) if !self.open.is_empty() => self.styles[STRONG] -= 1,
            TagEnd::BlockQuote(_) | TagEnd::List(_) | TagEnd::Item => self.leave(),
            TagEnd::Table | TagEnd::TableHead | TagEnd::TableRow | TagEnd::TableCell => self.leave(),
            _ => {}
        }
    }

    fn enter(&mut self, block: Node, keep: bool) {
        self.kept.push(keep);
        self.open.extend(keep.then_some(block));
    }

    fn leave(&mut self) {
        let keep = self.kept.pop() == Some(true);
        let Some(mut block) = self.open.pop_if(|_| keep) else { return };
        match block.kind.as_str() {
            "table" => return self.add_table(block),
            "blockquote" if block.content.is_empty() => return,
            "listItem" | "tableHeader" | "tableCell"
                if block.content.first().is_none_or(|first| first.kind.ends_with("List")) =>
            {
                block.content.insert(0, Node::paragraph(Vec::new()));
            }
            _ => {}
        }
        self.add(block);
    }

    fn add(&mut self, block: Node) {
        self.open.last_mut().map_or(&mut self.done, |parent| &mut parent.content).push(block);
    }

    /// Jira allows a table only at the top level. A quotation is split around it, and in a list each row becomes a
    /// line.
    fn add_table(&mut self, table: Node) {
        match &mut self.open[..] {
            [] => self.done.push(table),
            [quote] => {
                let above = Node { content: take(&mut quote.content), ..Node::new("blockquote") };
                self.done.extend([above, table].into_iter().filter(|block| !block.content.is_empty()));
            }
            _ => {
                for row in table.content {
                    let cells = row.content.into_iter().flat_map(|cell| cell.content).map(|line| line.content);
                    self.add(Node::paragraph(cells.collect::<Vec<_>>().join(&Node::text(" | ", Vec::new()))));
                }
            }
        }
    }

    fn rule(&mut self) {
        self.finish_leaf();
        self.done.extend(self.open.is_empty().then(|| Node::new("rule")));
    }

    fn finish_leaf(&mut self) {
        if let Some(mut leaf) = self.leaf.take() {
            leaf.content.pop_if(|last| last.kind == "hardBreak");
            self.add(leaf);
        }
    }

    fn inline(&mut self, node: Node) {
        self.leaf.get_or_insert_with(|| Node::paragraph(Vec::new())).content.push(node);
    }

    fn text(&mut self, text: &str) {
        if self.leaf.as_ref().is_some_and(|leaf| leaf.kind == "codeBlock") {
            return self.piece(text.trim_end_matches('\n'), Vec::new(), None);
        }
        let styles = STYLES.iter().zip(self.styles).filter(|(_, open)| *open > 0);
        let marks: Vec<Node> = styles.map(|(style, _)| Node::new(style)).collect();
        for (number, mut line) in text.split('\n').enumerate() {
            if number > 0 {
                self.inline(Node::new("hardBreak"));
            }
            // Jira does not turn bare URLs into links when they come through its API.
            while let Some((before, address, after)) = split_at_address(line) {
                self.piece(before, marks.clone(), None);
                self.piece(address, marks.clone(), Some(address));
                line = after;
            }
            self.piece(line, marks.clone(), None);
        }
    }

    fn piece(&mut self, text: &str, mut marks: Vec<Node>, own_address: Option<&str>) {
        let address = self.links.last().map(String::as_str).or(own_address);
        let address = address.filter(|address| is_address(address) && address.len() <= LONGEST_ADDRESS);
        marks.extend(address.map(|address| Node::new("link").with("href", address)));
        if !text.is_empty() {
            self.inline(Node::text(text, marks));
        }
    }
}

fn code_block(kind: &CodeBlockKind) -> Node {
    let CodeBlockKind::Fenced(info) = kind else { return Node::new("codeBlock") };
    info.split_whitespace().take(1).fold(Node::new("codeBlock"), |block, language| block.with("language", language))
}

fn is_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

/// The text before the first web address in `line`, the address without closing punctuation, and the rest.
fn split_at_address(line: &str) -> Option<(&str, &str, &str)> {
    let (start, _) = line.match_indices("http").find(|(at, _)| is_address(&line[*at..]))?;
    let word = line[start..].split(|c: char| c.is_whitespace() || "<>\"".contains(c)).next()?;
    let address = word.trim_end_matches(['.', ',', ':', ';', '!', '?', ')', '\'']);
    Some((&line[..start], address, &line[start + address.len()..]))
}
