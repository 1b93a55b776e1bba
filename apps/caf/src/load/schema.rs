//! A JSON Schema for the config file, made from the keys that the loader asks for.

use serde_json::{Value, json};

use super::reader::Findings;
use super::{FILE_NAME, Role, read};

/// Stands for a name of the user's choosing.
const ANY_NAME: &str = "*";
pub(super) const PRICE_PARTS: [&str; 3] = ["input", "cachedInput", "output"];

/// The JSON type that a rule accepts. The rule itself may be stricter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Boolean,
    /// Holds the minimum.
    Whole(u32),
    Number,
    List,
    Word(&'static [&'static str]),
    Map,
    Prices,
}

impl Shape {
    /// A number may be quoted, and any key may be left empty.
    fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": ["string", "null"]}),
            Self::Boolean => json!({"type": ["boolean", "null"]}),
            Self::Whole(least) => {
                json!({"type": ["integer", "string", "null"], "minimum": least, "pattern": "^[0-9]*$"})
            }
            Self::Number => json!({"type": ["number", "string", "null"], "exclusiveMinimum": 0}),
            Self::List => json!({"type": ["array", "null"], "items": {"type": "string"}}),
            Self::Word(words) => json!({"enum": words.iter().map(Some).chain([None]).collect::<Vec<_>>()}),
            Self::Map => json!({"type": "object", "minProperties": 1}),
            Self::Prices => json!({"type": ["object", "null"], "additionalProperties": {
                "type": "object", "required": ["input", "output"], "propertyNames": {"enum": PRICE_PARTS},
                "additionalProperties": {"type": ["number", "string"], "minimum": 0},
            }}),
        }
    }
}

/// The JSON Schema (draft 7) of the config file, for editors. [`load`](super::load) checks more than a schema can
/// express.
pub fn schema() -> Value {
    let (findings, bare) = (Findings::default(), json!({"projects": {ANY_NAME: {}}}));
    let keys = read(&bare, &[], &json!({}), FILE_NAME.as_ref(), Role::Operator, &findings).keys;
    // The required keys are those that an empty config is reported to lack.
    let lacking = findings.problems.take();

    let mut root = json!({
        "$schema": "http://json-schema.org/draft-07/schema#", "title": FILE_NAME, "type": "object",
        "additionalProperties": false, "required": ["projects"],
    });
    for key in keys.iter().filter(|key| !key.is_variable) {
        let mut steps = key.name.split('.');
        let name = steps.next_back().unwrap_or_default();
        let section = steps.fold(&mut root, subsection);
        section["properties"][name] = key.shape.schema();
        section["properties"][name]["description"] = format!("Give {}.", key.wanted).into();
        if lacking.iter().any(|problem| problem.key == key.name) {
            let earlier = section["required"].as_array().into_iter().flatten().cloned();
            section["required"] = earlier.chain([name.into()]).collect();
        }
    }
    root.sort_all_objects();
    root
}

fn subsection<'a>(section: &'a mut Value, name: &str) -> &'a mut Value {
    let below = if name == ANY_NAME { &mut section["additionalProperties"] } else { &mut section["properties"][name] };
    if below.is_null() {
        *below = json!({"type": ["object", "null"], "additionalProperties": false});
    }
    below
}
