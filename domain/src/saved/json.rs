//! Helpers for migrations. None panics on damaged JSON: what is missing reads as null, and then fails to deserialize.

use serde_json::{Value, json};

/// An enum's variant and its data, as serde writes them.
pub fn variant(value: &Value) -> (&str, &Value) {
    match value {
        Value::String(name) => (name, &Value::Null),
        Value::Object(map) if let Some((name, data)) = map.iter().next() => (name, data),
        _ => ("", &Value::Null),
    }
}

/// `object` with the fields of `more` added or replaced.
pub fn with(object: &Value, more: Value) -> Value {
    let fields = [object, &more].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Migrates a value that may be null.
pub fn optional(value: &Value, migrate: impl FnOnce(&Value) -> Value) -> Value {
    if value.is_null() { Value::Null } else { migrate(value) }
}

pub fn each(list: &Value, migrate: impl FnMut(&Value) -> Value) -> Value {
    list.as_array().map_or(Value::Null, |items| json!(items.iter().map(migrate).collect::<Vec<_>>()))
}

/// Renames a field or a variant of the object at `pointer`, if it is there.
pub fn rename(value: &mut Value, pointer: &str, old: &str, new: &str) {
    if let Some(object) = value.pointer_mut(pointer).and_then(Value::as_object_mut)
        && let Some(moved) = object.remove(old)
    {
        object.insert(new.into(), moved);
    }
}
