//! Decides whether a request to the Responses API may be passed on.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::gateway::{FETCHES, Fetches, Part};

/// The tools that the CLI runs itself. The provider would run any other, such as a web search or an MCP server.
const LOCAL_TOOLS: [&str; 4] = ["function", "custom", "namespace", "tool_search"];

const STORED: &str = "CAF passes on no request that runs in the background, or that uses what the provider has stored.";

/// The model that `body` asks for, or why it is refused.
pub(super) fn model_of(body: &[u8]) -> Result<String, String> {
    let Request {
        model,
        service_tier,
        background,
        prompt,
        conversation,
        previous_response_id,
        input,
        instructions,
        tools,
    } = serde_json::from_slice(body).map_err(|error| format!("The request is malformed: {error}"))?;
    if input.0 || instructions.0 || tools.0 {
        return Err(FETCHES.into());
    }
    // A reply in the background could not be counted, and what is stored may bring tools of its own.
    if background == Some(true) || prompt.or(conversation).or(previous_response_id).is_some() {
        return Err(STORED.into());
    }
    if !matches!(service_tier.as_deref(), None | Some("auto" | "default" | "flex")) {
        return Err("CAF passes on no request for a service tier that costs more than budget.prices says.".into());
    }
    Ok(model)
}

#[derive(Deserialize)]
struct Request {
    model: String,
    service_tier: Option<String>,
    background: Option<bool>,
    prompt: Option<IgnoredAny>,
    conversation: Option<IgnoredAny>,
    previous_response_id: Option<IgnoredAny>,
    #[serde(default)]
    input: Fetches<Item>,
    #[serde(default)]
    instructions: Fetches<Item>,
    #[serde(default)]
    tools: Fetches<Tool>,
}

/// An item of the conversation, or a piece of its content.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    image_url: Option<String>,
    audio_url: Option<String>,
    file_url: Option<String>,
    content: Fetches<Item>,
    output: Fetches<Item>,
    /// Newer models get their tools in an item.
    tools: Fetches<Tool>,
}

#[derive(Deserialize)]
struct Tool {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    tools: Fetches<Tool>,
}

impl Part for Item {
    fn fetches(self) -> bool {
        let mut addresses = [self.image_url, self.audio_url, self.file_url].into_iter().flatten();
        self.content.0 || self.output.0 || self.tools.0 || addresses.any(|address| !address.starts_with("data:"))
    }
}

impl Part for Tool {
    fn fetches(self) -> bool {
        self.tools.0 || !LOCAL_TOOLS.contains(&&*self.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::model_of;

    fn passes(fields: &str) -> bool {
        model_of(format!(r#"{{"model": "m", {fields}}}"#).as_bytes()).is_ok()
    }

    #[test]
    fn only_what_stays_with_the_model_is_passed_on() {
        for fields in [
            r#""input": "See https://shop.example", "background": false, "prompt": null"#,
            r#""input": [{"output": [{"type": "input_image", "image_url": "data:image/png;base64,AA"}]}]"#,
            r#""tools": [{"type": "namespace", "tools": [{"type": "function", "parameters": {"file_url": "x"}}]}]"#,
        ] {
            assert!(passes(fields), "{fields}");
        }
        for fields in [
            r#""tools": [{"type": "web_search"}]"#,
            r#""tools": [{"type": "web_search"}], "tools": []"#,
            r#""input": [{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]"#,
            r#""input": [{"content": [{"image_url": "https://shop.example/a.png"}]}]"#,
            r#""input": [{"content": [{"image_url": {"url": "https://shop.example/a.png"}}]}]"#,
            r#""input": [{"output": [{"file_url": "https://shop.example/a.pdf"}]}]"#,
            r#""background": true"#,
            r#""service_tier": "priority" "#,
            r#""prompt": {"id": "stored"}"#,
        ] {
            assert!(!passes(fields), "{fields}");
        }
    }
}
