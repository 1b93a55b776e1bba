//! The versioned JSON in which values are stored, so that every later build can read them.
//!
//! A value is written as `{"version": 2, "data": …}`. JSON without that wrapper is version 1. To change how a type
//! serializes, add a function to the end of its list in `migrations.rs`.
//!
//! A ticket's version is stored beside it instead: see [`Ticket::from_saved`](crate::Ticket::from_saved).

mod json;
mod migrations;
mod ticket_v1;

pub(crate) use migrations::TICKET_MIGRATIONS;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Failure;

/// Takes a value's JSON up by one version. The JSON may be damaged, so it must not panic, whatever the shape.
pub type Migration = fn(&mut Value);

/// A type that is stored.
pub trait Saved: Serialize + DeserializeOwned {
    /// What error messages call it.
    const NAME: &str;
    /// The first takes version 1 to version 2. Only ever add to the end.
    const MIGRATIONS: &[Migration];
}

#[derive(Serialize, Deserialize)]
struct Versioned<V, D> {
    version: V,
    data: D,
}

fn current_version<T: Saved>() -> usize {
    T::MIGRATIONS.len() + 1
}

/// The JSON to store.
pub fn encode<T: Saved>(value: &T) -> Result<String, Failure> {
    serde_json::to_string(&Versioned { version: current_version::<T>(), data: value })
        .map_err(|error| Failure::crashed(format!("Cannot encode the {} to save: {error}", T::NAME)))
}

/// Reads what this build or an earlier one stored.
pub fn decode<T: Saved>(json: impl AsRef<[u8]>) -> Result<T, Failure> {
    let json = json.as_ref();
    let (version, data) = match serde_json::from_slice::<Versioned<usize, &RawValue>>(json) {
        Ok(Versioned { version, data }) => (version, data.get().as_bytes()),
        Err(_) => (1, json),
    };
    if version > current_version::<T>() {
        return Err(too_new(&format!("The {}", T::NAME), version, current_version::<T>()));
    }
    migrate(data, &T::MIGRATIONS[version.saturating_sub(1)..]).map_err(|error| damaged(T::NAME, error))
}

pub(crate) fn migrate<T: DeserializeOwned>(json: &[u8], due: &[Migration]) -> serde_json::Result<T> {
    if due.is_empty() {
        return serde_json::from_slice(json);
    }
    let mut value = serde_json::from_slice(json)?;
    due.iter().for_each(|migration| migration(&mut value));
    serde_json::from_value(value)
}

/// The failure for a value that a later build stored. `subject` starts the sentence.
pub fn too_new(subject: &str, version: usize, current: usize) -> Failure {
    Failure::refused(format!(
        "{subject} was saved by a newer CAF (format {version}, and this one reads up to {current}). Upgrade CAF"
    ))
}

/// The failure for a stored value that does not parse.
pub fn damaged(name: &str, error: impl std::fmt::Display) -> Failure {
    Failure::crashed(format!(
        "Cannot read the saved {name} ({error}). If a newer CAF wrote it, upgrade; otherwise restore a backup"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Version 1 was `{"euros": 2}`, and version 2 was `{"cents": 200}`.
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Price {
        amount: u64,
    }

    impl Saved for Price {
        const NAME: &str = "price";
        const MIGRATIONS: &[Migration] = &[
            |price| *price = serde_json::json!({"cents": price["euros"].as_u64().map(|euros| euros * 100)}),
            |price| *price = serde_json::json!({"amount": price["cents"]}),
        ];
    }

    #[test]
    fn each_version_goes_through_only_the_migrations_after_it() {
        let current = encode(&Price { amount: 200 }).unwrap();
        assert_eq!(current, r#"{"version":3,"data":{"amount":200}}"#);
        let older = [r#"{"euros":2}"#, r#"{"version":1,"data":{"euros":2}}"#, r#"{"version":2,"data":{"cents":200}}"#];
        for json in older.into_iter().chain([&*current]) {
            assert_eq!(decode(json), Ok(Price { amount: 200 }), "{json}");
        }
    }

    #[test]
    fn a_newer_version_is_refused_even_if_it_would_parse() {
        let failure = decode::<Price>(r#"{"version":4,"data":{"amount":200}}"#).unwrap_err();
        assert_eq!(
            failure.message,
            "The price was saved by a newer CAF (format 4, and this one reads up to 3). Upgrade CAF"
        );
    }

    #[test]
    fn damage_is_an_error() {
        let cases: [&[u8]; 6] =
            [b"", b"{", b"\xff", b"[]", br#"{"version":0,"data":7}"#, br#"{"version":-1,"data":{"amount":200}}"#];
        for json in cases {
            assert!(decode::<Price>(json).unwrap_err().message.starts_with("Cannot read the saved price ("));
        }
    }
}
