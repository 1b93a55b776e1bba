//! Reads an agent's Markdown file.

#[cfg(feature = "claude")]
use serde_json::{Map, Value};

/// The front matter, which may be empty, and the body.
pub fn split(markdown: &str) -> (&str, &str) {
    let is_fence = |line: &str| line.trim_end() == "---";
    let Some((_, rest)) = markdown.trim_start().split_once('\n').filter(|(first, _)| is_fence(first)) else {
        return ("", markdown);
    };
    let length = rest.split_inclusive('\n').take_while(|line| !is_fence(line)).map(str::len).sum();
    let (front_matter, fence_and_body) = rest.split_at(length);
    fence_and_body.strip_prefix("---").map_or(("", markdown), |body| (front_matter, body))
}

/// Parses each top-level entry separately, since a description is often not valid YAML.
#[cfg(feature = "claude")]
pub fn fields(front_matter: &str) -> Vec<(String, Value)> {
    let mut entries: Vec<String> = Vec::new();
    for line in front_matter.split_inclusive('\n') {
        match entries.last_mut() {
            Some(entry) if !line.starts_with(char::is_alphabetic) => entry.push_str(line),
            _ => entries.push(line.into()),
        }
    }
    let as_yaml = |entry: &str| serde_yaml::from_str::<Map<String, Value>>(entry).ok()?.into_iter().next();
    let as_text = |entry: &str| entry.split_once(':').map(|(key, text)| (key.into(), text.trim().into()));
    entries.iter().filter_map(|entry| as_yaml(entry).or_else(|| as_text(entry))).collect()
}
