use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{SecretStrength, Timestamp};

/// Shorter values are not treated as credentials, since redacting them would mangle ordinary text.
pub(crate) const SHORTEST: usize = 8;
const MASK: &str = "[redacted]";

/// How long an expired token is still redacted, to allow for clock skew.
const KEPT_AFTER_EXPIRY: Duration = Duration::from_hours(1);

/// The one list of credentials' values. It masks them in text, and detects them in outgoing work.
///
/// Clones share the list.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a credential which contains another is masked whole.
    known: Arc<RwLock<Vec<Known>>>,
}

struct Known {
    value: String,
    until: Timestamp,
    strength: SecretStrength,
}

impl Redactor {
    /// Pass each credential in every encoding in which it is sent, such as git's Base64 header.
    pub fn new(credentials: impl IntoIterator<Item = String>) -> Self {
        let redactor = Self::default();
        redactor.learn(credentials);
        redactor
    }

    /// Adds credentials that never expire.
    pub fn learn(&self, credentials: impl IntoIterator<Item = String>) {
        self.add(credentials, |_| SecretStrength::Unique, Timestamp(i64::MAX), Timestamp(i64::MIN));
    }

    /// Adds passwords that people chose. Each is protected as far as its [`SecretStrength`] allows.
    pub fn learn_chosen(&self, passwords: impl IntoIterator<Item = String>) {
        self.add(passwords, SecretStrength::of, Timestamp(i64::MAX), Timestamp(i64::MIN));
    }

    /// Adds credentials that expire, and drops those that have expired, so that renewed tokens do not pile up.
    pub fn learn_expiring(&self, credentials: impl IntoIterator<Item = String>, expires: Timestamp, now: Timestamp) {
        self.add(credentials, |_| SecretStrength::Unique, expires.max(now) + KEPT_AFTER_EXPIRY, now);
    }

    fn add(
        &self,
        credentials: impl IntoIterator<Item = String>,
        strength: fn(&str) -> SecretStrength,
        until: Timestamp,
        now: Timestamp,
    ) {
        let with_json_form = |value: String| {
            let (quoted, strength) = (Value::from(value.as_str()).to_string(), strength(&value));
            [quoted[1..quoted.len() - 1].to_owned(), value].map(|value| Known { value, until, strength })
        };
        let new: Vec<_> =
            credentials.into_iter().filter(|value| value.len() >= SHORTEST).flat_map(with_json_form).collect();
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.retain(|known| known.until > now);
        known.extend(new.into_iter().filter(|known| known.strength != SecretStrength::Ordinary));
        known.sort_by_cached_key(|known| {
            (Reverse(known.value.len()), known.value.clone(), known.strength, Reverse(known.until))
        });
        known.dedup_by(|one, other| one.value == other.value && one.strength == other.strength);
    }

    fn known(&self) -> RwLockReadGuard<'_, Vec<Known>> {
        self.known.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hide = |text: Cow<'a, str>, Known { value, .. }: &Known| match text.contains(value) {
            true => text.replace(value, MASK).into(),
            false => text,
        };
        self.known().iter().fold(text.into(), hide)
    }

    /// Masks credentials in every string of `data`. `None` if that makes one of its ids invalid.
    pub fn data<T: Serialize + DeserializeOwned>(&self, data: T) -> Option<T> {
        let mut tree = serde_json::to_value(&data).ok()?;
        if self.hide_in(&mut tree) { serde_json::from_value(tree).ok() } else { Some(data) }
    }

    pub fn finds_any(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        self.known().iter().any(|known| known.strength == SecretStrength::Unique && text.contains(&known.value))
    }

    /// The length of the longest credential. When scanning a stream in chunks, overlap them by this many bytes.
    pub fn longest(&self) -> usize {
        self.known().first().map_or(0, |known| known.value.len())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_knows_what_is_learnt_later_until_well_after_it_expires() {
        let (redactor, hours) =
            (Redactor::new(["for-good".to_owned()]), |count| Timestamp(0) + Duration::from_hours(count));
        let clone = redactor.clone();
        redactor.learn_expiring(["token-one".to_owned(), "for-good".to_owned()], hours(1), hours(0));
        redactor.learn_expiring(["token-two".to_owned()], hours(2), hours(1));
        assert_eq!(clone.text("for-good token-one token-two"), "[redacted] [redacted] [redacted]");
        redactor.learn_expiring([], hours(3), hours(2));
        assert_eq!(clone.text("for-good token-one token-two"), "[redacted] token-one [redacted]");
    }
}
