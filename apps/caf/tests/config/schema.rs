//! The JSON Schema says what the loader does.

use caf_orchestrator::load::schema;
use serde_json::{Value, json};

use crate::{CREDENTIALS, Folder, PROJECT};

#[test]
fn the_committed_schema_is_current() {
    let committed: Value = serde_json::from_str(include_str!("../../../../caf.config.schema.json")).unwrap();
    assert!(committed == schema(), "run `cargo run --bin caf schema > caf.config.schema.json`");
}

/// Each key's path in a file with the project `shop`, and its JSON types.
fn leaves(schema: &Value, path: &[&str]) -> Vec<(Vec<String>, Value)> {
    let any = Some(("shop", &schema["additionalProperties"])).filter(|_| path == ["projects"]);
    let named = schema["properties"].as_object().into_iter().flatten().map(|(name, below)| (name.as_str(), below));
    let below: Vec<_> = named.chain(any).flat_map(|(name, below)| leaves(below, &[path, &[name]].concat())).collect();
    let types = schema.get("type").cloned().unwrap_or(json!(["string"]));
    if below.is_empty() { vec![(path.iter().map(|&step| step.into()).collect(), types)] } else { below }
}

#[test]
fn a_key_takes_the_types_that_the_schema_gives_it() {
    let folder = Folder::new();
    let samples = [("boolean", json!(true)), ("integer", json!(1000)), ("number", json!(1.5)), ("array", json!([]))];
    for (path, types) in leaves(&schema(), &[]) {
        for (name, sample) in &samples {
            let mut tree: Value = serde_yaml::from_str(PROJECT).unwrap();
            *path.iter().fold(&mut tree, |section, step| &mut section[step]) = sample.clone();
            let problems = folder.load(tree.to_string(), CREDENTIALS).err().unwrap_or_default();
            let is_taken = !problems.contains(&format!("  {}: ", path.join(".")));
            let has = |name: &str| types.as_array().unwrap().contains(&name.into());
            assert_eq!(is_taken, has(name) || *name == "integer" && has("number"), "{path:?}: {sample}");
        }
    }
}
