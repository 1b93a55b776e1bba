//! Reads the addresses in a setting, and takes their logins out.

use caf_domain::Destination;
use url::Url;

pub const SPACES: &[char] = &[' ', '\t', '\n'];

/// Removes `user:password@` and the query from each URL in the list `value`. `None` if a URL cannot be parsed, or has a
/// token in its path.
pub fn without_logins(value: &str, separators: &[char]) -> Option<String> {
    let item = |item: &str| {
        let word = item.trim_end_matches(separators);
        Some(without_login(word)? + &item[word.len()..])
    };
    value.split_inclusive(separators).map(item).collect()
}

/// The server of each URL in the list `value`.
pub fn destinations(value: &str) -> impl Iterator<Item = Destination> {
    value.split([' ', '\t', '\n', ',', '|']).filter_map(|word| {
        // Cargo writes `sparse+https://`, and uv `name=https://`.
        let start = word[..word.find("://")?].rfind(['+', '=']).map_or(0, |sign| sign + 1);
        let url = Url::parse(&word[start..]).ok()?;
        Some(Destination { host: url.host_str()?.parse().ok()?, port: url.port_or_known_default()? })
    })
}

fn without_login(word: &str) -> Option<String> {
    let Some(scheme_end) = word.find("://") else {
        // Not a URL. Drop it if it may be a host with a login, or names a variable, which the sandbox would lack.
        return (word.starts_with('/') || !word.contains(['@', '?', '$'])).then(|| word.to_owned());
    };
    // uv lets an index have a name: `name=https://...`.
    let (name, address) = word.split_at(word[..scheme_end].rfind('=').map_or(0, |equals| equals + 1));
    let mut url = Url::parse(address).ok()?;
    if url.path().split('/').any(looks_like_token) {
        tracing::warn!(host = url.host_str(), "a mirror is not passed on, since its path seems to hold a token");
        return None;
    }
    if url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none() {
        return Some(word.to_owned());
    }
    // These fail only for an address that cannot have a login.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    // Corepack adds a slash of its own.
    let address = if url.path() == "/" { url.as_str().trim_end_matches('/') } else { url.as_str() };
    Some(format!("{name}{address}"))
}

/// Some mirrors take a token as a path segment. Unlike a name, it is long hex, or mixes both cases with digits.
pub fn looks_like_token(part: &str) -> bool {
    let is_mixed = [char::is_uppercase, char::is_lowercase, char::is_numeric].iter().all(|kind| part.contains(kind));
    let is_hex = part.len() >= 32 && part.chars().all(|c| c.is_ascii_hexdigit());
    (part.len() >= 16 && is_mixed && !part.contains(['.', '%'])) || is_hex
}
