//! Reading JSON that JavaScript wrote.

use std::fmt;
use std::ops::Deref;

use serde::de::{Deserialize, Deserializer, Error, Visitor};
use serde_json::value::RawValue;

use super::cut_off;
use crate::runners::NoResult;

/// A JavaScript string. It may hold a lone surrogate, which as a `String` would make the whole report unparsable.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Text(pub String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(TextVisitor)
    }
}

/// Old versions of Jest take any value as a title, and report it as it is.
pub(super) struct Title(pub Text);

impl<'de> Deserialize<'de> for Title {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        match json.get() {
            string if string.starts_with('"') => serde_json::from_str(string).map(Self).map_err(Error::custom),
            other => Ok(Self(Text(other.into()))),
        }
    }
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Text, E> {
        Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
    }
}

/// The error's own text is left out, since it can quote any amount of the report.
pub(super) fn refusal(error: serde_json::Error) -> NoResult {
    match (error.is_eof(), error.line(), error.column()) {
        (true, 1, 0) => NoResult(NoResult::EMPTY.into()),
        (true, ..) => cut_off(),
        (false, ..) => NoResult("the report is malformed".into()),
    }
}
