use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A shorter value is no credential, and hiding it would mangle ordinary text.
const SHORTEST: usize = 8;
const MASK: &str = "[redacted]";

/// The one place that knows credentials by value: it hides them in text, and finds them in outgoing work.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that one which holds another is hidden whole.
    values: Vec<String>,
}

impl Redactor {
    /// Give each credential in every form in which it travels, such as git's Base64 header.
    pub fn new(credentials: impl IntoIterator<Item = String>) -> Self {
        Self::default().with(credentials)
    }

    /// Knows these credentials too.
    pub fn with(&self, credentials: impl IntoIterator<Item = String>) -> Self {
        let with_json_form = |value: String| {
            let quoted = Value::from(value.as_str()).to_string();
            [quoted[1..quoted.len() - 1].to_owned(), value]
        };
        let long_enough = credentials.into_iter().filter(|value| value.len() >= SHORTEST);
        let mut values: Vec<_> = long_enough.flat_map(with_json_form).chain(self.values.iter().cloned()).collect();
        values.sort_by_key(|value| (Reverse(value.len()), value.clone()));
        values.dedup();
        Self { values }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hide = |text: Cow<'a, str>, value: &String| match text.contains(value) {
            true => text.replace(value, MASK).into(),
            false => text,
        };
        self.values.iter().fold(text.into(), hide)
    }

    /// Hides credentials in every string of `data`. `None` if that spoils one of its ids.
    pub fn data<T: Serialize + DeserializeOwned>(&self, data: T) -> Option<T> {
        let mut tree = serde_json::to_value(&data).ok()?;
        if self.hide_in(&mut tree) { serde_json::from_value(tree).ok() } else { Some(data) }
    }

    pub fn finds_any(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        self.values.iter().any(|value| text.contains(value))
    }

    /// Whoever reads a stream in pieces lets them overlap by this many bytes.
    pub fn longest(&self) -> usize {
        self.values.first().map_or(0, String::len)
    }

    fn hide_in(&self, tree: &mut Value) -> bool {
        let mut hid = false;
        match tree {
            Value::String(text) => {
                if let Cow::Owned(clean) = self.text(text) {
                    (*text, hid) = (clean, true);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| hid |= self.hide_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| hid |= self.hide_in(field)),
            _ => {}
        }
        hid
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}
