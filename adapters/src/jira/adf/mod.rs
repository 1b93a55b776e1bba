//! The Atlassian Document Format, in which Jira keeps descriptions and comments: a tree of typed nodes, as JSON.

mod fit;
mod read;
mod write;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// Markdown as a document that Jira takes for a comment.
pub(super) fn document(markdown: &str) -> Value {
    json!({"type": "doc", "version": 1, "content": fit::fitted(write::blocks(markdown))})
}

/// A description or a comment's body, as Markdown. Webhooks may give wiki markup instead, which stays as it is.
#[derive(Default)]
pub(super) struct RichText(pub String);

impl<'de> Deserialize<'de> for RichText {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        // Unparsed, so that one deeply nested text cannot make the whole answer that holds it unreadable.
        let raw = Box::<RawValue>::deserialize(value)?;
        let text = serde_json::from_str::<Option<String>>(raw.get());
        Ok(Self(text.map_or_else(|_| read::markdown(&raw), Option::unwrap_or_default)))
    }
}

/// A block, a piece of text, or a mark on one.
#[derive(Clone, Default, Serialize)]
struct Node {
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    attrs: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<Node>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    content: Vec<Node>,
}

impl Node {
    fn new(kind: &str) -> Self {
        Self { kind: kind.into(), ..Self::default() }
    }

    fn text(text: &str, marks: Vec<Self>) -> Self {
        Self { text: text.into(), marks, ..Self::new("text") }
    }

    fn paragraph(content: Vec<Self>) -> Self {
        Self { content, ..Self::new("paragraph") }
    }

    fn with(mut self, attribute: &str, value: impl Into<Value>) -> Self {
        self.attrs.insert(attribute.into(), value.into());
        self
    }
}
