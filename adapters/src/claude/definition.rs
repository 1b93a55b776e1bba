//! Turns an agent's Markdown file into what `--agents` takes.
//!
//! The CLI refuses the whole definition over one field of the wrong shape, so what cannot be understood is left out.

use caf_domain::text::markdown::plain;
use caf_domain::{Access, AgentCall};
use serde_json::{Map, Value, json};

use crate::cli::front_matter::{fields, split};

pub(super) fn as_agents_json(call: &AgentCall, markdown: &str) -> String {
    let markdown = plain(markdown);
    let (front_matter, body) = split(&markdown);
    let description = format!("The {} agent", call.agent);
    let mut agent = Map::from_iter([("description".into(), description.as_str().into())]);
    agent.extend(fields(front_matter).into_iter().filter_map(|(key, value)| convert(&key, value, &call.access)));
    agent.insert("prompt".into(), Some(body.trim()).filter(|body| !body.is_empty()).unwrap_or(&description).into());
    json!({ call.agent.name(): agent }).to_string()
}

/// Drops `permissionMode`, which CAF sets. For a restricted agent, also drops every field that could run or load code.
fn convert(key: &str, value: Value, access: &Access) -> Option<(String, Value)> {
    let text = || value.as_str().map(str::trim).filter(|text| !text.is_empty());
    let full = *access == Access::Full;
    let (key, value) = match key.trim().to_lowercase().replace(['-', '_'], "").as_str() {
        "description" => ("description", text()?.into()),
        "model" => ("model", text()?.into()),
        "effort" => ("effort", text().filter(|text| ["low", "medium", "high", "xhigh", "max"].contains(text))?.into()),
        "maxturns" => ("maxTurns", value.as_u64().filter(|turns| *turns > 0)?.into()),
        "tools" => ("tools", list(&value)?),
        "disallowedtools" => ("disallowedTools", list(&value)?),
        "skills" if full => ("skills", list(&value)?),
        "mcpservers" if full && value.is_array() => ("mcpServers", value),
        "hooks" if full && value.is_object() => ("hooks", value),
        _ => return None,
    };
    Some((key.into(), value))
}

/// Reads a YAML list, or names separated by commas or spaces. Parentheses are not split: `Bash(npm test, *)` is one
/// name.
fn list(value: &Value) -> Option<Value> {
    let mut depth = 0_usize;
    let is_gap = |character: char| {
        depth = (depth + usize::from(character == '(')).saturating_sub(usize::from(character == ')'));
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    match value {
        Value::Array(items) => Some(items.iter().filter_map(Value::as_str).collect()),
        Value::String(text) if !text.trim().is_empty() => {
            Some(text.split(is_gap).filter(|name| !name.is_empty()).collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{fields, list, split};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_front_matter_spoils_the_body(
            front_matter in r"((tools|model|é| |- |#|\[|\(|\)|&a|\*a|:|: |,|\x22){0,8}\n){0,6}",
            body in r"(---|\n|é|a: b){0,8}",
        ) {
            let markdown = format!("---\n{front_matter}---\n{body}");
            prop_assert_eq!(split(&markdown), (front_matter.as_str(), &*format!("\n{body}")));
            for names in fields(&front_matter).iter().filter_map(|(_, value)| list(value)) {
                prop_assert!(names.as_array().is_some_and(|names| names.iter().all(|name| name.is_string())));
            }
        }
    }
}
